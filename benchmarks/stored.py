"""Training on a file of over 2^31 values, in a process whose own memory is capped at 1 GB.

Needs Linux, 9 GB of disk for each store in turn, and 20 GB of memory: the rate to match is that
of the same rows in memory, and the file should be in the page cache. Name stores to run only those.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import zarr
from timing import print_header, print_machine, print_row, seconds
from workloads import cells

import csom

N_FEATURES, SHAPE, EPOCHS = 18, (32, 32), 3
CHUNK_ROWS = 1 << 18
STORES = ("memory", "npy", "npy-sorted", "hdf5", "zarr", "zarr-zstd")


def write(path: Path, store: str, n_rows: int) -> None:
    shape = (n_rows, N_FEATURES)
    if store == "hdf5":
        target = h5py.File(path, "w").create_dataset("rows", shape, np.float32)
    elif store.startswith("zarr"):
        options = {"compressors": "auto" if store == "zarr-zstd" else None, "dtype": "f4"}
        target = zarr.create_array(path, shape=shape, chunks=(CHUNK_ROWS, N_FEATURES), **options)
    else:
        target = np.lib.format.open_memmap(path, "w+", np.float32, shape)
    for start in range(0, n_rows, 4 * CHUNK_ROWS):
        stop = min(start + 4 * CHUNK_ROWS, n_rows)
        share = (start / n_rows, stop / n_rows) if "sorted" in store else None
        target[start:stop] = cells(stop - start, N_FEATURES, start, share)


def train(path: Path, store: str) -> None:
    """Runs in a process of its own."""
    if store != "memory":
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    if store == "hdf5":
        X = h5py.File(path)["rows"]
    elif store.startswith("zarr"):
        X = zarr.open_array(path, mode="r")
    else:
        X = np.load(path, mmap_mode=None if store == "memory" else "r")
    csom.Map(X[:1]).hits(X)  # a warm-up, which reads every row
    times = []
    for epochs in (None, EPOCHS):
        som = csom.SOM(SHAPE, epochs=epochs, compute_labels=False, random_state=0, verbose=False)
        began = time.perf_counter()
        som.fit(X)
        times.append(time.perf_counter() - began)
        if epochs is None:
            error = -som.score(cells(200_000, N_FEATURES, seed=1))
    print(json.dumps([*times, error]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", nargs="*", default=STORES)
    parser.add_argument("--rows", type=int, default=120_000_000)
    parser.add_argument("--folder", default="build")
    parser.add_argument("--train", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.train:
        return train(args.train, *args.stores)
    print_machine("h5py", "zarr")
    print_header(
        f"{args.rows:,} x {N_FEATURES} float32 on {SHAPE} units",
        *("Store", "Default fit", "Rate", f"{EPOCHS} epochs", "Rate", "Error on new rows"),
    )
    first = None
    for store in args.stores:
        folder = Path(tempfile.mkdtemp(dir=args.folder))
        try:
            write(folder / "rows", store, args.rows)
            subprocess.run(["sync"], check=True)
            command = [sys.executable, __file__, store, "--train", folder / "rows"]
            *times, error = json.loads(subprocess.check_output(command))
        finally:
            shutil.rmtree(folder)
        first = first or times
        columns = [(seconds(t), f"{base / t:.0%}") for t, base in zip(times, first, strict=True)]
        print_row(store, *columns[0], *columns[1], f"{error:.4f}")


if __name__ == "__main__":
    main()
