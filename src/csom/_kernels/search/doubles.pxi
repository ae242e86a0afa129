# The scan for maps that float32 cannot screen: Hamming needs every bit, and a bias the distances
# themselves. One row meets float64 units in the lanes. That adds the terms in another order than
# exact_distance does, so whatever comes within rounding of the k-th best is measured again.

cdef inline inlined sum_double_blocks(
    ExactTerm* tag, const Search* search, const double* x, Py_ssize_t first, double* keys
) noexcept nogil:
    cdef Py_ssize_t width = search.space.width, j, b
    cdef const double* lanes = search.double_lanes + first * width
    cdef dvec totals[DOUBLE_BLOCKS]
    for b in range(DOUBLE_BLOCKS):
        totals[b] = d_splat(0)
    for j in range(width):
        for b in range(DOUBLE_BLOCKS):
            totals[b] = add_exact_term(
                tag, totals[b], d_splat(x[j]), d_load(lanes + (j * DOUBLE_BLOCKS + b) * DLANES),
                d_splat(search.space.factor[j]),
            )
    for b in range(DOUBLE_BLOCKS):
        if ExactTerm is Square:
            totals[b] = d_sqrt(totals[b])
        j = first + b * DLANES
        d_store(keys + j, d_sub(totals[b], d_load(search.padded_bias + j)))


cdef void score_doubles(const Search* search, const double* x, double* keys) noexcept nogil:
    cdef Py_ssize_t group, first
    for group in range(ceil_div(search.n_units, DOUBLE_GROUP)):
        first = group * DOUBLE_GROUP
        if search.space.metric == HAMMING:
            sum_double_blocks(<Mismatch*>NULL, search, x, first, keys)
        elif search.space.metric == EUCLIDEAN:
            sum_double_blocks(<Square*>NULL, search, x, first, keys)
        elif search.space.metric == MANHATTAN:
            sum_double_blocks(<Absolute*>NULL, search, x, first, keys)
        else:
            sum_double_blocks(<Largest*>NULL, search, x, first, keys)


cdef double kth_key(const double* keys, Py_ssize_t n, Podium* podium) noexcept nogil:
    """Borrows the podium, and leaves it empty. The keys are padded with infinity."""
    cdef dvec least = d_splat(INFINITY)
    cdef Py_ssize_t i
    if podium.k == 1:
        for i in range(ceil_div(n, DLANES)):
            least = d_min(d_load(keys + i * DLANES), least)
        return d_least(least)
    for i in range(n):
        offer(podium, keys[i], i)
    podium.n = 0
    return podium.keys[0]


cdef void settle_by_doubles(
    const Search* search, Row row, double* values, Podium* podium
) noexcept nogil:
    """As settle_all. The room for the row's values goes on with room for a key of each unit."""
    cdef double* keys = values + search.space.padded
    cdef Py_ssize_t block, unit
    cdef unsigned lanes
    cdef int status = read_row(&search.space, row, values)
    if status:
        refuse(podium, status)
        return
    score_doubles(search, values, keys)
    cdef double limit = kth_key(keys, search.n_units, podium)
    limit += (search.space.width + 8) * 1e-15 * (fabs(limit) + 2 * search.greatest_bias)
    for block in range(ceil_div(search.n_units, DLANES)):
        lanes = d_le_bits(d_load(keys + block * DLANES), d_splat(limit))
        while lanes:
            unit = block * DLANES + lowest_bit(lanes)
            lanes &= lanes - 1
            if unit < search.n_units:
                offer_unit(search, values, unit, podium)
    sort_podium(podium)
    for unit in range(0 if search.bias == NULL else podium.k):
        podium.keys[unit] = unit_distance(search, values, podium.units[unit])
