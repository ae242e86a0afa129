"""LVQ on the letters data, with 20 prototypes a class: python benchmarks/lvq.py [PART ...]

The first 16,000 rows train and the last 4,000 test, unscaled. The peers are installed by
`pip install sklearn-lvq sklvq unilvq`; each is stopped after --limit seconds.
"""

import argparse
import math
import signal
import time

import numpy as np
import workloads
from scipy.optimize import minimize
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import check_array, validate_data
from timing import best_time, print_header, print_machine, print_row, seconds

import csom

PER_CLASS = 20


def letters() -> list[np.ndarray]:
    frame = workloads.mlbench("LetterRecognition")
    X = np.ascontiguousarray(frame.select_dtypes("number"), dtype=float)
    y = frame["lettr"].cat.codes.to_numpy(int)
    return [X[:16000], y[:16000], X[16000:], y[16000:]]


def rules(X, y, X_test, y_test, limit) -> None:
    print_header("Each rule, over five seeds", "Rule", "Right", "Range", "Fit")
    for rule in ("glvq", "lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3"):
        scores, times = [], []
        for seed in range(5):
            began = time.perf_counter()
            model = csom.LVQ(PER_CLASS, rule=rule, random_state=seed).fit(X, y)
            times.append(time.perf_counter() - began)
            scores.append(model.score(X_test, y_test))
        spread = f"{min(scores):.1%} to {max(scores):.1%}"
        print_row(rule, f"{np.mean(scores):.1%}", spread, seconds(min(times)))


def predict(X, y, X_test, y_test, limit) -> None:
    print_header("Predicting the test rows", "Model", "Right", "Time")
    models = {"csom.LVQ": csom.LVQ(PER_CLASS, random_state=0)} | {
        f"1-NN, {algorithm}": KNeighborsClassifier(1, algorithm=algorithm)
        for algorithm in ("brute", "kd_tree")
    }
    for name, model in models.items():
        model.fit(X, y)
        took, found = best_time(lambda model=model: model.predict(X_test), 0.3)
        print_row(name, f"{np.mean(found == y_test):.1%}", seconds(took))


def sklvq_model(**settings):
    """sklvq calls two functions that scikit-learn has since changed."""
    import sklvq

    sklvq.models._base.check_array = lambda X, **_: check_array(X)
    sklvq.GLVQ._validate_data = lambda self, X, y, **_: validate_data(self, X, y)
    return sklvq.GLVQ(prototype_n_per_class=PER_CLASS, random_state=0, **settings)


def sklearn_lvq_model():
    """sklearn-lvq needs `np.math`, and passes a start that SciPy no longer flattens."""
    import sklearn_lvq

    np.math = math
    sklearn_lvq.glvq.minimize = lambda x0, **rest: minimize(x0=np.ravel(x0), **rest)
    return sklearn_lvq.GlvqModel(PER_CLASS, random_state=0)


def peers(X, y, X_test, y_test, limit) -> None:
    import unilvq

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    one_pass = {"rule": "lvq1", "init": "sample", "epochs": 1, "learning_rate": 0.1}
    models = {
        "csom GLVQ": csom.LVQ(PER_CLASS, random_state=0),
        "sklvq GLVQ": sklvq_model(),
        "sklvq GLVQ, L-BFGS": sklvq_model(solver_type="lbfgs"),
        "sklearn-lvq GLVQ": sklearn_lvq_model(),
        "unilvq GLVQ": unilvq.GlvqClassifier(PER_CLASS, verbose=False),
        "csom LVQ1, one pass": csom.LVQ(PER_CLASS, random_state=0, **one_pass),
        "unilvq LVQ1, one pass": unilvq.Lvq1Classifier(PER_CLASS, seed=0),
    }
    print_header("Fits", "Model", "Right", "Time")
    for name, model in models.items():
        signal.alarm(limit)
        try:
            took, _ = best_time(lambda model=model: model.fit(X, y), 0.3)
        except TimeoutError:
            print_row(name, "", f"over {limit} s")
            continue
        signal.alarm(0)
        print_row(name, f"{np.mean(model.predict(X_test) == y_test):.1%}", seconds(took))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rules, predict, peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--limit", type=int, default=300)
    arguments = parser.parse_args()
    print_machine("scikit-learn")
    data = letters()
    for name in arguments.parts:
        parts[name](*data, arguments.limit)
