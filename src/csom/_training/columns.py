"""What one pass over the rows tells about their columns."""

import functools
from dataclasses import dataclass

import numpy as np

from csom._table import Table
from csom._types import Array, Floats


@dataclass(frozen=True)
class Columns:
    """Weighted statistics of the observed values; zeros where a column has none."""

    observed: Array
    mean: Floats
    deviation: Floats  # accurate only if the origin was near the mean
    low: Floats
    high: Floats
    gaps: bool


def survey(table: Table, weights: Floats | None, origin: Floats, n_threads: int) -> Columns:
    """Read every value, and refuse any that is out of range."""
    task = functools.partial(_total_columns, origin)
    weight, total, squares, low, high, gaps = table.fold(task, _merge, weights, n_threads).copy()
    observed = weight > 0
    weight[~observed], low[~observed], high[~observed] = 1, 0, 0
    shift = total / weight
    deviation = np.sqrt(np.maximum(squares / weight - shift**2, 0))
    mean = np.minimum(np.maximum(origin + shift, low), high)
    return Columns(observed, mean, deviation, low, high, bool(gaps.any()))


def _total_columns(origin: Floats, table: Table, weights: Floats | None, n_threads: int) -> Floats:
    return table.column_totals(origin, weights, n_threads)


def _merge(parts: list[Floats]) -> Floats:
    sums, lows, highs = np.split(np.array(parts), [3, 4], axis=1)
    return np.concatenate([sums.sum(axis=0), lows.min(axis=0), highs.max(axis=0)])
