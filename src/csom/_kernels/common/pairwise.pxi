# Tables of exact distances.

cdef enum:
    BAND = 16  # rows that share each visit to a target


cdef int fill_band(
    const Space* space, const Rows* rows, const double* targets, Py_ssize_t n_targets,
    double* values, real* out,
) noexcept nogil:
    cdef int status[BAND]
    cdef Py_ssize_t i, group, target
    for i in range(rows.n):
        status[i] = read_row(space, row_at(rows, i), values + i * space.padded)
        if status[i] == OUT_OF_RANGE:
            return OUT_OF_RANGE
    cdef Py_ssize_t group_size = max(1, 2048 // space.width)  # targets that stay in the cache
    for group in range(ceil_div(n_targets, group_size)):
        for i in range(rows.n):
            for target in range(group * group_size, min((group + 1) * group_size, n_targets)):
                out[i * n_targets + target] = NAN if status[i] else <real>exact_distance(
                    space, values + i * space.padded, targets + target * space.width
                )
    return 0


cdef Py_ssize_t fill_distances(
    const Space* space, const Rows* rows, const double* targets, Py_ssize_t n_targets,
    real* out, int n_threads,
) noexcept nogil:
    """Write each row's distance to each target. Non-zero: a row is out of range; -1: no memory."""
    cdef Arena arena = new_arena()
    cdef Py_ssize_t band, n_refused = 0
    cdef Rows part
    n_threads = team_size(<double>rows.n * n_targets * (16 + space.width / 4), n_threads)
    cdef Py_ssize_t scratch = BAND * space.padded
    cdef double* values = take_doubles(&arena, n_threads * scratch)
    if arena.failed:
        return -1
    for band in prange(ceil_div(rows.n, BAND), num_threads=n_threads, schedule="static"):
        part = slice_rows(rows, band * BAND, BAND)
        n_refused += OUT_OF_RANGE == fill_band(
            space, &part, targets, n_targets, values + threadid() * scratch,
            out + band * BAND * n_targets,
        )
    release(&arena)
    return n_refused
