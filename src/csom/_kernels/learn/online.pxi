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
    bint zero_units  # cosine only

cdef struct Sample:  # one row made ready; each thread has its own
    double* values  # as read, normalised for cosine
    double* scaled  # times the factors, with zeros in the gaps
    double* factors  # with zeros in the gaps
    double* unit  # scratch
    Span* spans
    bint gaps
    bint on_sphere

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


cdef inline double* weight_at(const Learner* learner, double* plane, Py_ssize_t unit) noexcept nogil:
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
    sample.spans = <Span*>take(arena, max_spans(learner.grid) * sizeof(Span))


cdef inline int read_sample(Sample* sample, const Space* space, Row row) noexcept nogil:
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
    sample.on_sphere = shrink > 0 and not sample.gaps
    return status


cdef Best compete(
    ExactTerm* tag, const Learner* learner, const Sample* sample, int member, int team
) noexcept nogil:
    """The best unit in one team member's groups. Product stands for the slow, general case."""
    cdef dvec totals[GROUP]
    cdef dvec least = d_splat(INFINITY), leaders = d_splat(0), gap, score
    cdef Py_ssize_t d = learner.space.width, group = member, first, j, b
    cdef double scores[DLANES]
    cdef const double* w
    while group < learner.n_groups:
        first = group * GROUP * DLANES
        w = learner.weights + first * d
        for b in range(GROUP):
            totals[b] = d_load(learner.handicap + first + b * DLANES)
        if ExactTerm is Product:
            for b in range(GROUP):
                for j in range(DLANES):
                    copy_unit(learner, learner.weights, first + b * DLANES + j, sample.unit)
                    scores[j] = exact_distance(&learner.space, sample.values, sample.unit)
                totals[b] = d_add(totals[b], d_load(scores))
        else:
            for j in range(d):
                for b in range(GROUP):
                    gap = d_load(w + (b * d + j) * DLANES)
                    if ExactTerm is Square:
                        gap = d_fnma(gap, d_splat(sample.factors[j]), d_splat(sample.scaled[j]))
                        totals[b] = d_fma(gap, gap, totals[b])
                    else:
                        totals[b] = add_exact_term(
                            tag, totals[b], d_splat(sample.values[j]), gap,
                            d_splat(sample.factors[j]),
                        )
        for b in range(GROUP):
            leaders = d_if_less(totals[b], least, d_splat(first + b * DLANES), leaders)
            least = d_min(totals[b], least)
        group += team
    score = d_splat(d_least(least))
    leaders = d_if_less(score, least, d_splat(INFINITY), d_add(leaders, d_load(DLANE_NUMBERS)))
    cdef Best best = Best(d_least(least), <Py_ssize_t>d_least(leaders))
    if ExactTerm is Square:
        best.score = best.score / 2 if learner.space.metric == COSINE else sqrt(best.score)
    return best


cdef inline Best compet(
    const Learner* learner, const Sample* sample, int member, int team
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


cdef inline void learnk(
    Learner* learner, const Sample* sample, Py_ssize_t first, dvec rates
) noexcept nogil:
    """Kohonen's rule on the block that starts at unit `first`: w += rate * (x - w)."""
    cdef Py_ssize_t j, d = learner.space.width
    cdef double* w = learner.weights + first * d
    cdef const double* x = sample.values
    cdef bint gaps = sample.gaps
    cdef dvec old
    if learner.space.metric == HAMMING:
        vote_block(learner, sample, first, rates)
        return
    for j in range(d):
        if not gaps or x[j] == x[j]:
            old = d_load(w + j * DLANES)
            d_store(w + j * DLANES, d_fma(rates, d_sub(d_splat(x[j]), old), old))
    if learner.space.metric == COSINE:
        normalise_block(&learner.space, w, rates)


cdef inline void learnsom(
    Learner* learner, const Sample* sample, Py_ssize_t winner, double rate, double radius,
    int member, int team,
) noexcept nogil:
    """Move the units that the winner's neighbourhood reaches, among one team member's."""
    cdef Kernel kernel = make_kernel(learner.shape, radius, ONLINE_SIGMAS)
    cdef Py_ssize_t span, first = 0
    cdef dvec weights
    for span in range(find_spans(learner.grid, winner, kernel.reach, sample.spans)):
        first = max(first, sample.spans[span].start // DLANES * DLANES)
        while first < sample.spans[span].stop:
            if team == 1 or <uint32_t>(first // (GROUP * DLANES)) % <uint32_t>team == <uint32_t>member:
                weights = lattice_squares(learner.grid, winner, first)
                if d_le_bits(weights, d_splat(kernel.reach_square)):
                    weights = kernel_weights(&kernel, weights)
                    learnk(learner, sample, first, d_mul(weights, d_splat(rate)))
            first += DLANES


cdef void follow_lesson(
    Learner* learner, const Lesson* lesson, Sample* sample, Best* bests, int member, int team
) noexcept nogil:
    """One team member's work. `bests` has a cache line for each member on each of two turns."""
    cdef Py_ssize_t step, other, turn = 0, line = ALIGNMENT // sizeof(Best)
    cdef Best best, rival
    for step in range(lesson.n_steps):
        if step + 2 < lesson.n_steps:
            prefetch_row(&lesson.rows, lesson.order[step + 2])
        best = Best(NAN, read_sample(sample, &learner.space, row_at(&lesson.rows, lesson.order[step])))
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
    cdef Sample* samples = <Sample*>take(&arena, n_threads * 2 * ALIGNMENT)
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
