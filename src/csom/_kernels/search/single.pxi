# One row at a time, with the units in the lanes. Nothing here allocates or enters OpenMP.

cdef enum:
    MAX_BOUND_GROUPS = 64

cdef struct Single:
    double* values
    float* framed
    float* observed
    float* scores  # one for each unit, and infinity up to whole vectors
    Py_ssize_t n_vectors
    float square  # the framed row's squared length


cdef inline Py_ssize_t single_bytes(const Search* search) noexcept nogil:
    """Scratch space that find_single needs."""
    if search.double_lanes != NULL:
        return 8 * (search.space.padded + round_up(search.n_units, DOUBLE_GROUP)) + ALIGNMENT
    return 16 * search.space.padded + 4 * round_up(search.n_units, LANES) + ALIGNMENT


cdef inline inlined score_blocks(
    Term* tag, Gaps* gaps, const float* row, const float* lanes, Py_ssize_t width,
    int n_blocks, float* out,
) noexcept nogil:
    cdef vec totals[4]
    cdef vec x, w
    cdef Py_ssize_t j, b
    for b in range(n_blocks):
        totals[b] = v_splat(0)
    for j in range(width):
        x = v_splat(row[j])
        for b in range(n_blocks):
            w = v_load(lanes + (b * width + j) * LANES)
            if Gaps is Mask:
                totals[b] = add_gap(tag, totals[b], v_fnma(v_splat(gaps.observed[j]), w, x))
            else:
                totals[b] = add_gap(tag, totals[b], v_sub(x, w))
    for b in range(n_blocks):
        v_store(out + b * LANES, totals[b])


cdef void score_lanes(
    Term* tag, Gaps* gaps, const float* row, const float* lanes, Py_ssize_t width, Py_ssize_t n,
    float* out,
) noexcept nogil:
    cdef Py_ssize_t n_blocks = ceil_div(n, LANES), first = 0, last = (n_blocks - 1) * LANES
    while first < n_blocks:
        if n_blocks >= 4:  # four sums hide each other's latency; the last four may overlap
            first = min(first, n_blocks - 4)
            score_blocks(tag, gaps, row, lanes + first * width * LANES, width, 4,
                         out + first * LANES)
            first += 4
        else:
            score_blocks(tag, gaps, row, lanes + first * width * LANES, width, 1,
                         out + first * LANES)
            first += 1
    v_store(out + last, v_if_less(
        v_load(LANE_NUMBERS), v_splat(n - last), v_load(out + last), v_splat(INFINITY)
    ))


cdef float[16] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]


cdef inline void score_units(const Search* search, Gaps* gaps, Single* single) noexcept nogil:
    cdef const float* row = single.framed
    cdef const float* lanes = search.unit_lanes
    cdef Py_ssize_t width = search.space.width, n = search.n_units
    if search.euclidean:
        score_lanes(<Square*>NULL, gaps, row, lanes, width, n, single.scores)
    elif search.space.metric == MANHATTAN:
        score_lanes(<Absolute*>NULL, gaps, row, lanes, width, n, single.scores)
    elif search.space.metric == CHEBYSHEV:
        score_lanes(<Largest*>NULL, gaps, row, lanes, width, n, single.scores)
    else:
        score_lanes(<Power*>&search.power, gaps, row, lanes, width, n, single.scores)


