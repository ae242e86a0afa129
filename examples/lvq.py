"""Classify handwritten digits with three prototypes each, by each rule of LVQ.

The digits are by E. Alpaydin and C. Kaynak, and come from the UCI Machine Learning Repository.
"""

from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import csom

X, X_new, y, y_new = train_test_split(*load_digits(return_X_y=True), random_state=0)

for rule in ("lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"):
    model = csom.LVQ(3, rule=rule, random_state=0).fit(X, y)
    right = model.score(X_new, y_new)
    print(f"{rule:7} reads {right:.1%} right with {model.map_.n_units} prototypes")
    assert right > 0.9

figure, axes = pyplot.subplots(1, 2, figsize=(7, 3.2), layout="constrained")
csom.plot.tiles(model, vmin=0, vmax=16, title="GLVQ's prototypes", ax=axes[0])
csom.plot.labels(model, title="Their classes", ax=axes[1])
figure.savefig("lvq.png")
