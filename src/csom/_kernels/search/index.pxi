# What pruning prepares for one codebook, and the estimates that say when that will pay.
# Costs are in steps: one feature of one unit against a whole tile, about a cycle.

cdef enum:
    SPLIT_AXES = 8  # a projected tree splits on these, so routing a row needs no more
    PAYBACK = 12  # build once scanning would cost this many times the building
    BACKOFF = 16  # after pruning loses on some rows, scan this many times as many

cdef struct Index:
    Arena arena
    Py_ssize_t n_axes  # zero for a RAW index
    Matrix axes
    Matrix points  # what the tree boxes: the units, or their projections
    float* point_lanes
    float error  # of a projection's squared length, relative
    Tree tree
    bint flat  # there is no tree: a tile screens every unit
    bint screens_singles
    # Rows still to be scanned because pruning lost. Threads update these without a lock:
    # a lost update changes the route to a winner, never the winner.
    bint lost
    Py_ssize_t tile_backoff
    Py_ssize_t single_backoff
    Py_ssize_t single_losses  # grows while single rows keep losing


cdef inline Py_ssize_t count_axes(const Search* search) noexcept nogil:
    """More axes give tighter bounds, and cost as much each as one unit scanned in full."""
    cdef Py_ssize_t n = min(search.space.width // 4, search.n_units // 12)
    return max(min(round_up(n, UNITS_PER_STEP), MAX_AXES // UNITS_PER_STEP * UNITS_PER_STEP), 6)


cdef inline IndexKind index_kind(const Search* search, bint gaps) noexcept nogil:
    return PROJECTED if search.euclidean and search.space.width > 12 and not gaps else RAW


cdef inline double scan_cost(const Search* search) noexcept nogil:
    """Steps to scan one tile."""
    return search.n_units * (search.space.width + 4.0)


cdef inline bint screens_flat(const Search* search) noexcept nogil:
    """Whether bounding every unit costs less than reading the rows again to sort them."""
    return is_wide(search) and search.n_units <= min(3 * search.space.width, MAX_ENTRANTS)


cdef inline double sorting_cost(
    const Search* search, Py_ssize_t n_axes, bint hinted
) noexcept nogil:
    """Steps for each tile, to group rows into packets and then read them out of order."""
    cdef double width = search.space.width
    cdef double routing = 0 if hinted else 8 * TILE + width * (10 + min(n_axes, SPLIT_AXES))
    return routing + 8 * TILE + 4 * width


cdef double build_cost(const Search* search, IndexKind kind) noexcept nogil:
    """Cycles to build an index; infinite where it could not win."""
    cdef double n = search.n_units, width = search.space.width, n_axes = count_axes(search)
    cdef double cost = 25 * n * log2(n)
    if not search.screens or n < 8 * LEAF or (kind == RAW and width > MAX_AXES):
        return INFINITY
    if kind == PROJECTED:
        cost += width * n_axes * (n / TILE + 6 * min(n, 512) / TILE + n_axes / 2) + n * width
    return cost


cdef void project_units(const Search* search, Index* index, int n_threads) noexcept nogil:
    cdef Py_ssize_t n = search.n_units, width = search.space.width, n_axes = index.n_axes
    cdef Py_ssize_t step = ceil_div(n, 512) | 1, n_sampled = ceil_div(n, step)
    cdef Py_ssize_t stride = round_up(n_axes + 1, LANES), n_rows = n_axes + UNITS_PER_STEP
    cdef Py_ssize_t block, scratch_size = (width + 2 + n_rows + LANES) * TILE
    cdef Matrix sample = Matrix(search.units.values, width, step * search.units.stride, NULL)
    cdef Arena scratch = new_arena()
    cdef float* axes = take_floats(&index.arena, n_rows * tile_stride(width))
    cdef float* points = take_floats(&index.arena, round_up(n, TILE) * stride)
    cdef float* coordinates = take_floats(&scratch, n_rows * tile_stride(n_sampled))
    cdef float* tiles = take_floats(&scratch, n_threads * scratch_size)
    index.point_lanes = take_floats(&index.arena, round_up(n, LANES) * (n_axes + 1) + LANES * LANES)
    index.axes = Matrix(axes, width, tile_stride(width), NULL)
    index.points = Matrix(points, n_axes + 1, stride, search.units.start)
    index.error = 2 * (sqrt(n_axes) + 1) * (search.rounding + n_axes * EPSILON)
    if not index.arena.failed:  # single rows read a few spare axes
        memset(axes, 0, n_rows * tile_stride(width) * sizeof(float))
    if index.arena.failed or scratch.failed or not principal_axes(
        &sample, n_sampled, n_axes, 3, axes, coordinates, n_threads
    ):
        index.arena.failed = True
    else:
        memset(tiles, 0, n_threads * scratch_size * sizeof(float))
        n_threads = team_size(<double>n * width * n_axes / TILE, n_threads)
        for block in prange(ceil_div(n, TILE), num_threads=n_threads, schedule="static"):
            project_block(search, index, block * TILE, tiles + threadid() * scratch_size, points)
        fill_lanes(points, stride, n, n_axes + 1, index.point_lanes)
    release(&scratch)


cdef void project_block(
    const Search* search, const Index* index, Py_ssize_t first, float* tile, float* points
) noexcept nogil:
    """Project TILE units, through the same routine as rows."""
    cdef Py_ssize_t width = search.space.width, last = search.n_units - 1, j, v, lane
    cdef float* squares = tile + width * TILE
    cdef float* out = squares + TILE
    cdef const float* lanes
    for v in range(TILE_VECTORS):
        lanes = search.unit_lanes + min(first + v * LANES, last) // LANES * LANES * width
        for j in range(width):
            v_store(tile + j * TILE + v * LANES, v_load(lanes + j * LANES))
    for lane in range(TILE):
        squares[lane] = 2 * search.units.start[min(first + lane, last)]
    project_tile(&index.axes, index.n_axes, search.every_unit, index.error, tile, squares, out)
    for v in range(TILE_VECTORS):
        for j in range(index.points.stride // LANES):
            transpose_square(
                out + j * LANES * TILE + v * LANES, TILE,
                points + (first + v * LANES) * index.points.stride + j * LANES,
                index.points.stride,
            )


cdef Index* build_index(const Search* search, IndexKind kind, int n_threads) noexcept nogil:
    """NULL without memory: the search then goes on scanning."""
    cdef Index* index = <Index*>calloc(1, sizeof(Index))
    cdef Py_ssize_t n_split = search.space.width
    if index == NULL:
        return NULL
    index.points = search.units
    if kind == PROJECTED:
        index.n_axes = count_axes(search)
        n_split = min(index.n_axes, SPLIT_AXES)
        index.flat = screens_flat(search)
        index.screens_singles = screen_pays(search)
        project_units(search, index, n_threads)
    if not (index.arena.failed or index.flat):
        grow_tree(&index.tree, &index.points, search.n_units, n_split, &index.arena, n_threads)
    if index.arena.failed:
        free_index(index)
        return NULL
    return index


cdef void free_index(Index* index) noexcept nogil:
    if index != NULL:
        release(&index.arena)
        free(index)


cdef inline vec projection_slack(
    const Search* search, const Index* index, vec square
) noexcept nogil:
    """How far rounding can lift a projected squared distance over the true one."""
    cdef vec reach = contender_length(search, v_sqrt(square))
    return v_fma(v_splat(4 * index.error), v_fma(reach, reach, square), v_splat(search.floor))
