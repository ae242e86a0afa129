# The competition for one tile. Units enter in any order and any number; float32 ranks them,
# and float64 settles the lanes whose leaders are too close to call.

cdef enum:
    HEAT = 48  # units scored at a time, so that their scores are ranked from the L1 cache

cdef enum Distances:
    NO_DISTANCES
    ROUGH_DISTANCES  # within a percent or so, and much closer on average
    EXACT_DISTANCES

cdef struct Results:
    Py_ssize_t k
    Distances wanted
    bint gaps  # some of the rows may have gaps; only rough distances depend on it
    Py_ssize_t* winners
    double* distances

cdef struct Contest:
    const Search* search
    Tile tile
    Py_ssize_t k
    bint products  # scores are (squared distance - squared length) / 2, not sums of gaps
    float stretch
    float slack[TILE]
    float best[MAX_TILE_K + 1][TILE]
    int32_t leaders[MAX_TILE_K][TILE]
    float cutoff[TILE]  # a unit that scores over this is not among the k best
    float* scores
    int32_t* entrants
    Py_ssize_t n_entrants
    bint forgot  # so many tied that some contenders' scores were dropped
    double* values  # one row in float64
    Py_ssize_t n_refused  # rows out of range, in all tiles so far


cdef void open_contest(
    Contest* contest, const Search* search, Py_ssize_t k, Arena* arena
) noexcept nogil:
    cdef Py_ssize_t room = min(search.n_units, MAX_ENTRANTS) + UNITS_PER_STEP
    contest.search = search
    contest.k = k
    contest.n_refused = 0
    memset(contest.leaders, 0, sizeof(contest.leaders))
    contest.scores = take_floats(arena, room * TILE)
    contest.entrants = take_ints(arena, room)
    contest.values = take_doubles(arena, search.space.padded)
    open_tile(&contest.tile, &search.space, arena)


cdef inline void clear_ranking(Contest* contest) noexcept nogil:
    cdef Py_ssize_t v, place
    for v in range(TILE_VECTORS):
        v_store(contest.cutoff + v * LANES, v_splat(INFINITY))
        for place in range(contest.k + 1):
            v_store(&contest.best[place][v * LANES], v_splat(INFINITY))


cdef inline void start_contest(Contest* contest, bint products) noexcept nogil:
    """Begin on the tile that was just loaded, with Product scores if they are allowed and apply."""
    cdef const Search* search = contest.search
    cdef Py_ssize_t v
    cdef vec square
    contest.products = products and search.euclidean and not contest.tile.gaps
    contest.stretch = 1 if contest.products else search.stretch
    contest.n_entrants = 0
    contest.forgot = False
    for v in range(TILE_VECTORS):
        square = v_load(contest.tile.squares + v * LANES)
        v_store(
            contest.slack + v * LANES,
            product_slack(search, square) if contest.products else gap_slack(search, square),
        )
    clear_ranking(contest)


cdef inline void score_gaps(
    const Search* search, Gaps* gaps, const float* tile, const int32_t* units, Py_ssize_t n,
    float* out,
) noexcept nogil:
    cdef const Matrix* matrix = &search.units
    if search.euclidean:
        score_tile(<Square*>NULL, gaps, tile, TILE, matrix, units, n, out, TILE)
    elif search.space.metric == MANHATTAN:
        score_tile(<Absolute*>NULL, gaps, tile, TILE, matrix, units, n, out, TILE)
    elif search.space.metric == CHEBYSHEV:
        score_tile(<Largest*>NULL, gaps, tile, TILE, matrix, units, n, out, TILE)
    else:
        score_tile(<Power*>&search.power, gaps, tile, TILE, matrix, units, n, out, TILE)


cdef inline vec cutoff_after(const Contest* contest, vec score, Py_ssize_t v) noexcept nogil:
    return v_fma(score, v_splat(contest.stretch), v_load(contest.slack + v * LANES))


