# Tables of exact distances.

cdef enum:
    BAND = 96  # rows that share each regrouping of the targets


cdef inline dvec square_sum(
    bint plain, const double* x, const double* lanes, const double* factor, Py_ssize_t n
) noexcept nogil:
    """sum_short for DLANES targets at once, to the bit. `plain`: no gaps, and no factors."""
    cdef dvec running[8]
    cdef dvec gap, total
    cdef Py_ssize_t step, i, j
    for i in range(8):
        running[i] = d_splat(0)
    for step in range(n // 8 if plain else 0):
        for i in range(8):
            gap = d_sub(d_splat(x[8 * step + i]), d_load(lanes + (8 * step + i) * DLANES))
            running[i] = d_add(running[i], d_mul(gap, gap))
    for step in range(0 if plain else n // 8):
        for i in range(8):
            j = 8 * step + i
            running[i] = add_exact_term(
                <Square*>NULL, running[i], d_splat(x[j]), d_load(lanes + j * DLANES),
                d_splat(factor[j]),
            )
    total = d_add(
        d_add(d_add(running[0], running[1]), d_add(running[2], running[3])),
        d_add(d_add(running[4], running[5]), d_add(running[6], running[7])),
    )
    for j in range(n - n % 8, n):
        total = add_exact_term(
            <Square*>NULL, total, d_splat(x[j]), d_load(lanes + j * DLANES), d_splat(factor[j])
        )
    return total


cdef struct Band:
    const Space* space
    Py_ssize_t n_rows
    const double* values
    double* lanes  # scratch for 128 features of DLANES targets
    bint plain


cdef void square_sums(
    const Band* band, const double* targets, Py_ssize_t start, Py_ssize_t n, dvec* out
) noexcept nogil:
    """sum_terms over n features, for each row of a band and DLANES consecutive targets."""
    cdef const Space* space = band.space
    cdef dvec rest[BAND]
    cdef double* lanes = band.lanes
    cdef Py_ssize_t half = n // 16 * 8, i, j
    cdef bint plain = band.plain
    if n > 128:
        square_sums(band, targets, start, half, out)
        square_sums(band, targets, start + half, n - half, rest)
        for i in range(band.n_rows):
            out[i] = d_add(out[i], rest[i])
        return
    for i in range(DLANES):
        for j in range(n):
            lanes[j * DLANES + i] = targets[i * space.width + start + j]
        plain &= is_complete(targets + i * space.width + start, n)
    for i in range(band.n_rows):
        out[i] = square_sum(
            plain, band.values + i * space.padded + start, lanes, space.factor + start, n
        )


cdef inline bint is_complete(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    cdef int n_gaps = 0
    for j in range(n):
        n_gaps += values[j] != values[j]
    return n_gaps == 0


cdef int fill_band(
    const Space* space, const Rows* rows, const double* targets, Py_ssize_t n_targets,
    double* values, real* out,
) noexcept nogil:
    cdef int status[BAND]
    cdef dvec squares[BAND]
    cdef Py_ssize_t d = space.width, i, j, first = 0, target, stop
    cdef Band band = Band(space, rows.n, values, values + BAND * space.padded, True)
    for j in range(d):
        band.plain &= space.factor[j] == 1
    for i in range(rows.n):
        status[i] = read_row(space, row_at(rows, i), values + i * space.padded)
        if status[i] == OUT_OF_RANGE:
            return OUT_OF_RANGE
        band.plain &= is_complete(values + i * space.padded, d)
    while first < n_targets:
        stop = min(first + DLANES, n_targets)
        if space.metric == EUCLIDEAN and stop - first == DLANES and rows.n >= DLANES:
            square_sums(&band, targets + first * d, 0, d, squares)
            for i in range(rows.n):
                prefetch(out + i * n_targets + first + 32)
                if real is float:
                    d_store_floats(out + i * n_targets + first, d_sqrt(squares[i]))
                else:
                    d_store(out + i * n_targets + first, d_sqrt(squares[i]))
        else:
            for i in range(rows.n):
                for target in range(first, stop):
                    out[i * n_targets + target] = <real>exact_distance(
                        space, values + i * space.padded, targets + target * d
                    )
        first = stop
    for i in range(rows.n):
        for target in range(n_targets if status[i] == NO_VALUES else 0):
            out[i * n_targets + target] = NAN
    return 0


cdef Py_ssize_t fill_distances(
    const Space* space, const Rows* rows, const double* targets, Py_ssize_t n_targets,
    real* out, int n_threads,
) noexcept nogil:
    """Write each row's distance to each target. Non-zero: a row is out of range; -1: no memory."""
    cdef Arena arena = new_arena()
    cdef Py_ssize_t band, n_refused = 0
    cdef Rows part
    n_threads = team_size(<double>rows.n * n_targets * (4 + space.width / 6), n_threads)
    cdef Py_ssize_t scratch = BAND * space.padded + 128 * DLANES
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
