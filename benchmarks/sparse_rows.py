"""Sparse rows beside scikit-learn's KMeans with as many centres.

An epoch or an iteration is the difference between a long and a short fit, over the extra passes.
"""

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from timing import best_time, print_header, print_machine, print_row, seconds

import csom

SIDE = 20
MOST_FOR_PEER = 10_000_000  # entries: past this KMeans takes many minutes
CASES = [  # rows, features, entries in a row, whether words follow Zipf's law
    (100_000, 50_000, 50, False),
    (100_000, 50_000, 50, True),
    (1_000_000, 50_000, 50, True),
    (100_000, 50_000, 500, True),
    (10_000, 5_000, 20, True),
]


def make_rows(n: int, d: int, per_row: int, zipf: bool) -> sparse.csr_array:
    """Uniform entries, or text-like ones: each row shifts a third of its words by its topic."""
    rng = np.random.default_rng(0)
    columns = rng.random((n, per_row), np.float32)
    columns = (d**columns - 1 if zipf else d * columns).astype(np.int32)
    if zipf:
        columns[:, ::3] += 97 * rng.integers(100, size=(n, 1), dtype=np.int32)
    starts = np.arange(n + 1, dtype=np.int32) * per_row
    X = sparse.csr_array((rng.random(n * per_row, np.float32), columns.ravel() % d, starts), (n, d))
    X.sum_duplicates()
    return X


def one_pass(fit) -> float:
    return (best_time(lambda: fit(4), 0.5)[0] - best_time(lambda: fit(1), 0.5)[0]) / 3


def measure(X: sparse.csr_array, name: str) -> None:
    def som(metric: str = "euclidean", epochs: int | None = None) -> csom.SOM:
        return csom.SOM((SIDE, SIDE), metric=metric, epochs=epochs, compute_labels=False).fit(X)

    start = X[: SIDE * SIDE].toarray()
    peer = None
    if X.nnz <= MOST_FOR_PEER:
        peer = one_pass(lambda n: KMeans(SIDE * SIDE, init=start, max_iter=n, tol=0).fit(X))
    ours = [one_pass(lambda n, m=metric: som(m, n)) for metric in ("euclidean", "cosine")]
    default, fitted = best_time(som, 0.1)
    winners = best_time(lambda: fitted.predict(X), 0.5)[0]
    epochs = (seconds(time) + (f" ({peer / time:.1f}x)" if peer else "") for time in ours)
    theirs = seconds(peer) if peer else "not run"
    print_row(name, f"{X.nnz:,}", theirs, *epochs, seconds(default), seconds(winners))


if __name__ == "__main__":
    print_machine("scikit-learn", "scipy")
    print_header(
        f"Sparse rows on {SIDE}x{SIDE} units",
        *("Rows", "Entries", "KMeans iteration", "Euclidean epoch", "Cosine epoch"),
        *("Default fit", "All winners"),
    )
    for n, d, per_row, zipf in CASES:
        measure(make_rows(n, d, per_row, zipf), f"{n:,} x {d:,}, {'Zipf' if zipf else 'uniform'}")
