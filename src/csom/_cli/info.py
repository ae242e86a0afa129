"""csom info: what a file holds."""

import argparse
import json

import numpy as np

import csom
from csom._cli.console import count, describe_lattice, listing, say
from csom._formats import sompak
from csom._formats.detect import suffix_names_data
from csom._formats.text import numbered_lines, reading, suffix_of, without_comments
from csom._map import Map
from csom._wording import number

MAP_SUFFIXES = (".csom", ".cod", ".wts")


def run(args: argparse.Namespace) -> None:
    suffix = suffix_of(args.file)
    if suffix in (".bm", ".visual", ".vis"):
        found = csom.io.read_winners(args.file)
        rows, cols = found.shape
        say("Winners", f"{args.file}: {count(len(found.units), 'row')} on a {rows}x{cols} map")
    elif suffix == ".umx":
        rows, cols = csom.io.read_umatrix(args.file).shape
        say("U-matrix", f"{args.file}: {rows}x{cols} units")
    elif holds_map(args.file, args):
        _describe_map(args.file, csom.load(args.file))
    else:
        _describe_data(args)


def holds_map(path: str, args: argparse.Namespace) -> bool:
    """SOM_PAK's data may have a map's header too, but seldom one row for each unit as well."""
    if args.format or suffix_names_data(path):
        return False
    if suffix_of(path) in MAP_SUFFIXES:
        return True
    with reading(path):
        lines = without_comments(numbered_lines(path, args.encoding))
        header = next(lines, (0, "?"))[1]
        sizes = header.split()[2:4]
        if not (sompak.is_header(header) and len(sizes) == 2 and "".join(sizes).isdecimal()):
            return False
        return int(sizes[0]) * int(sizes[1]) == sum(1 for _ in lines)


def _describe_map(path: str, model: Map) -> None:
    say("Map", f"{path}: {describe_lattice(model)}")
    names = f": {listing(model.feature_names)}" if model.feature_names else ", with no names"
    say("Features", f"{model.n_features:,}{names}")
    parts = {"scaled": model.scale, "weighted": model.feature_weight, "biased": model.bias}
    metric = model.metric + f" (p = {model.p:g})" * (model.metric == "minkowski")
    say("Distance", ", ".join([metric, *(word for word in parts if parts[word] is not None)]))
    if model.clusters is not None:
        say("Clusters", str(len(np.unique(model.clusters[model.clusters >= 0]))))
    if model.labels is not None:
        say("Labels", listing(sorted(map(str, set(model.labels.tolist()) - {None}))))
    if model.outputs is not None:
        say("Outputs", f"{model.outputs[0].size} for each unit")
    if model.threshold is not None:
        say("Threshold", number(model.threshold))
    if metadata := {key: value for key, value in model.metadata.items() if value}:
        text = json.dumps(metadata, ensure_ascii=False)
        say("Metadata", text if len(text) <= 400 else text[:397] + "...")


def _describe_data(args: argparse.Namespace) -> None:
    from csom._cli import inputs

    table = inputs.read_measurements(inputs.open_data(args.file, args), args.file, args)
    table.describe(args.file)
    names = table.data.feature_names or ()
    for name, values in zip(names[:30], table.data.X.T, strict=False):
        if len(known := values[~np.isnan(values)]):
            least, most = known.min(), known.max()
            say("", f"{name}: {least:.6g} to {most:.6g}, mean {known.mean():.6g}")
