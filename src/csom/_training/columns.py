"""What one pass over the rows tells about their columns."""

import functools
from dataclasses import dataclass

import numpy as np

from csom._checks import VALUE_LIMIT
from csom._kernels import engine
from csom._table import Table
from csom._table.sparse import SparseTable
from csom._types import Array, Floats

# Rows of each column's weight, its first two moments around an origin, its least and greatest
# values, and whether one is missing.
Totals = Floats
_LOW, _HIGH = 3, 4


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


def _total_columns(origin: Floats, table: Table, weights: Floats | None, n_threads: int) -> Totals:
    if isinstance(table, SparseTable):
        return _total_sparse(origin, table, weights)
    fold = engine.Survey(origin, table.n_rows)
    for where, rows in table.blocks(n_threads):
        fold.add(rows, where.start, None if weights is None else weights[where], n_threads)
    with np.errstate(invalid="ignore", over="ignore"):
        totals = np.array(fold.close())
    if totals[_HIGH].max() > VALUE_LIMIT or totals[_LOW].min() < -VALUE_LIMIT:
        table.refuse_out_of_range()
    return totals


def _total_sparse(origin: Floats, table: SparseTable, weights: Floats | None) -> Totals:
    """The stored entries, and then each column's zeros in one go."""
    n = table.n_features
    weights = np.ones(table.n_rows) if weights is None else weights
    count, weight, total, squares, gaps = np.zeros((5, n))
    low, high = np.full(n, np.inf), np.full(n, -np.inf)
    for where in table.spans():
        counted = where.start + np.flatnonzero(weights[where])
        rows = table.matrix[counted]
        columns, values = rows.indices.astype(np.intp), rows.data.astype(np.float64)
        np.minimum.at(low, columns, values)
        np.maximum.at(high, columns, values)
        values -= origin[columns]
        terms = np.repeat(weights[counted], np.diff(rows.indptr))
        count += np.bincount(columns, minlength=n)
        for moment in (weight, total, squares):
            moment += np.bincount(columns, terms, n)
            terms *= values
    has_zeros = count < np.count_nonzero(weights)
    zeros = np.where(has_zeros, np.maximum(weights.sum() - weight, 0), 0)
    np.minimum(low, 0, out=low, where=has_zeros)
    np.maximum(high, 0, out=high, where=has_zeros)
    moments = weight + zeros, total - zeros * origin, squares + zeros * origin**2
    return np.array([*moments, low, high, gaps])


def _merge(parts: list[Totals]) -> Totals:
    stack = np.array(parts)
    sums, lows, highs = stack[:, :_LOW], stack[:, _LOW:_HIGH], stack[:, _HIGH:]
    return np.concatenate([sums.sum(axis=0), lows.min(axis=0), highs.max(axis=0)])
