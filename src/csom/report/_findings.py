"""Everything that a report needs from the rows, found once."""

from typing import Any

import numpy as np

from csom._labels import encode_labels
from csom._map import Map
from csom._metric_map import with_vectors
from csom._parts import as_labels
from csom._types import Array, Floats, Indices
from csom._wording import feature_names
from csom.cluster import segment
from csom.cluster._summary import summarize_winners

_MAX_FEATURES = 1000
_MAX_CODEBOOK_VALUES = 1_200_000
FEW_ROWS = 5  # the mean of fewer rows comes close to showing them
_REVEALING_SHARE = 0.25


class Findings:
    def __init__(self, source: Map, X: Any, labels: Any, row_names: Any) -> None:
        self.table = table = source._read(X)
        self.labels = None if labels is None else encode_labels(labels, table.n_rows)
        self.row_names = None if row_names is None else as_labels(row_names)
        if self.row_names is not None and self.row_names.shape != (table.n_rows,):
            raise ValueError(
                f"row_names must hold one name for each of {table.n_rows} rows, "
                f"not {self.row_names.shape}"
            )
        self.had_clusters = source.clusters is not None
        self.map = source if self.had_clusters else segment(source, table)
        self.clusters: Indices = np.asarray(self.map.clusters)
        self.winners: Indices = source.winners(table)
        self.hits = np.bincount(self.winners + 1, minlength=source.n_units + 1)[1:]
        if not self.hits.any():
            raise ValueError("X has no row with a value")
        self.summary = summarize_winners(self.map, table, self.winners, "cluster")
        self.names = feature_names(table.names, table.n_features)
        self.features = self._telling_features()

        # A unit with few rows may have moved out to them, which would hide how odd they are.
        least = min(FEW_ROWS, max(2, np.median(self.hits[self.hits > 0])), self.hits.max())
        self.crowded = with_vectors(source, source.codebook[self.hits >= least], threshold=1)
        self.oddness: Floats = self.crowded.novelty(table)

    def revealing_units(self) -> Array:
        """The units that lie so close to a row with little company that they give it away."""
        source = self.map
        lone = np.flatnonzero((self.hits[self.winners] < FEW_ROWS) & (self.winners >= 0))
        if len(lone) == 0:
            return np.zeros(source.n_units, bool)
        rows = np.where(source._space.factor > 0, source.impute(self.table.take(lone)), 0)
        nearest, gaps = with_vectors(source, rows).winners(source.codebook, return_distance=True)
        usual = np.maximum(self.oddness[lone], np.nanmean(self.oddness))
        return (gaps <= _REVEALING_SHARE * usual[nearest]) & (self.hits < FEW_ROWS)

    def _telling_features(self) -> Indices:
        """The features to show: all that fit, and first those that vary most across the map."""
        source = self.map
        spreads = source.codebook.std(axis=0) * source._space.factor
        order = np.argsort(-spreads, stable=True)
        if source.unobserved is not None:
            order = order[~source.unobserved[order]]
        return np.sort(order[: min(_MAX_FEATURES, _MAX_CODEBOOK_VALUES // source.n_units)])
