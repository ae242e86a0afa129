# Pruning row by row: distances between projections are lower bounds. The unit with the least
# bound is scored in full, and then only the units whose bound is under that score. This serves
# single rows, and tiles of wide rows, which need no sorting for it.

cdef inline bint screen_pays(const Search* search) noexcept nogil:
    """Whether bounding every unit could cost well under scoring it."""
    cdef double n = search.n_units, width = search.space.width, n_axes = count_axes(search)
    return index_kind(search, False) == PROJECTED and (
        n * (n_axes + 1) + 2 * n_axes * width + 400 * LANES < 0.6 * n * width
    )


cdef inline void project_row(
    const Search* search, const Index* index, const float* row, float square, float* out
) noexcept nogil:
    """As project_tile does, four axes at a time."""
    cdef vec totals[4]
    cdef const float* axes
    cdef Py_ssize_t group, a, v
    cdef float rest = square * (1 + index.error)
    for group in range(ceil_div(index.n_axes, 4)):
        axes = index.axes[0].values + 4 * group * index.axes[0].stride
        for a in range(4):
            totals[a] = v_splat(0)
        for v in range(search.space.padded // LANES):
            for a in range(4):
                totals[a] = v_fnma(
                    v_load(row + v * LANES), v_load(axes + a * index.axes[0].stride + v * LANES),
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
    cdef float best = score_unit(&search.units, single.framed, first)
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
        single.scores[survivors[i]] = score_unit(&search.units, single.framed, survivors[i])
    return True


cdef inline void limit_bounds(
    const Contest* contest, Packet* packet, const float* scores
) noexcept nogil:
    """Turn each lane's full score into a limit on bounds, which are Product scores."""
    cdef Py_ssize_t v
    cdef vec limit
    for v in range(TILE_VECTORS):
        limit = cutoff_after(contest, v_load(scores + v * LANES), v)
        limit = v_mul(v_sub(limit, v_load(contest.tile.squares + v * LANES)), v_splat(0.5))
        v_store(packet.bound_limit + v * LANES, v_add(limit, v_load(packet.margin + v * LANES)))


cdef void project_gaps(Contest* contest, const Index* index, Packet* packet) noexcept nogil:
    """Add the coordinates that take a unit's missing features out of its bound.

    With zeros in a row's gaps, its score counts w ** 2 / 2 too much for each of them. That sum
    is a product of the row's gap flags with the unit's halved squares, so it is bounded the same
    way as the product of the row with the unit.
    """
    cdef const Search* search = contest.search
    cdef Tile* tile = &contest.tile
    cdef Py_ssize_t n_values = search.space.width * TILE, v
    cdef float counts[TILE]
    cdef vec size, longest = v_splat(search.longest)
    if not tile.gaps:
        memset(packet.projected + (index.n_axes + 1) * TILE, 0, (index.n_axes + 1) * TILE * 4)
        return
    flip_flags(tile.observed, n_values)
    square_lanes(tile.observed, search.space.width, counts)
    project_part(search, index, 1, tile.observed, counts, packet.projected)
    flip_flags(tile.observed, n_values)
    for v in range(TILE_VECTORS):  # a unit's values are under 2, so its halved squares are shorter
        size = v_fma(v_splat(2), longest, v_sqrt(v_load(counts + v * LANES)))
        v_store(packet.margin + v * LANES, v_fma(
            v_splat(index.error), v_mul(size, longest), v_load(packet.margin + v * LANES)
        ))


cdef inline void flip_flags(float* flags, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        flags[i] = 1 - flags[i]


cdef double enter_screened(Contest* contest, const Index* index, Packet* packet) noexcept nogil:
    """Bound every unit for the whole tile, then score row by row. Gives the steps spent."""
    cdef const Search* search = contest.search
    cdef const float* rows = contest.tile.rows
    cdef Py_ssize_t n = search.n_units, padded = search.space.padded, unit, lane, place, v
    cdef double pair_cost = 20 + 2.5 * padded / LANES
    cdef double steps = index.points.width * search.space.width + n * (index.points.width + 5)
    cdef double full_cost = scan_cost(search) * (1 + index.masked)
    cdef float seeds[TILE]
    cdef float* scores
    cdef unsigned lanes
    start_contest(contest, False)
    start_packet(contest, index, packet)
    if index.masked:
        project_gaps(contest, index, packet)
    score_products(packet.projected, &index.points, search.every_unit, n, contest.scores)
    rank(contest, contest.scores, search.every_unit, n, contest.entrants)
    for lane in range(TILE):
        seeds[lane] = 0
        for place in range(contest.k):
            seeds[lane] = max(seeds[lane], score_unit(
                &search.units, rows + lane * padded, contest.leaders[place][lane]
            ))
    limit_bounds(contest, packet, seeds)
    for unit in range(n):  # the entrants' scores overwrite bounds that have been read
        lanes = lanes_at_most(contest.scores + unit * TILE, packet.bound_limit)
        if not lanes:
            continue
        scores = contest.scores + contest.n_entrants * TILE
        contest.entrants[contest.n_entrants] = <int32_t>unit
        contest.n_entrants += 1
        for v in range(TILE_VECTORS):
            v_store(scores + v * LANES, v_splat(INFINITY))
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            steps += pair_cost
            if contest.k == 1 and unit == contest.leaders[0][lane]:
                scores[lane] = seeds[lane]
            else:
                scores[lane] = score_unit(&search.units, rows + lane * padded, unit)
        if steps > full_cost:
            start_contest(contest, True)
            enter(contest, search.every_unit, n)
            return steps + full_cost
    clear_ranking(contest)
    rank(contest, contest.scores, contest.entrants, contest.n_entrants, contest.entrants)
    return steps