cdef inline inlined rank_k(
    Contest* contest, const float* scores, const int32_t* units, Py_ssize_t n, int32_t* listed,
    Py_ssize_t k,
) noexcept nogil:
    """Insert scores into each lane's k + 1 best. Unit numbers ride along as float bits."""
    cdef vec best[MAX_TILE_K + 1][2]
    cdef vec leaders[MAX_TILE_K][2]
    cdef vec score, unit, leader
    cdef Py_ssize_t pair, i, place, v, lane
    for pair in range(TILE_VECTORS // 2):  # two vectors at a time fit any register file
        for v in range(2):
            lane = (2 * pair + v) * LANES
            for place in range(k):
                leaders[place][v] = v_load(<float*>&contest.leaders[place][lane])
            for place in range(k + 1):
                best[place][v] = v_load(&contest.best[place][lane])
        for i in range(n):
            listed[i] = units[i]
            for v in range(2):
                score = v_load(scores + i * TILE + (2 * pair + v) * LANES)
                unit = v_splat((<const float*>units)[i])
                for place in range(k):
                    leader = leaders[place][v]
                    leaders[place][v] = v_if_less(score, best[place][v], unit, leader)
                    unit = v_if_less(score, best[place][v], leader, unit)
                    score, best[place][v] = (
                        v_max(score, best[place][v]), v_min(score, best[place][v])
                    )
                best[k][v] = v_min(score, best[k][v])
        for v in range(2):
            lane = (2 * pair + v) * LANES
            for place in range(k):
                v_store(<float*>&contest.leaders[place][lane], leaders[place][v])
            for place in range(k + 1):
                v_store(&contest.best[place][lane], best[place][v])
            v_store(contest.cutoff + lane, cutoff_after(contest, best[k - 1][v], 2 * pair + v))


cdef void rank(
    Contest* contest, const float* scores, const int32_t* units, Py_ssize_t n, int32_t* listed
) noexcept nogil:
    """Rank some units by their scores, and copy their numbers to `listed`."""
    if contest.k == 1:  # a constant k keeps the ranking in registers
        rank_k(contest, scores, units, n, listed, 1)
    elif contest.k == 2:
        rank_k(contest, scores, units, n, listed, 2)
    else:
        rank_k(contest, scores, units, n, listed, contest.k)


cdef void drop_losers(Contest* contest) noexcept nogil:
    cdef Py_ssize_t i, kept = 0
    for i in range(contest.n_entrants):
        if lanes_at_most(contest.scores + i * TILE, contest.cutoff):
            memmove(contest.scores + kept * TILE, contest.scores + i * TILE, TILE * sizeof(float))
            contest.entrants[kept] = contest.entrants[i]
            kept += 1
    contest.n_entrants = kept
    if kept > MAX_ENTRANTS // 2:
        contest.n_entrants = 0
        contest.forgot = True


cdef void enter(Contest* contest, const int32_t* units, Py_ssize_t n_units) noexcept nogil:
    """Score and rank some units, none of which has entered before."""
    cdef const Search* search = contest.search
    cdef const float* tile = contest.tile.values
    cdef Mask mask = Mask(contest.tile.observed)
    cdef float* scores
    cdef Py_ssize_t n
    while n_units > 0:
        n = min(n_units, HEAT)
        if contest.n_entrants + n > MAX_ENTRANTS:
            drop_losers(contest)
        scores = contest.scores + contest.n_entrants * TILE
        if contest.products:
            score_products(tile, &search.units, units, n, scores)
        elif contest.tile.gaps:
            score_gaps(search, &mask, tile, units, n, scores)
        else:
            score_gaps(search, <NoMask*>NULL, tile, units, n, scores)
        rank(contest, scores, units, n, contest.entrants + contest.n_entrants)
        contest.n_entrants += n
        units += n
        n_units -= n


cdef inline unsigned close_calls(const Contest* contest) noexcept nogil:
    cdef unsigned lanes = 0
    cdef Py_ssize_t place, v
    for place in range(contest.k):
        for v in range(TILE_VECTORS):
            lanes |= v_le_bits(
                v_load(&contest.best[place + 1][v * LANES]),
                cutoff_after(contest, v_load(&contest.best[place][v * LANES]), v),
            ) << (v * LANES)
    return lanes


cdef void settle_lane(Contest* contest, int lane, Row row, Podium* podium) noexcept nogil:
    cdef const Search* search = contest.search
    cdef float cutoff = contest.cutoff[lane]
    cdef Py_ssize_t i
    if contest.forgot or contest.tile.wild >> lane & 1 or read_row(
        &search.space, row, contest.values
    ):
        settle_all(search, row, contest.values, podium)
        return
    for i in range(contest.n_entrants):
        if contest.scores[i * TILE + lane] <= cutoff:
            offer_unit(search, contest.values, contest.entrants[i], podium)
    sort_podium(podium)


cdef inline unsigned estimate_distances(
    const Contest* contest, bint gaps, float* out
) noexcept nogil:
    """Frame distances to the leaders, with the same bits under every strategy.

    Gives the lanes where rounding swamps them.
    """
    cdef const Search* search = contest.search
    cdef Metric metric = search.space.metric
    # Here a score's bits would depend on the strategy, or on the other rows of the tile.
    cdef bint rescored = is_wide(search) or (gaps and search.euclidean)
    cdef unsigned swamped = 0
    cdef Py_ssize_t v, lane
    cdef vec score, square, slack
    if metric == MINKOWSKI:
        return ~swamped
    for lane in range(TILE if rescored else 0):
        out[lane] = score_unit(
            &search.units, contest.tile.rows + lane * search.space.padded, contest.leaders[0][lane]
        )
    for v in range(TILE_VECTORS):
        score, slack = v_load(&contest.best[0][v * LANES]), v_load(contest.slack + v * LANES)
        square = v_load(contest.tile.squares + v * LANES)
        if rescored:
            score, slack = v_load(out + v * LANES), gap_slack(search, square)
        elif contest.products:
            score = v_fma(v_splat(2), score, square)
        swamped |= v_le_bits(score, v_mul(v_splat(32), slack)) << (v * LANES)
        if metric == EUCLIDEAN:
            score = v_sqrt(v_abs(score))
        elif metric == COSINE:
            score = v_mul(score, v_splat(0.5))
        v_store(out + v * LANES, score)
    return swamped


cdef void finish_contest(
    Contest* contest, const Rows* rows, const int32_t* chosen, Py_ssize_t n, const Results* out
) noexcept nogil:
    """Write the winners, and the distances that are wanted, of the tile's rows."""
    cdef const Search* search = contest.search
    cdef double keys[MAX_TILE_K]
    cdef float estimates[TILE]
    cdef Py_ssize_t k = out.k, lane, place, at
    cdef Podium podium
    cdef double shrink = 1 / search.frame.gain
    n = min(n, TILE)
    cdef unsigned present = 0xFFFFFFFFu >> (32 - TILE) & ~contest.tile.absent
    cdef unsigned unsettled = (close_calls(contest) | contest.tile.wild) & present
    cdef unsigned unmeasured = present if out.wanted == EXACT_DISTANCES else 0
    cdef Py_ssize_t* winners = out.winners
    cdef double* distances = out.distances
    for place in range(k):
        for lane in range(n):
            winners[chosen[lane] * k + place] = contest.leaders[place][lane]
    while unsettled:
        lane = lowest_bit(unsettled)
        unsettled &= unsettled - 1
        podium = Podium(k, 0, out.winners + chosen[lane] * k, &keys[0])
        settle_lane(contest, <int>lane, row_at(rows, chosen[lane]), &podium)
        contest.leaders[0][lane] = <int32_t>max(podium.units[0], 0)
        contest.n_refused += podium.units[0] == OUT_OF_RANGE
    if out.wanted == ROUGH_DISTANCES:
        unmeasured = estimate_distances(contest, out.gaps, estimates) | contest.tile.wild
        unmeasured &= present
        for lane in range(n):
            distances[chosen[lane]] = estimates[lane] * shrink
    while unmeasured:
        lane = lowest_bit(unmeasured)
        unmeasured &= unmeasured - 1
        at = chosen[lane] * k
        podium = Podium(k, k, out.winners + at, out.distances + at)
        measure_podium(search, row_at(rows, chosen[lane]), contest.values, &podium)
