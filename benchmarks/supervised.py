"""Supervised maps against susi, and RBF networks against scikit-learn's Nystroem with ridge.

python benchmarks/supervised.py som|rbf [DATA ...]

Scores are accuracy or R² on the held-out fifth.
"""

import argparse
import time

import labelled
import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from timing import best_time, print_header, print_machine, print_row, seconds

import csom


def measure(model, name: str) -> tuple[float, float, float]:
    """The score, and the times of one fit and of predicting the test rows."""
    X, y, X_test, y_test = labelled.split(name)
    if name in labelled.CLASSES:  # susi takes no text
        classes, y = np.unique(y, return_inverse=True)
        y_test = np.searchsorted(classes, y_test)
    began = time.perf_counter()
    model.fit(X, y)
    fitted = time.perf_counter()
    score = model.score(X_test, y_test)
    return score, fitted - began, time.perf_counter() - fitted


def compare_maps(names: list[str], side: int, n_steps: int) -> None:
    import susi

    print_header(
        f"{side}x{side} maps; susi takes {n_steps:,} steps in each phase",
        "Data", "susi", "csom", "csom, calibrated", "susi's fit", "csom's fit", "Speed-up",
    )  # fmt: skip
    for name in names:
        kind = "SOMClassifier" if name in labelled.CLASSES else "SOMRegressor"
        steps = {"n_iter_unsupervised": n_steps, "n_iter_supervised": n_steps}
        theirs = measure(getattr(susi, kind)(side, side, random_state=0, **steps), name)
        model = getattr(csom, kind)((side, side), lattice="rect", random_state=0)
        X, y = labelled.split(name)[:2]
        fit = best_time(lambda: model.fit(X, y), 0.05)[0]  # noqa: B023
        scores = [measure(model.set_params(target_weight=w), name)[0] for w in ("auto", 0)]
        print_row(
            name, *(f"{score:.3f}" for score in (theirs[0], *scores)),
            seconds(theirs[1]), seconds(fit), f"{theirs[1] / fit:.0f}x",
        )  # fmt: skip


def compare_networks(names: list[str], n_centres: int, n_seeds: int) -> None:
    print_header(
        f"{n_centres} centres, means over {n_seeds} seeds",
        "Data", "Nystroem", "csom", "Nystroem's fit", "csom's fit",
    )  # fmt: skip
    for name in names:
        classes = name in labelled.CLASSES
        network = csom.RBFClassifier if classes else csom.RBFRegressor
        ridge = RidgeClassifier if classes else Ridge
        theirs = [
            measure(make_pipeline(Nystroem(n_components=n_centres, random_state=s), ridge()), name)
            for s in range(n_seeds)
        ]
        time.sleep(0.15)  # their idle threads spin for a while
        ours = [measure(network(n_centres, random_state=s), name) for s in range(n_seeds)]
        print_row(
            name, *(f"{np.mean(runs, axis=0)[0]:.3f}" for runs in (theirs, ours)),
            *(seconds(np.min(runs, axis=0)[1]) for runs in (theirs, ours)),
        )  # fmt: skip


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=("som", "rbf"))
    parser.add_argument("data", nargs="*", default=[*labelled.CLASSES, *labelled.VALUES])
    parser.add_argument("--side", type=int, default=15)
    parser.add_argument("--steps", type=int, default=1000, help="susi's, and its default")
    parser.add_argument("--centers", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.family == "som":
        print_machine("susi")
        compare_maps(arguments.data, arguments.side, arguments.steps)
    else:
        print_machine("scikit-learn")
        compare_networks(arguments.data, arguments.centers, arguments.seeds)
