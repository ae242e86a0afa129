"""Counts and sums over a table's rows, gathered block by block in constant memory."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from csom._checks import VALUE_LIMIT
from csom._labels import count_codes, look_up
from csom._map import Map
from csom._table import Table
from csom._table.sparse import SparseTable
from csom._types import Array, Indices

Labels = tuple[Array, Array]  # the distinct labels, and each row's place among them or -1
T = TypeVar("T")

_SUMMED_VALUES = 1 << 17


def search_blocks(
    source: Map, table: Table, search: Callable[[Array], T]
) -> Iterator[tuple[slice, Array, T]]:
    """Consecutive rows, with where they lie and what a search of the map finds for them.

    Sparse rows stay sparse.
    """
    for where, rows in table.slices() if isinstance(table, SparseTable) else table.blocks():
        try:
            found = search(rows)
        except ValueError:
            table.refuse_out_of_range(source._space.factor)  # names the row in the table
        yield where, rows, found


class Tally:
    """What the rows of each unit, and of each owner, add up to.

    An owner is a cluster or a unit, as `by` says. `moments` holds for each owner and feature the
    number of values, and the sums of their distances from `origin` and of the squares of those.
    """

    def __init__(self, source: Map, table: Table, by: str, labels: Labels | None) -> None:
        self.table, self.by, self.labels = table, by, labels
        self.owners: Indices = np.arange(source.n_units)
        if by == "cluster" and source.clusters is not None:
            self.owners = source.clusters
        self.origin = np.median(source.codebook, axis=0)  # sums of squares lose no digits near it
        self._moments = np.zeros((3, self.owners.max() + 2, table.n_features))  # first for none
        self.moments = self._moments[:, 1:]
        self.hits: Indices = np.zeros(source.n_units, np.intp)
        n_labels = 0 if labels is None else len(labels[0])
        self.label_hits = sparse.csr_array((source.n_units, n_labels), dtype=np.intp)

    def add(self, where: slice, rows: Array, winners: Indices) -> None:
        n_units, n_labels = self.label_hits.shape
        self.hits += count_codes(winners, n_units)
        if self.labels is not None:
            self.label_hits += sparse_counts(winners, n_units, self.labels[1][where], n_labels)
        places, n = look_up(self.owners, winners, -1) + 1, self._moments.shape[1]
        if self.table.sparse:
            self._add_sparse_moments(rows, places)
            return
        step = max(n, _SUMMED_VALUES // rows.shape[1])
        for start in range(0, len(rows), step):
            self._add_moments(rows[start : start + step], places[start : start + step])

    def by_owner(self, per_unit: Any) -> Any:
        """Counts for each unit, added up for each owner."""
        n_units = len(self.owners)
        members = sparse_counts(self.owners, self.moments.shape[1], np.arange(n_units), n_units)
        return members @ per_unit

    def commonest_labels(self) -> tuple[Indices, Indices]:
        """Each unit's commonest label, the first on a tie or -1 with none, and its count."""
        counts = self.label_hits.tocoo()
        order = np.lexsort((counts.col, -counts.data, counts.row))
        units, firsts = np.unique(counts.row[order], return_index=True)
        codes, votes = np.full(len(self.hits), -1), np.zeros_like(self.hits)
        codes[units], votes[units] = counts.col[order[firsts]], counts.data[order[firsts]]
        return codes, votes

    def _add_moments(self, rows: Array, places: Indices) -> None:
        values = rows - self.origin
        counts, sums, squares = self._moments
        n, m = len(counts), len(values)
        adder = sparse.csc_array((np.ones(m), places, np.arange(m + 1)), (n, m))
        if max(values.max(), -values.min()) <= 2 * VALUE_LIMIT:
            counts += np.bincount(places, minlength=n)[:, None]
        else:  # there are gaps, and a feature of weight zero may hold anything
            seen = abs(values) <= 2 * VALUE_LIMIT
            values[~seen] = 0
            counts += adder @ seen
        sums += adder @ values
        squares += adder @ np.square(values, out=values)

    def _add_sparse_moments(self, rows: Any, places: Indices) -> None:
        """The stored entries, and then the zeros of each owner and feature in one go."""
        counts, sums, squares = self._moments
        cells = np.repeat(places * rows.shape[1], np.diff(rows.indptr)) + rows.indices
        values = rows.data - self.origin[rows.indices]
        stored, first, second = (
            np.bincount(cells, terms, counts.size).reshape(counts.shape)
            for terms in (None, values, values**2)
        )
        sizes = np.bincount(places, minlength=len(counts))[:, None]
        counts += sizes
        sums += first - (sizes - stored) * self.origin
        squares += second + (sizes - stored) * self.origin**2


def sparse_counts(owners: Indices, n_owners: int, codes: Array, n_codes: int) -> Any:
    """How many rows of each owner have each code. Either may be -1, for none."""
    both = (owners >= 0) & (codes >= 0)
    ones = np.ones(np.count_nonzero(both), np.intp)
    return sparse.csr_array((ones, (owners[both], codes[both])), (n_owners, n_codes))
