# The online rule, in float64 with the units in the lanes: compet, then learnk or learnsom.

cdef enum:
    GROUP = 4  # blocks of DLANES units that are scored together, and that one thread owns

cdef double ONLINE_SIGMAS = 5  # an online Gaussian stops here, at a weight of 3.7e-6

cdef struct Learner:
    Space space
    const Grid* grid
    Neighborhood shape
    Py_ssize_t n_units
    Py_ssize_t n_groups
    double* weights  # block by block, then feature by feature
    double* votes  # Hamming only: how far each weight leads the other values seen
    double* handicap  # 0 for each unit, and infinity in the padding
    bint plain  # every factor is 1
    bint zero_units  # cosine only

cdef struct Sample:  # one row made ready; each thread has its own
    double* values  # as read, normalised for cosine
    double* scaled  # times the factors, with zeros in the gaps
    double* factors  # with zeros in the gaps
    double* unit  # scratch
    Span* spans
    int32_t* blocks  # that the neighbourhood reaches, by their first units
    double* rates  # of those blocks' units
    bint gaps
    bint plain  # every factor is 1
    bint on_sphere
    bint backwards

cdef struct Leaders:  # for each lane, the best score and the first unit of its block
    dvec scores
    dvec blocks

cdef struct Best:
    double score
    Py_ssize_t unit

cdef struct Lesson:  # a run of steps
    Rows rows
    Py_ssize_t n_steps
    const Py_ssize_t* order
    const double* rates
    const double* radii
    Py_ssize_t* winners
    double* distances

cdef double[8] DLANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7]


cdef inline double* weight_at(
    const Learner* learner, double* plane, Py_ssize_t unit
) noexcept nogil:
    """A unit's first feature; the next is DLANES further on."""
    return plane + unit // DLANES * DLANES * learner.space.width + unit % DLANES


cdef inline void copy_unit(
    const Learner* learner, double* plane, Py_ssize_t unit, double* out
) noexcept nogil:
    cdef const double* w = weight_at(learner, plane, unit)
    cdef Py_ssize_t j
    for j in range(learner.space.width):
        out[j] = w[j * DLANES]


cdef void open_sample(Sample* sample, const Learner* learner, Arena* arena) noexcept nogil:
    sample.values = take_doubles(arena, learner.space.padded)
    sample.scaled = take_doubles(arena, learner.space.padded)
    sample.factors = take_doubles(arena, learner.space.padded)
    sample.unit = take_doubles(arena, learner.space.padded)
    sample.blocks = take_ints(arena, learner.n_groups * GROUP + 1)
    sample.rates = take_doubles(arena, (learner.n_groups * GROUP + 1) * DLANES)
    sample.backwards = False
    sample.spans = <Span*>take(arena, max_spans(learner.grid) * sizeof(Span))


cdef inline int read_sample(Sample* sample, const Learner* learner, Row row) noexcept nogil:
    cdef const Space* space = &learner.space
    cdef int status = read_row(space, row, sample.values)
    cdef double shrink = inverse_length(space, row)
    cdef dvec zero = d_splat(0), x, factor
    cdef unsigned complete = (1 << DLANES) - 1
    cdef Py_ssize_t j = 0
    while j < space.width:
        x = d_mul(d_load(sample.values + j), d_splat(shrink))
        x = d_if_less(d_abs(x), d_splat(INFINITY), x, d_splat(NAN))  # at weight zero
        factor = d_if_less(d_splat(-1), d_abs(x), d_load(space.factor + j), zero)
        complete &= d_le_bits(x, x)
        d_store(sample.values + j, x)
        d_store(sample.factors + j, factor)
        d_store(sample.scaled + j, d_if_less(zero, factor, d_mul(x, factor), zero))
        j += DLANES
    sample.gaps = complete != (1 << DLANES) - 1
    sample.plain = learner.plain and not sample.gaps
    sample.on_sphere = shrink > 0 and not sample.gaps
    return status


