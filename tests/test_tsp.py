import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure

from csom import plot, tsp

pytestmark = pytest.mark.kernels


def closed_length(stops):
    return np.linalg.norm(np.diff(stops, axis=0, append=stops[:1]), axis=1).sum()


def test_tsplib_tours_are_near_their_published_optima(samples):
    excess = []
    for name, optimum in {"berlin52": 7542, "kroA100": 21282, "pr1002": 259045}.items():
        points = np.loadtxt(samples / f"{name}.tsp", skiprows=6, comments="EOF")[:, 1:]
        excess.append(closed_length(points[tsp.solve(points, 0)]) / optimum - 1)
    assert min(excess) > -0.001 and np.mean(excess) < 0.07


def test_small_tours_against_every_order(rng):
    orders = np.array([(0, *rest) for rest in itertools.permutations(range(1, 7))])
    for points in rng.random((10, 7, 2)):
        best = min(closed_length(points[order]) for order in orders)
        assert tsp.find_tour(points, 0).length <= 1.01 * best


@pytest.mark.parametrize("size, offset", [(1, 0), (1e-60, 0), (1e60, 0), (1, 1e9)])
def test_the_ring_alone_goes_round_a_circle(rng, size, offset):
    angles = rng.permutation(60) * 2 * np.pi / 60
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * size + offset
    found = tsp.find_tour(points, 0, polish=False)
    assert found.length == found.ring_length
    assert found.length / size == pytest.approx(120 * np.sin(np.pi / 60))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 30, 300])
@pytest.mark.parametrize("d", [1, 2, 5])
def test_any_cities_are_visited_once_and_copies_together(rng, n, d):
    points = rng.integers(0, 6, (n, d))
    found = tsp.find_tour(points, 1)
    assert found.order[0] == 0 and sorted(found.order) == list(range(n))
    assert found.length == pytest.approx(closed_length(points[found.order]))
    assert found.length == tsp.length(points, found.order) <= found.ring_length + 1e-9
    moves = np.diff(points[found.order], axis=0).any(axis=1).sum()
    assert moves == len(np.unique(points, axis=0)) - 1


def test_a_large_tour_is_near_the_expected_optimum_for_any_threads(rng):
    points = rng.random((4000, 2))
    found = tsp.find_tour(points, 0, n_jobs=1)
    assert found.length < 1.07 * 0.7124 * np.sqrt(4000) < found.ring_length * 1.07
    assert np.array_equal(found.order, tsp.solve(points, 0, n_jobs=2))


def test_bad_input():
    with pytest.raises(ValueError, match="nan in row 1, column 0"):
        tsp.solve([[0, 0], [np.nan, 1]])
    with pytest.raises(ValueError, match="rows, not 0"):
        tsp.solve(np.empty((0, 2)))
    with pytest.raises(ValueError, match="each integer"):
        tsp.length([[0, 0], [1, 1]], [0, 0])


def test_plot(rng):
    points = rng.random((20, 2))
    found = tsp.find_tour(points, 0)
    for given, n_lines in ((found, 2), (found.order, 1)):
        line = plot.tour(points, given, ax=Figure().subplots())
        assert np.array_equal(line.get_xydata(), points[[*found.order, 0]])
        assert len(line.axes.lines) == n_lines
