# Learning vector quantization: each unit has a class, and a row pulls or pushes up to two units.

from libc.math cimport exp


cdef enum ClassRule:  # in the order of csom._training.lvq.RULES
    GLVQ
    LVQ1
    OLVQ1
    LVQ2
    LVQ21
    LVQ3

cdef struct Judge:
    ClassRule rule
    double least_ratio  # of the two distances, for a row to lie in the window
    double epsilon
    double steepness

cdef struct Teacher:
    Judge judge
    double* classes  # padded to whole groups
    double* own_rates  # OLVQ1 only
    const double* low  # for each feature, how far a unit may be pushed
    const double* high

cdef struct Verdict:  # multiples of the rate: towards the row if positive, else away from it
    double winner
    double rival


cdef inline bint needs_rival(const Judge* judge) noexcept nogil:
    return judge.rule != LVQ1 and judge.rule != OLVQ1


cdef inline Verdict give_verdict(
    const Judge* judge, double ratio, bint winner_right, bint rival_right
) noexcept nogil:
    """`ratio` is the winner's distance over its rival's; for GLVQ, that of their squares."""
    cdef double sign = 1 if winner_right else -1, share, odds
    if not needs_rival(judge):
        return Verdict(sign, 0)
    if judge.rule == GLVQ:
        share = 1 / (1 + ratio)
        odds = exp(-judge.steepness * (1 - ratio) * share)
        share *= sign * 4 * odds / ((1 + odds) * (1 + odds))
        return Verdict(share, -share * ratio)
    if winner_right == rival_right:
        share = judge.epsilon if winner_right and judge.rule == LVQ3 else 0
        return Verdict(share, share)
    if ratio <= judge.least_ratio or (winner_right and judge.rule == LVQ2):
        return Verdict(0, 0)
    return Verdict(sign, -sign)


cdef inline double take_own_rate(
    Teacher* teacher, Py_ssize_t unit, double most, double sign
) noexcept nogil:
    """OLVQ1's rate, under which all the rows that a unit has won count the same."""
    cdef double rate = min(teacher.own_rates[unit], most)
    teacher.own_rates[unit] = rate / (1 + sign * rate) if rate > 0 else teacher.own_rates[unit]
    return rate
