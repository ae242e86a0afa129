"""Forecast a chaotic series, and part two moons, with RBF networks. The data is simulated."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_moons
from sklearn.inspection import DecisionBoundaryDisplay

import csom

series = [0.1, 0.1]
for _ in range(3000):  # the Hénon map
    series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
windows = np.lib.stride_tricks.sliding_window_view(series, 5)
past, future = windows[:, :2], windows[:, 2:]
network = csom.RBFRegressor(50, random_state=0).fit(past[:2000], future[:2000])
forecast = network.predict(past[2000:])
errors = np.sqrt(np.mean((forecast - future[2000:]) ** 2, axis=0))
print("Errors one, two and three steps ahead:", *(f"{error:.2g}" for error in errors))

X, y = make_moons(1000, noise=0.2, random_state=0)
som = csom.SOM((5, 5), random_state=0)
classifier = csom.RBFClassifier(centers=som).fit(X[:700], y[:700])
right = classifier.score(X[700:], y[700:])
print(f"Moons, with a map's units as centres: {right:.1%} right")
assert errors.max() < 0.1 and right > 0.9

figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
axes[0].plot(future[2000:2040, 2], color="silver", label="series")
axes[0].plot(forecast[:40, 2], ".", label="forecast")
axes[0].set_title("Three steps ahead")
axes[0].legend(loc="lower right")
DecisionBoundaryDisplay.from_estimator(
    classifier, X, response_method="predict", eps=0.2, cmap="coolwarm", alpha=0.2, ax=axes[1]
)
axes[1].scatter(*X[700:].T, c=y[700:], s=8, cmap="coolwarm")
axes[1].set_title("New points, and the classifier's border")
figure.savefig("rbf_networks.png")
