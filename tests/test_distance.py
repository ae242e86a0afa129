import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from csom.distance import pairwise

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("n_features", [1, 3, 8, 21, 300])
@pytest.mark.parametrize("metric", reference.METRICS)
def test_equals_scipy(rng, metric, n_features):
    A, B = rng.integers(1, 5, (37, n_features)) / 3, rng.integers(1, 5, (19, n_features)) / 3
    options = {"p": 3.5} if metric == "minkowski" else {}
    expected = cdist(A, B, {"manhattan": "cityblock"}.get(metric, metric), **options)
    expected *= n_features if metric == "hamming" else 1
    assert_allclose(pairwise(A, B, metric, **options), expected, rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize("n_features", [2, 7, 8, 13, 128, 129, 700])
def test_euclidean_has_the_bits_of_numpy(rng, n_features):
    A, B = rng.normal(size=(20, n_features)), rng.normal(size=(9, n_features))
    assert_array_equal(pairwise(A, B), np.sqrt(((A[:, None] - B) ** 2).sum(axis=2)))


@pytest.mark.parametrize("metric", reference.METRICS)
def test_gaps_on_either_side_are_skipped(rng, metric):
    A, B = reference.with_gaps(rng, rng.normal(size=(30, 9)), 0.3), rng.normal(size=(8, 9))
    expected = reference.distances(A, B, metric, 3)
    assert_allclose(pairwise(A, B, metric, 3), expected, atol=1e-14)
    assert_allclose(pairwise(B, A, metric, 3), expected.T, atol=1e-14)
    assert np.isnan(pairwise([[1, np.nan]], [[np.nan, 1]], metric, 3)).all()


def test_words():
    assert pairwise("101110", "110101", "hamming") == [[4]]
    assert pairwise(["pattern"], ["western", "pattern"], "hamming").tolist() == [[3, 0]]
    with pytest.raises(ValueError, match="one length"):
        pairwise("ab", "abc", "hamming")


def test_bad_input():
    with pytest.raises(ValueError, match="A has 2 features, but B has 3"):
        pairwise(np.ones((1, 2)), np.ones((1, 3)))
    with pytest.raises(ValueError, match="B holds infinity in row 1, column 0"):
        pairwise([[1]], [[1], [np.inf]])
    with pytest.raises(ValueError, match="'manhattan'"):
        pairwise([[1]], [[1]], "cityblock")
    with pytest.raises(ValueError, match="p must be"):
        pairwise([[1]], [[1]], "minkowski", p=0.5)
