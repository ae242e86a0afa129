# What pruning prepares for one codebook, and the estimates that say when that will pay.
# Costs are in steps: one feature of one unit against a whole tile, about a cycle.

cdef enum:
    SPLIT_AXES = 8  # a projected tree splits on these, so routing a row needs no more
    SAMPLED_UNITS = 512  # for the principal axes
    PAYBACK = 16  # build once scanning would cost this many times the building
    BACKOFF = 16  # after pruning loses on some rows, scan this many times as many

cdef struct Index:
    Arena arena
    Py_ssize_t n_axes  # zero for a RAW index
    bint masked
    Matrix axes[2]  # of the units; and if masked, of their halved squares
    Matrix points  # what the tree boxes: the units, or their projections
    float* point_lanes
    float error  # of a projection's squared length, relative
    Tree tree
    bint flat  # there is no tree: a tile screens every unit
    bint screens_singles
    # How pruning has gone, and the rows still to be scanned because it lost. Threads update
    # these without a lock: a missed update changes the route to a winner, never the winner.
    bint won  # the last time
    bint lost  # at any time
    Py_ssize_t tile_backoff
    Py_ssize_t single_backoff
    Py_ssize_t single_losses  # grows while single rows keep losing


cdef inline Py_ssize_t count_axes(const Search* search) noexcept nogil:
    """More axes give tighter bounds, and cost as much each as one unit scanned in full."""
    cdef Py_ssize_t n = min(search.space.width // 4, search.n_units // 12)
    return max(min(round_up(n, UNITS_PER_STEP), MAX_AXES // UNITS_PER_STEP * UNITS_PER_STEP), 6)


cdef inline IndexKind index_kind(const Search* search, bint gaps) noexcept nogil:
    if gaps:
        return MASKED if screens_flat(search) else RAW
    return PROJECTED if search.euclidean and search.space.width > 12 else RAW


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


cdef inline bint could_prune(
    const Search* search, IndexKind kind, bint hinted, double scan_steps
) noexcept nogil:
    """False where the scan is so cheap that sorting the rows would take most of any gain."""
    cdef Py_ssize_t n_axes = 0 if kind == RAW else count_axes(search)
    return screens_flat(search) or sorting_cost(search, n_axes, hinted) < 0.32 * scan_steps


cdef double build_cost(const Search* search, IndexKind kind) noexcept nogil:
    """Cycles to build an index; infinite where it could not win."""
    cdef double n = search.n_units, width = search.space.width, n_axes = count_axes(search)
    cdef double cost = 25 * n * log2(n)
    if not search.screens or n < 8 * LEAF or (kind == RAW and width > MAX_AXES):
        return INFINITY
    if kind != RAW:
        cost += width * n_axes * ((n + 4 * min(n, SAMPLED_UNITS)) / TILE + n_axes / 2) + n * width
    return cost


cdef bint find_axes(const Search* search, Index* index, int part, int n_threads) noexcept nogil:
    """Principal axes of a sample of the units (part 0), or of their halved squares (part 1)."""
    cdef Py_ssize_t width = search.space.width, n_rows = index.n_axes + UNITS_PER_STEP, i, j
    cdef Py_ssize_t step = ceil_div(search.n_units, SAMPLED_UNITS) | 1
    cdef Py_ssize_t n = ceil_div(search.n_units, step)
    cdef Matrix sample = Matrix(search.units.values, width, step * search.units.stride, NULL)
    cdef Arena scratch = new_arena()
    cdef float* axes = take_floats(&index.arena, n_rows * tile_stride(width))
    cdef float* coordinates = take_floats(&scratch, n_rows * tile_stride(n))
    cdef float* squares = take_floats(&scratch, part * n * width)
    cdef bint found = not (index.arena.failed or scratch.failed)
    if found:
        memset(axes, 0, n_rows * tile_stride(width) * sizeof(float))  # single rows read spare ones
        index.axes[part] = Matrix(axes, width, tile_stride(width), NULL)
        if part:
            for i in range(n):
                for j in range(width):
                    squares[i * width + j] = sample.values[i * sample.stride + j] ** 2 / 2
            sample = Matrix(squares, width, width, NULL)
        found = principal_axes(&sample, n, index.n_axes, 2, axes, coordinates, n_threads)
    release(&scratch)
    return found


cdef inline void project_part(
    const Search* search, const Index* index, int part, const float* tile, const float* squares,
    float* out,
) noexcept nogil:
    project_tile(
        &index.axes[part], index.n_axes, search.every_unit, index.error, tile, squares,
        out + part * (index.n_axes + 1) * TILE,
    )


cdef void project_block(
    const Search* search, const Index* index, Py_ssize_t first, float* tile, float* points
) noexcept nogil:
    """Project TILE units, through the same routine as rows."""
    cdef Py_ssize_t width = search.space.width, last = search.n_units - 1, j, v
    cdef float* squares = tile + width * TILE
    cdef float* out = squares + TILE
    cdef const float* lanes
    cdef vec w
    cdef int part
    for part in range(1 + index.masked):
        for v in range(TILE_VECTORS):
            lanes = search.unit_lanes + min(first + v * LANES, last) // LANES * LANES * width
            for j in range(width):
                w = v_load(lanes + j * LANES)
                if part:
                    w = v_mul(v_mul(w, w), v_splat(0.5))
                v_store(tile + j * TILE + v * LANES, w)
        square_lanes(tile, width, squares)
        project_part(search, index, part, tile, squares, out)
    for v in range(TILE_VECTORS):
        for j in range(index.points.stride // LANES):
            transpose_square(
                out + j * LANES * TILE + v * LANES, TILE,
                points + (first + v * LANES) * index.points.stride + j * LANES,
                index.points.stride,
            )


cdef void project_units(const Search* search, Index* index, int n_threads) noexcept nogil:
    cdef Py_ssize_t n = search.n_units, width = search.space.width, n_axes = index.n_axes, block
    cdef Py_ssize_t n_coordinates = (1 + index.masked) * (n_axes + 1)
    cdef Py_ssize_t stride = round_up(n_coordinates, LANES)
    cdef Py_ssize_t scratch_size = (width + 1 + stride + UNITS_PER_STEP) * TILE
    cdef Arena scratch = new_arena()
    cdef float* points = take_floats(&index.arena, round_up(n, TILE) * stride)
    cdef float* tiles = take_floats(&scratch, n_threads * scratch_size)
    index.point_lanes = take_floats(&index.arena, round_up(n, LANES) * n_coordinates + TILE * TILE)
    index.points = Matrix(points, n_coordinates, stride, search.units.start)
    index.error = 2 * (sqrt(n_axes) + 1) * (search.rounding + n_axes * EPSILON)
    if scratch.failed or not find_axes(search, index, 0, n_threads) or (
        index.masked and not find_axes(search, index, 1, n_threads)
    ):
        index.arena.failed = True
    else:
        memset(tiles, 0, n_threads * scratch_size * sizeof(float))
        n_threads = team_size(<double>n * width * n_coordinates / TILE, n_threads)
        for block in prange(ceil_div(n, TILE), num_threads=n_threads, schedule="static"):
            project_block(search, index, block * TILE, tiles + threadid() * scratch_size, points)
        fill_lanes(points, stride, n, n_coordinates, index.point_lanes)
    release(&scratch)


cdef Index* build_index(const Search* search, IndexKind kind, int n_threads) noexcept nogil:
    """NULL without memory: the search then goes on scanning."""
    cdef Index* index = <Index*>calloc(1, sizeof(Index))
    cdef Py_ssize_t n_split = search.space.width
    if index == NULL:
        return NULL
    index.points = search.units
    if kind != RAW:
        index.masked = kind == MASKED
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
