"""Classify digits from a few labels, and fit a curve, with supervised maps."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import csom
import csom.plot

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
few = np.where(np.arange(len(y)) % 10 == 0, y, np.nan)  # NaN marks an unlabelled row
for name, labels in (("a tenth of the labels", few), ("every label", y)):
    classifier = csom.SOMClassifier((14, 14), random_state=0).fit(X, labels)
    print(f"with {name}: {classifier.score(X_test, y_test):.1%} right")

rng = np.random.default_rng(0)
x = rng.uniform(0, 7, (400, 1))
wave = np.sin(x[:, 0]) + rng.normal(0, 0.15, 400)
regressor = csom.SOMRegressor(16, target_weight=0, random_state=0).fit(x, wave)

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
csom.plot.labels(classifier, ax=left)
right.scatter(x, wave, s=4, color="silver")
grid = np.linspace(0, 7, 500)[:, None]
for k in (1, 2):
    right.plot(grid, regressor.set_params(k=k).predict(grid), label=f"k={k}")
right.legend()
figure.savefig("supervised_maps.png")
