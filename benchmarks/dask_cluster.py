"""Epochs on a dask.distributed cluster of one-thread workers on this machine, and a cost model.

An epoch takes  fixed + chunks * per_chunk + rows * per_row / workers.  The first two are the
client's and the scheduler's, which do not gain from workers.
"""

import logging
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait
from timing import print_header, print_machine, print_row, seconds
from workloads import cells

import csom

N_FEATURES, SHAPE = 18, (32, 32)
N_ROWS, CHUNK_ROWS = 16_000_000, 1_000_000


def spread(n_rows: int, chunk_rows: int) -> da.Array:
    def chunk(block_id: tuple[int, int]) -> np.ndarray:
        return cells(chunk_rows, N_FEATURES, block_id[0])

    chunks = ((chunk_rows,) * (n_rows // chunk_rows), (N_FEATURES,))
    X = da.map_blocks(chunk, chunks=chunks, meta=np.empty((0, 0), np.float32)).persist()
    wait(X)
    return X


def fit_time(X: object, **options: object) -> float:
    som = csom.SOM(SHAPE, compute_labels=False, random_state=0, verbose=False, **options)
    times = []
    for _ in range(2):
        began = time.perf_counter()
        som.fit(X)
        times.append(time.perf_counter() - began)
    return min(times)


def epoch_time(X: object, start: csom.Map, **options: object) -> float:
    """From a trained map, where pruning saves least."""
    short, long = (fit_time(X, init=start, radius=0.5, epochs=n, **options) for n in (1, 4))
    return (long - short) / 3


def main() -> None:
    print_machine("dask")
    start = csom.SOM(SHAPE, random_state=0).fit(cells(200_000, N_FEATURES)).map_
    print_header(
        f"{N_ROWS:,} x {N_FEATURES} in chunks of {CHUNK_ROWS:,} on {SHAPE} units",
        *("Workers", "Epoch", "Default fit"),
    )
    epochs = {}
    for n in (1, 2):
        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with (
            LocalCluster(n_workers=n, silence_logs=logging.CRITICAL, **options) as cluster,
            Client(cluster),
        ):
            X = spread(N_ROWS, CHUNK_ROWS)
            epochs[n] = epoch_time(X, start)
            print_row(n, seconds(epochs[n]), seconds(fit_time(X)))
            if n == 2:
                few, many = (epoch_time(spread(64 * k, 64), start) for k in (8, 264))
                X = X.compute()
    local = epoch_time(X, start, n_jobs=1), fit_time(X, n_jobs=1)
    print_row("none: one thread, in memory", *map(seconds, local))

    per_chunk = (many - few) / 256
    fixed = max(few - 8 * per_chunk, 0)
    per_row = (epochs[1] - fixed - N_ROWS / CHUNK_ROWS * per_chunk) / N_ROWS
    print(f"\nTwo workers are {epochs[1] / epochs[2]:.2f} times as fast as one.")
    print(f"fixed {seconds(fixed)}, per chunk {seconds(per_chunk)}, per row {per_row * 1e9:.0f} ns")
    predicted = fixed + 1024 * per_chunk + 1e9 * per_row / 256
    print(f"Predicted epoch for 1e9 rows in 1,024 chunks on 256 workers: {seconds(predicted)}")


if __name__ == "__main__":
    main()
