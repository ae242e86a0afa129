import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal

import csom
from csom import Lattice, Map

NAN = np.nan


@pytest.fixture
def chain():
    return Map(
        [[0, 0], [1, 10], [2, 20]],
        Lattice(3),
        feature_names=["a", "b"],
        labels=["x", "y", "z"],
        clusters=[0, 0, 1],
        threshold=2,
    )


def test_a_row_with_no_values_borrows_nothing(chain):
    X = [[2, 20], [NAN, NAN]]
    units, distances = chain.winners(X, return_distance=True)
    assert units.tolist() == [2, -1]
    assert_array_equal(distances, [0, NAN])
    assert chain.winner(X[1]) == -1
    assert chain.predict(X).tolist() == ["z", None]
    assert chain.predict(X[1]) is None
    assert chain.cluster(X).tolist() == [1, -1]
    assert chain.cluster(X[1]) == -1
    assert chain.hits(X).tolist() == [0, 0, 1]
    for answer in (chain.quantize, chain.impute, chain.project, chain.novelty, chain.distances):
        assert np.isnan(answer(X)[1]).all()
    assert np.isnan(chain.project(X, k=2)[1]).all()
    assert_array_equal(chain.replace(labels=None, outputs=[5, 6, 7]).predict(X), [7, NAN])


def test_impute_fills_only_the_gaps(chain):
    X = np.array([[0.9, NAN], [NAN, 19], [0.3, 0.4]])
    assert chain.impute(X).tolist() == [[0.9, 10], [2, 19], [0.3, 0.4]]
    assert np.isnan(X).sum() == 2
    assert chain.impute(X[0]).tolist() == [0.9, 10]


def test_cosine_imputes_at_the_rows_own_length():
    m = Map([[0.6, 0.8, 0], [0, 0.6, -0.8]], metric="cosine")
    assert_allclose(m.impute([[30, NAN, 0]]), [[30, 40, 0]])


def test_novelty_is_not_hidden_by_gaps():
    m = Map(np.zeros((1, 4)), threshold=2)
    assert_allclose(m.novelty([[3, 3, 3, 3], [3, NAN, NAN, NAN]]), [3, 3])


def test_with_threshold_and_with_labels_give_new_maps(rng):
    X, m = rng.normal(size=(1000, 2)), Map([[-1, 0], [1, 0], [50, 0]])
    assert (m.with_threshold(X, 0.9).novelty(X) > 1).mean() == pytest.approx(0.1, abs=0.002)
    y = np.where(X[:, 0] < 0, "left", "right")
    assert m.with_labels(X, y).labels.tolist() == ["left", "right", "right"]
    assert m.labels is None
    assert m.threshold is None


def test_project_interpolates_the_short_way_round():
    ring = Map([[0], [10], [20], [2]], Lattice(4, toroidal=True))
    assert ring.project([[9]]).tolist() == [[1]]
    assert_allclose(ring.project([[1], [0.5], [0]], k=2), [[3.5], [3.75], [0]])


@pytest.mark.parametrize("metric", reference.METRICS)
@pytest.mark.parametrize("toroidal", [False, True])
@pytest.mark.parametrize("kind", ["rect", "hex"])
@pytest.mark.parametrize("shape", [(4, 7), (1, 5), (6, 1), (2, 4, 3)])
def test_umatrix_is_the_mean_over_true_neighbors(rng, shape, kind, toroidal, metric):
    lattice = Lattice(shape, kind, toroidal)
    W, scale = rng.normal(size=(lattice.n_units, 3)), np.array([1, 2, 4])
    beside = np.isclose(reference.lattice_distances(lattice), 1)
    D = reference.distances(W, W, metric, 3, 1.0 if metric == "hamming" else 1 / scale)
    expected = (D * beside).sum(axis=1) / beside.sum(axis=1)
    assert_allclose(
        Map(W, lattice, metric=metric, p=3, scale=scale).umatrix(), expected.reshape(shape)
    )


def test_a_single_unit():
    m = Map([[1, 2]], Lattice((1, 1)))
    assert m.umatrix().tolist() == [[0]]
    assert csom.metrics.topographic_error(m, [[0, 0]]) == 0


def test_samples_are_matched_by_name(chain):
    assert chain.winner({"b": 19, "a": 0, "other": "text"}) == 2
    assert chain.winner(pd.Series({"b": 19, "a": 0})) == 2
    assert chain.winners(pd.DataFrame({"b": [19, 0], "a": [0, 19]})).tolist() == [2, 0]
    assert chain.winners([{"b": 19, "a": 0}, {"a": 1, "b": None}]).tolist() == [2, 1]
    with pytest.raises(ValueError, match=r"lacks the features \['b'\]"):
        chain.winner({"a": 1, "B": 2})
    with pytest.raises(ValueError, match="more than one feature named 'a'"):
        chain.winners(pd.DataFrame([[1, 2, 3]], columns=["a", "b", "a"]))


def test_a_map_is_immutable():
    W = np.array([[0.0], [1.0]])
    m = Map(W)
    W[0] = 9
    assert m.winner([0.1]) == 0
    with pytest.raises(ValueError, match="read-only"):
        m.codebook[0] = 9
    with pytest.raises(AttributeError):
        m.codebook = W


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"codebook": [[0, 1], [2, NAN]]}, "row 1, column 1"),
        ({"lattice": Lattice(3)}, "2 rows, but"),
        ({"bias": [1]}, "bias must hold one number for each unit"),
        ({"scale": [1, 0]}, "scale must be .* for feature 1"),
        ({"feature_weight": [0, 0]}, "zero for every feature"),
        ({"feature_weight": [-1, 1]}, "feature 0"),
        ({"feature_names": ["a", "a"]}, "named 'a'"),
        ({"labels": [1, 2, 3]}, "labels must have the shape"),
        ({"threshold": 0}, "above 0"),
    ],
)
def test_bad_parts(parts, message):
    with pytest.raises(ValueError, match=message):
        Map(**{"codebook": [[0, 1], [2, 3]]} | parts)


def test_missing_parts_and_bad_calls_are_named():
    m = Map([[0, 1], [2, 3]])
    for call, message in [
        (m.predict, "labels"),
        (m.cluster, "clusters"),
        (m.novelty, "threshold"),
        (m.project, "lattice"),
    ]:
        with pytest.raises(ValueError, match=message):
            call([[0, 0]])
    with pytest.raises(ValueError, match="3 features"):
        m.winner(np.zeros(3))
    with pytest.raises(ValueError, match="k must be an integer from 1 to 2"):
        m.winners([[0, 0]], k=3)
    assert m.winners(np.empty((0, 2))).shape == (0,)
