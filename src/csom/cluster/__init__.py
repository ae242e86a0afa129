"""Groups of units, and what sets them apart. Each function takes a `Map` or a fitted estimator."""

from csom.cluster._segment import segment
from csom.cluster._summary import Summary, Trait, summarize

__all__ = ["Summary", "Trait", "segment", "summarize"]
