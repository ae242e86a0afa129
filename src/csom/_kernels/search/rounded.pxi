# The integer scan: rows and units rounded to 16 bits, which multiply twice as fast as float32.
# Distances between the rounded points are exact, and each is within sqrt(width) steps of the true
# one. A lane whose two best units are closer than that allows is left to float32.
#
# Scores are kept among the integers whose bits are normal positive floats. Those sort alike as
# either, so the float primitives rank them.

cdef enum:
    ROUNDED_STEP = (LANES + 1) // 2  # units scored together
    MAX_ROUNDED_WIDTH = 4096
    MAX_LENGTH = 32000  # of a row or a unit, in steps: no score leaves the range
    BASE_SCORE = 530000000  # lifts the least score, -MAX_LENGTH ** 2 / 2, over 2 ** 23
    WORST_SCORE = 0x7F000000

cdef struct Rounded:
    Py_ssize_t n_pairs  # of features
    float* pairs  # of the negated units, laid out like unit_lanes
    int32_t* starts
    float scale  # steps for each length of the frame
    float max_square  # of a row, in the frame
    float blur  # how far rounding can move a distance, in steps


cdef inline bint can_round(const Search* search, Py_ssize_t k) noexcept nogil:
    return (
        HAS_PAIRS and k == 1 and search.screens and search.euclidean and search.longest > 1e-6
        and search.space.width <= MAX_ROUNDED_WIDTH and search.n_units >= 2 * LANES
    )


cdef inline double rounded_cost(const Search* search) noexcept nogil:
    """Steps to scan one tile, if every lane is clear."""
    return (search.n_units + 4) * (ceil_div(search.space.width, 2) + 1.5) + 60


cdef inline vec round_pair(
    const float* values, Py_ssize_t step, Py_ssize_t pair, Py_ssize_t width, float scale
) noexcept nogil:
    """Two features of LANES rows or units."""
    cdef vec second = v_splat(0)
    if 2 * pair + 1 < width:
        second = v_mul(v_load(values + (2 * pair + 1) * step), v_splat(scale))
    return i_pair(v_mul(v_load(values + 2 * pair * step), v_splat(scale)), second)


