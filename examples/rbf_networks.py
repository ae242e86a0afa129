"""Forecast a chaotic series, and part two moons, with RBF networks."""

import numpy as np
from sklearn.datasets import make_moons

import csom

series = [0.1, 0.1]
for _ in range(3000):  # the Hénon map
    series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
windows = np.lib.stride_tricks.sliding_window_view(series, 5)
past, future = windows[:, :2], windows[:, 2:]
network = csom.RBFRegressor(50, random_state=0).fit(past[:2000], future[:2000])
errors = np.sqrt(np.mean((network.predict(past[2000:]) - future[2000:]) ** 2, axis=0))
for ahead, error in enumerate(errors, start=1):
    print(f"{ahead} ahead: error {error:.2g}")

X, y = make_moons(1000, noise=0.2, random_state=0)
som = csom.SOM((5, 5), random_state=0)
classifier = csom.RBFClassifier(centers=som).fit(X[:700], y[:700])
print(f"moons, with a map's units as centres: {classifier.score(X[700:], y[700:]):.1%} right")
