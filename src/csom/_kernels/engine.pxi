# Every kernel, in the order of their dependence. baseline.pyx, avx2.pyx and avx512.pyx each
# include this file, and setup.py compiles them with different flags.

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport parallel, prange, threadid
from libc.math cimport INFINITY, NAN, fabs, fabsf, frexp, ldexp, log2, pow, sqrt
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, llabs, malloc
from libc.string cimport memcpy, memmove, memset

import math

import numpy as np

cdef object monotonic, ndarray
from time import monotonic

from numpy import ndarray

cnp.import_array()

include "common/simd.pxi"
include "common/memory.pxi"
include "common/rows.pxi"
include "common/distance.pxi"
include "common/pairwise.pxi"

include "search/score.pxi"
include "search/podium.pxi"
include "search/frame.pxi"
include "search/subspace.pxi"
include "search/tree.pxi"
include "search/handle.pxi"
include "search/index.pxi"
include "search/tile.pxi"
include "search/contest.pxi"
include "search/packet.pxi"
include "search/doubles.pxi"
include "search/single.pxi"
include "search/screen.pxi"
include "search/rounded.pxi"
include "search/bulk.pxi"

include "learn/grid.pxi"
include "learn/columns.pxi"
include "learn/tally.pxi"
include "learn/smooth.pxi"
include "learn/online.pxi"

include "sparse/rows.pxi"
include "sparse/search.pxi"
include "sparse/tally.pxi"

include "bindings/arrays.pxi"
include "bindings/sparse.pxi"
include "bindings/search.pxi"
include "bindings/learn.pxi"
include "bindings/online.pxi"
include "tour/polish.pxi"
include "metrics/paths.pxi"
include "bindings/intake.pxi"
include "bindings/export.pxi"
include "bindings/sample.pxi"
include "bindings/stream.pxi"
