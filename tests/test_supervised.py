"""Supervised maps and RBF networks."""

import datetime
import enum
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import csom
from csom import RBFClassifier, RBFRegressor, SOMClassifier, SOMRegressor

CLASSIFIERS = [
    SOMClassifier(random_state=0),
    SOMClassifier(target_weight=0, k=3, random_state=0),
    RBFClassifier(15, random_state=0),
]
REGRESSORS = [
    SOMRegressor(random_state=0),
    SOMRegressor((12, 12), target_weight=0, smoothing=0.5, random_state=0),
    RBFRegressor(20, random_state=0),
]
IRIS, SPECIES = load_iris(return_X_y=True)
DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 3)]


@parametrize_with_checks(
    CLASSIFIERS + REGRESSORS,
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the start and the samples differ"
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", CLASSIFIERS)
@pytest.mark.parametrize(
    "names", [["c", "a", "b"], [-1, 7, 0], [1, "1", "x"], DAYS, list(enum.Enum("Kind", "a b c"))]
)
def test_labels_of_any_type_with_unlabelled_rows(model, names):
    truth = [names[code] for code in SPECIES]
    y = [None if row % 3 else label for row, label in enumerate(truth)]
    model = clone(model).fit(IRIS, y)
    assert set(model.classes_) == set(names)
    right = np.array([a == b for a, b in zip(model.predict(IRIS), truth, strict=True)])
    assert right.mean() > 0.88
    assert model.score(IRIS, y) == pytest.approx(right[::3].mean())


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_gaps_and_the_class_prior(model, rng):
    X = np.where(rng.random(IRIS.shape) < 0.1, np.nan, IRIS)
    X[0] = np.nan
    model = clone(model).fit(X, SPECIES, sample_weight=np.array([1, 2, 1])[SPECIES])
    assert_allclose(model.predict_proba(X)[0], [0.25, 0.5, 0.25])
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.predict(X)[0] == 1 and model.score(X, SPECIES) > 0.88


@pytest.mark.parametrize("model", REGRESSORS)
def test_several_outputs_with_gaps(model, rng):
    X = rng.random((1500, 2))
    truth = np.column_stack([np.sin(4 * X[:, 0]), 1e9 + 1e3 * X[:, 1], np.full(1500, 5)])
    y = np.where(rng.random(truth.shape) < 0.3, np.nan, truth)
    model = clone(model).fit(X.astype(np.float32), y)
    assert (np.std(model.predict(X) - truth, axis=0) <= 0.2 * truth.std(axis=0) + 1e-9).all()
    assert_allclose(model.predict([[np.nan, np.nan]])[0], np.nanmean(y, axis=0))


@pytest.mark.parametrize("model", REGRESSORS)
def test_rows_of_weight_zero_have_no_say(model, rng):
    X = rng.random((600, 2))
    y, weights = X[:, 0] + np.tile([0, 100], 300), np.tile([1, 0], 300)
    assert abs(clone(model).fit(X, y, weights).predict(X) - X[:, 0]).max() < 0.25


@pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS)
def test_bad_targets(model):
    with pytest.raises(ValueError, match="150"):
        clone(model).fit(IRIS, SPECIES[1:])
    X = np.vstack([IRIS, np.full(4, np.nan)])
    with pytest.raises(ValueError, match="both a target and a value"):
        clone(model).fit(X, [np.nan] * 150 + [1])


def test_calibration_is_the_weighted_mean_on_a_plain_map(rng):
    X, y, weights = rng.normal(size=(60, 3)), rng.normal(size=60), rng.random(60)
    model = SOMRegressor((9, 9), target_weight=0, smoothing=0, random_state=0).fit(X, y, weights)
    plain = csom.SOM((9, 9), random_state=0).fit(X, sample_weight=weights)
    assert_array_equal(model.codebook_, plain.codebook_)
    won = cdist(X, model.codebook_).argmin(axis=1)
    for unit in set(won):
        mean = np.average(y[won == unit], weights=weights[won == unit])
        assert model.map_.outputs[unit] == pytest.approx(mean)
    distances = cdist(rows := rng.normal(size=(20, 3)), model.codebook_)
    best = distances.argsort(axis=1)[:, :3]
    shares = 1 / np.take_along_axis(distances, best, axis=1)
    expected = np.average(model.map_.outputs[best], axis=1, weights=shares)
    assert_allclose(model.set_params(k=3).predict(rows), expected)


@pytest.mark.parametrize("target_weight", [0, 1])
def test_units_that_win_no_row_follow_their_neighbours(target_weight):
    X = np.linspace(0, 1, 21)[:, None]
    model = SOMRegressor(100, target_weight=target_weight, random_state=0).fit(X, 10 + X[:, 0])
    assert_allclose(model.map_.outputs, 10 + model.codebook_[:, 0], atol=0.1)


