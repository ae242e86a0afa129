"""Numbers as people and spreadsheets write them."""

from typing import NamedTuple

import polars as pl

NAN = float("nan")
# Gaps in a column of text. "NA" and "None" are not among them: they are also real categories.
TEXT_GAPS = ("", "n/a", "#n/a", "nan", "<na>", "null", "\\n")
_GAPS = (
    *TEXT_GAPS, "na", "n.a.", "#na", "none", "nil", "missing", "?", ".", "..", "-", "--",
    "\N{EN DASH}", "\N{EM DASH}", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#nv",
)  # fmt: skip
_TRUTH = {"true": 1.0, "false": 0.0}
_SAMPLE = 2000


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Floats, with NaN for a gap and null for what is neither that nor a number."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64).fill_null(NAN)
    plain = cells if decimal == "." else cells.str.replace_many([".", ","], ["#", "."])
    values = plain.cast(pl.Float64, strict=False)
    if not values.has_nulls():
        return values
    rest = values.is_null().arg_true()
    return values.scatter(rest, _parse_dressed(cells.gather(rest), decimal))


def _parse_dressed(cells: pl.Series, decimal: str) -> pl.Series:
    """The slow way, for gaps, blanks, thousands marks, currency, percent and accountants' signs."""
    group = "[" + ("," if decimal == "." else ".") + r"'\x{2019}\p{Zs}]"
    whole = rf"([0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    word = pl.col("cell").fill_null("").str.strip_chars().str.to_lowercase()
    bare = (
        word.str.replace_all("\N{MINUS SIGN}", "-")
        .str.replace(r"\s*(\p{Sc}|%$)\s*", "")
        .str.replace(r"^\(([^-+]*)\)$|^([^-+]*[0-9])-$", "-${1}${2}")
    )
    digits = bare.str.replace_all(group, "").str.replace(",", ".", literal=True)
    value = digits.cast(pl.Float64, strict=False)
    number = (
        pl.when(word.is_in(_GAPS))
        .then(NAN)
        .when(bare.str.contains(rf"^[+-]?{whole}([{decimal}][0-9]*)?(e[+-]?[0-9]+)?$"))
        .then(pl.when(word.str.ends_with("%")).then(value / 100).otherwise(value))
    )
    return cells.to_frame("cell").select(number).to_series()


def parse_truth(cells: pl.Series) -> pl.Series:
    """As `parse`, for a column of TRUE and FALSE."""
    if cells.dtype != pl.String:
        return parse(cells, ".")
    words = cells.str.strip_chars().str.to_lowercase().fill_null("")
    meanings = dict.fromkeys(_GAPS, NAN) | _TRUTH | {"1": 1.0, "0": 0.0}
    return words.replace_strict(meanings, default=None, return_dtype=pl.Float64)


def parse_either(cells: pl.Series) -> pl.Series:
    """As `parse`, with whichever decimal mark works: enough to tell numbers from words."""
    return parse(cells, ".").fill_null(parse(cells, ","))


class Evidence(NamedTuple):
    """What a column says of its decimal mark."""

    decimal: str | None = None
    doubtful: int | None = None  # a row that reads both ways, such as 1,234


def decimal_evidence(cells: pl.Series) -> Evidence:
    if cells.dtype != pl.String:
        return Evidence()
    marked = cells.str.contains_any([".", ","]).arg_true()
    doubtful = None
    for rows in (marked.head(_SAMPLE), marked.slice(_SAMPLE)):
        if rows.is_empty():
            break
        point, comma = (parse(cells.gather(rows), mark) for mark in ".,")
        if lead := comma.null_count() - point.null_count():
            return Evidence("." if lead > 0 else ",")
        if doubtful is None and (differ := point != comma).any():
            doubtful = rows.filter(differ)[0]
    return Evidence(None, doubtful)
