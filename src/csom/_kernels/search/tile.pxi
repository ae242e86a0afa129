# A tile: TILE rows in the frame, feature by feature, with one row to each lane.

cdef enum:
    FETCH_AHEAD = TILE  # rows

cdef struct Tile:
    float* values
    float* observed  # 1 or 0 for each value; set only if there are gaps
    float* rows  # the same values row by row, with NaN in the gaps
    float squares[TILE]  # squared lengths
    unsigned gaps  # lanes with a missing value, which is stored as zero
    unsigned absent  # lanes that some other tile answers for
    unsigned wild  # lanes that float32 cannot serve; they are stored as zeros


cdef void open_tile(Tile* tile, const Space* space, Arena* arena) noexcept nogil:
    tile.values = take_floats(arena, space.padded * TILE)
    tile.observed = take_floats(arena, space.width * TILE)
    tile.rows = take_floats(arena, space.padded * TILE)
    if not arena.failed:
        memset(tile.rows, 0, space.padded * TILE * sizeof(float))


cdef inline unsigned measure_tile(Tile* tile, Py_ssize_t width) noexcept nogil:
    """Set the squared lengths, and give the lanes where one is NaN or too great."""
    cdef unsigned odd = 0, tame
    cdef Py_ssize_t v
    square_lanes(tile.values, width, tile.squares)
    for v in range(TILE_VECTORS):
        tame = v_le_bits(v_load(tile.squares + v * LANES), v_splat(TAME))
        odd |= (tame ^ ((1u << LANES) - 1)) << (v * LANES)
    return odd


cdef void mend_tile(Tile* tile, const Space* space) noexcept nogil:
    """Mask the gaps, and blank the lanes that are left to float64."""
    cdef vec zero = v_splat(0), x, observed, seen
    cdef Py_ssize_t j, v, lane
    for lane in range(TILE):
        tile.gaps |= <unsigned>(tile.squares[lane] != tile.squares[lane]) << lane
    for v in range(TILE_VECTORS):
        seen = zero
        for j in range(space.width):
            x = v_load(tile.values + j * TILE + v * LANES)
            observed = v_if_less(v_splat(-1), v_abs(x), v_splat(1), zero)
            v_store(tile.observed + j * TILE + v * LANES, observed)
            v_store(tile.values + j * TILE + v * LANES, v_if_less(zero, observed, x, zero))
            if space.factor[j] > 0:
                seen = v_max(seen, observed)
        tile.wild |= v_le_bits(seen, zero) << (v * LANES)
    tile.wild |= measure_tile(tile, space.width)
    if space.metric == COSINE:  # each unit would need its own length over the row's features
        tile.wild |= tile.gaps
    tile.gaps &= ~tile.wild
    for lane in range(TILE if tile.wild else 0):
        if tile.wild >> lane & 1:
            tile.squares[lane] = 0
            for j in range(space.width):
                tile.values[j * TILE + lane] = 0


cdef inline inlined frame_columns(
    const Frame* frame, const char** sources, const double* shrinks, bint is_double, Py_ssize_t j,
    Py_ssize_t width, float* rows,
) noexcept nogil:
    """Frame one double vector of each of LANES rows."""
    cdef dvec centre = d_load(frame.centre + j), factor = d_load(frame.factor + j)
    cdef Py_ssize_t lane, padded = frame.space.padded
    for lane in range(LANES):
        store_framed(
            rows + lane * padded + j, load_chunk(Row(sources[lane], is_double), j, width),
            d_splat(shrinks[lane]), centre, factor,
        )


