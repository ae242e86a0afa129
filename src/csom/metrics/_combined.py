"""Kaski and Lagus's error, which joins a map's fit and its order in one distance."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from csom._config import thread_count
from csom._map import Map, as_map
from csom._types import Floats, Indices
from csom.metrics._winners import mean_over_rows, quantization_error

_BLOCK_VALUES = 1 << 21


def combined_error(map: Any, X: Any, sample_weight: Any = None, n_jobs: int | None = None) -> float:
    """The mean length of the way from a row to its winner, then along the net to its second.

    The way is the shortest through neighbouring units, measured in the data's space.
    """
    source = as_map(map)
    source._need_lattice("combined_error")
    n = source.n_units
    if n == 1:
        return quantization_error(source, X, sample_weight, n_jobs)
    units, distances = source.winners(X, k=2, return_distance=True, n_jobs=n_jobs)
    pairs, places = np.unique(units.min(axis=1) * n + units.max(axis=1), return_inverse=True)
    first, second = np.divmod(np.maximum(pairs, 0), n)
    paths = _path_lengths(source, first, second, thread_count(n_jobs))
    return mean_over_rows(distances[:, 0] + paths[places], units[:, 0] >= 0, sample_weight)


def _path_lengths(source: Map, first: Indices, second: Indices, n_threads: int) -> Floats:
    lattice, n = source._need_lattice("combined_error"), source.n_units
    paired, edges = source._space.paired, lattice.edges()
    lengths = paired(source.codebook, *edges, n_threads)
    ends = np.concatenate(edges), np.concatenate(edges[::-1])
    net = sparse.csr_matrix((np.tile(lengths, 2), ends), (n, n))
    paths = paired(source.codebook, first, second, n_threads)
    # No detour is shorter than an edge, except by cosine, which breaks the triangle inequality.
    paths[~lattice.adjacent(first, second) | (source.metric == "cosine")] = np.inf
    step = max(1, _BLOCK_VALUES // n)
    for limit in (4 * lengths.mean(), 16 * lengths.mean(), np.inf):  # most ways are short
        wanted = np.flatnonzero(np.isinf(paths))
        origins, places = np.unique(first[wanted], return_inverse=True)
        for start in range(0, len(origins), step):
            found = dijkstra(net, indices=origins[start : start + step], limit=limit)
            here = slice(*places.searchsorted([start, start + step]))
            paths[wanted[here]] = found[places[here] - start, second[wanted[here]]]
    return paths
