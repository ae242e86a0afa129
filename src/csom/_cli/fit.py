"""csom fit: from a table to a map with clusters."""

import argparse
import os
import time
from dataclasses import replace

import numpy as np

import csom
from csom._cli import features, inputs, target
from csom._cli.console import count, describe_lattice, say
from csom._cli.outputs import check_output
from csom._cli.report import SUFFIXES, write_report
from csom._map import Map
from csom._types import Floats, Indices
from csom._wording import number, share
from csom.cluster import segment, summarize

_SCALES = {"standard": "standardised", "range": "scaled by their ranges", "none": "unscaled"}


def run(args: argparse.Namespace) -> None:
    check_output(args.output, [".csom"], args.data)
    check_output(args.report, SUFFIXES, args.data)
    if args.report is None and (args.values or args.title or args.row_names):
        raise ValueError("--row-names, --values and --title need --report")
    if args.learning_rate and args.algorithm != "online":
        raise ValueError("--learning-rate needs --algorithm online")
    if args.task and args.target is None:
        raise ValueError("--task needs --target")
    if args.label is not None and args.target is not None:
        raise ValueError("a map has one set of labels: pass --label or --target, not both")
    source = inputs.open_data(args.data, args)
    hot = inputs.column_names(source, args.data, args.one_hot or ())
    naming = inputs.column_names(source, args.data, [args.row_names])
    if args.target is None:
        table, goal = inputs.read_measurements(source, args.data, args, [*hot, *naming]), None
    else:
        table, goal = target.read_with_target(source, args, [*hot, *naming])
    data = table.data
    categories = features.find_categories({name: data.text[name] for name in hot})
    parts = [features.one_hot(data.text[name], values) for name, values in categories.items()]
    X = np.hstack([data.X, *parts]) if parts else data.X
    if not X.shape[1]:
        reasons = ", ".join(f"{name!r} ({why})" for name, why in list(data.left_out.items())[:8])
        raise ValueError(
            f"{args.data!r} has no column to train on{reasons and ': ' + reasons}; "
            "--columns and --one-hot choose some"
        )

    som = _estimator(args, X, data.X.shape[1])
    began = time.perf_counter()
    if goal is None:
        empty = np.isnan(X).all(axis=1)  # such rows must not sway the map's size or its samples
        model = som.fit(X[~empty] if 0 < empty.sum() < len(X) else X).map_
    else:
        model, score = target.train(som, X, goal, args.seed)
        model = segment(model, X, args.clusters, n_jobs=args.jobs)
    seconds = time.perf_counter() - began
    if goal is None and data.labels is not None and any(x is not None for x in data.labels):
        model = model.with_labels(X, data.labels)
    model = model.replace(
        feature_names=[*(data.feature_names or ()), *features.one_hot_names(categories)],
        metadata=model.metadata | {"one_hot": categories, "label": data.label_name},
    )
    if args.output:
        model.save(args.output)
    if args.report:
        write_report(model, X, table, naming, args.report, args)

    shown = table if goal is None else replace(table, data=replace(data, labels=None))
    shown.describe(args.data, [f"{n} (one-hot, {len(v)})" for n, v in categories.items()])
    if goal is not None:
        say("Target", target.describe(goal))
        say("Score", score)
    say("Map", f"{describe_lattice(model)}; features {_SCALES[args.scale]}")
    say("Time", f"{seconds:.3f} s to train and cluster")
    _describe_fit(model, X, table.lines, source.place)
    summary = summarize(model, X, groups=data.labels)
    say("Clusters", str(np.count_nonzero(summary.sizes)))
    print(f"\n{summary}\n")
    for title, path in (("Model", args.output), ("Report", args.report)):
        if path:
            say(title, os.path.abspath(path))


def _estimator(args: argparse.Namespace, X: Floats, n_measured: int) -> "csom.SOM":
    weights = None
    if args.scale == "standard" and n_measured < X.shape[1]:
        # Standardised, a rare category would outweigh everything else. Left at 0 and 1, two
        # categories lie as far apart as two values of a standardised feature do on average.
        deviations = np.nanstd(X[:, n_measured:], axis=0)
        weights = np.r_[np.ones(n_measured), np.where(deviations > 0, deviations, 1)]
    return csom.SOM(
        args.shape,
        lattice=args.lattice,
        toroidal=args.toroidal,
        metric=args.metric,
        p=args.p,
        scale=None if args.scale == "none" else args.scale,
        feature_weight=weights,
        algorithm=args.algorithm,
        neighborhood=args.neighborhood or "gaussian",
        radius=args.radius,
        learning_rate=args.learning_rate,
        epochs=args.epochs,
        init=args.init,
        n_clusters=args.clusters,
        compute_labels=False,
        n_jobs=args.jobs,
        random_state=args.seed,
    )


def _describe_fit(model: Map, X: Floats, lines: Indices, place: str) -> None:
    say(
        "Quality",
        f"quantization error {number(csom.metrics.quantization_error(model, X))}, "
        f"topographic error {share(csom.metrics.topographic_error(model, X))}",
    )
    oddness = np.nan_to_num(model.replace(threshold=1).novelty(X))
    oddest = np.argpartition(-oddness, range(min(5, len(X))))[:5]
    if len(oddest := oddest[oddness[oddest] > 0]):
        places = ", ".join(map(str, lines[oddest]))
        say("Oddest", f"the {count(len(oddest), 'row')} furthest from the map: {place} {places}")