cdef inline inlined store_transposed(vec* square, Py_ssize_t n, float* values) noexcept nogil:
    """The first n features of LANES rows, or more."""
    cdef Py_ssize_t j
    if n <= LANES // 4:  # the compiler drops the shuffles that feed no store
        transpose_vectors(square)
        for j in range(LANES // 4):
            v_store(values + j * TILE, square[j])
    else:
        transpose_vectors(square)
        for j in range(LANES):
            v_store(values + j * TILE, square[j])


cdef inline inlined load_lanes(
    const Frame* frame, const char** sources, const double* shrinks, bint is_double, float* rows,
    float* values,
) noexcept nogil:
    """Load LANES rows, while fetching the LANES that follow them in `sources`."""
    cdef Py_ssize_t width = frame.space.width, padded = frame.space.padded, j = 0, lane
    cdef Py_ssize_t size = 8 if is_double else 4
    cdef vec columns[LANES]
    while j < width:
        if width > 8 and j * size % 64 == 0:
            for lane in range(LANES):
                prefetch(sources[FETCH_AHEAD + lane] + j * size)
        if j + DLANES <= width:  # apart, so that neither call tests for the row's end
            frame_columns(frame, sources, shrinks, is_double, j, j + DLANES, rows)
        else:
            frame_columns(frame, sources, shrinks, is_double, j, width, rows)
        j += DLANES
        if j % LANES == 0 and j < width:
            transpose_square(rows + j - LANES, padded, values + (j - LANES) * TILE, TILE)
    j = padded - LANES
    for lane in range(LANES):
        columns[lane] = v_load(rows + lane * padded + j)
    store_transposed(columns, width - j, values + j * TILE)


cdef inline inlined load_short_lanes(
    const Frame* frame, const char** sources, float* rows, float* values
) noexcept nogil:
    """load_float_lanes for rows that do not fill a vector."""
    cdef Py_ssize_t width = frame.space.width, lane
    cdef vec centre = v_load(frame.narrow_centre), factor = v_load(frame.narrow_factor)
    cdef vec square[LANES]
    for lane in range(LANES):
        prefetch(sources[FETCH_AHEAD + lane])
        square[lane] = v_load_first(<const float*>sources[lane], width)
        square[lane] = v_mul(v_sub(centre, square[lane]), factor)
        v_store(rows + lane * LANES, square[lane])
    store_transposed(square, width, values)


cdef inline inlined load_float_lanes(
    const Frame* frame, const char** sources, float* rows, float* values
) noexcept nogil:
    """load_lanes without the detour through float64. The last vector overlaps the one before."""
    cdef Py_ssize_t width = frame.space.width, padded = frame.space.padded, block, j, lane
    cdef vec square[LANES]
    cdef vec centre, factor
    for block in range(padded // LANES):
        j = min(block * LANES, width - LANES)
        centre, factor = v_load(frame.narrow_centre + j), v_load(frame.narrow_factor + j)
        for lane in range(LANES):
            prefetch(<const float*>sources[FETCH_AHEAD + lane] + j)
            square[lane] = v_mul(v_sub(centre, v_load(<const float*>sources[lane] + j)), factor)
            v_store(rows + lane * padded + j, square[lane])
        transpose_vectors(square)
        for lane in range(LANES):
            v_store(values + (j + lane) * TILE, square[lane])


cdef void load_tile(
    Tile* tile, const Frame* frame, const Rows* rows, const int32_t* chosen, Py_ssize_t n
) noexcept nogil:
    """Load the first TILE of the n chosen rows; the last one fills any spare lanes."""
    cdef const char* sources[TILE + FETCH_AHEAD]
    cdef double shrinks[TILE]
    cdef float* staging
    cdef Py_ssize_t v, lane, first
    n = min(n, TILE + FETCH_AHEAD)
    for lane in range(n):
        sources[lane] = row_at(rows, chosen[lane]).data
    for lane in range(n, TILE + FETCH_AHEAD):
        sources[lane] = sources[n - 1]
    for lane in range(TILE):
        shrinks[lane] = 1
    if frame.space.metric == COSINE:
        for lane in range(TILE):
            shrinks[lane] = inverse_length(frame.space, Row(sources[lane], rows.is_double))
    for v in range(TILE_VECTORS):
        first = v * LANES
        staging = tile.rows + first * frame.space.padded
        if rows.is_double:
            load_lanes(frame, sources + first, shrinks + first, True, staging, tile.values + first)
        elif frame.narrows and rows.width < LANES:
            load_short_lanes(frame, sources + first, staging, tile.values + first)
        elif frame.narrows:
            load_float_lanes(frame, sources + first, staging, tile.values + first)
        else:
            load_lanes(frame, sources + first, shrinks + first, False, staging, tile.values + first)
    tile.gaps = tile.wild = 0
    tile.absent = 0 if n >= TILE else 0xFFFFFFFFu << n
    if measure_tile(tile, rows.width):
        mend_tile(tile, frame.space)


cdef inline vec observed_gap(const float* row, const float* w) noexcept nogil:
    return v_max(v_abs(v_sub(v_load(row), v_load(w))), v_splat(0))


cdef inline vec square_gaps(const Matrix* units, const float* row, Py_ssize_t unit) noexcept nogil:
    """Lanes that add up to the squared distance from one row to one unit, skipping NaN."""
    cdef const float* w = units.values + unit * units.stride
    cdef vec totals[4]
    cdef vec gap
    cdef Py_ssize_t j = 0, i
    for i in range(4):  # four sums hide each other's latency
        totals[i] = v_splat(0)
    while j + 4 * LANES <= units.stride:
        for i in range(4):
            gap = observed_gap(row + j + i * LANES, w + j + i * LANES)
            totals[i] = v_fma(gap, gap, totals[i])
        j += 4 * LANES
    while j < units.stride:
        gap = observed_gap(row + j, w + j)
        totals[0] = v_fma(gap, gap, totals[0])
        j += LANES
    return v_add(v_add(totals[0], totals[1]), v_add(totals[2], totals[3]))


cdef inline float score_unit(const Matrix* units, const float* row, Py_ssize_t unit) noexcept nogil:
    return v_total(square_gaps(units, row, unit))


cdef inline vec score_own_units(
    const Matrix* units, const float* rows, const int32_t* own
) noexcept nogil:
    """The squared distances of LANES rows, each to a unit of its own."""
    cdef vec sums[LANES]
    cdef vec gap
    cdef Py_ssize_t lane, half = LANES // 2
    if units.stride == LANES:
        for lane in range(LANES):
            gap = observed_gap(rows + lane * LANES, units.values + own[lane] * LANES)
            sums[lane] = v_mul(gap, gap)
    else:
        for lane in range(LANES):
            sums[lane] = square_gaps(units, rows + lane * units.stride, own[lane])
    while half:
        for lane in range(half):
            sums[lane] = v_add(
                v_zip_low(sums[lane], sums[lane + half]), v_zip_high(sums[lane], sums[lane + half])
            )
        half //= 2
    return sums[0]
