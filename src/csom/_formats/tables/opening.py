"""Any data file as a table."""

import itertools
from collections.abc import Iterator

import numpy as np

from csom._checks import check_choice, is_integer
from csom._formats.dataset import Dataset
from csom._formats.detect import data_format, read_plain
from csom._formats.tables.source import Cells, Source
from csom._formats.tables.writing import as_frame
from csom._formats.text import Path


def open_table(
    path: Path,
    *,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    classes: Path | None = None,
) -> Source:
    if header_line is not None and not (is_integer(header_line) and 0 <= header_line < 1 << 20):
        raise ValueError(f"`header_line` must be a line's number, or 0, not {header_line!r}")
    kind = data_format(path, format, encoding)
    if kind == "csv":
        from csom._formats.tables.delimited import open_delimited

        source = open_delimited(path, encoding, separator, header_line)
    elif kind == "excel":
        from csom._formats.tables.excel import open_excel

        source = open_excel(path, sheet, header_line)
    elif kind == "parquet":
        from csom._formats.tables.parquet import open_parquet

        source = open_parquet(path)
    else:
        source = _from_datasets(read_plain(path, kind, encoding, classes))
    source.decimal = decimal and check_choice("`decimal`", decimal, (".", ","))
    return source


def _from_datasets(parts: Iterator[Dataset]) -> Source:
    first = next(parts)

    def chunks() -> Iterator[Cells]:
        done = 0
        for part in itertools.chain([first], parts):
            yield Cells(as_frame(part), np.arange(done, done + len(part.X)) + 1, part)
            done += len(part.X)

    named = first.feature_names is not None
    return Source(as_frame(first).columns, chunks(), named=named, notes=list(first.notes))
