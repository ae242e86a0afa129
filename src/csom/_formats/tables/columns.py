"""From a table's cells to numbers: which columns hold them, and how they are written.

The first chunk settles what each column is, so the rest can stream.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
import polars as pl

from csom._checks import VALUE_LIMIT
from csom._formats.dataset import Dataset, some_names
from csom._formats.tables import numbers
from csom._formats.tables.source import Cells, Source, as_strings
from csom._formats.text import quote
from csom._types import Array, Floats

MIXED = "numbers mixed with text"
_SAMPLE = 5000
_DATE = (
    r"^\s*([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}([ T].*)?|[0-9]{1,2}:[0-9]{2}.*"
    r"|[0-9]{1,2}[ -]\p{L}{3,9}[ -][0-9]{2,4}|\p{L}{3,9} [0-9]{1,2}, [0-9]{4})\s*$"
)
_TOTAL = re.compile(r"(?i)\s*((grand )?total[es]?|sum(me|a)?|gesamt\w*|somme|合計|合计|итого)\W*")


def read_columns(
    source: Source,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    label: str | None = None,
    text: Sequence[str] = (),
    keep_text: bool = True,
) -> Iterator[tuple[Cells, Dataset]]:
    """Each chunk as it came and as numbers. `keep_text` also keeps the text nobody asked for."""
    chunks = (cells for cells in source.chunks if len(cells.frame))
    cells = next(chunks, None)
    if cells is None:
        raise ValueError("it has no rows below its header")
    reader = _ColumnReader(source, cells, columns, ignore, label, text, keep_text)
    for following in itertools.chain(chunks, [None]):
        assert cells is not None
        yield reader.convert(cells, is_last=following is None)
        cells = following


def as_text(column: pl.Series) -> Array:
    """Labels or categories, with None for a gap."""
    words = as_strings(column.fill_nan(None) if column.dtype.is_float() else column)
    if column.dtype.is_float():
        words = words.str.strip_suffix(".0")
    # Few distinct words are the rule, and rows that share one also share its Python object.
    distinct = words.drop_nulls().unique()
    clean = distinct.str.strip_chars().str.normalize("NFC")
    values = np.append(clean.to_numpy().astype(object), np.array([None]))
    values[:-1][clean.str.to_lowercase().is_in(numbers.TEXT_GAPS).to_numpy()] = None
    return values[words.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1)]


class _ColumnReader:
    def __init__(
        self,
        source: Source,
        first: Cells,
        columns: Sequence[str] | None,
        ignore: Sequence[str],
        label: str | None,
        text: Sequence[str],
        keep_text: bool,
    ) -> None:
        self.source = source
        self.label = None if label is None else source.find([label])[0]
        self.text = source.find(text)
        self.ignored = set(source.find(ignore))
        self.chosen = columns is not None
        self.left_out: dict[str, str] = {}
        self.truths: set[str] = set()
        self.decimals: dict[str, str] = {}
        aside = {self.label, *self.text, *self.ignored}
        if columns is not None:
            self.features = [name for name in source.find(columns) if name not in aside]
            if len(set(self.features)) < len(self.features):
                raise ValueError(f"`columns` names a column twice: {some_names(columns)}")
            unsure = set(self.features) - _plainly_numeric(first.frame)
            self.truths = {name for name in unsure if _holds_truths(first.frame[name])}
        elif first.parsed is not None:
            self.features = [n for n in source.names[: first.parsed.X.shape[1]] if n not in aside]
        else:
            self.features = self._sort_columns(first, aside)
            words = [name for name, reason in self.left_out.items() if reason == "text"]
            if keep_text and label is None and len(words) == 1:
                self.label = words[0]
            if keep_text:
                self.text += [name for name in self.left_out if name != self.label]
        self.sums = np.zeros(len(self.features))
        self.n_rows = 0

    def _sort_columns(self, first: Cells, aside: set[str | None]) -> list[str]:
        features = []
        plain = _plainly_numeric(first.frame)
        for column, written in zip(first.frame, self.source.header, strict=True):
            if column.name in aside:
                continue
            if column.name in plain:
                features.append(column.name)
                continue
            if not written.strip() and _is_empty(column) and self._is_margin(column.name):
                continue
            if _holds_truths(column):
                self.truths.add(column.name)
            elif reason := self._why_not_numbers(column, first):
                self.left_out[column.name] = reason
                continue
            features.append(column.name)
        return features

    def _is_margin(self, name: str) -> bool:
        return self.source.named or name == self.source.names[-1]

    def _why_not_numbers(self, column: pl.Series, cells: Cells) -> str | None:
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return None
        if column.dtype != pl.String:
            return "dates" if column.dtype.is_temporal() else "text"
        rows = (column != "").arg_true()
        rows = rows.gather_every(1 + len(rows) // _SAMPLE)
        sample = column.gather(rows)
        values = numbers.parse_either(sample)
        words = sample.filter(values.is_null())
        n_numbers = int(values.is_not_nan().sum())
        # Stray words are rare, or the same few. A column of codes has many different ones.
        if 9 * len(words) <= n_numbers or (len(words) <= n_numbers and words.n_unique() <= 5):
            return None
        if 2 * words.str.contains(_DATE).sum() > len(words):
            return "dates"
        if 9 * n_numbers < len(words):
            return "text"
        line = cells.lines[rows.filter(values.is_null())[0]]
        return f"{MIXED}, such as {quote(words[0])} on {self.source.place} {line}"

    def convert(self, cells: Cells, is_last: bool) -> tuple[Cells, Dataset]:
        frame = cells.frame
        columns = [_as_readable(frame[name]) for name in self.features]
        self._settle_decimals(columns, cells)
        X, strays = self._parse(columns, len(frame))
        if cells.parsed is None and self._ends_in_totals(X, frame, is_last):
            self.source.notes.append(f"{self.source.place} {cells.lines[-1]} holds totals: skipped")
            cells, X, strays = Cells(frame[:-1], cells.lines[:-1]), X[:-1], strays[:-1]
        if strays.any():
            self._refuse_words(strays, columns, cells)
        if (huge := np.abs(X) > VALUE_LIMIT).any():
            row, at = np.argwhere(huge)[0].tolist()
            raise ValueError(
                f"{self._cell(columns[at], row, cells)} is not within ±{VALUE_LIMIT:g}"
            )
        self.n_rows += len(X)
        data = cells.parsed or Dataset(X)
        kept = {} if self.chosen else data.text
        kept = {name: kept[name] for name in kept if name not in {*self.ignored, self.label}}
        if self.label is not None:
            data = replace(data, labels=as_text(cells.frame[self.label]), label_name=self.label)
        elif (data.label_name or "label") in self.ignored:
            data = replace(data, labels=None, label_name=None)
        return cells, replace(
            data,
            X=X,
            feature_names=tuple(self.features),
            text=kept | {name: as_text(cells.frame[name]) for name in self.text},
            left_out=self.left_out,
            notes=tuple(self.source.notes),
        )

    def _parse(self, columns: list[pl.Series], n_rows: int) -> tuple[Floats, Array]:
        """The numbers, and which cells hold neither a number nor a gap."""
        styles: dict[str, list[int]] = {}
        for at, column in enumerate(columns):
            style = self.source.decimal or self.decimals.get(column.name, ".")
            if column.dtype != pl.String:
                style = str(column.dtype)
            elif column.name in self.truths:
                style = "truth"
            styles.setdefault(style, []).append(at)
        X = np.empty((n_rows, len(columns)))
        strays = np.zeros(X.shape, bool)
        for style, places in styles.items():
            cells = pl.concat([columns[at] for at in places])
            values = numbers.parse_truth(cells) if style == "truth" else numbers.parse(cells, style)
            X[:, places] = values.to_numpy().reshape(len(places), -1).T
            if values.has_nulls():
                strays[:, places] = values.is_null().to_numpy().reshape(len(places), -1).T
        return X, strays

    def _settle_decimals(self, columns: list[pl.Series], cells: Cells) -> None:
        """A column's own values decide, and failing that the other columns'."""
        if self.source.decimal:
            return
        found = numbers.decimal_evidence([c for c in columns if c.name not in self.decimals])
        self.decimals |= {name: mark for name, (mark, _) in found.items() if mark}
        doubts = [
            (as_strings(cells.frame[name]), row)
            for name, (_, row) in found.items()
            if row is not None
        ]
        marks = set(self.decimals.values())
        if doubts and not marks:
            others = numbers.decimal_evidence(cells.frame.get_columns())
            marks = {mark for mark, _ in others.values() if mark}
        for column, row in doubts:
            if "." in column[row] and self.source.separator != ";" and marks != {","}:
                self.decimals[column.name] = "."
            elif len(marks) == 1:
                self.decimals[column.name] = next(iter(marks))
            else:
                raise ValueError(
                    f"{self._cell(column, row, cells)} may have a decimal mark or a thousands "
                    "mark: set `decimal` to '.' or ','"
                )

    def _ends_in_totals(self, X: Floats, frame: pl.DataFrame, is_last: bool) -> bool:
        with np.errstate(invalid="ignore", over="ignore"):
            self.sums += np.nansum(X, axis=0)
            if not is_last or self.n_rows + len(X) < 3:
                return False
            if not any(isinstance(cell, str) and _TOTAL.fullmatch(cell) for cell in frame.row(-1)):
                return False
            # The last row is half of the whole, up to a spreadsheet's rounding.
            halves = np.isclose(2 * X[-1], self.sums, rtol=1e-3, atol=0)[np.abs(X[-1]) > 0]
            return bool(halves.any() and 2 * halves.sum() >= len(halves))

    def _refuse_words(self, strays: Array, columns: list[pl.Series], cells: Cells) -> NoReturn:
        row, at = divmod(int(strays.argmax()), len(columns))
        if self.n_rows + row == 0 and strays[0].sum() > 1:
            advice = "delete that row if it holds units, or set `header_line` if it holds names"
        elif numbers.parse_either(columns[at][row : row + 1]).has_nulls():
            advice = "correct or empty it" + ", or `ignore` the column" * (not self.chosen)
        else:
            advice = "its decimal mark is not that of the column"
        raise ValueError(f"{self._cell(columns[at], row, cells)} is not a number: {advice}")

    def _cell(self, column: pl.Series, row: int, cells: Cells) -> str:
        place = f"{self.source.place} {cells.lines[row]}"
        return f"{place}, column {column.name!r}: {quote(column[row])}"


def _as_readable(column: pl.Series) -> pl.Series:
    """Numbers stay numbers. A date must not turn into a count of days."""
    plain = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)
    return column if plain else as_strings(column)


def _plainly_numeric(frame: pl.DataFrame) -> set[str]:
    """The columns of text in which a sample of the rows shows numbers, and no word."""
    texts = pl.DataFrame([column for column in frame if column.dtype == pl.String])
    sample = texts[np.arange(0, len(texts), 1 + len(texts) // 200)]
    if not sample.width:
        return set()
    values = numbers.parse_either(pl.concat(sample.get_columns()))
    words = values.is_null().to_numpy().reshape(sample.width, -1).any(axis=1)
    empty = np.isnan(values.to_numpy()).reshape(sample.width, -1).all(axis=1)
    return set(itertools.compress(sample.columns, ~(words | empty)))


def _is_empty(column: pl.Series) -> bool:
    return not (as_strings(column).str.strip_chars() != "").any()


def _holds_truths(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    words = column.drop_nulls().head(_SAMPLE)
    truths = int(words.str.contains(r"(?i)^\s*(true|false)\s*$").sum())
    return truths > 0 and truths >= 9 * numbers.parse_truth(words).null_count()
