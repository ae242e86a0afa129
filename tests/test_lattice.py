import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

from csom import Lattice

SHAPES = [(1,), (2,), (7,), (1, 1), (1, 6), (6, 1), (2, 2), (4, 7), (8, 3), (3, 4, 5), (2, 3, 2, 3)]


def test_hexagonal_positions():
    rise = np.sqrt(3) / 2
    expected = [[0, 0], [0, 1], [rise, 0.5], [rise, 1.5], [2 * rise, 0], [2 * rise, 1]]
    assert_allclose(Lattice((3, 2)).positions, expected)


@pytest.mark.parametrize("toroidal", [False, True])
@pytest.mark.parametrize("kind", ["rect", "hex"])
@pytest.mark.parametrize("shape", SHAPES)
def test_neighbors_are_the_units_at_distance_one(shape, kind, toroidal):
    lattice = Lattice(shape, kind, toroidal)
    G = reference.lattice_distances(lattice)
    beside = np.isclose(G, 1)
    assert (G[~np.eye(len(G), dtype=bool)] > 1 - 1e-12).all()
    for unit in range(lattice.n_units):
        assert_array_equal(lattice.neighbors(unit), np.flatnonzero(beside[unit]))
    assert sorted(zip(*lattice.edges(), strict=True)) == list(
        map(tuple, np.argwhere(np.triu(beside)))
    )
    assert_array_equal(lattice.adjacent(*np.indices(G.shape)), beside)
    assert_allclose(np.linalg.norm(lattice.offsets(*np.indices(G.shape)), axis=2), G, atol=1e-12)


@pytest.mark.parametrize(("kind", "degree"), [("rect", 4), ("hex", 6), ("random", 6)])
def test_a_torus_has_no_border(kind, degree):
    lattice = Lattice((4, 5), kind, toroidal=True)
    assert {len(lattice.neighbors(unit)) for unit in range(20)} == {degree}


def test_a_cylinder_wraps_one_axis():
    assert Lattice((3, 4), "rect", (False, True)).neighbors(0).tolist() == [1, 3, 4]


def test_a_random_lattice_is_seeded_and_survives_pickling():
    lattice = Lattice((4, 4), "random", random_state=1)
    assert (
        lattice == Lattice((4, 4), "random", random_state=1) == pickle.loads(pickle.dumps(lattice))
    )
    assert lattice != Lattice((4, 4), "random", random_state=2)
    assert 0.05 < abs(lattice.positions - Lattice((4, 4)).positions).max() <= 0.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((5, 4), "hex", True), "even number of rows, not 5"),
        (((0, 4),), "positive integers"),
        (((2.5, 4),), "positive integers"),
        (((),), "positive integers"),
        (((10**6, 10**6),), "the limit is"),
        (((3, 3), "square"), "'rect'"),
        (((3, 3), "rect", (True,)), "each of 2 axes"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        Lattice(*arguments)
