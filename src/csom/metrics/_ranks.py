"""Venna and Kaski's measures, which compare each row's neighbours in the data and on the map."""

from typing import Any

import numpy as np

from csom._checks import check_count, make_generator
from csom._config import thread_count
from csom._map import as_map
from csom._table import Table
from csom._types import Floats, Indices

_BLOCK_ROWS = 128


def trustworthiness(
    map: Any, X: Any, n_neighbors: int = 5, *, max_rows: int = 2000, random_state: Any = 0
) -> float:
    """How far rows that lie together on the map are neighbours in the data too: 1 at best.

    Rows lie at their winners, so many tie; the result is the mean over all orders of tied rows.
    With more than `max_rows` rows, it is that of a random sample of so many.
    """
    return _agreement(map, X, n_neighbors, max_rows, random_state, from_map=True)


def neighborhood_preservation(
    map: Any, X: Any, n_neighbors: int = 5, *, max_rows: int = 2000, random_state: Any = 0
) -> float:
    """How far neighbours in the data lie together on the map too: 1 at best.

    It is also called continuity. Ties and large data are treated as in `trustworthiness`.
    """
    return _agreement(map, X, n_neighbors, max_rows, random_state, from_map=False)


def _agreement(map: Any, X: Any, k: int, max_rows: int, seed: Any, from_map: bool) -> float:
    source = as_map(map)
    lattice, table = source._need_lattice("comparing neighbours"), source._read(X)
    k, winners = check_count("n_neighbors", k), source.winners(table)
    chosen = np.flatnonzero(winners >= 0)
    if len(chosen) > check_count("max_rows", max_rows):
        chosen = make_generator(seed).choice(chosen, max_rows, replace=False)
    n = len(chosen)
    if 2 * k >= n:
        raise ValueError(f"n_neighbors must be under half of the {n} rows compared, not {k}")
    # Distances over different features would not compare, so gaps are filled.
    rows = np.where(source._space.factor > 0, source.impute(table.take(chosen)), 0)
    units, places = np.unique(winners[chosen], return_inverse=True)
    penalty = 0.0
    for start in range(0, n, _BLOCK_ROWS):
        block = np.arange(start, min(start + _BLOCK_ROWS, n))
        in_data = source._space.pairwise(Table(rows[block]), rows, thread_count())
        steps = lattice.offsets(units[places[block], None], units)
        on_map = np.einsum("ijk,ijk->ij", steps, steps).round(6)[:, places]  # equal steps must tie
        in_data[block - start, block] = on_map[block - start, block] = np.inf
        pairs = zip(*((on_map, in_data) if from_map else (in_data, on_map)), strict=True)
        penalty += sum(_expected_penalty(choosing, judging, k) for choosing, judging in pairs)
    return 1 - 2 * penalty / (n * k * (2 * n - 3 * k - 1))


def _expected_penalty(choosing: Floats, judging: Floats, k: int) -> float:
    """By how many places the k nearest by one distance miss the k nearest by the other."""
    edge = np.partition(choosing, k - 1)[k - 1]
    near = np.flatnonzero(choosing <= edge)
    tied = choosing[near] == edge
    n_tied = np.count_nonzero(tied)
    chances = np.where(tied, (k - len(near) + n_tied) / n_tied, 1)
    ordered = np.sort(judging)
    low, high = ordered.searchsorted(judging[near]), ordered.searchsorted(judging[near], "right")
    return float(chances @ ((_triangle(high - k) - _triangle(low - k)) / (high - low)))


def _triangle(n: Indices) -> Floats:
    """1 + 2 + ... + n."""
    return np.maximum(n, 0) * (n + 1) / 2
