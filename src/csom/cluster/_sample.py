"""The rows that clustering looks at, and the links that they make between units."""

import math
from dataclasses import dataclass

import numpy as np

from csom._map import Map
from csom._table import Table
from csom._types import Array, Floats, Indices

MAX_ROWS = 10_000
_MAX_NEIGHBORS = 30
_SHARED_ROW_PULL = 0.1  # of a row's second winner, where all its neighbours together pull 1
_DENSITY_POWER = 1.5
_LEAST_LEVELS = 4  # a feature with fewer distinct values holds categories, not rounded numbers


@dataclass(frozen=True)
class Links:
    """Each pair of linked groups once, with the lower one in `first`."""

    first: Indices
    second: Indices
    crossing: Array  # how many rows' worth of neighbours lie across the border
    pull: Array  # the same, but favouring dense borders: it sets the order of merging

    def between(self, groups: Indices) -> "Links":
        """The links that remain when each end is replaced by its group."""
        first, second = groups[self.first], groups[self.second]
        apart, n = first != second, groups.max() + 1
        keys = np.minimum(first, second) * n + np.maximum(first, second)
        pairs, places = np.unique(keys[apart], return_inverse=True)
        crossing, pull = (np.bincount(places, part[apart]) for part in (self.crossing, self.pull))
        return Links(pairs // n, pairs % n, crossing, pull)


class Sample:
    """Up to MAX_ROWS rows without gaps, and their neighbours in the map's metric.

    Only the units that win one of the rows take part. `units` lists them, and `winners` and
    `links` number them by their place in that list.
    """

    def __init__(self, source: Map, table: Table, weights: Floats | None, n_jobs: int | None):
        rng = np.random.default_rng(0)
        factor = source._space.factor
        rows = _draw(source, table, weights, rng)
        if source.metric != "hamming":
            _unround(rows, rng)
        best = source.winners(rows, min(2, source.n_units), n_jobs=n_jobs).reshape(len(rows), -1)
        self.units, self.winners = np.unique(best[:, 0], return_inverse=True)
        self.rows = source._space.normalise(rows)
        self.finder = Map(self.rows, metric=source.metric, p=source.p, feature_weight=factor)
        self.points = (self.rows * factor)[:, factor > 0]

        n = len(rows)
        k = max(2, min(_MAX_NEIGHBORS, n // 6, int(1.5 * math.sqrt(n))))
        found = self.finder.winners(self.rows, min(k + 1, n), return_distance=True, n_jobs=n_jobs)
        neighbors, self.radii = (part.reshape(n, -1)[:, min(1, n - 1) :] for part in found)
        places = np.full(source.n_units, -1)
        places[self.units] = np.arange(len(self.units))
        self._link(neighbors, places[best[:, -1]])

    def _link(self, neighbors: Indices, runners_up: Indices) -> None:
        """A row links its winner to its neighbours' winners, and to its own second winner."""
        reach = self.radii[:, -1] + 1e-9 * (self.radii.max() or 1)
        # The denser end sets the scale, so that a sparse group does not cling to a dense one.
        strength = np.exp(-((self.radii / np.minimum(reach[:, None], reach[neighbors])) ** 2))
        strength = (strength + 1e-9) / (2 * strength.sum(axis=1).mean())  # each pair counts twice
        shared = (runners_up >= 0) * _SHARED_ROW_PULL / 2
        density = np.minimum(1, np.quantile(reach, 0.1) / reach) ** _DENSITY_POWER
        targets = np.column_stack([self.winners[neighbors], np.maximum(runners_up, 0)]).ravel()
        origins = np.repeat(self.winners, neighbors.shape[1] + 1)
        crossing = np.column_stack([strength, np.zeros(len(reach))]).ravel()
        pull = (np.column_stack([strength, shared]) * density[:, None]).ravel()
        n = len(self.units)
        self.volumes = np.bincount(origins, crossing, n) + np.bincount(targets, crossing, n)
        links = Links(origins, targets, crossing, pull).between(np.arange(n))
        near = links.crossing > 0  # a second winner alone may lie across any gap
        self.links = Links(*(part[near] for part in vars(links).values()))


def _draw(source: Map, table: Table, weights: Floats | None, rng: np.random.Generator) -> Array:
    counted = source._space.factor > 0
    candidates = np.arange(table.n_rows) if weights is None else np.flatnonzero(weights)
    if len(candidates) > MAX_ROWS:
        candidates = np.sort(rng.choice(candidates, MAX_ROWS, replace=False))
    rows = np.where(counted, table.take(candidates).astype(np.float64), 0)
    try:
        placed = source.winners(rows) >= 0
    except ValueError:
        table.refuse_out_of_range(source._space.factor)  # names the row in X, not in the sample
    if not placed.any():
        raise ValueError("X has no row with a value")
    whole = placed & ~np.isnan(rows).any(axis=1)
    # Filled gaps pile up on the units' values and feign groups, so whole rows are preferred.
    if 2 * whole.sum() >= placed.sum():
        return rows[whole]
    return np.where(counted, source.impute(rows[placed]), 0)


def _unround(rows: Floats, rng: np.random.Generator) -> None:
    """Spread counts and ratings over their steps: the gaps between steps part no groups."""
    for column in rows.T:
        levels = np.unique(column)
        if _LEAST_LEVELS <= len(levels) <= len(column) / 2:
            step = np.quantile(np.diff(levels), 0.25, method="lower")
            column += step * rng.uniform(-0.5, 0.5, len(column))
