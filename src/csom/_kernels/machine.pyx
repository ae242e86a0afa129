"""What this machine and this build offer. Compiled for the baseline, so always safe to import."""

cdef extern from "simd.h" nogil:
    enum:
        HAS_OPENMP
    int cpu_level()
    int omp_get_max_threads()


def level():
    """The best instruction set here: 0 baseline, 1 AVX2+FMA, 2 AVX-512."""
    return cpu_level()


def has_openmp():
    return bool(HAS_OPENMP)


def thread_limit():
    """OpenMP's current limit, which OMP_NUM_THREADS and threadpoolctl set."""
    return omp_get_max_threads()
