# The competition for one tile. Units enter in any order and any number; float32 ranks them,
# and float64 settles the lanes whose leaders are too close to call.

cdef enum:
    HEAT = 48  # units scored at a time, so that their scores are ranked from the L1 cache

cdef enum Distances:
    NO_DISTANCES
    ROUGH_DISTANCES  # from float32, unless its error would show
    EXACT_DISTANCES

cdef struct Results:
    Py_ssize_t k
    Distances wanted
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


cdef inline unsigned estimate_distances(const Contest* contest, float* out) noexcept nogil:
    """Frame distances to the leaders, with the same bits under every strategy.

    Gives the lanes where rounding swamps them.
    """
    cdef const Search* search = contest.search
    cdef Metric metric = search.space.metric
    cdef unsigned swamped = 0
    cdef Py_ssize_t v, first
    cdef vec score, slack
    if metric == MINKOWSKI:
        return ~swamped
    for v in range(TILE_VECTORS):
        first = v * LANES
        score = v_load(&contest.best[0][first])
        if search.euclidean:  # each strategy scores in its own way
            score = score_own_units(
                &search.units, contest.tile.rows + first * search.space.padded,
                &contest.leaders[0][first],
            )
        slack = gap_slack(search, v_load(contest.tile.squares + first))
        swamped |= v_le_bits(score, v_mul(v_splat(32), slack)) << first
        if metric == EUCLIDEAN:
            score = v_sqrt(score)
        elif metric == COSINE:
            score = v_mul(score, v_splat(0.5))
        v_store(out + first, score)
    return swamped


cdef inline unsigned present_lanes(const Tile* tile) noexcept nogil:
    return 0xFFFFFFFFu >> (32 - TILE) & ~tile.absent


cdef inline void write_leaders(
    const Contest* contest, const int32_t* chosen, Py_ssize_t n, const Results* out
) noexcept nogil:
    cdef Py_ssize_t* winners = out.winners
    cdef Py_ssize_t k = out.k, place, lane
    for place in range(k):
        for lane in range(min(n, TILE)):
            winners[chosen[lane] * k + place] = contest.leaders[place][lane]


cdef inline void note_winner(Contest* contest, Py_ssize_t lane, Py_ssize_t winner) noexcept nogil:
    contest.leaders[0][lane] = <int32_t>max(winner, 0)
    contest.n_refused += winner == OUT_OF_RANGE


cdef void write_distances(
    Contest* contest, const Rows* rows, const int32_t* chosen, Py_ssize_t n, const Results* out
) noexcept nogil:
    """Those that are wanted, once the winners are written."""
    cdef float estimates[TILE]
    cdef double shrink = 1 / contest.search.frame.gain
    cdef double* distances = out.distances
    cdef unsigned unmeasured = 0 if out.wanted == NO_DISTANCES else present_lanes(&contest.tile)
    cdef Py_ssize_t lane, at
    cdef Podium podium
    if out.wanted == ROUGH_DISTANCES:
        unmeasured &= estimate_distances(contest, estimates) | contest.tile.wild
        for lane in range(min(n, TILE)):
            distances[chosen[lane]] = estimates[lane] * shrink
    while unmeasured:
        lane = lowest_bit(unmeasured)
        unmeasured &= unmeasured - 1
        at = chosen[lane] * out.k
        podium = Podium(out.k, out.k, out.winners + at, distances + at)
        measure_podium(contest.search, row_at(rows, chosen[lane]), contest.values, &podium)


cdef void finish_contest(
    Contest* contest, const Rows* rows, const int32_t* chosen, Py_ssize_t n, const Results* out
) noexcept nogil:
    """Write the winners, and the distances that are wanted, of the tile's rows."""
    cdef double keys[MAX_TILE_K]
    cdef unsigned unsettled = close_calls(contest) | contest.tile.wild
    cdef Py_ssize_t lane
    cdef Podium podium
    unsettled &= present_lanes(&contest.tile)
    write_leaders(contest, chosen, n, out)
    while unsettled:
        lane = lowest_bit(unsettled)
        unsettled &= unsettled - 1
        podium = Podium(out.k, 0, out.winners + chosen[lane] * out.k, &keys[0])
        settle_lane(contest, <int>lane, row_at(rows, chosen[lane]), &podium)
        note_winner(contest, lane, podium.units[0])
    write_distances(contest, rows, chosen, n, out)
