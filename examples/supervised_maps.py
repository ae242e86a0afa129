"""Classify digits from a few labels, and fit a curve, with supervised maps.

The digits are by E. Alpaydin and C. Kaynak, from the UCI repository. The curve is simulated.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import csom

X, X_new, y, y_new = train_test_split(*load_digits(return_X_y=True), random_state=0)
few = np.where(np.arange(len(y)) % 10 == 0, y, np.nan)  # NaN marks an unlabelled row
for name, labels in (("a tenth of the labels", few), ("every label", y)):
    classifier = csom.SOMClassifier((14, 14), random_state=0).fit(X, labels)
    right = classifier.score(X_new, y_new)
    print(f"With {name}: {right:.1%} right")
    assert right > 0.85

rng = np.random.default_rng(0)
x = rng.uniform(0, 7, (400, 1))
wave = np.sin(x[:, 0]) + rng.normal(0, 0.15, 400)
regressor = csom.SOMRegressor(16, target_weight=0, random_state=0).fit(x, wave)

figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
csom.plot.labels(classifier, title="The classifier's units", ax=axes[0])
axes[1].scatter(x, wave, s=4, color="silver")
grid = np.linspace(0, 7, 500)[:, None]
for k in (1, 2):
    axes[1].plot(grid, regressor.set_params(k=k).predict(grid), label=f"k={k}")
axes[1].set_title("A chain of 16 units")
axes[1].legend()
figure.savefig("supervised_maps.png")
