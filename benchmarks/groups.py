"""Generated data whose groups are known. Each maker takes a generator and gives (X, y)."""

import numpy as np
from sklearn import datasets


def seed(rng):
    return int(rng.integers(2**31))


def stacked(*parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def sphere(rng, n, d=3):
    points = rng.normal(size=(n, d))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def tetrahedron(rng):
    """Four balls that almost touch."""
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) * 0.78
    return stacked(*(c + sphere(rng, 100) * rng.random((100, 1)) ** 0.45 for c in corners))


def wings(rng):
    """Two slabs across a narrow gap, each densest where the other is sparsest."""
    slabs = [
        np.c_[0.15 + 2 * rng.random(500) ** 1.3, 3 * rng.random(500) ** 1.5 - 1.5] for _ in "ab"
    ]
    return stacked(slabs[0], -slabs[1])


def spirals(rng):
    turn = np.sqrt(rng.uniform(0.05, 1, (2, 1000))) * 3 * np.pi
    arms = np.stack([turn * np.cos(turn), turn * np.sin(turn)], axis=2)
    return stacked(*(arms * [[[1]], [[-1]]] + rng.normal(0, 0.25, arms.shape)))


def blobs(rng, sizes, centres, deviations):
    return datasets.make_blobs(
        sizes, centers=np.array(centres, float), cluster_std=deviations, random_state=seed(rng)
    )


def cigars(rng):
    return stacked(*(rng.normal(size=(300, 2)) * [4, 0.35] + [0, 2.4 * i] for i in range(3)))


def overlapping(rng):
    """A round Gaussian and a slanted one that run into each other."""
    slanted = rng.normal(size=(2000, 2)) @ [[1.1, -0.6], [0.3, 0.7]] + [2.3, 2.6]
    return stacked(rng.normal(size=(2000, 2)), slanted)


GROUPED = {
    "overlapping": overlapping,
    "tetrahedron": tetrahedron,
    "wings": wings,
    "moons": lambda rng: datasets.make_moons(600, noise=0.08, random_state=seed(rng)),
    "rings": lambda rng: datasets.make_circles(
        1000, noise=0.06, factor=0.5, random_state=seed(rng)
    ),
    "spirals": spirals,
    "cigars": cigars,
    "unequal sizes": lambda rng: blobs(rng, [1500, 200, 40], [[0, 0], [7, 0], [0, 7]], 1),
    "unequal spreads": lambda rng: blobs(rng, [300] * 3, [[0, 0], [8, 1], [4, 8]], [2, 0.4, 1]),
    "25 in a grid": lambda rng: blobs(
        rng, [100] * 25, np.indices((5, 5)).reshape(2, -1).T * 5.5, 1
    ),
    "8 in 30 features": lambda rng: blobs(rng, [150] * 8, rng.normal(0, 1.2, (8, 30)), 1),
    "60 rows": lambda rng: blobs(rng, [20] * 3, np.eye(3) * 6, 1),
    "20,000 overlapping": lambda rng: blobs(rng, [5000] * 4, np.eye(4) * 3.3, 1),
}
UNGROUPED = {
    "ratings": lambda rng: rng.integers(1, 6, (3000, 3)).astype(float),
    "sphere": lambda rng: sphere(rng, 4000),
    "square": lambda rng: rng.random((1000, 2)),
    "small square": lambda rng: rng.random((150, 2)),
    "line": lambda rng: rng.random((1000, 1)),
    "ring": lambda rng: sphere(rng, 800, 2) + rng.normal(0, 0.05, (800, 2)),
    "Gaussian": lambda rng: rng.normal(size=(2000, 2)),
    "Gaussian, 10 features": lambda rng: rng.normal(size=(200, 10)),
    "Gaussian, 50 features": lambda rng: rng.normal(size=(3000, 50)),
    "skewed": lambda rng: rng.lognormal(size=(2000, 4)),
    "large cube": lambda rng: rng.random((30_000, 3)),
}
