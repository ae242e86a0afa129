"""Labels on units: voting for them, and looking them up."""

from typing import Any

import numpy as np

from csom._parts import as_labels
from csom._types import Array, Indices


def look_up(per_unit: Array, winners: Indices, nothing: Any) -> Array:
    """Each winner's entry. Winner -1 gets `nothing`, never the last unit's."""
    found = per_unit.take(winners, axis=0)
    empty = winners < 0
    if empty.any():
        if nothing is None and found.dtype.kind != "f":
            found = found.astype(object)
        found[empty] = nothing
    return found


def count_codes(codes: Array, n_codes: int, weights: Array | None = None) -> Array:
    """How many rows, or how much weight, each unit or class has. Code -1 counts for none."""
    return np.bincount(codes + 1, weights, n_codes + 1)[1:]


def encode_labels(y: Any, n_rows: int) -> tuple[Array, Indices]:
    """The distinct labels, and each row's place among them: -1 for None, NaN, NA or masked."""
    labels = as_labels(y)
    if labels.shape != (n_rows,):
        raise ValueError(f"y must hold one label for each of {n_rows} rows, not {labels.shape}")
    known = ~np.ma.getmaskarray(y) if isinstance(y, np.ma.MaskedArray) else np.ones(n_rows, bool)
    codes = np.full(n_rows, -1)
    if labels.dtype.kind != "O":
        known &= labels == labels
        classes, codes[known] = np.unique(labels[known], return_inverse=True)
        return classes, codes
    distinct = [label for label in set(labels[known]) if not _is_missing(label)]
    distinct.sort(key=lambda label: (isinstance(label, str), label))
    places = {label: place for place, label in enumerate(distinct)}
    codes[known] = [places.get(label, -1) for label in labels[known]]
    return np.array(distinct, dtype=object), codes


def _is_missing(label: Any) -> bool:
    return label is None or type(label).__name__ == "NAType" or label != label


def majority_codes(winners: Indices, codes: Indices, n_units: int) -> Indices:
    """The commonest code among each unit's rows, the lowest on a tie, and -1 with no rows."""
    voting = (winners >= 0) & (codes >= 0)
    if not voting.any():
        raise ValueError("no row has both a label and a value")
    n_codes = codes.max() + 1
    pairs, counts = np.unique(winners[voting] * n_codes + codes[voting], return_counts=True)
    units, choices = np.divmod(pairs[np.argsort(-counts, kind="stable")], n_codes)
    voted, first = np.unique(units, return_index=True)
    majority = np.full(n_units, -1)
    majority[voted] = choices[first]
    return majority
