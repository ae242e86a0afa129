"""csom fit --target: reading the column to predict, and training and scoring a map for it."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

import csom
from csom._cli import inputs
from csom._cli.console import count
from csom._formats.tables import numbers
from csom._formats.tables.columns import read_columns
from csom._formats.tables.source import Cells, Source
from csom._formats.text import reading
from csom._labels import encode_labels
from csom._map import Map
from csom._types import Array, Floats
from csom._wording import number

MIN_ROWS = 10
MAX_CLASSES = 500
_FEW_VALUES = 20  # up to this many whole numbers are taken for classes


@dataclass(frozen=True)
class Target:
    name: str
    values: Array  # text with None for a gap, or numbers with NaN
    known: Array
    classes: Array | None


def read_with_target(
    source: Source, args: argparse.Namespace, text: list[str]
) -> tuple[inputs.Measurements, Target]:
    """The table, with the target as its labels if it holds classes."""
    (name,) = inputs.column_names(source, args.data, [args.target])
    if name in inputs.column_names(source, args.data, args.one_hot or ()):
        raise ValueError(f"--one-hot would train on the target, {name!r}")
    kept: list[Cells] = []

    def keeping() -> Iterator[Cells]:
        for cells in source.chunks:
            kept.append(Cells(cells.frame[name].to_frame(), cells.lines))
            yield cells

    options = argparse.Namespace(**vars(args) | {"label": name})
    table = inputs.read_measurements(replace(source, chunks=keeping()), args.data, options, text)
    labels = table.data.labels
    assert labels is not None
    classes, codes = encode_labels(labels, len(labels))
    if args.task == "classify" or (args.task is None and not _are_amounts(classes)):
        if len(classes) > MAX_CLASSES:
            raise ValueError(
                f"column {name!r} has {len(classes):,} different values, "
                f"and --target takes numbers or up to {MAX_CLASSES} classes"
            )
        return table, Target(name, labels, codes >= 0, classes)
    with reading(args.data):  # as any column of numbers is read, with the same messages
        chunks = read_columns(replace(source, chunks=iter(kept)), [name])
        values = np.concatenate([data.X[:, 0] for _, data in chunks])[: len(labels)]
    unlabelled = replace(table.data, labels=None, label_name=None)
    return replace(table, data=unlabelled), Target(name, values, ~np.isnan(values), None)


def _are_amounts(distinct: Array) -> bool:
    parsed = numbers.parse_either(pl.Series(distinct.tolist(), dtype=pl.String))
    values = parsed.drop_nulls().to_numpy()
    if 2 * len(values) <= len(distinct):
        return False
    return len(values) > _FEW_VALUES or bool((values > np.floor(values)).any())


def train(som: "csom.SOM", X: Floats, target: Target, seed: int) -> tuple[Map, str]:
    """A map of all the rows, and in words the score of one that a fifth was held out from."""
    kind = csom.SOMRegressor if target.classes is None else csom.SOMClassifier
    model: Any = kind()
    model.set_params(**{k: v for k, v in som.get_params().items() if k in model.get_params()})
    filled = ~np.isnan(X).all(axis=1)
    X, y, known = X[filled], target.values[filled], np.flatnonzero(target.known[filled])
    if len(known) < MIN_ROWS:
        raise ValueError(
            f"column {target.name!r} has a value in {count(len(known), 'row')} with features, "
            f"and --target needs {MIN_ROWS}"
        )
    held = np.zeros(len(X), bool)
    held[np.random.default_rng(seed).choice(known, len(known) // 5, replace=False)] = True
    predicted, truth = model.fit(X[~held], y[~held]).predict(X[held]), y[held]
    rows = count(len(truth), "held-out row")
    if target.classes is None:
        error, guess = (np.mean(abs(truth - p)) for p in (predicted, model.target_mean_))
        score = (
            f"R2 {model.score(X[held], truth):.3f} on {rows}; mean absolute error "
            f"{number(error)}, against {number(guess)} for always the mean"
        )
    else:
        guess = np.mean(truth == _prior(model))
        score = (
            f"{np.mean(predicted == truth):.1%} right on {rows}, "
            f"against {guess:.1%} for always the commonest class"
        )
    trained = model.fit(X, y).map_
    return trained.replace(metadata={"target": target.name, "prior": _prior(model)}), score


def describe(target: Target) -> str:
    task = "a number" if target.classes is None else f"one of {len(target.classes):,} classes"
    n_unknown = int((~target.known).sum())
    return f"{target.name}, as {task}" + f"; {count(n_unknown, 'row')} without it" * (n_unknown > 0)


def _prior(model: Any) -> str | float:
    if hasattr(model, "classes_"):
        return str(model.classes_[model.class_prior_.argmax()])
    return float(model.target_mean_[0])
