# The batch rule's smoothing: spread each unit's sums over its neighbourhood.

# Weights under exp(-26**2 / 2) = 1e-147 are dropped: they would soon make subnormal products.
cdef double BATCH_SIGMAS = 26
cdef Py_ssize_t STRIP_VALUES = 1 << 17

cdef struct Taps:
    Py_ssize_t n
    const double** sources
    double* weights

cdef struct Watch:  # lets the caller stop a long job
    bint (*interrupted)() noexcept nogil
    double cycles  # that the calling thread has spent since it last asked
    char gap[ALIGNMENT]  # keeps those writes off the cache line that every thread reads
    bint stopped

cdef struct Smoothing:
    const Grid* grid
    Kernel kernel
    Py_ssize_t width  # of one unit's sums
    int n_threads
    Taps* taps  # one for each thread
    Span* spans
    Watch* watch


cdef inline void spend(Watch* watch, double cycles) noexcept nogil:
    if threadid() == 0:
        watch.cycles += cycles
        if watch.cycles > 1e8:
            watch.cycles = 0
            if watch.interrupted():
                watch.stopped = True


cdef inline inlined blend_vectors(
    const Taps* taps, Py_ssize_t j, int n_vectors, double* out
) noexcept nogil:
    cdef dvec totals[8]
    cdef dvec weight
    cdef Py_ssize_t tap, v
    for v in range(n_vectors):
        totals[v] = d_splat(0)
    for tap in range(taps.n):
        weight = d_splat(taps.weights[tap])
        for v in range(n_vectors):
            totals[v] = d_fma(weight, d_load(taps.sources[tap] + j + v * DLANES), totals[v])
    for v in range(n_vectors):
        d_store(out + j + v * DLANES, totals[v])


cdef void blend(const Taps* taps, Py_ssize_t start, Py_ssize_t stop, double* out) noexcept nogil:
    """The weighted sum of the sources, over a run of whole vectors."""
    while start + 8 * DLANES <= stop:
        blend_vectors(taps, start, 8, out)
        start += 8 * DLANES
    if start + 4 * DLANES <= stop:
        blend_vectors(taps, start, 4, out)
        start += 4 * DLANES
    if start + 2 * DLANES <= stop:
        blend_vectors(taps, start, 2, out)
        start += 2 * DLANES
    if start < stop:
        blend_vectors(taps, start, 1, out)


cdef inline void add_tap(Taps* taps, const double* source, double weight) noexcept nogil:
    taps.sources[taps.n] = source
    taps.weights[taps.n] = weight
    taps.n += weight > 0


cdef void smooth_unit(
    const Smoothing* job, const double* sums, const uint8_t* hit, Py_ssize_t unit, double* out
) noexcept nogil:
    cdef Taps taps = job.taps[threadid()]
    cdef Span* spans = job.spans + threadid() * max_spans(job.grid)
    cdef double weights[DLANES]
    cdef Py_ssize_t span, first, i, n_seen = 0
    if job.watch.stopped:
        return
    taps.n = 0
    for span in range(find_spans(job.grid, unit, job.kernel.reach, spans)):
        n_seen += spans[span].stop - spans[span].start
        first = spans[span].start
        while first < spans[span].stop:
            d_store(weights, kernel_weights(&job.kernel, lattice_squares(job.grid, unit, first)))
            for i in range(min(DLANES, spans[span].stop - first)):
                add_tap(&taps, sums + (first + i) * job.width, weights[i] * hit[first + i])
            first += DLANES
    blend(&taps, 0, job.width, out + unit * job.width)
    spend(job.watch, 8.0 * n_seen + taps.n * job.width / DLANES)


cdef void tabulate_gaussian(const Smoothing* job, int axis, double* table) noexcept nogil:
    """table[i] is the weight at i half places along an axis."""
    cdef Py_ssize_t i, n = 2 * job.grid.shape[axis] + 2
    cdef dvec gap
    for i in range(round_up(n, DLANES)):
        table[i] = 0.5 * i * job.grid.pitch[axis]
    for i in range(ceil_div(n, DLANES)):
        gap = d_load(table + i * DLANES)
        gap = d_min(gap, d_sub(d_splat(job.grid.period[axis]), gap))
        d_store(table + i * DLANES, kernel_weights(&job.kernel, d_mul(gap, gap)))


cdef struct Pass:
    int axis
    const double* sources[2]  # for even and for odd steps along the axis
    bint across  # the targets stand half a place aside: where the other kind of row has units
    double* out


