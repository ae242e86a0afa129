"""Classify handwritten digits with a few prototypes each, and keep the result as a file."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import csom

X_train, X_test, y_train, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)

for rule in ("lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"):
    model = csom.LVQ(3, rule=rule, random_state=0).fit(X_train, y_train)
    print(f"{rule:7} {model.score(X_test, y_test):.1%} right with {model.map_.n_units} prototypes")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "digits.csom")
    model.map_.save(path)
    print("The saved map reads a", y_test[0], "as", csom.load(path).predict(X_test[0]))
