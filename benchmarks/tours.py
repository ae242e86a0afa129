"""Tour lengths and times: python benchmarks/tours.py [FOLDER OF TSPLIB FILES]

Excess is over the published optimum. For uniform random cities it is over 0.7124 * sqrt(n), the
optimum's limit for many cities, which lies a little under the optimum itself.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from timing import print_header, print_machine, print_row, seconds

from csom import tsp

OPTIMA = {"berlin52": 7542, "kroA100": 21282, "pr1002": 259045}


def measure(name: str, points: np.ndarray, optimum: float, n_seeds: int) -> None:
    runs = []
    for seed in range(n_seeds):
        began = time.perf_counter()
        tour = tsp.find_tour(points, seed)
        runs.append((tour.ring_length, tour.length, time.perf_counter() - began))
    ring, polished, times = np.transpose(runs)
    excess = (f"{x / optimum - 1:.1%}" for x in (ring.mean(), polished.mean(), polished.max()))
    print_row(name, n_seeds, *excess, seconds(np.median(times)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    arguments = parser.parse_args()
    print_machine()
    print_header("Excess length", "Cities", "Seeds", "Ring", "Polished", "Worst polished", "Time")
    for name in OPTIMA if arguments.folder else ():
        table = np.loadtxt(arguments.folder / f"{name}.tsp", skiprows=6, comments="EOF")
        measure(name, table[:, 1:], OPTIMA[name], 10)
    for n in arguments.sizes:
        measure(f"{n:,} random", np.random.default_rng(0).random((n, 2)), 0.7124 * n**0.5, 1)
