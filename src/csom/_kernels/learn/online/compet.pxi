# compet: the unit with the least distance minus bias.

cdef struct Leaders:  # for each lane, the best score and the first unit of its block
    dvec scores
    dvec blocks

cdef struct Best:
    double score
    Py_ssize_t unit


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
    if learner.biases != NULL:
        for b in range(n_blocks):
            if ExactTerm is Square:  # a bias counts against the distance, not against its square
                if learner.space.metric == COSINE:
                    totals[b] = d_mul(totals[b], d_splat(0.5))
                else:
                    totals[b] = d_sqrt(totals[b])
            totals[b] = d_sub(totals[b], d_load(learner.biases.values + first + b * DLANES))
    if learner.teacher != NULL:
        for b in range(n_blocks):
            d_store(sample.scores + first + b * DLANES, totals[b])
    leaders.scores, leaders.blocks = totals[0], d_splat(0)
    for b in range(1, n_blocks):
        leaders.blocks = d_if_less(totals[b], leaders.scores, d_splat(b * DLANES), leaders.blocks)
        leaders.scores = d_min(totals[b], leaders.scores)
    leaders.blocks = d_add(leaders.blocks, d_splat(first))
    return leaders


cdef inline Best best_lane(dvec least, dvec blocks) noexcept nogil:
    cdef double score = d_least(least)
    return Best(score, <Py_ssize_t>d_least(d_if_less(
        d_splat(score), least, d_splat(INFINITY), d_add(blocks, d_load(DLANE_NUMBERS))
    )))


cdef inline bint scores_squares(const Learner* learner, const Sample* sample) noexcept nogil:
    return learner.space.metric == EUCLIDEAN or (
        learner.space.metric == COSINE and sample.on_sphere and not learner.zero_units
    )


cdef inline double from_square(const Learner* learner, double square) noexcept nogil:
    return square / 2 if learner.space.metric == COSINE else sqrt(square)


cdef Best compete(
    ExactTerm* tag, const Learner* learner, Sample* sample, int member, int team
) noexcept nogil:
    """The best unit in one team member's groups."""
    cdef dvec least = d_splat(INFINITY), leaders = d_splat(0)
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
    cdef Best best = best_lane(least, leaders)
    if ExactTerm is Square:
        if learner.biases == NULL:
            best.score = from_square(learner, best.score)
    return best


cdef inline Best compet(
    const Learner* learner, Sample* sample, int member, int team
) noexcept nogil:
    cdef Metric metric = learner.space.metric
    if scores_squares(learner, sample):
        return compete(<Square*>NULL, learner, sample, member, team)
    if metric == MANHATTAN:
        return compete(<Absolute*>NULL, learner, sample, member, team)
    if metric == CHEBYSHEV:
        return compete(<Largest*>NULL, learner, sample, member, team)
    if metric == HAMMING:
        return compete(<Mismatch*>NULL, learner, sample, member, team)
    return compete(<Product*>NULL, learner, sample, member, team)
