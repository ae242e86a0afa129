# Many rows: threads take segments, and each segment is scanned or, where that pays, sorted into
# packets of neighbouring rows and pruned. The winners do not depend on any of these choices.

cdef enum:
    N_PROBES = 6  # tiles of a segment that try pruning before the rest commit to it
    MIN_ROUNDED_TILES = 10  # fewer would not repay rounding the units

cdef double WORTH_PRUNING = 0.85  # of the scan's steps

cdef struct Job:
    const Search* search
    Index* index  # NULL to scan
    const Rounded* rounded  # NULL to scan in float32
    double scan_steps  # that a tile is expected to take
    Rows rows
    Results results
    bint hinted  # the results hold earlier winners of these rows

cdef struct Worker:
    Contest contest
    Packet packet
    int32_t* counting  # 0, 1, 2, ...
    int32_t* keys
    int32_t* order
    int32_t* bins
    Py_ssize_t n_set_aside  # rows with gaps, listed in `keys`: they cannot be projected
    void* single
    double* podium_keys
    double steps


cdef inline Job slice_job(const Job* job, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    cdef Job part = job[0]
    part.rows = slice_rows(&job.rows, start, n)
    part.results.winners += start * job.results.k
    if job.results.wanted != NO_DISTANCES:
        part.results.distances += start * job.results.k
    return part


cdef void route_rows(Worker* worker, const Job* job) noexcept nogil:
    """Give each row a key that places it in the tree: by its last winner, or by descent."""
    cdef const Index* index = job.index
    cdef Tile* tile = &worker.contest.tile
    cdef const float* coordinates = &worker.packet.projected[0] if index.n_axes else tile.values
    cdef Py_ssize_t i, n = job.rows.n
    if job.hinted:
        for i in range(n):
            worker.keys[i] = index.tree.place[max(job.results.winners[i], 0)]
        return
    for i in range(ceil_div(n, TILE)):
        load_tile(tile, &job.search.frame, &job.rows, worker.counting + i * TILE, n - i * TILE)
        score_products(
            tile.values, &index.axes[0], job.search.every_unit, min(index.n_axes, SPLIT_AXES),
            worker.packet.projected,
        )
        descend_tile(&index.tree, coordinates, worker.keys + i * TILE)


cdef void sort_rows(Worker* worker, Py_ssize_t n, Py_ssize_t n_keys) noexcept nogil:
    """A counting sort on as many leading bits of the keys as there are rows to tell apart."""
    cdef int32_t* bins = worker.bins
    cdef const int32_t* keys = worker.keys
    cdef int32_t i, total = 0, at
    cdef int shift = 0
    while n_keys >> shift > n:
        shift += 1
    n_keys = (n_keys >> shift) + 1
    memset(bins, 0, n_keys * sizeof(int32_t))
    for i in range(n):
        bins[keys[i] >> shift] += 1
    for i in range(n_keys):
        bins[i], total = total, total + bins[i]
    for i in range(n):
        at = bins[keys[i] >> shift]
        bins[keys[i] >> shift] = at + 1
        worker.order[at] = i


cdef bint try_rounded(
    Worker* worker, const Job* job, const int32_t* chosen, Py_ssize_t n
) noexcept nogil:
    """Answer for the loaded tile, unless so many lanes are unsure that float32 should scan it."""
    cdef Contest* contest = &worker.contest
    cdef unsigned unsure = scan_rounded(job.search, job.rounded, &contest.tile, contest.leaders[0])
    cdef double key, steps = unsure_cost(job.search, unsure)
    cdef Py_ssize_t lane
    cdef Podium podium
    worker.steps += rounded_cost(job.search)
    if steps > scan_cost(job.search):
        return False
    worker.steps += steps
    write_leaders(contest, chosen, n, &job.results)
    while unsure:
        lane = lowest_bit(unsure)
        unsure &= unsure - 1
        podium = Podium(1, 0, job.results.winners + chosen[lane], &key)
        find_single(job.search, row_at(&job.rows, chosen[lane]), worker.single, &podium, False)
        note_winner(contest, lane, podium.units[0])
    write_distances(contest, &job.rows, chosen, n, &job.results)
    return True


cdef void scan_rows(
    Worker* worker, const Job* job, const int32_t* chosen, Py_ssize_t n
) noexcept nogil:
    cdef Contest* contest = &worker.contest
    while n > 0:
        load_tile(&contest.tile, &job.search.frame, &job.rows, chosen, n)
        if job.rounded == NULL or contest.tile.gaps or not try_rounded(worker, job, chosen, n):
            start_contest(contest, True)
            enter(contest, job.search.every_unit, job.search.n_units)
            finish_contest(contest, &job.rows, chosen, n, &job.results)
            worker.steps += scan_cost(job.search)
        chosen += TILE
        n -= TILE


cdef double prune_tile(
    Worker* worker, const Job* job, const int32_t* chosen, Py_ssize_t n
) noexcept nogil:
    """Gives the steps spent."""
    cdef Contest* contest = &worker.contest
    cdef Py_ssize_t lane
    cdef double steps
    load_tile(&contest.tile, &job.search.frame, &job.rows, chosen, n)
    if contest.tile.gaps and job.index.n_axes and not job.index.masked:
        for lane in range(min(n, TILE)):
            worker.keys[worker.n_set_aside] = chosen[lane]
            worker.n_set_aside += contest.tile.gaps >> lane & 1
        contest.tile.absent |= contest.tile.gaps
        contest.tile.gaps = 0
    if job.index.flat:  # a scan with gaps costs twice as much too
        steps = enter_screened(contest, job.index, &worker.packet) / (1 + job.index.masked)
    else:
        steps = sorting_cost(job.search, job.index.n_axes, job.hinted)
        steps += enter_nearby(contest, job.index, &worker.packet)
    finish_contest(contest, &job.rows, chosen, n, &job.results)
    worker.steps += steps
    return steps


cdef bint prune_rows(Worker* worker, const Job* job) noexcept nogil:
    """A few tiles show whether the rest should be pruned too. False if they were scanned."""
    cdef Py_ssize_t n = job.rows.n, n_tiles = ceil_div(n, TILE), tile, n_probes = 0
    cdef Py_ssize_t gap = ceil_div(n_tiles, N_PROBES)
    cdef const int32_t* order = worker.counting
    cdef double steps = 0
    if not job.index.flat:
        route_rows(worker, job)
        sort_rows(worker, n, job.search.n_units if job.hinted else count_nodes(job.search.n_units))
        order = worker.order
    worker.n_set_aside = 0
    tile = gap // 2
    while tile < n_tiles:
        steps += prune_tile(worker, job, order + tile * TILE, n - tile * TILE)
        n_probes += 1
        tile += gap
    if steps > WORTH_PRUNING * n_probes * job.scan_steps:
        # The probes again too: rows in their own order load faster than that would save.
        scan_rows(worker, job, worker.counting, n)
        return False
    for tile in range(n_tiles):
        if tile % gap != gap // 2:
            prune_tile(worker, job, order + tile * TILE, n - tile * TILE)
    scan_rows(worker, job, worker.keys, worker.n_set_aside)
    return True


cdef void prune_segment(Worker* worker, const Job* job) noexcept nogil:
    """Routing is wasted if pruning loses, so an index that has yet to win gets a short trial."""
    cdef Index* index = job.index
    cdef Py_ssize_t n = job.rows.n, n_trial = round_up(max(1024, 6 * job.search.n_units), TILE)
    if index.won or index.flat or job.hinted or n < 2 * n_trial:
        n_trial = n
    cdef Job trial = slice_job(job, 0, n_trial), rest = slice_job(job, n_trial, n)
    cdef bint won = prune_rows(worker, &trial)
    if not won:
        scan_rows(worker, &rest, worker.counting, rest.rows.n)
    elif rest.rows.n:
        won = prune_rows(worker, &rest)
    index.won = won
    if not won:
        index.lost, index.tile_backoff = True, BACKOFF * n


cdef void find_singly(const Job* job, void* scratch, double* keys) noexcept nogil:
    cdef const Results* out = &job.results
    cdef bint measure = out.wanted != NO_DISTANCES
    cdef Podium podium
    cdef Py_ssize_t i
    for i in range(job.rows.n):
        if measure:
            keys = out.distances + i * out.k
        podium = Podium(out.k, 0, out.winners + i * out.k, keys)
        find_single(job.search, row_at(&job.rows, i), scratch, &podium, measure)


cdef inline bint uses_tiles(const Job* job) noexcept nogil:
    return job.search.screens and job.results.k <= MAX_TILE_K


cdef Py_ssize_t find_segment(Worker* worker, const Job* job) noexcept nogil:
    """Gives a number above 0 if a row is out of range."""
    cdef Py_ssize_t i, n_refused = 0
    if not uses_tiles(job):
        find_singly(job, worker.single, worker.podium_keys)
        for i in range(job.rows.n):
            n_refused += job.results.winners[i * job.results.k] == OUT_OF_RANGE
        return n_refused
    if job.index == NULL:
        scan_rows(worker, job, worker.counting, job.rows.n)
    elif job.index.tile_backoff > 0:
        job.index.tile_backoff -= job.rows.n
        scan_rows(worker, job, worker.counting, job.rows.n)
    else:
        prune_segment(worker, job)
    return worker.contest.n_refused


cdef Worker* hire_workers(
    const Job* job, int n_workers, Py_ssize_t n_rows, Arena* arena
) noexcept nogil:
    cdef Worker* workers = <Worker*>take(arena, n_workers * sizeof(Worker))
    cdef int32_t* counting = take_ints(arena, n_rows)
    cdef Worker* worker
    cdef Py_ssize_t i
    if arena.failed:
        return NULL
    for i in range(n_rows):
        counting[i] = <int32_t>i
    for i in range(n_workers):
        worker = &workers[i]
        worker.steps = 0
        worker.counting = counting
        worker.single = take(arena, single_bytes(job.search))
        if not uses_tiles(job):
            worker.podium_keys = take_doubles(arena, job.results.k)
            continue
        open_contest(&worker.contest, job.search, job.results.k, arena)
        if job.index != NULL:
            worker.keys = take_ints(arena, n_rows + TILE)
            worker.order = take_ints(arena, n_rows)
            worker.bins = take_ints(arena, n_rows + 1)
    return NULL if arena.failed else workers


cdef inline double row_cycles(const Search* search, Py_ssize_t k) noexcept nogil:
    """About what one row costs without pruning."""
    cdef double cycles = 20 + search.space.width + scan_cost(search) / TILE
    if search.space.metric == MINKOWSKI or search.space.metric == COSINE:
        cycles *= 4
    if search.double_lanes != NULL:
        return 6 * cycles
    return cycles if search.screens and k <= MAX_TILE_K else 16 * cycles


cdef Py_ssize_t find_all(const Job* job, int n_threads, double* steps) noexcept nogil:
    """Above 0 if a row is out of range, and -1 without memory. Adds the work to `steps`."""
    cdef const Search* search = job.search
    cdef Py_ssize_t n = job.rows.n, segment, n_refused = 0
    cdef Arena arena = new_arena()
    cdef Job part
    n_threads = team_size(n * row_cycles(search, job.results.k), n_threads)
    # Long segments give tight packets, and short ones stay in the cache and share out evenly.
    cdef Py_ssize_t length = min(max(16384, 32 * search.n_units), 1 << 18)
    if job.index == NULL or job.index.flat:
        length = min(max(n // (8 * n_threads), TILE), 4096)
    length = round_up(ceil_div(n, round_up(ceil_div(n, length), n_threads)), TILE)
    cdef Worker* workers = hire_workers(job, n_threads, length, &arena)
    if workers == NULL:
        n_refused = -1
    else:
        for segment in prange(ceil_div(n, length), num_threads=n_threads, schedule="dynamic"):
            part = slice_job(job, segment * length, length)
            n_refused += find_segment(&workers[threadid()], &part)
        for segment in range(n_threads):
            steps[0] += workers[segment].steps
    release(&arena)
    return n_refused


cdef void choose_scan(Job* job, Rounded* rounded, Arena* arena) noexcept nogil:
    """Try the integer scan on a tile from all over the rows, and keep it if it pays."""
    cdef const Search* search = job.search
    cdef const Index* index = search.indexes[<int>index_kind(search, False)]
    cdef Rows sample = job.rows
    cdef int32_t counting[TILE]
    cdef int32_t leaders[TILE]
    cdef Py_ssize_t lane, step = (job.rows.n // TILE - 1) | 1
    cdef Tile tile
    job.rounded, job.scan_steps = NULL, scan_cost(search)
    if not can_round(search, job.results.k) or job.rows.n < MIN_ROUNDED_TILES * TILE:
        return
    if index != NULL and index.won and not index.lost:  # it will be pruned anyway
        return
    for lane in range(TILE):
        counting[lane] = <int32_t>lane
    sample.stride *= step
    open_tile(&tile, &search.space, arena)
    if arena.failed:
        return
    load_tile(&tile, &search.frame, &sample, counting, TILE)
    if tile.gaps or not round_units(search, &tile, rounded, arena):
        return
    cdef unsigned unsure = scan_rounded(search, rounded, &tile, leaders)
    cdef double steps = rounded_cost(search) + unsure_cost(search, unsure)
    if steps < job.scan_steps:
        job.rounded, job.scan_steps = rounded, steps


cdef bint mostly_gaps(const Rows* rows) noexcept nogil:
    """Whether, by a few samples, so many rows have gaps that setting them aside would not do."""
    cdef Py_ssize_t sample, j, n_samples = min(rows.n, 16), n_complete = 0
    cdef unsigned complete
    cdef dvec x
    for sample in range(n_samples):
        complete = (1 << DLANES) - 1
        for j in range(ceil_div(rows.width, DLANES)):
            x = load_chunk(row_at(rows, sample * rows.n // n_samples), j * DLANES, rows.width)
            complete &= d_le_bits(x, x)
        n_complete += complete == (1 << DLANES) - 1
    return 2 * n_complete < n_samples