def test_noisy_targets_are_smoothed_more(rng):
    X = rng.random((500, 2))
    y = X[:, 0] + rng.normal(0, 0.5, 500)
    raw, smoothed = (
        SOMRegressor((15, 15), target_weight=0, smoothing=smoothing, random_state=0).fit(X, y)
        for smoothing in (0, "auto")
    )
    assert np.std(smoothed.predict(X) - X[:, 0]) < 0.5 * np.std(raw.predict(X) - X[:, 0])


def test_the_second_layer_finds_the_feature_that_matters(rng):
    X = rng.normal(size=(3000, 12)) * [0.7, *[1] * 11]
    alone, layered = (
        SOMRegressor((6, 6), target_weight=weight, random_state=0)
        .fit(X[:2000], X[:2000, 0])
        .score(X[2000:], X[2000:, 0])
        for weight in (0, 1)
    )
    assert layered > alone + 0.2


@pytest.mark.parametrize("kind", [SOMClassifier, SOMRegressor])
@pytest.mark.parametrize(
    "settings",
    [
        {"scale": "standard"},
        {"metric": "cosine"},
        {"metric": "manhattan", "algorithm": "online", "feature_weight": {"a": 0}},
        {"init": IRIS[::5].reshape(5, 6, 4)},
    ],
)
def test_a_saved_map_answers_as_its_estimator(kind, settings, tmp_path):
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    model = kind(random_state=0, **settings).fit(frame, SPECIES)
    model.map_.save(tmp_path / "model.csom")
    saved = csom.load(tmp_path / "model.csom")
    assert_array_equal(saved.predict(frame[list("dcba")]), model.predict(frame))
    assert model.score(frame, SPECIES) > 0.9


@pytest.mark.parametrize("width", [0.7, np.linspace(0.5, 2, 12)])
def test_the_output_layer_is_ridge_regression(rng, width):
    X, centres, weights = rng.normal(size=(25_000, 3)), rng.normal(size=(12, 3)), rng.random(25_000)
    y = np.column_stack([np.sin(X[:, 0]), 50 + 9 * X[:, 1]])
    hidden = np.exp(-cdist(X, centres, "sqeuclidean") / (2 * np.square(width)))
    settings = {"centers": centres, "width": width, "alpha": 0.3}
    model, ridge = RBFRegressor(**settings).fit(X, y, weights), Ridge(0.3).fit(hidden, y, weights)
    assert_allclose(model.activations(X), hidden, atol=1e-12)
    assert_allclose(model.coef_, ridge.coef_, rtol=1e-6)
    assert_allclose(model.predict(X), ridge.predict(hidden), atol=1e-7)
    classes = X[:, 0] > X[:, 1]
    assert_allclose(
        RBFClassifier(**settings).fit(X, classes).decision_function(X),
        RidgeClassifier(0.3).fit(hidden, classes).decision_function(hidden),
        atol=1e-7,
    )


@pytest.mark.parametrize("width", ["auto", "local"])
@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_widths_follow_the_data(rng, width, size):
    X = rng.random((1000, 1))
    y = np.sin(30 * X[:, 0])
    model = RBFRegressor(40, width=width, random_state=0)
    assert model.fit(X * size, y + rng.normal(0, 0.2, 1000)).score(X * size, y) > 0.99


def test_centres_from_a_map():
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    som = csom.SOM((4, 4), scale="standard", random_state=0)
    fitted = clone(som).fit(frame)
    for given, order in ((som, "abcd"), (fitted, "dcba"), (fitted.map_, "dcba")):
        model = RBFClassifier(centers=given).fit(frame[list(order)], SPECIES)
        assert_array_equal(model.codebook_, fitted.codebook_)
        assert model.score(frame, SPECIES) > 0.95
    with pytest.raises(ValueError, match="centers has 4 features, but X has 3"):
        RBFClassifier(centers=fitted).fit(IRIS[:, :3], SPECIES)


def test_a_network_takes_bounded_memory_and_ignores_threads(rng):
    X = rng.random((60_000, 2))
    model = RBFRegressor(centers=X[:150], width=0.1, n_jobs=2)
    tracemalloc.start()
    predicted = model.fit(X, X[:, 0]).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 150 * 8 / 4
    assert_array_equal(model.set_params(n_jobs=1).fit(X, X[:, 0]).predict(X), predicted)


@pytest.mark.parametrize("model", [SOMClassifier(random_state=0), RBFClassifier(random_state=0)])
def test_held_out_digits(model):
    X, y = load_digits(return_X_y=True)
    assert clone(model).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93
