"""Reading the data of a command: all of it to train on, or chunk by chunk for a map."""

import argparse
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from csom._cli import features
from csom._cli.arguments import reading_options
from csom._cli.console import count, listing, note, say
from csom._formats.dataset import Dataset, join
from csom._formats.tables.columns import read_columns
from csom._formats.tables.opening import open_table
from csom._formats.tables.source import Cells, Source
from csom._formats.text import quote, reading
from csom._map import Map
from csom._types import Indices

Chunks = Iterator[tuple[Cells, Dataset]]


def open_data(path: str, args: argparse.Namespace) -> Source:
    with reading(path):
        return open_table(path, **reading_options(args))


def column_names(source: Source, path: str, given: Sequence[str | None]) -> list[str]:
    """What the table calls the columns that an option names."""
    with reading(path):
        return [source.find([name])[0] for name in given if name is not None]


def watch(chunks: Chunks, source: Source, path: str) -> Chunks:
    """The same chunks, with a count of the rows on a terminal, and the reader's notes."""
    from tqdm import tqdm

    bar = tqdm(desc="reading", unit=" rows", unit_scale=True, delay=1, disable=None, leave=False)
    with reading(path), bar:
        for cells, data in chunks:
            bar.update(len(data.X))
            yield cells, data
    for message in source.notes:
        note(f"{path}: {message}")


@dataclass(frozen=True)
class Measurements:
    """A whole table, with only the features in X."""

    data: Dataset
    lines: Indices
    place: str  # what `lines` counts

    def describe(self, path: str, more_features: Sequence[str] = ()) -> None:
        data = self.data
        gaps = np.isnan(data.X)
        parts = [count(len(data.X), "row")]
        if n_gaps := int(gaps.sum()):
            parts.append(count(n_gaps, "missing value"))
            if not more_features and (n_empty := int(gaps.all(axis=1).sum())):
                parts.append(f"{count(n_empty, 'row')} with no values")
        say("Data", f"{path}: {', '.join(parts)}")
        say("Features", listing([*(data.feature_names or ()), *more_features]) or "none")
        for reason in dict.fromkeys(data.left_out.values()):
            names = [name for name in data.left_out if data.left_out[name] == reason]
            say("Left out", f"{listing(names)} ({reason})")
        if data.labels is not None:
            n_values = len(set(data.labels.tolist()) - {None})
            say("Label", f"{data.label_name or 'from the file'}, with {count(n_values, 'value')}")


def read_measurements(
    source: Source, path: str, args: argparse.Namespace, text: Sequence[str] = ()
) -> Measurements:
    chunks = read_columns(source, args.columns, args.ignore or (), args.label, text, False)
    table = gather(watch(chunks, source, path), source)
    if args.columns is not None or source.declares_features:
        return table
    return replace(table, data=features.without(table.data, features.not_measurements(table.data)))


def gather(chunks: Chunks, source: Source) -> Measurements:
    parts, lines = zip(*((data, cells.lines) for cells, data in chunks), strict=True)
    return Measurements(join(parts), np.concatenate(lines), source.place)


def read_for_map(
    source: Source, path: str, model: Map, label: str | None = None, text: Sequence[str] = ()
) -> Chunks:
    """Chunks whose X holds the map's features, in its order."""
    categories = _categories_of(model)
    derived = features.one_hot_names(categories)
    measured = list(model.feature_names or ())[: model.n_features - len(derived)]
    numbered = all(re.fullmatch(r"column_[0-9]+", name) for name in measured)
    # Names can be matched if both sides have them, or if both just count their columns.
    by_name = {*measured} <= {*source.names} if numbered else source.named
    by_name &= model.feature_names is not None
    if by_name and numbered and 0 < len(measured) < len(source.names):
        note(f"{path}: the map's features have no names, so they are {listing(measured)}")
    with reading(path):
        found = source.find([*measured, *categories] if by_name else categories)
    hot = dict(zip(found[len(found) - len(categories) :], categories.values(), strict=True))
    columns = found[: len(measured)] if by_name else None
    chunks = read_columns(source, columns, (), label, [*hot, *text], False)
    surplus = None
    for cells, data in watch(chunks, source, path):
        if not by_name:
            if surplus is None:
                surplus = _surplus_columns(data, model.n_features - len(derived), path)
                if source.named or surplus or not numbered:
                    used = listing([n for n in data.feature_names or () if n not in surplus])
                    note(f"{path}: with no names to match, the features are, in order: {used}")
            data = features.without(data, surplus)
        parts = [features.one_hot(data.text[name], values) for name, values in hot.items()]
        for name, part in zip(hot, parts, strict=True):
            if (unknown := part.sum(axis=1) == 0).any():
                note(
                    f"{path}: {source.place} {cells.lines[unknown][0]}, column {name!r}: "
                    f"{quote(data.text[name][unknown][0])} is none of the map's categories "
                    f"({count(int(unknown.sum()), 'such row')})"
                )
        yield cells, replace(data, X=np.hstack([data.X, *parts])) if parts else data


def _categories_of(model: Map) -> features.Categories:
    """What `csom fit` left in the map's metadata, where programs may keep anything."""
    categories = model.metadata.get("one_hot", {})
    if isinstance(categories, dict) and all(isinstance(v, list) for v in categories.values()):
        names = features.one_hot_names(categories)
        if list(model.feature_names or ())[model.n_features - len(names) :] == names:
            return categories
    return {}


def _surplus_columns(data: Dataset, n_features: int, path: str) -> dict[str, str]:
    """With no names to go by, the columns of numbers must be the map's, but for row numbers."""
    surplus = features.not_measurements(data) if data.X.shape[1] > n_features else {}
    names = [name for name in data.feature_names or () if name not in surplus]
    if len(names) != n_features:
        raise ValueError(
            f"{path!r} has {count(len(names), 'column')} of numbers ({listing(names)}) and the "
            f"map has {count(n_features, 'feature')}, with no names to match them by"
        )
    return surplus
