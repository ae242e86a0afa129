# The search handle: one codebook, laid out for scanning, and the bounds on float32's error.
# docs/search.md derives the bounds.

cdef enum:
    MAX_TILE_K = 8  # a tile ranks this many winners; more are found row by row
    MAX_ENTRANTS = 2048  # units whose scores a tile keeps for close calls
    DOUBLE_BLOCKS = 4  # vectors of float64 units that are scored together
    DOUBLE_GROUP = DOUBLE_BLOCKS * DLANES

cdef enum IndexKind:
    RAW  # boxes around the units' own features
    PROJECTED  # boxes, and a screen, on the codebook's principal axes
    MASKED  # a screen for wide rows with gaps

cdef struct Search:
    Arena arena
    Space space
    Py_ssize_t n_units
    const double* codebook  # borrowed, like the bias and the factors
    const double* bias
    bint screens  # whether float32 scores can narrow the contest
    bint euclidean  # Euclidean distance, or cosine, which is that between unit vectors
    Frame frame
    Matrix units  # in the frame; each starts its score at half its squared length
    float* unit_lanes  # the same, LANES units at a time, feature by feature
    int32_t* every_unit  # 0, 1, 2, ...
    Power power
    float longest  # the greatest length of a unit
    float short_length  # MAX_TILE_K units, or all of them, are no longer than this
    float rounding  # relative error of a float32 sum over the features
    float stretch  # of a sum of gaps; see gap_slack
    float floor  # absolute error, from underflow in either precision
    double* double_lanes  # without screens: DOUBLE_GROUP units at a time, feature by feature
    double* padded_bias  # minus infinity past the last unit
    double greatest_bias  # in size
    Index* indexes[3]  # by IndexKind; NULL until it will pay
    double cycles_scanned  # work done without an index


cdef double SPLIT = 1e-4  # trades the relative against the absolute part of a gap's error


cdef inline bint is_wide(const Search* search) noexcept nogil:
    """Whether one row fills enough vectors to be worth scoring against one unit at a time."""
    return search.euclidean and search.space.width >= 96


cdef inline vec product_slack(const Search* search, vec square) noexcept nogil:
    """How far apart rounding can move two Product scores of a row of this squared length."""
    cdef vec length = v_sqrt(square)
    cdef vec reach = contender_length(search, length)
    cdef vec size = v_mul(v_add(reach, reach), v_add(length, reach))
    # The second term is float64's own error: it ties the units of a very distant row.
    return v_fma(
        v_splat(search.rounding), v_fma(v_splat(1e-8), square, size), v_splat(search.floor)
    )


cdef inline vec contender_length(const Search* search, vec length) noexcept nogil:
    """A unit longer than this is further from the row than the short units are."""
    return v_min(
        v_fma(v_splat(2.1), length, v_splat(1.1 * search.short_length)), v_splat(search.longest)
    )


cdef inline vec gap_slack(const Search* search, vec square) noexcept nogil:
    """With sums of gaps, a unit may win if its score is under best * stretch + this."""
    cdef vec error = v_splat(10 * EPSILON)
    if search.euclidean:
        error = v_mul(v_splat((10 * EPSILON) ** 2 * (1 + 1 / SPLIT)), square)
    elif search.space.metric == CHEBYSHEV:
        error = v_mul(error, v_sqrt(square))
    else:
        error = v_mul(error, v_sqrt(v_mul(square, v_splat(search.space.width))))
        if search.space.metric == MINKOWSKI:
            error = raise_lanes(&search.power, v_mul(error, v_splat(1 + 1 / SPLIT)))
            error = v_mul(error, v_splat(2 * SPLIT))
    return v_add(error, v_splat(search.floor))


cdef void set_error_bounds(Search* search) noexcept nogil:
    cdef Space* space = &search.space
    cdef double p = 2 if search.euclidean else space.p if space.metric == MINKOWSKI else 1
    cdef double rounding = (space.width + 10) * EPSILON
    cdef double stretch = (1 + SPLIT) ** (p - 1) * (1 + 3 * rounding + 16 * p * EPSILON)
    search.floor = 1e-30 + 1e-300 * search.frame.gain ** 2
    if space.metric == COSINE:
        search.floor = 1e-8 * rounding
    elif space.metric == MINKOWSKI:
        # Twenty binary digits of the exponent: the rest changes a term by under 1e-4.
        search.power = Power(<int>p, <unsigned>ldexp(p - <int>p, 20) << 12)
        stretch *= 1.0005
    search.rounding = rounding
    search.stretch = stretch


cdef void fill_lanes(
    const float* rows, Py_ssize_t stride, Py_ssize_t n, Py_ssize_t width, float* lanes
) noexcept nogil:
    """Regroup LANES rows at a time. Both sides are padded: rows to LANES, lanes by a square."""
    cdef Py_ssize_t block, j
    for block in range(ceil_div(n, LANES)):
        for j in range(ceil_div(width, LANES)):
            transpose_square(
                rows + block * LANES * stride + j * LANES, stride,
                lanes + (block * width + j * LANES) * LANES, LANES,
            )


