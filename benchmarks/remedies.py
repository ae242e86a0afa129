"""The remedies for dead neurons, compared: python benchmarks/remedies.py [--seeds N] [START ...]

Each remedy trains every data set with 8 and 64 neurons, by the online rule alone and with the
batch polish after it. Errors are inertias over those of scikit-learn's KMeans.
"""

import argparse
import functools
import time

import numpy as np
import workloads
from sklearn.cluster import KMeans
from timing import geometric_mean, print_header, print_machine, print_row, seconds

import csom

DATA = ["digits", "letters", "satellite", "shuttle", "pixels", "fashion32"]
SIZES = [8, 64]
N_ROWS = 20_000
STARTS = ["random", "midpoint", "far", "k-means++"]
REMEDIES = {
    "none": {"remedy": None},
    **{name: {"remedy": name} for name in ("bias", "conscience", "convex", "noise")},
    "neighborhood": {"remedy": "neighborhood"},
    "relocate": {"remedy": "relocate"},
    "bias, kept": {"remedy": "bias", "use_bias": True},
    "conscience, kept": {"remedy": "conscience", "use_bias": True},
}


@functools.cache
def rows(name: str) -> np.ndarray:
    return np.random.default_rng(0).permutation(workloads.rows(name))[:N_ROWS]


@functools.cache
def kmeans_inertia(name: str, k: int) -> float:
    return np.mean([KMeans(k, random_state=seed).fit(rows(name)).inertia_ for seed in range(3)])


def first_weights(start: str, X: np.ndarray, k: int, seed: int) -> object:
    """The far start is a random one, moved twice the data's range along every feature."""
    if start != "far":
        return start
    low, high = X.min(axis=0), X.max(axis=0)
    return np.random.default_rng(seed).uniform(low, high, (k, len(low))) + 2 * (high - low)


def trial(name: str, k: int, start: str, seed: int, **settings: object) -> list[float]:
    """The share of dead neurons, the error, the balance and the time."""
    X = rows(name)
    init = first_weights(start, X, k, seed)
    began = time.perf_counter()
    layer = csom.CompetitiveLayer(k, init=init, random_state=seed, **settings).fit(X)
    elapsed = time.perf_counter() - began
    shares = np.bincount(layer.labels_, minlength=k) / len(X)
    entropy = -(shares[shares > 0] * np.log(shares[shares > 0])).sum()
    return [
        (shares == 0).mean(),
        layer.inertia_ / kmeans_inertia(name, k),
        np.exp(entropy) / k,
        elapsed,
    ]


def summary(names: list[str], start: str, n_seeds: int, **settings: object) -> list[str]:
    dead, error, balance, elapsed = np.transpose(
        [
            trial(name, k, start, seed, **settings)
            for name in names
            for k in SIZES
            for seed in range(n_seeds)
        ]
    )
    return [
        f"{dead.mean():.1%}",
        f"{geometric_mean(error):.3f}",
        f"{balance.mean():.2f}",
        seconds(geometric_mean(elapsed)),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("starts", nargs="*", default=STARTS, help=", ".join(STARTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--data", nargs="+", default=DATA)
    arguments = parser.parse_args()
    print_machine("scikit-learn")
    for start in arguments.starts:
        columns = ["Dead", "Error", "Balance", "Time"]
        print_header(f"Start: {start}", "Remedy", *columns, *(f"{c}, polished" for c in columns))
        for label, settings in REMEDIES.items():
            online = summary(arguments.data, start, arguments.seeds, polish=False, **settings)
            kept = "use_bias" in settings
            print_row(
                label,
                *online,
                *(
                    [""] * 4
                    if kept
                    else summary(arguments.data, start, arguments.seeds, **settings)
                ),
            )
