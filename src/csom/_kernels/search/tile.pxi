# A tile: TILE rows in the frame, feature by feature, with one row to each lane.

cdef struct Tile:
    float* values
    float* observed  # 1 or 0 for each value; set only if there are gaps
    float* staging  # LANES rows on their way in
    float squares[TILE]  # squared lengths
    unsigned gaps  # lanes with a missing value, which is stored as zero
    unsigned wild  # lanes that float32 cannot serve; they are stored as zeros


cdef void open_tile(Tile* tile, const Space* space, Arena* arena) noexcept nogil:
    tile.values = take_floats(arena, space.padded * TILE)
    tile.observed = take_floats(arena, space.width * TILE)
    tile.staging = take_floats(arena, space.padded * LANES)
    if not arena.failed:
        memset(tile.staging, 0, space.padded * LANES * sizeof(float))


cdef inline unsigned measure_tile(Tile* tile, Py_ssize_t width) noexcept nogil:
    """Set the squared lengths, and give the lanes where one is NaN or too great."""
    cdef vec totals[TILE_VECTORS]
    cdef vec x
    cdef unsigned odd = 0
    cdef Py_ssize_t j, v
    for v in range(TILE_VECTORS):
        totals[v] = v_splat(0)
    for j in range(width):
        for v in range(TILE_VECTORS):
            x = v_load(tile.values + j * TILE + v * LANES)
            totals[v] = v_fma(x, x, totals[v])
    for v in range(TILE_VECTORS):
        v_store(tile.squares + v * LANES, totals[v])
        odd |= (v_le_bits(totals[v], v_splat(TAME)) ^ ((1u << LANES) - 1)) << (v * LANES)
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
    for lane in range(TILE):
        if tile.wild >> lane & 1:
            tile.squares[lane] = 0
            for j in range(space.width):
                tile.values[j * TILE + lane] = 0


cdef void load_tile(
    Tile* tile, const Frame* frame, const Rows* rows, const int32_t* chosen, Py_ssize_t n
) noexcept nogil:
    """Load the first TILE of the n chosen rows; the last one fills any spare lanes."""
    cdef Py_ssize_t padded = frame.space.padded, v, lane, j, at
    for v in range(TILE_VECTORS):
        for lane in range(LANES):
            at = v * LANES + lane
            if rows.width > 8 and at + PREFETCH_ROWS < n:
                prefetch_row(rows, chosen[at + PREFETCH_ROWS])
            frame_row(frame, row_at(rows, chosen[min(at, n - 1)]), tile.staging + lane * padded)
        for j in range(padded // LANES):
            transpose_square(
                tile.staging + j * LANES, padded, tile.values + (j * TILE + v) * LANES, TILE
            )
    tile.gaps = tile.wild = 0
    if measure_tile(tile, rows.width):
        mend_tile(tile, frame.space)
