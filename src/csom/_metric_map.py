"""Searching among other vectors than a map's own."""

from typing import Any

from csom._map import Map
from csom._types import Array


def with_vectors(source: Map, vectors: Array, **parts: Any) -> Map:
    """A bare map of these vectors that measures distances as the source does."""
    factor = source._space.factor
    return Map(vectors, metric=source.metric, p=source.p, feature_weight=factor, **parts)
