"""CompetitiveLayer against scikit-learn's KMeans: python benchmarks/competitive.py [DATA ...]

Both run with their defaults. Inertias are means over the seeds, and times are medians.
"""

import argparse
import time

import numpy as np
import workloads
from sklearn.cluster import KMeans
from timing import print_header, print_machine, print_row, seconds

import csom


def measure(estimator: type, X: np.ndarray, k: int, n_seeds: int) -> tuple[float, float]:
    """The time and the inertia, which one routine works out for both libraries."""
    time.sleep(0.3)  # the last contender's idle threads spin for a while
    estimator(k, random_state=0).fit(X[:2000])
    times, codebooks = [], []
    for seed in range(n_seeds):
        began = time.perf_counter()
        codebooks.append(estimator(k, random_state=seed).fit(X).cluster_centers_)
        times.append(time.perf_counter() - began)
    distances = [csom.Map(codebook).winners(X, return_distance=True)[1] for codebook in codebooks]
    return np.median(times), np.square(distances).sum(axis=1).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=list(workloads.SOURCES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--clusters", type=int, nargs="+", default=[8, 64])
    arguments = parser.parse_args()
    print_machine("scikit-learn")
    columns = [
        "Data",
        "Rows x features",
        "Clusters",
        "KMeans",
        "csom",
        "Time ratio",
        "Inertia ratio",
    ]
    print_header("Default fits", *columns)
    for name in arguments.data:
        X = workloads.rows(name)
        for k in arguments.clusters:
            theirs = measure(KMeans, X, k, arguments.seeds)
            ours = measure(csom.CompetitiveLayer, X, k, arguments.seeds)
            print_row(
                name, f"{len(X):,} x {X.shape[1]}", k, seconds(theirs[0]), seconds(ours[0]),
                f"{ours[0] / theirs[0]:.2f}", f"{ours[1] / theirs[1]:.3f}",
            )  # fmt: skip
