"""Giving a rare, distinct group of rows a unit of its own.

Smoothing lets crowded neighbours outweigh such a group, so its unit stays in the crowd unless
the group is very far away. The default fit therefore ends by moving that unit onto the group.
"""

import numpy as np

from csom._table import Table
from csom._training.data import Data
from csom._types import Floats, Indices

_MIN_ROWS = 3  # fewer are outliers, and should stay far from every unit
_MIN_SHARE = 0.05  # of a unit's even share of the weight
_FAR = 1.5  # a group's rows are further from their units than this times the 98th percentile
_TIGHT = 0.5  # and their own unit must cut that distance to this share
_MAX_SUSPECTS = 192
_MAX_TRIES = 12


def settle_rare_groups(
    data: Data, codebook: Floats, winners: Indices, distances: Floats, error: float
) -> None:
    """Change the codebook in place. The other arguments come from the last pass over all rows."""
    usual = np.sort(np.fmax(distances[data.spread_rows(2048)], 0))
    far = max(_FAR * usual[int(0.98 * len(usual))], 2 * error)
    weights = np.broadcast_to(1.0, len(winners)) if data.weights is None else data.weights
    suspects = np.flatnonzero(distances > far)
    suspects = suspects[weights[suspects] > 0]
    least = _MIN_SHARE * (len(weights) if data.weights is None else weights.sum()) / len(codebook)
    if len(suspects) < _MIN_ROWS or weights[suspects].sum() < least:
        return
    step = -(-len(suspects) // _MAX_SUSPECTS)
    suspects = suspects[np.argsort(winners[suspects], kind="stable")[::step]]
    rows = data.space.normalise(data.table.take(suspects).astype(np.float64))
    weights = step * weights[suspects]

    def measure(these: Floats, those: Floats) -> Floats:
        return data.space.pairwise(Table(these), those, data.n_threads)

    errors = data.space.measure.paired(
        np.concatenate([rows, codebook[winners[suspects]]]),
        np.arange(len(rows)),
        np.arange(len(rows), 2 * len(rows)),
        1,
    )
    together = measure(rows, rows) < 0.7 * errors  # [i, j]: row j would rather be with row i
    loads = None
    moved: list[int] = []
    for _ in range(_MAX_TRIES):
        support = np.where(together, weights, 0).sum(axis=1)
        members = together[np.argmax(np.where(support >= least, support * errors**2, -1))].copy()
        if members.sum() < _MIN_ROWS or weights[members].sum() < least:
            return
        together[members] = together[:, members] = False
        seen = np.where(np.isnan(rows[members]), 0, weights[members, None])
        centre = data.columns.mean.copy()
        totals = (np.nan_to_num(rows[members]) * seen).sum(axis=0)
        np.divide(totals, seen.sum(axis=0), out=centre, where=seen.any(axis=0))
        centre = data.space.normalise(centre[None])
        fits = measure(rows, centre)[:, 0]
        won = fits < errors
        # A tail of the crowd fails here: the unit would also win rows that it fits badly.
        # A mean flatters its own few rows, so they are judged by the mean of the others.
        flattery = members.sum() / (members.sum() - 1)
        if not flattery * (weights * fits)[won].sum() < _TIGHT * (weights * errors)[won].sum():
            continue
        if loads is None:
            loads = np.bincount(winners + 1, data.weights, len(codebook) + 1)[1:]
        # Of the nearest units, take the one whose rows have the least way to go to another.
        nearby = np.argsort(measure(centre, codebook)[0], kind="stable")[: 3 + len(moved)]
        nearby = np.setdiff1d(nearby, moved)
        spacing = measure(codebook[nearby], codebook)
        spacing[np.arange(len(nearby)), nearby] = np.inf
        own = np.bincount(winners[suspects[won]], weights[won], len(codebook))[nearby]
        costs = np.maximum(loads[nearby] - own, 1e-9) * spacing.min(axis=1) ** 2
        if len(nearby) and costs.min() < (weights * (errors**2 - fits**2))[won].sum():
            moved.append(nearby[costs.argmin()])
            codebook[moved[-1]] = centre
            errors = np.minimum(errors, fits)
