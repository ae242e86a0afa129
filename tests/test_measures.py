"""Distortion, combined error, the rank measures and purity, against plain formulas."""

import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import cdist
from sklearn import manifold

import csom
from csom import metrics

SCIPY_NAMES = {"euclidean": "euclidean", "manhattan": "cityblock", "cosine": "cosine"}
LATTICES = [
    csom.Lattice((5, 7)),
    csom.Lattice((6, 5), "rect", toroidal=True),
    csom.Lattice((4, 5), "random", random_state=0),
    csom.Lattice(40),
]


@pytest.fixture(params=LATTICES, ids=repr)
def lattice(request):
    return request.param


def lattice_squares(lattice):
    units = np.arange(lattice.n_units)
    return (lattice.offsets(units[:, None], units) ** 2).sum(axis=2)


@pytest.mark.kernels
@pytest.mark.parametrize("metric", SCIPY_NAMES)
def test_distortion_and_combined_error(lattice, metric, rng):
    scale, X, weights = rng.uniform(1, 3, 3), rng.normal(size=(300, 3)), rng.random(300)
    codebook = rng.normal(size=(lattice.n_units, 3))
    source = csom.Map(codebook, lattice, metric=metric, scale=scale)
    distances = cdist(X / scale, codebook / scale, SCIPY_NAMES[metric])
    first, second = distances.argsort(axis=1)[:, :2].T
    squares = lattice_squares(lattice)[first]
    for name, h in ("gaussian", np.exp(-squares / (2 * 1.3**2))), ("bubble", squares <= 1.3**2):
        expected = np.average((h * distances**2).sum(axis=1), weights=weights)
        found = metrics.distortion(source, X, weights, radius=1.3, neighborhood=name)
        assert found == pytest.approx(expected, rel=1e-5)

    net = np.zeros((lattice.n_units,) * 2)
    net[lattice.edges()] = cdist(*[codebook / scale] * 2, SCIPY_NAMES[metric])[lattice.edges()]
    ways = distances.min(axis=1) + floyd_warshall(net, directed=False)[first, second]
    assert metrics.combined_error(source, X, weights) == pytest.approx(
        ways @ weights / sum(weights)
    )


def test_equal_neighbours_are_linked():
    chain = csom.Map([[0], [5], [5], [1]], csom.Lattice(4, "rect"))
    assert metrics.combined_error(chain, [[0.25]]) == 0.25 + 5 + 0 + 4


def test_gaps_and_offsets(rng):
    X = np.where(rng.random((200, 3)) < 0.3, np.nan, rng.normal(size=(200, 3))) + 1e8
    X[0] = np.nan
    source = csom.Map(rng.normal(size=(12, 3)) + 1e8, csom.Lattice((3, 4)))
    distances = source.winners(X, return_distance=True)[1]
    assert metrics.distortion(source, X, radius=0) == pytest.approx(np.nanmean(distances**2))
    assert metrics.combined_error(source, X) == metrics.combined_error(source, X[1:])
    assert metrics.trustworthiness(source, X) == metrics.trustworthiness(source, X[1:])


def test_rank_measures_equal_scikit_learns_without_ties(rng):
    lattice = csom.Lattice((10, 12), "random", random_state=1)
    X = np.column_stack([lattice.positions, np.zeros(120)]) + rng.normal(0, 1.5, (120, 3))
    source, places = csom.Map(X, lattice), lattice.positions
    for k in (1, 7):
        trust = manifold.trustworthiness(X, places, n_neighbors=k)
        assert metrics.trustworthiness(source, X, k) == pytest.approx(trust)
        continuity = manifold.trustworthiness(places, X, n_neighbors=k)
        assert metrics.neighborhood_preservation(source, X, k) == pytest.approx(continuity)


def test_ties_are_averaged(rng):
    X = rng.normal(size=(80, 4))
    source = csom.SOM((3, 3), random_state=0).fit(X).map_
    shaken = source.project(X) + rng.normal(0, 1e-4, (60, 80, 2))
    trust = np.mean([manifold.trustworthiness(X, places) for places in shaken])
    assert metrics.trustworthiness(source, X) == pytest.approx(trust, abs=0.006)
    continuity = np.mean([manifold.trustworthiness(places, X) for places in shaken])
    assert metrics.neighborhood_preservation(source, X) == pytest.approx(continuity, abs=0.006)


def test_large_data_is_sampled(rng):
    X = rng.random((50_000, 2))
    source = csom.SOM((15, 15), random_state=0).fit(X).map_
    shuffled = source.replace(codebook=rng.permutation(source.codebook))
    assert metrics.trustworthiness(source, X, max_rows=300) > 0.98
    assert metrics.trustworthiness(shuffled, X, max_rows=300) < 0.7
    with pytest.raises(ValueError, match="under half of the 10 rows"):
        metrics.trustworthiness(source, X[:10])


def test_purity():
    source = csom.Map([[0], [1], [2]], clusters=[0, 0, 1])
    X, y = [[0], [0], [0], [1], [2], [2], [np.nan]], ["a", "a", "b", "b", "c", None, "a"]
    assert metrics.purity(source, X, y) == 4 / 5
    assert metrics.purity(source, X, y, by="cluster") == 3 / 5
