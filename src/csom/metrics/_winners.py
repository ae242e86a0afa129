"""Measures that need only each row's winners."""

from typing import Any

import numpy as np

from csom._checks import check_choice, check_sample_weight
from csom._labels import encode_labels, look_up, majority_codes
from csom._map import as_map
from csom._types import Array


def quantization_error(
    map: Any, X: Any, sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """The mean distance from a row to its winner."""
    winners, distances = as_map(map).winners(X, return_distance=True, n_jobs=n_jobs)
    return mean_over_rows(distances, winners >= 0, sample_weight)


def topographic_error(
    map: Any, X: Any, sample_weight: Any = None, n_jobs: int | None = None
) -> float:
    """The share of rows whose best two units are not neighbours on the lattice."""
    source = as_map(map)
    lattice = source._need_lattice("topographic_error")
    if source.n_units == 1:
        winners = source.winners(X)
        return mean_over_rows(np.zeros(len(winners)), winners >= 0, sample_weight)
    first, second = np.ascontiguousarray(source.winners(X, k=2, n_jobs=n_jobs).T)
    return mean_over_rows(~lattice.adjacent(first, second), first >= 0, sample_weight)


def topographic_score(map: Any, X: Any, y: Any = None) -> float:
    """A scorer for grid searches: `-quantization_error * (1 + topographic_error)`.

    An estimator's own `score` always favours the smallest radius, which gives up the map's
    order. The last step of a pipeline is scored on the rows that reach it.
    """
    if hasattr(map, "steps"):
        map, X = map[-1], map[:-1].transform(X) if len(map) > 1 else X
    return -quantization_error(map, X) * (1 + topographic_error(map, X))


def purity(map: Any, X: Any, y: Any, by: str = "unit") -> float:
    """The share of labelled rows that have the commonest label of their unit, or "cluster"."""
    source = as_map(map)
    by_unit = check_choice("by", by, ("unit", "cluster")) == "unit"
    owners = source.winners(X) if by_unit else source.cluster(source._read(X))
    codes = encode_labels(y, len(owners))[1]
    majority = majority_codes(owners, codes, owners.max(initial=0) + 1)
    return mean_over_rows(
        look_up(majority, owners, -1) == codes, (owners >= 0) & (codes >= 0), None
    )


def mean_over_rows(values: Array, counted: Array, sample_weight: Any) -> float:
    weights = check_sample_weight(sample_weight, len(values))
    if not counted.all():
        values, weights = values[counted], None if weights is None else weights[counted]
    if len(values) == 0 or (weights is not None and not weights.any()):
        raise ValueError("X has no row with a value and a weight")
    return float(np.average(values, weights=weights))