cdef inline Leaders score_group(
    ExactTerm* tag, const Learner* learner, const Sample* sample, Py_ssize_t first, int n_blocks
) noexcept nogil:
    """Rank the blocks that start at unit `first`. Product stands for the slow, general case."""
    cdef dvec totals[GROUP]
    cdef double scores[DLANES]
    cdef dvec gap
    cdef Leaders leaders
    cdef Py_ssize_t d = learner.space.width, j, b
    cdef const double* w = learner.weights + first * d
    for b in range(n_blocks):
        totals[b] = d_load(learner.handicap + first + b * DLANES)
    if ExactTerm is Product:
        for b in range(n_blocks):
            for j in range(DLANES):
                copy_unit(learner, learner.weights, first + b * DLANES + j, sample.unit)
                scores[j] = exact_distance(&learner.space, sample.values, sample.unit)
            totals[b] = d_add(totals[b], d_load(scores))
    elif ExactTerm is not Square:
        for j in range(d):
            for b in range(n_blocks):
                totals[b] = add_exact_term(
                    tag, totals[b], d_splat(sample.values[j]), d_load(w + (b * d + j) * DLANES),
                    d_splat(sample.factors[j]),
                )
    elif sample.plain:  # many CPUs subtract on other ports than they multiply on
        for j in range(d):
            for b in range(n_blocks):
                gap = d_sub(d_splat(sample.values[j]), d_load(w + (b * d + j) * DLANES))
                totals[b] = d_fma(gap, gap, totals[b])
    else:
        for j in range(d):
            for b in range(n_blocks):
                gap = d_load(w + (b * d + j) * DLANES)
                gap = d_fnma(gap, d_splat(sample.factors[j]), d_splat(sample.scaled[j]))
                totals[b] = d_fma(gap, gap, totals[b])
    leaders.scores, leaders.blocks = totals[0], d_splat(0)
    for b in range(1, n_blocks):
        leaders.blocks = d_if_less(totals[b], leaders.scores, d_splat(b * DLANES), leaders.blocks)
        leaders.scores = d_min(totals[b], leaders.scores)
    leaders.blocks = d_add(leaders.blocks, d_splat(first))
    return leaders


cdef Best compete(
    ExactTerm* tag, const Learner* learner, Sample* sample, int member, int team
) noexcept nogil:
    """The best unit in one team member's groups."""
    cdef dvec least = d_splat(INFINITY), leaders = d_splat(0), score
    cdef Py_ssize_t group = member, step = team, first
    cdef Leaders rivals
    # Sweeping to and fro starts each sweep on the weights that the cache still holds.
    sample.backwards = not sample.backwards
    if sample.backwards:
        group, step = member + (learner.n_groups - 1 - member) // team * team, -team
    while 0 <= group < learner.n_groups:
        first = group * GROUP * DLANES
        if learner.n_units - first > DLANES:  # a constant count keeps the sums in registers
            rivals = score_group(tag, learner, sample, first, GROUP)
        else:
            rivals = score_group(tag, learner, sample, first, 1)
        if step > 0:  # either way, the lower unit wins a tie
            leaders = d_if_less(rivals.scores, least, rivals.blocks, leaders)
        else:
            leaders = d_if_less(least, rivals.scores, leaders, rivals.blocks)
        least = d_min(rivals.scores, least)
        group += step
    score = d_splat(d_least(least))
    leaders = d_if_less(score, least, d_splat(INFINITY), d_add(leaders, d_load(DLANE_NUMBERS)))
    cdef Best best = Best(d_least(least), <Py_ssize_t>d_least(leaders))
    if ExactTerm is Square:
        best.score = best.score / 2 if learner.space.metric == COSINE else sqrt(best.score)
    return best


cdef inline Best compet(
    const Learner* learner, Sample* sample, int member, int team
) noexcept nogil:
    cdef Metric metric = learner.space.metric
    if metric == EUCLIDEAN or (metric == COSINE and sample.on_sphere and not learner.zero_units):
        return compete(<Square*>NULL, learner, sample, member, team)
    if metric == MANHATTAN:
        return compete(<Absolute*>NULL, learner, sample, member, team)
    if metric == CHEBYSHEV:
        return compete(<Largest*>NULL, learner, sample, member, team)
    if metric == HAMMING:
        return compete(<Mismatch*>NULL, learner, sample, member, team)
    return compete(<Product*>NULL, learner, sample, member, team)


cdef void vote_block(
    Learner* learner, const Sample* sample, Py_ssize_t first, dvec rates
) noexcept nogil:
    """A running majority: a value keeps its place while its lead over the others lasts."""
    cdef dvec zero = d_splat(0), x, lead
    cdef Py_ssize_t j, at
    for j in range(learner.space.width):
        if sample.values[j] != sample.values[j]:
            continue
        at = first * learner.space.width + j * DLANES
        x, lead = d_splat(sample.values[j]), d_load(learner.votes + at)
        lead = d_fma(rates, d_sub(d_if_less(
            zero, d_abs(d_sub(x, d_load(learner.weights + at))), d_splat(-1), d_splat(1)
        ), lead), lead)
        d_store(learner.weights + at, d_if_less(lead, zero, x, d_load(learner.weights + at)))
        d_store(learner.votes + at, d_abs(lead))


cdef void normalise_block(const Space* space, double* w, dvec rates) noexcept nogil:
    cdef dvec zero = d_splat(0), total = zero, x
    cdef Py_ssize_t j
    for j in range(space.width):
        x = d_mul(d_load(w + j * DLANES), d_splat(space.factor[j]))
        total = d_fma(x, x, total)
    x = d_if_less(zero, d_mul(total, d_abs(rates)), d_div(d_splat(1), d_sqrt(total)), d_splat(1))
    for j in range(space.width):
        d_store(w + j * DLANES, d_mul(d_load(w + j * DLANES), x))