cdef void smooth_line(
    const Smoothing* job, const Pass* step, const double* table, Py_ssize_t inner,
    Py_ssize_t line, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first, Py_ssize_t last,
) noexcept nogil:
    """Places [first, last) of one line along the axis, and values [start, stop) of each."""
    cdef const Grid* grid = job.grid
    cdef Taps taps = job.taps[threadid()]
    cdef Py_ssize_t n = grid.shape[step.axis], origin = line * n * inner, place, other, shift = 0
    cdef Window window
    if step.across:
        shift = -1 if line % grid.shape[step.axis - 1] % 2 else 1
    for place in range(first, last):
        if job.watch.stopped:
            return
        window = window_around(grid, step.axis, place, job.kernel.reach)
        taps.n = 0
        other = 0 if window.head else window.start
        while other < window.stop:
            add_tap(
                &taps, step.sources[(other ^ place) & 1] + origin + other * inner,
                table[llabs(2 * (place - other) + shift)],
            )
            other += 1
            if other == window.head:
                other = window.start
        blend(&taps, start, stop, step.out + origin + place * inner)
        spend(job.watch, taps.n * (4.0 + (stop - start) // DLANES))


cdef void smooth_axis(const Smoothing* job, const Pass* step, double* table) noexcept nogil:
    cdef Py_ssize_t n = job.grid.shape[step.axis], inner = job.width, task, line, piece, run
    cdef int axis
    for axis in range(step.axis + 1, job.grid.ndim):
        inner *= job.grid.shape[axis]
    # Pieces narrow enough that a line's sources stay in the cache, and runs for long chains.
    cdef Py_ssize_t length = 16 * DLANES, n_pieces = ceil_div(inner, length)
    cdef Py_ssize_t n_runs = ceil_div(n, 256), n_lines = job.grid.n_units * job.width // inner // n
    tabulate_gaussian(job, step.axis, table)
    for task in prange(n_lines * n_pieces * n_runs, num_threads=job.n_threads, schedule="static"):
        line, piece, run = task // n_runs // n_pieces, task // n_runs % n_pieces, task % n_runs
        smooth_line(
            job, step, table, inner, line, piece * length, min((piece + 1) * length, inner),
            run * 256, min((run + 1) * 256, n),
        )


cdef double* smooth_by_axes(
    const Smoothing* job, bint hexagonal, double* sums, double* spare, double* across,
    double* table,
) noexcept nogil:
    """A Gaussian on a regular lattice is a product of one for each axis."""
    cdef Pass step
    cdef int axis, last = job.grid.ndim - 1
    for axis in range(last, -1, -1):
        step.axis = axis
        step.sources[0] = step.sources[1] = sums
        if hexagonal and axis == last:
            step.across, step.out = True, across
            smooth_axis(job, &step, table)
        elif hexagonal and axis == last - 1:
            step.sources[1] = across
        step.across, step.out = False, spare
        smooth_axis(job, &step, table)
        sums, spare = spare, sums
    return sums


cdef bint smooth_strip(
    const Grid* grid, bint regular, bint hexagonal, Neighborhood shape, double radius,
    double* sums, Py_ssize_t width, int n_threads, Watch* watch,
) noexcept nogil:
    cdef Kernel kernel = make_kernel(shape, radius, BATCH_SIGMAS)
    cdef Smoothing job = Smoothing(grid, kernel, width, 1, NULL, NULL, watch)
    cdef bint separable = regular and shape == GAUSSIAN
    cdef Py_ssize_t n = grid.n_units, n_taps = 0 if separable else 1, side, longest = 0, unit, j
    cdef Arena arena = new_arena()
    cdef int axis, thread
    for axis in range(grid.ndim):
        longest = max(longest, grid.shape[axis])
        side = <Py_ssize_t>min(
            2 * (job.kernel.reach + grid.play[axis]) / grid.pitch[axis] + 2, grid.shape[axis]
        )
        n_taps = n_taps + side if separable else n_taps * side
    job.n_threads = team_size(<double>n * n_taps * (2 + width // DLANES), n_threads)
    job.taps = <Taps*>take(&arena, job.n_threads * sizeof(Taps))
    job.spans = <Span*>take(&arena, job.n_threads * max_spans(grid) * sizeof(Span))
    for thread in range(0 if arena.failed else job.n_threads):
        job.taps[thread].sources = <const double**>take(&arena, (n_taps + 1) * sizeof(double*))
        job.taps[thread].weights = take_doubles(&arena, n_taps + 1)
    cdef double* result = take_doubles(&arena, n * width)
    cdef double* across = take_doubles(&arena, n * width if separable and hexagonal else 0)
    cdef double* table = take_doubles(&arena, 2 * longest + 2 + DLANES)
    cdef uint8_t* hit = <uint8_t*>take(&arena, n)
    if not arena.failed:
        if separable:
            result = smooth_by_axes(&job, hexagonal, sums, result, across, table)
        else:
            for unit in range(n):
                j = 0
                while j < width and sums[(unit + 1) * width - 1 - j] == 0:
                    j += 1
                hit[unit] = j < width
            for unit in prange(n, num_threads=job.n_threads, schedule="dynamic", chunksize=16):
                smooth_unit(&job, sums, hit, unit, result)
        if result != sums:
            memcpy(sums, result, n * width * sizeof(double))
    release(&arena)
    return not arena.failed


cdef void copy_strip(
    const double* source, Py_ssize_t source_step, double* target, Py_ssize_t target_step,
    Py_ssize_t n, Py_ssize_t width, int n_threads,
) noexcept nogil:
    cdef Py_ssize_t unit
    for unit in prange(n, num_threads=team_size(<double>n * width, n_threads), schedule="static"):
        memcpy(target + unit * target_step, source + unit * source_step, width * sizeof(double))


cdef bint smooth_sums(
    const Grid* grid, bint regular, bint hexagonal, Neighborhood shape, double radius,
    double* sums, Py_ssize_t width, int n_threads, Watch* watch,
) noexcept nogil:
    """Smooth in place. Each unit has `width` sums, in whole vectors. False without memory.

    Very wide sums go a strip at a time, so that the copies stay small and in the cache.
    """
    cdef Py_ssize_t n = grid.n_units, first = 0, length = round_up(1 + STRIP_VALUES // n, 256)
    if width <= 4 * length:
        return smooth_strip(grid, regular, hexagonal, shape, radius, sums, width, n_threads, watch)
    cdef Arena arena = new_arena()
    cdef double* strip = take_doubles(&arena, n * length)
    cdef bint done = not arena.failed
    while done and first < width and not watch.stopped:
        length = min(length, width - first)
        copy_strip(sums + first, width, strip, length, n, length, n_threads)
        done = smooth_strip(
            grid, regular, hexagonal, shape, radius, strip, length, n_threads, watch
        )
        copy_strip(strip, length, sums + first, width, n, length, n_threads)
        first += length
    release(&arena)
    return done
