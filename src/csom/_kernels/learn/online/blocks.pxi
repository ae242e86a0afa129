# Units come in blocks of DLANES, one to a lane, and blocks in groups.

cdef enum:
    GROUP = 4  # blocks that are scored together, and that one thread owns

cdef double[8] DLANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7]


cdef inline int owner(Py_ssize_t unit, int team) noexcept nogil:
    return 0 if team == 1 else <int>(unit // (GROUP * DLANES) % team)


cdef inline dvec only_unit(Py_ssize_t unit, Py_ssize_t first, double value) noexcept nogil:
    """For the block that starts at unit `first`: the value in one unit's lane, and else zeros."""
    cdef dvec gap = d_abs(d_sub(d_load(DLANE_NUMBERS), d_splat(unit - first)))
    return d_if_less(gap, d_splat(0.5), d_splat(value), d_splat(0))
