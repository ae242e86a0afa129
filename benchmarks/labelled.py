"""Data sets with targets, split into training and test rows, and standardised."""

import functools

import numpy as np
import workloads
from sklearn import datasets
from sklearn.model_selection import train_test_split


def mlbench(name: str, target: str) -> tuple[np.ndarray, np.ndarray]:
    frame = workloads.mlbench(name)
    y = frame.pop(target)
    return frame.select_dtypes("number").to_numpy(float), np.array(y.tolist())


CLASSES = {
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "vehicle": lambda: mlbench("Vehicle", "Class"),
    "satellite": lambda: mlbench("Satellite", "classes"),
    "letters": lambda: mlbench("LetterRecognition", "lettr"),
    "shuttle": lambda: mlbench("Shuttle", "Class"),
}
VALUES = {
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True),
    "housing": lambda: mlbench("BostonHousing", "medv"),
    "friedman1": lambda: datasets.make_friedman1(10_000, noise=1, random_state=0),
    "friedman3": lambda: datasets.make_friedman3(5_000, noise=0.1, random_state=0),
}


@functools.cache
def split(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Training rows and targets, then a random fifth to test on."""
    path = workloads.CACHE / f"{name}-labelled.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, *(CLASSES | VALUES)[name]())
    with np.load(path) as saved:
        X, X_test, y, y_test = train_test_split(*saved.values(), test_size=0.2, random_state=0)
    mean, deviation = X.mean(axis=0), np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    return (X - mean) / deviation, y, (X_test - mean) / deviation, y_test
