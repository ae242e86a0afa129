import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csom._training.schedule import DECAYS, Schedule


@pytest.mark.parametrize(
    ("decay", "expected"),
    [("linear", [4, 2.5, 1]), ("exponential", [4, 2, 1]), ("inverse", [4, 1.6, 1])],
)
def test_decays(decay, expected):
    assert_allclose(Schedule("radius", (4, 1), decay).values(3), expected)


@pytest.mark.parametrize("decay", DECAYS)
def test_any_decay_can_end_at_zero(decay):
    values = Schedule("radius", (3, 0), decay).values(20)
    assert (values[0], values[-1]) == (3, 0)
    assert (np.diff(values) < 0).all()


def test_phases():
    phases = [(8, 4), (3, 1)]
    assert_allclose(Schedule("radius", phases, "linear").values(6), [8, 6, 4, 3, 2, 1])
    assert_allclose(
        Schedule("radius", phases, "linear", [2, 5]).values(7), [8, 4, 3, 2.5, 2, 1.5, 1]
    )
    assert_allclose(Schedule("radius", phases, "linear").values(2), [8, 1])


@pytest.mark.parametrize("spec", [(5, 1), [(5, 2), (2, 1)], lambda t: 5 - 4 * t, 1])
def test_a_single_step_uses_the_end_and_pieces_agree_with_the_whole(spec):
    schedule = Schedule("radius", spec, "exponential")
    assert schedule.values(1).tolist() == [1]
    pieces = [schedule.values(11, start, start + 3) for start in range(0, 15, 3)]
    assert_array_equal(np.concatenate(pieces), [*schedule.values(11), 1, 1, 1, 1])


@pytest.mark.parametrize("spec", ["wide", (1, 2, 3), (1, -1), [], (np.nan, 1), lambda t: -1])
def test_bad_schedules_are_named(spec):
    with pytest.raises(ValueError, match="radius must be"):
        Schedule("radius", spec, "linear").values(3)
