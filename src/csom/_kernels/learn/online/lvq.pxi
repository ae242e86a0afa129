# A step of learning vector quantization, once compet has scored every unit.

cdef inline Best find_rival(
    const Learner* learner, Sample* sample, Py_ssize_t winner, double target, int member, int team
) noexcept nogil:
    """One team member's runner-up. GLVQ's is right if the winner is wrong, and else wrong."""
    cdef const Teacher* teacher = learner.teacher
    cdef bint right = teacher.classes[winner] == target, by_class = teacher.judge.rule == GLVQ
    cdef dvec if_right = d_splat(INFINITY if by_class and right else 0)
    cdef dvec if_wrong = d_splat(INFINITY if by_class and not right else 0)
    cdef dvec least = d_splat(INFINITY), leaders = d_splat(0), scores, gaps
    cdef Py_ssize_t start = member * GROUP * DLANES, first
    sample.scores[winner] = INFINITY
    while start < learner.n_units:
        first = start
        while first < min(start + GROUP * DLANES, learner.n_units):
            gaps = d_abs(d_sub(d_load(teacher.classes + first), d_splat(target)))
            scores = d_add(
                d_load(sample.scores + first), d_if_less(gaps, d_splat(0.5), if_right, if_wrong)
            )
            leaders = d_if_less(scores, least, d_splat(first), leaders)
            least = d_min(scores, least)
            first += DLANES
        start += team * GROUP * DLANES
    cdef Best rival = best_lane(least, leaders)
    if scores_squares(learner, sample):
        rival.score = from_square(learner, rival.score)
    return rival


cdef inline void pull_or_push(
    Learner* learner, const Sample* sample, Py_ssize_t unit, double rate
) noexcept nogil:
    """Where classes overlap, pushes outweigh pulls and would drive units away without end."""
    cdef Py_ssize_t first = unit // DLANES * DLANES, j
    cdef double* w = learner.weights + first * learner.space.width
    learnk(learner, sample, first, only_unit(unit, first, rate))
    for j in range(learner.space.width if rate < 0 else 0):
        d_store(w + j * DLANES, d_min(
            d_max(d_load(w + j * DLANES), d_splat(learner.teacher.low[j])),
            d_splat(learner.teacher.high[j]),
        ))


cdef inline void learnlv(
    Learner* learner, const Sample* sample, Best winner, Best rival, double target, double rate,
    int member, int team,
) noexcept nogil:
    """A rival at an infinite distance is none at all."""
    cdef Teacher* teacher = learner.teacher
    cdef double ratio = winner.score / rival.score if rival.score > 0 else 1
    if teacher.judge.rule == GLVQ and learner.space.metric != COSINE:  # which is a square already
        ratio *= ratio
    cdef Verdict verdict = give_verdict(
        &teacher.judge, ratio, teacher.classes[winner.unit] == target,
        rival.score < INFINITY and teacher.classes[rival.unit] == target,
    )
    if verdict.rival != 0 and owner(rival.unit, team) == member:
        pull_or_push(learner, sample, rival.unit, verdict.rival * rate)
    if verdict.winner != 0 and owner(winner.unit, team) == member:
        if teacher.judge.rule == OLVQ1:
            rate = take_own_rate(teacher, winner.unit, rate, verdict.winner)
        pull_or_push(learner, sample, winner.unit, verdict.winner * rate)