cdef void lay_out_units(Search* search, int n_threads) noexcept nogil:
    cdef Py_ssize_t unit, n = search.n_units, width = search.space.width
    cdef Py_ssize_t padded = search.space.padded, n_padded = round_up(n, LANES)
    cdef Rows rows = Rows(<const char*>search.codebook, True, n, width, width * sizeof(double))
    cdef Py_ssize_t short_units[MAX_TILE_K]
    cdef double short_squares[MAX_TILE_K]
    cdef Podium shortest = Podium(MAX_TILE_K, 0, &short_units[0], &short_squares[0])
    cdef float square, longest = 0
    fit_frame(&search.frame, &search.space, &rows, &search.arena)
    cdef float* values = take_floats(&search.arena, n_padded * padded)
    cdef float* start = take_floats(&search.arena, n)
    search.unit_lanes = take_floats(&search.arena, n_padded * width + LANES * LANES)
    search.every_unit = take_ints(&search.arena, n + MAX_AXES)
    if search.arena.failed:
        return
    frame_rows(&search.frame, &rows, values, padded, n_threads)
    memset(values + n * padded, 0, (n_padded - n) * padded * sizeof(float))
    fill_lanes(values, padded, n, width, search.unit_lanes)
    for unit in range(n):
        square = squared_length(values + unit * padded, padded)
        start[unit] = square / 2
        longest = max(longest, square)
        offer(&shortest, square, unit)
        if inverse_length(&search.space, row_at(&rows, unit)) == 0:
            search.screens = False  # a zero unit has no direction, so it is not on the sphere
    for unit in range(n + MAX_AXES):
        search.every_unit[unit] = <int32_t>unit
    search.units = Matrix(values, width, padded, start)
    search.longest = sqrt(longest)
    search.short_length = sqrt(short_squares[0])
    set_error_bounds(search)


cdef void lay_out_doubles(Search* search) noexcept nogil:
    cdef Py_ssize_t n = search.n_units, width = search.space.width, unit, j, lane
    cdef Py_ssize_t n_padded = round_up(n, DOUBLE_GROUP)
    search.double_lanes = take_doubles(&search.arena, n_padded * width)
    search.padded_bias = take_doubles(&search.arena, n_padded)
    for unit in range(0 if search.arena.failed else n_padded):
        lane = unit % DOUBLE_GROUP
        for j in range(width):
            search.double_lanes[(unit - lane) * width + j * DOUBLE_GROUP + lane] = (
                search.codebook[min(unit, n - 1) * width + j]
            )
        search.padded_bias[unit] = 0 if unit < n else -INFINITY
        if search.bias != NULL and unit < n:
            search.padded_bias[unit] = search.bias[unit]
            search.greatest_bias = max(search.greatest_bias, fabs(search.bias[unit]))


cdef void open_search(
    Search* search, const Space* space, const double* codebook, Py_ssize_t n_units,
    const double* bias, int n_threads,
) noexcept nogil:
    """Check search.arena.failed afterwards, and call close_search either way."""
    memset(search, 0, sizeof(Search))
    search.space = space[0]
    search.codebook = codebook
    search.n_units = n_units
    search.bias = bias
    search.euclidean = space.metric == EUCLIDEAN or space.metric == COSINE
    search.screens = (
        bias == NULL and space.metric != HAMMING and space.width <= 1 << 18
        and not (space.metric == MINKOWSKI and space.p > 16)
    )
    if search.screens:
        lay_out_units(search, n_threads)
    elif space.metric not in (COSINE, MINKOWSKI) and n_units >= DOUBLE_GROUP // 2:
        lay_out_doubles(search)


cdef void close_search(Search* search) noexcept nogil:
    cdef int kind
    for kind in range(3):
        free_index(search.indexes[kind])
    release(&search.arena)


cdef inline double unit_distance(
    const Search* search, const double* values, Py_ssize_t unit
) noexcept nogil:
    return exact_distance(&search.space, values, search.codebook + unit * search.space.width)


cdef inline void offer_unit(
    const Search* search, const double* values, Py_ssize_t unit, Podium* podium
) noexcept nogil:
    cdef double key = unit_distance(search, values, unit)
    offer(podium, key if search.bias == NULL else key - search.bias[unit], unit)


cdef void settle_all(const Search* search, Row row, double* values, Podium* podium) noexcept nogil:
    """The plain float64 search. The podium ends sorted, and its keys are distances."""
    cdef Py_ssize_t unit
    cdef int status = read_row(&search.space, row, values)
    if status:
        refuse(podium, status)
        return
    podium.n = 0
    for unit in range(search.n_units):
        offer_unit(search, values, unit, podium)
    sort_podium(podium)
    if search.bias != NULL:
        measure_podium(search, row, values, podium)


cdef inline void measure_podium(
    const Search* search, Row row, double* values, Podium* podium
) noexcept nogil:
    """Put in the exact distances to winners that are already known."""
    cdef Py_ssize_t place
    cdef int status = read_row(&search.space, row, values)
    if status:
        refuse(podium, status)
        return
    for place in range(podium.k):
        podium.keys[place] = unit_distance(search, values, podium.units[place])
