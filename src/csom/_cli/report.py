"""csom report: the explorer page for a saved map."""

import argparse
import os

import csom
from csom._cli import inputs
from csom._cli.console import say
from csom._cli.outputs import check_output
from csom._map import Map
from csom._types import Floats
from csom.report import write

SUFFIXES = (".html", ".htm")


def run(args: argparse.Namespace) -> None:
    check_output(args.output, SUFFIXES, args.model, args.data)
    model = csom.load(args.model)
    source = inputs.open_data(args.data, args)
    label = args.label or next((n for n in source.names if n == model.metadata.get("label")), None)
    naming = inputs.column_names(source, args.data, [args.row_names])
    table = inputs.gather(inputs.read_for_map(source, args.data, model, label, naming), source)
    if model.feature_names is None and source.named:
        model = model.replace(feature_names=table.data.feature_names)
    write_report(model, table.data.X, table, naming, args.output, args)
    say("Report", os.path.abspath(args.output))


def write_report(
    model: Map,
    X: Floats,
    table: inputs.Measurements,
    naming: list[str],
    path: str,
    args: argparse.Namespace,
) -> None:
    data = table.data
    given = data.text[naming[0]] if naming else [None] * len(X)
    # A reader looks a row up in the file, so its line serves better than a count from 0.
    names = [
        n or f"{table.place} {line}" for n, line in zip(given, table.lines.tolist(), strict=True)
    ]
    title = args.title or os.path.basename(args.data)
    write(model, X, path, labels=data.labels, row_names=names, values=args.values, title=title)
