"""The kernels for AVX-512."""

include "engine.pxi"