cdef inline void move_towards(double* w, double x, dvec rates) noexcept nogil:
    d_store(w, d_fma(rates, d_sub(d_splat(x), d_load(w)), d_load(w)))


cdef inline void learnk(
    Learner* learner, const Sample* sample, Py_ssize_t first, dvec rates
) noexcept nogil:
    """Kohonen's rule on the block that starts at unit `first`: w += rate * (x - w)."""
    cdef Py_ssize_t i, j, d = learner.space.width
    cdef double* w = learner.weights + first * d
    cdef const double* x = sample.values
    if learner.space.metric == HAMMING:
        vote_block(learner, sample, first, rates)
        return
    if sample.gaps:
        for j in range(d):
            if x[j] == x[j]:
                move_towards(w + j * DLANES, x[j], rates)
    else:
        for j in range(d // 4):
            for i in range(4 * j, 4 * j + 4):
                move_towards(w + i * DLANES, x[i], rates)
        for j in range(d // 4 * 4, d):
            move_towards(w + j * DLANES, x[j], rates)
    if learner.space.metric == COSINE:
        normalise_block(&learner.space, w, rates)


cdef inline void learnsom(
    Learner* learner, const Sample* sample, Py_ssize_t winner, double rate, double radius,
    int member, int team,
) noexcept nogil:
    """Move the units that the winner's neighbourhood reaches, among one team member's."""
    cdef Kernel kernel = make_kernel(learner.shape, radius, ONLINE_SIGMAS)
    cdef Py_ssize_t span, first = 0, n = 0, i
    cdef dvec squares
    # Three short loops, so that the CPU overlaps the blocks' long chains of arithmetic.
    for span in range(find_spans(learner.grid, winner, kernel.reach, sample.spans)):
        first = max(first, sample.spans[span].start // DLANES * DLANES)
        while first < sample.spans[span].stop:
            if team == 1 or first // (GROUP * DLANES) % team == member:
                squares = lattice_squares(learner.grid, winner, first)
                d_store(sample.rates + n * DLANES, squares)
                sample.blocks[n] = <int32_t>first
                n += d_le_bits(squares, d_splat(kernel.reach_square)) != 0
            first += DLANES
    for i in range(n):
        d_store(sample.rates + i * DLANES, d_mul(
            kernel_weights(&kernel, d_load(sample.rates + i * DLANES)), d_splat(rate)
        ))
    for i in range(n):
        learnk(learner, sample, sample.blocks[i], d_load(sample.rates + i * DLANES))


cdef void follow_lesson(
    Learner* learner, const Lesson* lesson, Sample* sample, Best* bests, int member, int team
) noexcept nogil:
    """One team member's work. `bests` has a cache line for each member on each of two turns."""
    cdef Py_ssize_t step, other, turn = 0, line = ALIGNMENT // sizeof(Best)
    cdef Best best, rival
    for step in range(lesson.n_steps):
        if step + 2 < lesson.n_steps:
            prefetch_row(&lesson.rows, lesson.order[step + 2])
        best.score = NAN
        best.unit = read_sample(sample, learner, row_at(&lesson.rows, lesson.order[step]))
        if best.unit == 0:
            best = compet(learner, sample, member, team)
            if team > 1:
                turn = team - turn
                bests[(turn + member) * line] = best
                team_barrier()
                for other in range(team):
                    rival = bests[(turn + other) * line]
                    if rival.score < best.score or (
                        rival.score == best.score and rival.unit < best.unit
                    ):
                        best = rival
            learnsom(
                learner, sample, best.unit, lesson.rates[step], lesson.radii[step], member, team
            )
        if member == 0:
            lesson.winners[step], lesson.distances[step] = best.unit, best.score


cdef bint teach(Learner* learner, const Lesson* lesson, int n_threads) noexcept nogil:
    """Threads own fixed groups of units, and meet once a step. False without memory."""
    cdef Arena arena = new_arena()
    cdef int member
    n_threads = <int>min(n_threads, learner.n_groups)
    cdef Sample* samples = <Sample*>take(&arena, n_threads * 2 * sizeof(Sample))  # spaced out
    cdef Best* bests = <Best*>take(&arena, n_threads * 2 * ALIGNMENT)
    for member in range(0 if arena.failed else n_threads):
        open_sample(&samples[2 * member], learner, &arena)
    if not arena.failed:
        with parallel(num_threads=n_threads):
            follow_lesson(
                learner, lesson, &samples[2 * threadid()], bests, threadid(), omp_get_num_threads()
            )
    release(&arena)
    return not arena.failed
