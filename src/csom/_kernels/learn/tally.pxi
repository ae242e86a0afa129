# Float64 sums of the rows that each unit won.
#
# Rows are dealt to a number of parts that the data's shape fixes, and a part adds its rows in
# order. Threads share out parts and, within a part, units: neither changes a bit of the result.

cdef struct Layout:  # of one unit's sums; its rows' weighted values come first
    Py_ssize_t observed  # where each feature's own weight starts; 0 if there are no gaps
    Py_ssize_t weight  # the rows' weight; their weighted distance follows it
    Py_ssize_t width

cdef enum:
    WIDEST = 8  # DLANES at its largest: sums padded to it can travel between unlike CPUs

cdef struct Fold:
    const Space* space
    Layout layout
    Py_ssize_t n_units
    Py_ssize_t n_parts
    double* sums  # part by part

cdef struct Won:  # a block of rows with the results of their search
    Rows rows
    Py_ssize_t first_row
    const Py_ssize_t* winners
    const double* distances
    const double* weights  # NULL for all 1

# A vector loaded from STEP + 8 - i has ones before lane i; from PULSE + 9 - i, only in lane i.
cdef double[16] STEP = [1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0]
cdef double[18] PULSE = [0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]


cdef inline Layout lay_out_sums(Py_ssize_t n_features, bint gaps) noexcept nogil:
    cdef Py_ssize_t observed = round_up(n_features, WIDEST) if gaps else 0
    return Layout(observed, observed + n_features, round_up(observed + n_features + 2, WIDEST))


cdef inline Py_ssize_t count_parts(
    Py_ssize_t n_rows, Py_ssize_t n_units, Py_ssize_t width
) noexcept nogil:
    """Parts cost memory and merging. Wide rows need none: sharing out units serves as well."""
    if width > 128:
        return 1
    return max(1, min(MAX_PARTS, n_rows // (32 * n_units + SPAN), (1 << 20) // (n_units * width)))


cdef inline void add_to(double* sums, dvec a, dvec b) noexcept nogil:
    d_store(sums, d_fma(a, b, d_load(sums)))


cdef void add_rows(
    const Fold* fold, const Won* block, const int32_t* chosen, Py_ssize_t n, double* part
) noexcept nogil:
    cdef Won won = block[0]
    cdef Layout layout = fold.layout
    cdef Py_ssize_t d = won.rows.width, whole = d // DLANES * DLANES, left = d - whole, at, i, j
    cdef dvec zero = d_splat(0), features = d_load(STEP + 8 - left), weight, share, error, x, tail
    cdef dvec weight_lane = d_load(PULSE + 9 - left), error_lane = d_load(PULSE + 8 - left)
    cdef Py_ssize_t size = 8 if won.rows.is_double else 4, ahead = 2 + 1024 // (d + 32)
    cdef const char* coming
    cdef double* sums
    cdef Row row
    for at in range(n):
        i = chosen[at]
        coming = row_at(&won.rows, chosen[min(at + ahead, n - 1)]).data
        row = row_at(&won.rows, i)
        sums = part + won.winners[i] * layout.width
        weight = d_splat(1 if won.weights == NULL else won.weights[i])
        share = d_mul(weight, d_splat(inverse_length(fold.space, row)))
        error = d_splat(won.distances[i])
        # The weight and the distance ride in the spare lanes after the last feature.
        tail = d_mul(weight, d_fma(error, error_lane, weight_lane))
        j = 0
        if layout.observed:
            while j < d:
                prefetch(coming + j * size)
                x = load_chunk(row, j, d)
                add_to(sums + j, d_if_less(d_splat(-1), d_abs(x), x, zero), share)
                x = d_if_less(d_splat(-1), d_abs(x), weight, zero)
                if j < whole:
                    add_to(sums + layout.observed + j, x, d_splat(1))
                else:
                    tail = d_fma(x, features, tail)
                j += DLANES
        else:
            while j < whole:
                prefetch(coming + j * size)
                add_to(sums + j, load_chunk(row, j, j + DLANES), share)
                j += DLANES
            if left:
                tail = d_fma(load_chunk(row, whole, d), share, tail)
        sums += layout.observed + whole
        d_store(sums, d_add(tail, d_load(sums)))
        if left == DLANES - 1:  # no lane was left for the distance
            add_to(sums + DLANES, d_mul(weight, error), d_load(PULSE + 9))


cdef void add_share(
    const Fold* fold, const Won* won, Py_ssize_t part, Py_ssize_t share, Py_ssize_t n_shares
) noexcept nogil:
    """Add one part's rows, for one share of the units. n_shares is a power of two."""
    cdef int32_t chosen[SPAN]
    cdef Py_ssize_t start = first_span(won.first_row, part, fold.n_parts), i, n, winner
    cdef int shift = 0 if fold.layout.width > 32 else 3  # threads keep off each other's lines
    while start < won.rows.n:
        n = 0
        for i in range(max(start, 0), min(start + SPAN, won.rows.n)):
            winner = won.winners[i]
            chosen[n] = <int32_t>i
            n += (winner >= 0) & ((winner >> shift) & (n_shares - 1) == share)
        add_rows(fold, won, chosen, n, fold.sums + part * fold.n_units * fold.layout.width)
        start += SPAN * fold.n_parts


cdef void add_block(const Fold* fold, const Won* won, int n_threads) noexcept nogil:
    cdef Py_ssize_t task, n_shares = 1
    n_threads = team_size(won.rows.n * (8.0 + fold.layout.width / 2), n_threads)
    while n_threads > 1 and fold.n_parts * n_shares < 2 * n_threads:
        n_shares *= 2
    while n_shares < 16 and fold.layout.width > 128 and (
        fold.n_units * fold.layout.width > n_shares << 16  # a share's sums should fit the cache
    ):
        n_shares *= 2
    for task in prange(fold.n_parts * n_shares, num_threads=n_threads, schedule="dynamic"):
        add_share(fold, won, task // n_shares, task % n_shares, n_shares)


cdef void merge_parts(const Fold* fold, int n_threads) noexcept nogil:
    """Add the other parts to the first, in order."""
    cdef Py_ssize_t size = fold.n_units * fold.layout.width, v, part
    cdef dvec total
    if fold.n_parts == 1:
        return
    n_threads = team_size(size * fold.n_parts / 2.0, n_threads)
    for v in prange(size // DLANES, num_threads=n_threads, schedule="static"):
        total = d_load(fold.sums + v * DLANES)
        for part in range(1, fold.n_parts):
            total = d_add(total, d_load(fold.sums + part * size + v * DLANES))
        d_store(fold.sums + v * DLANES, total)


cdef void divide_sums(
    const Space* space, Layout layout, const double* sums, Py_ssize_t n_units, double* codebook,
    int n_threads,
) noexcept nogil:
    """Set each unit to its weighted mean. What no row reached stays as it was."""
    cdef Py_ssize_t d = space.width, unit, j
    cdef const double* totals
    cdef double* w
    cdef double weight
    n_threads = team_size(<double>n_units * layout.width, n_threads)
    for unit in prange(n_units, num_threads=n_threads, schedule="static"):
        totals = sums + unit * layout.width
        w = codebook + unit * d
        if layout.observed:
            for j in range(d):
                weight = totals[layout.observed + j]
                w[j] = totals[j] / weight if weight > 1e-290 else w[j]
        elif totals[layout.weight] > 1e-290:
            weight = totals[layout.weight]
            for j in range(d):
                w[j] = totals[j] / weight
        if space.metric == COSINE:
            weight = inverse_length(space, double_row(w))
            for j in range(d):
                w[j] = w[j] * weight