cdef bint round_units(
    const Search* search, const Tile* sample, Rounded* rounded, Arena* arena
) noexcept nogil:
    """Choose the steps so that nearly all rows like the sample's are in range."""
    cdef Py_ssize_t width = search.space.width, n_pairs = ceil_div(width, 2), lane, block, pair
    cdef Py_ssize_t n_padded = round_up(search.n_units, LANES)
    cdef float longest = 0, second = 0  # the longest may be an outlier
    cdef vec values, squares
    for lane in range(TILE):
        second = max(second, min(longest, sample.squares[lane]))
        longest = max(longest, sample.squares[lane])
    cdef double reach = max(1.1 * search.longest, 1.5 * sqrt(second))
    rounded.n_pairs = n_pairs
    rounded.pairs = take_floats(arena, n_padded * n_pairs)
    rounded.starts = take_ints(arena, n_padded)
    rounded.scale = (MAX_LENGTH - sqrt(width)) / reach
    rounded.max_square = reach * reach
    rounded.blur = sqrt(width) + 0.1  # half a step in each feature of both, and float32's error
    if arena.failed:
        return False
    for block in range(n_padded // LANES):
        squares = v_splat(0)
        for pair in range(n_pairs):
            values = round_pair(
                search.unit_lanes + block * width * LANES, LANES, pair, width, -rounded.scale
            )
            v_store(rounded.pairs + (block * n_pairs + pair) * LANES, values)
            squares = i_dot(values, values, squares)
        v_store(<float*>rounded.starts + block * LANES, squares)
    for lane in range(n_padded):
        rounded.starts[lane] = (
            BASE_SCORE + rounded.starts[lane] // 2 if lane < search.n_units else WORST_SCORE
        )
    return True


cdef struct Standing:  # the two least of some scores in each lane, and the number of the least
    vec best
    vec second
    vec leader


cdef inline Standing no_standing() noexcept nogil:
    return Standing(v_splat(INFINITY), v_splat(INFINITY), v_splat(0))


cdef inline inlined challenge(Standing* standing, vec score, vec number) noexcept nogil:
    standing.leader = v_if_less(score, standing.best, number, standing.leader)
    standing.second = v_min(v_max(score, standing.best), standing.second)
    standing.best = v_min(score, standing.best)


cdef inline inlined score_rounded(
    const Rounded* rounded, const float* tile, Py_ssize_t first, vec* totals
) noexcept nogil:
    cdef const float* units = rounded.pairs + first // LANES * LANES * rounded.n_pairs
    cdef vec x[TILE_VECTORS]
    cdef vec w
    cdef Py_ssize_t pair, u, v
    units += first % LANES
    for u in range(ROUNDED_STEP):
        for v in range(TILE_VECTORS):
            totals[u * TILE_VECTORS + v] = v_splat((<const float*>rounded.starts)[first + u])
    for pair in range(rounded.n_pairs):
        for v in range(TILE_VECTORS):
            x[v] = v_load(tile + pair * TILE + v * LANES)
        for u in range(ROUNDED_STEP):
            w = v_splat(units[pair * LANES + u])
            for v in range(TILE_VECTORS):
                totals[u * TILE_VECTORS + v] = i_dot(x[v], w, totals[u * TILE_VECTORS + v])


cdef unsigned scan_rounded(
    const Search* search, const Rounded* rounded, Tile* tile, int32_t* leaders
) noexcept nogil:
    """Find the leaders of a tile that has no gaps. Gives the lanes where they are not sure.

    Think of the units as a table with a line for each step. Every other unit differs from the
    winner in its line or in its column, so the least score of each line and of each column tell
    both the winner and the second-best score, at half the cost of ranking every unit.
    """
    cdef float* pairs = tile.observed  # free while there are no gaps
    cdef vec totals[ROUNDED_STEP * TILE_VECTORS]
    cdef vec columns[ROUNDED_STEP * TILE_VECTORS]
    cdef vec squares[TILE_VECTORS]
    cdef Standing lines[TILE_VECTORS]
    cdef Standing across
    cdef float numbers[TILE]
    cdef vec x, least, best, margin, number = v_splat(0), blur = v_splat(rounded.blur)
    cdef Py_ssize_t pair, step, u, v
    cdef unsigned unsure = 0
    for v in range(TILE_VECTORS):
        squares[v], lines[v] = v_splat(0), no_standing()
        for u in range(ROUNDED_STEP):
            columns[u * TILE_VECTORS + v] = v_splat(INFINITY)
    for pair in range(rounded.n_pairs):
        for v in range(TILE_VECTORS):
            x = round_pair(tile.values + v * LANES, TILE, pair, search.space.width, rounded.scale)
            v_store(pairs + pair * TILE + v * LANES, x)
            squares[v] = i_dot(x, x, squares[v])
    for step in range(ceil_div(search.n_units, ROUNDED_STEP)):
        score_rounded(rounded, pairs, step * ROUNDED_STEP, totals)
        for v in range(TILE_VECTORS):
            least = totals[v]
            for u in range(1, ROUNDED_STEP):
                least = v_min(totals[u * TILE_VECTORS + v], least)
            challenge(&lines[v], least, number)
        for u in range(ROUNDED_STEP * TILE_VECTORS):
            columns[u] = v_min(totals[u], columns[u])
        number = v_add(number, v_splat(ROUNDED_STEP))
    for v in range(TILE_VECTORS):
        across = no_standing()
        for u in range(ROUNDED_STEP):
            challenge(&across, columns[u * TILE_VECTORS + v], v_splat(u))
        v_store(numbers + v * LANES, v_add(lines[v].leader, across.leader))
        # A unit at distance D leads for sure if the next is beyond D + 2 * blur. The constants
        # cover the conversions to float32, and the floor float64's own ties.
        best = i_to_float(across.best)
        x = v_fma(v_splat(2), v_sub(best, v_splat(BASE_SCORE)), i_to_float(squares[v]))
        margin = v_mul(v_add(blur, blur), v_add(v_sqrt(v_add(x, v_splat(1024))), blur))
        margin = v_add(margin, v_splat(256 + search.floor * rounded.scale * rounded.scale))
        x = v_sub(i_to_float(v_min(lines[v].second, across.second)), best)
        unsure |= (
            v_le_bits(x, margin)
            | v_le_bits(v_splat(rounded.max_square), v_load(tile.squares + v * LANES))
        ) << (v * LANES)
    for u in range(TILE):
        leaders[u] = <int32_t>min(numbers[u], search.n_units - 1)  # a row out of range may wrap
    return (unsure | tile.wild) & present_lanes(tile)


cdef inline double unsure_cost(const Search* search, unsigned lanes) noexcept nogil:
    """Steps to search these lanes' rows one by one."""
    cdef double steps = 0
    while lanes:
        lanes &= lanes - 1
        steps += 150 + scan_cost(search) / LANES
    return steps
