"""Measures of a map's quality. Each takes a `Map`, or a fitted estimator, and uses its metric.

Rows with no values are left out.
"""

from csom.metrics._combined import combined_error
from csom.metrics._distortion import distortion
from csom.metrics._ranks import neighborhood_preservation, trustworthiness
from csom.metrics._winners import purity, quantization_error, topographic_error, topographic_score

__all__ = [
    "combined_error",
    "distortion",
    "neighborhood_preservation",
    "purity",
    "quantization_error",
    "topographic_error",
    "topographic_score",
    "trustworthiness",
]
