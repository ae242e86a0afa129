# Pruning for one row: distances between projections are lower bounds, so only the units whose
# bound is under the best score so far are scored in full.

cdef inline bint screen_pays(const Search* search) noexcept nogil:
    """Whether bounding every unit could cost well under scoring it."""
    cdef double n = search.n_units, width = search.space.width, n_axes = count_axes(search)
    return index_kind(search, False) == PROJECTED and (
        n * (n_axes + 1) + 2 * n_axes * width + 400 * LANES < 0.6 * n * width
    )


cdef inline float score_unit(
    const Search* search, const float* row, Py_ssize_t unit
) noexcept nogil:
    cdef const float* w = search.units.values + unit * search.units.stride
    cdef vec even = v_splat(0), odd = even, gap
    cdef Py_ssize_t j = 0, padded = search.space.padded
    while j < padded:
        gap = v_sub(v_load(row + j), v_load(w + j))
        even, odd = odd, v_fma(gap, gap, even)  # two sums hide each other's latency
        j += LANES
    return v_total(v_add(even, odd))


cdef inline void project_row(
    const Search* search, const Index* index, const float* row, float square, float* out
) noexcept nogil:
    """As project_tile does, four axes at a time."""
    cdef vec totals[4]
    cdef const float* axes
    cdef Py_ssize_t group, a, v
    cdef float rest = square * (1 + index.error)
    for group in range(ceil_div(index.n_axes, 4)):
        axes = index.axes.values + 4 * group * index.axes.stride
        for a in range(4):
            totals[a] = v_splat(0)
        for v in range(search.space.padded // LANES):
            for a in range(4):
                totals[a] = v_fnma(
                    v_load(row + v * LANES), v_load(axes + a * index.axes.stride + v * LANES),
                    totals[a],
                )
        for a in range(4):
            out[4 * group + a] = v_total(totals[a])
    for a in range(index.n_axes):
        rest -= out[a] * out[a]
    out[index.n_axes] = sqrt(max(rest, 0))


cdef bint screen_single(const Search* search, Single* single, float square) noexcept nogil:
    """Score the units that could win, and give the rest infinity. False if it would not pay."""
    cdef Index* index = search.indexes[<int>PROJECTED]
    if index == NULL or not index.screens_singles:
        return False
    if index.single_backoff > 0:
        index.single_backoff -= 1
        return False
    cdef float projected[MAX_AXES + 4]
    cdef int32_t survivors[512 + LANES]
    cdef Py_ssize_t n = 0, v, i, first
    cdef Py_ssize_t width = search.space.width
    cdef Py_ssize_t most = min(search.n_units * width // (3 * width + 200), 512)
    cdef unsigned lanes
    project_row(search, index, single.framed, square, projected)
    score_lanes(
        <Square*>NULL, <NoMask*>NULL, projected, index.point_lanes, index.points.width,
        search.n_units, single.scores,
    )
    cdef vec least = least_score(single)
    v = 0
    while not v_le_bits(v_load(single.scores + v * LANES), least):
        v += 1
    first = v * LANES + lowest_bit(v_le_bits(v_load(single.scores + v * LANES), least))
    cdef float best = score_unit(search, single.framed, first)
    cdef vec limit = v_add(
        v_fma(v_splat(best), v_splat(search.stretch), gap_slack(search, v_splat(square))),
        projection_slack(search, index, v_splat(square)),
    )
    single.scores[first] = INFINITY
    for v in range(single.n_vectors):
        lanes = v_le_bits(v_load(single.scores + v * LANES), limit)
        v_store(single.scores + v * LANES, v_splat(INFINITY))
        while lanes:
            survivors[n] = <int32_t>(v * LANES + lowest_bit(lanes))
            lanes &= lanes - 1
            n += 1
        if n > most:
            index.single_backoff = index.single_losses
            index.single_losses = min(2 * index.single_losses + 1, BACKOFF)
            return False
    if index.single_losses:
        index.single_losses = 0
    single.scores[first] = best
    for i in range(n):
        single.scores[survivors[i]] = score_unit(search, single.framed, survivors[i])
    return True
