"""The compiled routes for one sample and for small batches answer as the general route does."""

import gc
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest
import reference

import csom

pytestmark = pytest.mark.kernels
NAMES = [f"f{j}" for j in range(7)]


@pytest.fixture
def full(rng):
    return csom.Map(
        rng.uniform(0, 100, (30, 7)),
        scale=rng.uniform(1, 3, 7),
        feature_weight=[1, 2, 0, 1, 0.5, 1, 1],
        feature_names=NAMES,
        labels=[f"kind {unit % 4}" for unit in range(30)],
        clusters=np.arange(30) % 3,
        threshold=20.0,
    )


def expected(m, X):
    factor = (1 if m.feature_weight is None else m.feature_weight) / (
        1 if m.scale is None or m.metric == "hamming" else m.scale
    )
    return reference.distances(X, m.codebook, m.metric, m.p, factor)


def misaligned(x):
    return np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1)


COMPILED_FORMS = {
    "float32": lambda x: x.astype(np.float32),
    "float64": lambda x: x,
    "strided": lambda x: np.repeat(x, 3)[::3],
    "strided float32": lambda x: np.repeat(x.astype(np.float32), 2)[::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "list": lambda x: x.tolist(),
    "tuple of int": lambda x: tuple(map(int, x)),
    "list of scalars": lambda x: list(x.astype(np.float32)),
    "dict": lambda x: {"extra": "text"} | dict(zip(NAMES[::-1], x[::-1].tolist(), strict=True)),
    **{code: lambda x, code=code: x.astype(code) for code in "bBhHiIlLqQ"},
}
OTHER_FORMS = {
    "float16": lambda x: x.astype(np.float16),
    "swapped": lambda x: x.astype(">f8"),
    "misaligned": misaligned,
    "masked": np.ma.array,
    "series": lambda x: pd.Series(x, NAMES)[::-1],
    "objects": lambda x: x.astype(object),
    "list of int16": lambda x: list(x.astype(np.int16)),
}


def python_calls(call, *arguments):
    """The names of the Python functions that a call enters."""
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call(*arguments)
    finally:
        sys.setprofile(None)
    return names


@pytest.mark.parametrize("form", COMPILED_FORMS | OTHER_FORMS)
def test_every_form_of_a_sample_gives_the_same_answers(full, rng, form):
    X = rng.integers(0, 100, (20, 7)).astype(float)
    D = expected(full, X)
    for x, distances in zip(X, D, strict=True):
        sample, unit = (COMPILED_FORMS | OTHER_FORMS)[form](x), distances.argmin()
        assert full.winner(sample, return_distance=True) == (unit, pytest.approx(distances[unit]))
        assert type(full.winner(sample)) is int
        assert full.predict(sample) == f"kind {unit % 4}"
        assert full.cluster(sample) == unit % 3
        assert full.novelty(sample) == pytest.approx(distances[unit] / 20)
        assert full.quantize(sample).tolist() == full.codebook[unit].tolist()
        assert csom.OnlineLearner(full).step(sample) == unit


@pytest.mark.parametrize("code", "bhilq?")
def test_signs_and_truth_values_are_read(code):
    m = csom.Map([[-5.0, 0], [1, 0], [251, 0]])
    assert m.winner(np.array([-5, 0]).astype(code)) == (1 if code == "?" else 0)


@pytest.mark.parametrize("form", COMPILED_FORMS)
def test_usual_input_stays_compiled(full, form):
    x = np.arange(7.0)
    x[3] = np.nan if form in ("float32", "float64", "strided", "list", "dict") else 3
    sample = COMPILED_FORMS[form](x)
    assert python_calls(full.winner, sample) == []
    assert python_calls(csom.OnlineLearner(full).step, sample) == []
    assert python_calls(full.winners, [sample] * 3) == []
    assert python_calls(full.novelty, sample) == ["novelty"]
    assert python_calls(full.predict, sample) == ["predict", "_look_up"]
    assert python_calls(full.cluster, sample) == ["cluster", "_look_up"]
    assert python_calls(full.winner, np.ma.array(x)) != []


@pytest.mark.parametrize("shape", [(100, 32), (9000, 3), (8, 5000)])
def test_the_array_path_allocates_nothing(rng, shape):
    m = csom.Map(rng.normal(size=shape))
    x = m.codebook[5].astype(np.float32)  # Python keeps small integers ready made
    for call in (m.winner, csom.OnlineLearner(m).step):
        for sample in (x, np.repeat(x, 2)[::2]):
            tracemalloc.start()
            unit = call(sample)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert (unit, peak) == (5, 0)


@pytest.mark.parametrize("metric", reference.METRICS)
@pytest.mark.parametrize("n_rows", [1, 2, 3, 4, 17, 33, 100, 400, 1024, 1025])
def test_small_batches_match_the_reference(rng, metric, n_rows):
    W = rng.normal(size=(70, 9)).round(1)
    m = csom.Map(W, metric=metric, p=3, clusters=np.arange(70) // 2, outputs=W[:, :2])
    X = reference.with_gaps(rng, rng.normal(size=(n_rows, 9)))
    X = X.round(1) if metric == "hamming" else X
    X[n_rows // 2 :: 50] = np.nan if n_rows % 2 else 0.25
    D = expected(m, X)
    for batch in (X, np.asfortranarray(X), X.tolist(), list(X), np.repeat(X, 2, axis=0)[::2]):
        for k in (1, 3, 12):
            units, distances = m.winners(batch, k, return_distance=True)
            np.testing.assert_allclose(distances.reshape(-1, k), np.sort(D)[:, :k], atol=1e-12)
            np.testing.assert_array_equal(units, m.winners(np.ma.array(X), k))
            np.testing.assert_array_equal(units, m.winners(batch, k))
        units = m.winners(batch)
        assert units.tolist() == [m.winner(x) for x in X]
        np.testing.assert_array_equal(m.cluster(batch), units // 2)
        np.testing.assert_array_equal(
            m.predict(batch), np.where(units[:, None] < 0, np.nan, W[units, :2])
        )


@pytest.mark.parametrize("shape", [(9000, 3), (40, 4000), (3000, 6000)])
def test_maps_too_large_for_the_stack(rng, shape):
    W = rng.random(shape, np.float32)
    m, units = csom.Map(W), [shape[0] - 1, 0, 17]
    assert [m.winner(W[unit].tolist()) for unit in units] == units
    assert m.winners(np.asfortranarray(W[units])).tolist() == units


@pytest.mark.parametrize("metric", reference.METRICS)
def test_novelty_rescales_by_the_share_observed(rng, metric):
    weight = rng.uniform(0.5, 2, 11)
    m = csom.Map(rng.normal(size=(20, 11)), metric=metric, p=3, feature_weight=weight, threshold=2)
    X = reference.with_gaps(rng, rng.normal(size=(1500, 11)), 0.3)
    X[7] = np.nan
    power = {"euclidean": 2, "minkowski": 3, "cosine": np.inf, "chebyshev": np.inf}.get(metric, 1)
    terms = weight ** min(power, 3)
    share = np.maximum(~np.isnan(X) @ terms / terms.sum(), 1e-9)
    scores = m.novelty(X)
    np.testing.assert_allclose(scores, expected(m, X).min(axis=1) / share ** (1 / power) / 2)
    np.testing.assert_array_equal([m.novelty(x) for x in X[:50]], scores[:50])
    for n_rows in (2, 9, 64, 1000):
        np.testing.assert_array_equal(m.novelty(X[:n_rows]), scores[:n_rows])


def test_a_threshold_flags_its_share_of_rows_and_gaps_hide_nothing(rng):
    X = rng.normal(size=(4000, 12))
    m = csom.SOM((6, 6), random_state=0).fit(X).map_.with_threshold(X, 0.95)
    assert (m.novelty(X) > 1).sum() == 200
    odd = np.full(12, 2.5)
    odd[3:] = np.nan
    assert m.novelty(odd) > 1 > m.winner(odd, True)[1] / m.threshold


def test_a_sample_with_no_values(full):
    for sample in ([None] * 7, np.full(7, np.nan), dict.fromkeys(NAMES) | {"f2": 1.0}):
        assert (full.winner(sample), full.cluster(sample), full.predict(sample)) == (-1, -1, None)
        assert np.isnan(full.novelty(sample))
        assert np.isnan(full.quantize(sample)).all()


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ([1.0] * 6, "has 6 features, but Map is expecting 7"),
        (np.ones(8), "has 8 features"),
        ([1, 2, 3, np.inf, 5, 6, 7], r"infinity in row 0, column 3 \('f3'\)"),
        (np.array([1, 2, 3, 4, 5, -1e200, 7]), "-1e\\+200 in row 0, column 5"),
        ([1, 10**400, 3, 4, 5, 6, 7], "no number in row 0, column 1"),
        ([1, "x", 3, 4, 5, 6, 7], "no number in row 0, column 1"),
        (dict.fromkeys(NAMES[1:], 1.0), r"lacks the features \['f0'\]"),
        (np.ones(7, complex), "Complex data"),
        (3.0, "its shape is"),
    ],
)
def test_bad_samples_are_named(full, sample, message):
    for call in (full.winner, full.predict, full.novelty, csom.OnlineLearner(full).step):
        with pytest.raises(ValueError, match=message):
            call(sample)


@pytest.mark.parametrize("n_rows", [2, 40, 900])
def test_bad_batches_are_named(full, n_rows):
    X = np.ones((n_rows, 7))
    for options in ({"k": 0}, {"k": 31}, {"k": True}, {"k": 2**70}, {"n_jobs": 0}):
        with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
            full.winners(X, **options)
    with pytest.raises(ValueError, match="must be one sample"):
        full.winner(X)
    with pytest.raises(ValueError, match="ragged"):
        full.winners([*X.tolist(), [1.0]])
    X[-1, 4] = np.inf
    for call in (full.winners, full.predict, full.novelty):
        for batch in (X, X.tolist()):
            with pytest.raises(ValueError, match=f"infinity in row {n_rows - 1}, column 4"):
                call(batch)


@pytest.mark.parametrize("dtype", [object, "U9", "S3", bool, np.int16, float, "M8[D]"])
def test_labels_of_every_type_are_looked_up(dtype):
    labels = np.array([1000, 0, 2000]).astype(dtype)
    m = csom.Map([[0.0], [1], [2]], labels=labels)
    held = sys.getrefcount(m.labels[2])
    found = m.predict([[2], [0], [1], [2]])
    assert (found.dtype, found.tolist()) == (labels.dtype, labels[[2, 0, 1, 2]].tolist())
    assert m.predict([[2], [None]])[0] == labels[2] == m.predict([2])
    del found
    held -= sys.getrefcount(m.labels[2])
    assert held == 0


def test_results_do_not_share_the_maps_memory(full):
    full.quantize(np.ones(7))[:] = 0
    assert full.codebook.all()


def test_a_map_is_freed_without_the_collector(full):
    gc.disable()
    try:
        alive = weakref.ref(full.replace())
        assert alive() is None
    finally:
        gc.enable()


def test_objects_that_were_never_set_up_refuse_calls():
    for call in (
        csom.Map.__new__(csom.Map).winner,
        csom.OnlineLearner.__new__(csom.OnlineLearner).step,
    ):
        with pytest.raises(TypeError, match="never called"):
            call([1.0])


def test_serving_imports_numpy_alone(full, tmp_path):
    full.save(tmp_path / "model.csom")
    script = """if True:
        import pickle, sys, numpy
        before = set(sys.modules)
        import csom
        m = csom.load(sys.argv[1])
        learner = csom.OnlineLearner(m)
        m.winner([1] * 7), m.predict([1] * 7), m.novelty([1] * 7), learner.step([1] * 7)
        pickle.loads(pickle.dumps(learner)).snapshot().save(sys.argv[1])
        print(*{name.split(".")[0] for name in set(sys.modules) - before})
    """
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.csom"])
    others = set(output.decode().split()) - sys.stdlib_module_names - {"numpy"}
    assert {name for name in others if "cython" not in name} == {"csom"}
