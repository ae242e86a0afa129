# The online loop, in float64 with the units in the lanes: compet, then the learning rules.

include "online/blocks.pxi"
include "online/biases.pxi"
include "online/links.pxi"
include "online/teacher.pxi"
include "online/learner.pxi"
include "online/compet.pxi"
include "online/rules.pxi"
include "online/lvq.pxi"

cdef struct Lesson:  # a run of steps
    Rows rows
    Py_ssize_t n_steps
    const Py_ssize_t* order
    const double* rates
    const double* radii
    Py_ssize_t* winners
    double* distances
    const Py_ssize_t* targets  # the class of each step's row, if the learner has a teacher


cdef inline Best agree(
    Best best, Best* bests, Py_ssize_t* turn, int member, int team
) noexcept nogil:
    """The team's best. `bests` has a cache line for each member on each of two turns."""
    cdef Py_ssize_t other, line = ALIGNMENT // sizeof(Best)
    cdef Best rival
    if team > 1:
        turn[0] = team - turn[0]
        bests[(turn[0] + member) * line] = best
        team_barrier()
        for other in range(team):
            rival = bests[(turn[0] + other) * line]
            if rival.score < best.score or (rival.score == best.score and rival.unit < best.unit):
                best = rival
    return best


cdef void follow_lesson(
    Learner* learner, const Lesson* lesson, Sample* sample, Best* bests, int member, int team
) noexcept nogil:
    """One team member's work."""
    cdef Py_ssize_t step, turn = 0
    cdef Best best, rival
    for step in range(lesson.n_steps):
        if step + 2 < lesson.n_steps:
            prefetch_row(&lesson.rows, lesson.order[step + 2])
        best.score = NAN
        best.unit = read_sample(sample, learner, row_at(&lesson.rows, lesson.order[step]))
        if best.unit == 0:
            best = agree(compet(learner, sample, member, team), bests, &turn, member, team)
            if learner.teacher == NULL:
                learn_weights(
                    learner, sample, best.unit, lesson.rates[step], lesson.radii[step], member, team
                )
            else:
                rival = Best(INFINITY, 0)
                if needs_rival(&learner.teacher.judge):
                    rival = agree(
                        find_rival(learner, sample, best.unit, lesson.targets[step], member, team),
                        bests, &turn, member, team,
                    )
                learnlv(
                    learner, sample, best, rival, lesson.targets[step], lesson.rates[step],
                    member, team,
                )
            if learner.biases != NULL:
                best.score = learn_biases(learner.biases, best.unit, best.score, member, team)
        if owner(max(best.unit, 0), team) == member:  # only the owner may read the winner's bias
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
