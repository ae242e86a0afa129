import tracemalloc

import numpy as np
import pytest
import reference

import csom
from csom.metrics import quantization_error, topographic_error


@pytest.mark.parametrize("kind", ["rect", "hex"])
@pytest.mark.parametrize("metric", reference.METRICS)
def test_errors_use_the_maps_metric(rng, metric, kind):
    lattice = csom.Lattice((4, 5), kind, toroidal=True)
    W, X = rng.normal(size=(20, 6)), reference.with_gaps(rng, rng.normal(size=(300, 6)))
    W, X = (W.round(), X.round()) if metric == "hamming" else (W, X)
    m, D = csom.Map(W, lattice, metric=metric, p=3), reference.distances(X, W, metric, 3)
    apart = reference.lattice_distances(lattice)[tuple(reference.winners(D, 2).T)] > 1.001
    weights = rng.random(300)
    with_empty_row = np.vstack([X, np.full(6, np.nan)])
    assert quantization_error(m, with_empty_row) == pytest.approx(D.min(axis=1).mean())
    assert topographic_error(m, with_empty_row) == pytest.approx(apart.mean())
    assert quantization_error(m, X, weights) == pytest.approx(
        weights @ D.min(axis=1) / weights.sum()
    )


def test_uint8_and_offset_data_give_the_right_error(rng):
    X, W = rng.integers(0, 256, (500, 3)), rng.integers(0, 256, (9, 3))
    expected = reference.distances(X, W).min(axis=1).mean()
    assert quantization_error(csom.Map(W.astype(np.uint8)), X.astype(np.uint8)) == pytest.approx(
        expected
    )
    assert quantization_error(csom.Map(W + 1e8), X + 1e8) == pytest.approx(expected, rel=1e-12)


def test_errors_need_no_table_of_rows_by_units(rng):
    m = csom.Map(reference.sheet(rng, 10000, 3), csom.Lattice((100, 100)))
    X = reference.sheet(rng, 200_000, 3, 0.01)
    tracemalloc.start()
    quantization_error(m, X), topographic_error(m, X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * len(X)


def test_an_unfitted_estimator_is_named():
    with pytest.raises(ValueError, match="call fit first"):
        quantization_error(csom.SOM(), [[1]])
