"""Any data file as a table."""

import itertools
from collections.abc import Iterator

import numpy as np
import polars as pl

from csom._checks import check_choice, is_integer
from csom._formats.dataset import Dataset, join, some_names
from csom._formats.detect import data_format, read_plain
from csom._formats.tables.source import Cells, Source
from csom._formats.tables.writing import as_frame
from csom._formats.text import CHUNK_VALUES, Path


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


def _from_datasets(small: Iterator[Dataset]) -> Source:
    parts = _regroup(small)
    first = next(parts)
    header, notes = as_frame(first).columns, list(first.notes)

    def chunks() -> Iterator[Cells]:
        done = 0
        for part in itertools.chain([first], parts):
            frame = as_frame(part)
            if frame.columns != header:  # SOM_PAK's rows need not have the same words after them
                late = [name for name in frame.columns if name not in header]
                note = f"only late rows have {some_names(late)}, so it is no column of the table"
                notes.extend([note] if late and note not in notes else [])
                none = pl.repeat(None, len(frame), dtype=pl.String, eager=True)
                frame = pl.DataFrame(
                    {name: frame.get_column(name, default=none) for name in header}
                )
            yield Cells(frame, np.arange(done, done + len(frame)) + 1, part)
            done += len(frame)

    named = first.feature_names is not None
    return Source(header, chunks(), named=named, declares_features=True, notes=notes)


def _regroup(parts: Iterator[Dataset]) -> Iterator[Dataset]:
    """Text is parsed fastest in small chunks, and Polars works fastest on large ones."""
    for part in parts:
        yield join([part, *itertools.islice(parts, CHUNK_VALUES // max(1, part.X.size))])
