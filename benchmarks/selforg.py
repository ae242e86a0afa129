"""The time of a step in selforg's train, beside SOM's online loop: python benchmarks/selforg.py

Each network takes 100,000 steps. SOM runs on the same lattice, with a bubble neighbourhood that
shrinks as learnsom's does; beside the competitive layer, only its winner learns.
"""

import numpy as np
import workloads
from timing import best_time, print_header, print_machine, print_row, seconds

import csom
from csom import selforg

N_ROWS, N_EPOCHS, ORDERING_STEPS = 20_000, 5, 1000
N_STEPS = N_ROWS * N_EPOCHS


def step_time(call: object) -> str:
    return seconds(best_time(call, 0.2)[0] / N_STEPS)


def network_step(net: selforg.Network, X: np.ndarray) -> str:
    net.trainParam.epochs = N_EPOCHS
    return step_time(lambda: selforg.train(net, X.T, random_state=0))


def som_step(X: np.ndarray, shape: tuple[int, ...], radius: list[tuple[int, int]]) -> str:
    ordering = ORDERING_STEPS / N_ROWS
    som = csom.SOM(
        shape, algorithm="online", neighborhood="bubble", radius=radius, decay="linear",
        epochs=(ordering, N_EPOCHS - ordering), init="sample", compute_labels=False, random_state=0,
    )  # fmt: skip
    return step_time(lambda: som.fit(X))


if __name__ == "__main__":
    print_machine()
    print_header("One step", "Data", "Map", "newsom", "SOM", "newc, 8 neurons", "SOM, 8 units")
    for name, side in workloads.MAIN[:5]:
        X = workloads.rows(name).astype(np.float64)
        X = X[np.random.default_rng(0).integers(len(X), size=N_ROWS)]
        PR = selforg.minmax(X.T)
        print_row(
            name,
            f"{side}x{side}",
            network_step(selforg.newsom(PR, [side, side], OSTEPS=ORDERING_STEPS), X),
            som_step(X, (side, side), [(side, 1), (1, 1)]),
            network_step(selforg.newc(PR, 8), X),
            som_step(X, (8,), [(0, 0), (0, 0)]),
        )