cdef inline vec least_score(const Single* single) noexcept nogil:
    cdef vec even = v_load(single.scores), odd = even
    cdef Py_ssize_t v
    for v in range(single.n_vectors // 2):
        even = v_min(even, v_load(single.scores + (single.n_vectors - 1 - v) * LANES))
        odd = v_min(odd, v_load(single.scores + (v + 1) * LANES))
    return v_least(v_min(even, odd))


cdef inline Py_ssize_t only_unit_within(const Single* single, vec limit) noexcept nogil:
    """The one unit that scores within the limit, or -1. No branch depends on the scores."""
    cdef vec count = v_splat(0), where = count, numbers = v_load(LANE_NUMBERS), score
    cdef Py_ssize_t v
    for v in range(single.n_vectors):
        score = v_load(single.scores + v * LANES)
        count = v_if_less(limit, score, count, v_add(count, v_splat(1)))
        where = v_if_less(limit, score, where, v_splat(<float>v))
    cdef unsigned lanes = v_le_bits(v_splat(1), count)
    cdef float vectors[LANES]
    if lanes & (lanes - 1) or v_le_bits(v_splat(2), count):
        return -1
    v_store(vectors, where)
    return <Py_ssize_t>vectors[lowest_bit(lanes)] * LANES + lowest_bit(lanes)


cdef vec bound_kth_score(const Single* single, Py_ssize_t k) noexcept nogil:
    """A score that at least k units are within, and seldom many more, by halving a range.

    Counting needs no branches, while a heap mispredicts several for each unit that it takes.
    """
    cdef vec least[MAX_BOUND_GROUPS]
    cdef Py_ssize_t n_groups = min(ceil_div(4 * k, LANES), single.n_vectors), v, group = 0, _
    cdef vec low, middle, count, one = v_splat(1), high = v_splat(0), infinity = v_splat(INFINITY)
    for v in range(n_groups):
        least[v] = infinity
    for v in range(single.n_vectors):  # the least of every group of scores is some unit's
        least[group] = v_min(v_load(single.scores + v * LANES), least[group])
        group = 0 if group + 1 == n_groups else group + 1
    low = infinity
    for v in range(n_groups):
        low = v_min(least[v], low)
        high = v_min(v_if_less(least[v], infinity, v_sub(v_splat(0), least[v]), high), high)
    low, middle, high = v_least(low), v_sub(v_splat(0), v_least(high)), infinity
    for _ in range(12):
        count = v_splat(0)
        for v in range(n_groups):
            count = v_if_less(middle, least[v], count, v_add(count, one))
        count = v_splat(v_total(count))
        low = v_if_less(count, v_splat(k), middle, low)
        high = v_if_less(count, v_splat(k), high, middle)
        middle = v_mul(v_add(low, high), v_splat(0.5))
    return high


cdef vec kth_score(const Single* single, Podium* podium) noexcept nogil:
    """Or a little more. Borrows the podium, and leaves it empty."""
    if MAX_TILE_K < podium.k <= MAX_BOUND_GROUPS * LANES // 4:
        return bound_kth_score(single, podium.k)
    cdef vec limit = v_splat(INFINITY)
    cdef Py_ssize_t v, unit
    cdef unsigned lanes
    for v in range(single.n_vectors):
        lanes = v_le_bits(v_load(single.scores + v * LANES), limit)
        while lanes:
            unit = v * LANES + lowest_bit(lanes)
            lanes &= lanes - 1
            offer(podium, single.scores[unit], unit)
        if podium.n == podium.k:
            limit = v_splat(<float>podium.keys[0])
    podium.n = 0
    return limit


cdef float mask_gaps(const Search* search, Single* single) noexcept nogil:
    """Zero a row's gaps. Gives its squared length, or NaN where float32 cannot serve."""
    cdef bint seen = False, observed
    cdef Py_ssize_t j
    for j in range(search.space.width):
        observed = single.framed[j] == single.framed[j]
        seen |= observed & (search.space.factor[j] > 0)
        single.observed[j] = observed
        single.framed[j] = single.framed[j] if observed else 0
    if not seen or search.space.metric == COSINE:
        return NAN
    return squared_length(single.framed, search.space.padded)


cdef inline inlined frame_single(
    const Search* search, Row row, void* scratch, Single* single
) noexcept nogil:
    cdef Py_ssize_t padded = search.space.padded
    single.values = <double*>align(scratch)
    single.framed = <float*>(single.values + padded)
    single.observed = single.framed + padded
    single.scores = single.observed + padded
    single.n_vectors = ceil_div(search.n_units, LANES)
    v_store(single.framed + padded - LANES, v_splat(0))
    frame_row(&search.frame, row, single.framed)
    single.square = squared_length(single.framed, padded)


cdef void score_single(const Search* search, Single* single, Py_ssize_t k) noexcept nogil:
    cdef Mask mask = Mask(single.observed)
    if single.square != single.square:
        single.square = mask_gaps(search, single)
        score_units(search, &mask, single)
    elif k > 1 or not single.square <= TAME or not screen_single(search, single, single.square):
        score_units(search, <NoMask*>NULL, single)


cdef inline vec limit_single(const Search* search, Single* single, Podium* podium) noexcept nogil:
    """The score that a unit must be within to contend."""
    cdef vec limit = least_score(single) if podium.k == 1 else kth_score(single, podium)
    return v_fma(limit, v_splat(search.stretch), gap_slack(search, v_splat(single.square)))


cdef inline inlined settle_single(
    const Search* search, Row row, Single* single, vec limit, Podium* podium, bint measure
) noexcept nogil:
    cdef Py_ssize_t v, unit
    if not (single.square <= TAME and v_first(limit) < INFINITY):
        settle_all(search, row, single.values, podium)
        return
    if podium.k == 1:
        podium.units[0] = only_unit_within(single, limit)
        if podium.units[0] >= 0:
            if measure:
                measure_podium(search, row, single.values, podium)
            return
    cdef int status = read_row(&search.space, row, single.values)
    cdef unsigned lanes
    if status:
        refuse(podium, status)
        return
    for v in range(single.n_vectors):
        lanes = v_le_bits(v_load(single.scores + v * LANES), limit)
        while lanes:
            unit = v * LANES + lowest_bit(lanes)
            lanes &= lanes - 1
            offer_unit(search, single.values, unit, podium)
    sort_podium(podium)


cdef void find_single(
    const Search* search, Row row, void* scratch, Podium* podium, bint measure
) noexcept nogil:
    """Fill an empty podium. Its keys are distances if `measure` is set."""
    cdef Single single
    if search.double_lanes != NULL:
        settle_by_doubles(search, row, <double*>align(scratch), podium)
        return
    if not search.screens:
        settle_all(search, row, <double*>align(scratch), podium)
        return
    frame_single(search, row, scratch, &single)
    score_single(search, &single, podium.k)
    settle_single(search, row, &single, limit_single(search, &single, podium), podium, measure)
