"""From a table's columns to a map's features."""

import re
from dataclasses import replace

import numpy as np

from csom._formats.dataset import Dataset
from csom._types import Array, Floats

Categories = dict[str, list[str]]  # for each one-hot column, its values

MAX_CATEGORIES = 500
_ROW_NUMBER = re.compile(
    r"(?i:#|index|idx|key|(row|line|case|obs)?\W?_?(n[or]\.?|num(ber)?)|row"
    r"|rownames?|unnamed: 0|(.*[\W_])?id|id[\W_].*)|.*[a-z](Id|ID)"
)
_DATE = re.compile(r"(?i)(^|[\W_])(date|datum|datetime|timestamp)($|[\W_])")


def not_measurements(data: Dataset) -> dict[str, str]:
    """The columns of numbers that would mislead a map, each with the reason."""
    reasons = {}
    for name, values in zip(data.feature_names or (), data.X.T, strict=True):
        if (values[:100] % 1 > 0).any() and not _DATE.search(name):  # most columns end here
            continue
        known = values[~np.isnan(values)]
        if not len(known):
            reasons[name] = "empty"
        elif _DATE.search(name) and known.min() > 10_000:  # 20240131, or days or seconds since
            reasons[name] = "dates"
        elif (known % 1).any():
            continue
        elif _counts_rows(values):
            reasons[name] = "row numbers"
        elif len(known) >= 20 and _are_dates(known):
            reasons[name] = "dates, saved as numbers"
        elif _ROW_NUMBER.fullmatch(name) and ("id" in name.lower() or _all_differ(known)):
            reasons[name] = "identifiers"
        elif name == "column_1" and len(values) > 20 and _is_old_index(values):
            reasons[name] = "row numbers"
    return reasons


def _counts_rows(values: Floats) -> bool:
    """Counting up from any start, or from 0 or 1 in any order. A few rows do that by chance."""
    if len(values) >= 5 and (np.diff(values) == 1).all():
        return bool(values[0] in (0, 1) or len(values) >= 20)
    spans = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    return len(values) >= 20 and bool(spans) and _all_differ(values)


def _are_dates(values: Floats) -> bool:
    """Like 20240131, or the years 2000 to 2039 as a spreadsheet counts their days."""
    if values.min() >= 19000101 and values.max() <= 21001231:
        month, day = np.divmod(values % 10000, 100)
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    return bool(36526 <= values.min() < values.max() <= 51136)


def _is_old_index(values: Floats) -> bool:
    """pandas and R write a filtered table's row numbers first, under no name."""
    return bool(values[0] >= 0 and (np.diff(values) > 0).all())


def _all_differ(values: Floats) -> bool:
    return len(np.unique(values)) == len(values)


def without(data: Dataset, reasons: dict[str, str]) -> Dataset:
    if not reasons:
        return data
    kept = {name: at for at, name in enumerate(data.feature_names or ()) if name not in reasons}
    return replace(
        data,
        X=data.X.take(list(kept.values()), axis=1),
        feature_names=tuple(kept),
        left_out=reasons | data.left_out,
    )


def find_categories(columns: dict[str, Array]) -> Categories:
    categories = {name: sorted(set(column) - {None}) for name, column in columns.items()}
    for name, values in categories.items():
        if not 1 <= len(values) <= MAX_CATEGORIES:
            raise ValueError(
                f"column {name!r} has {len(values):,} different values, "
                f"and --one-hot takes 1 to {MAX_CATEGORIES}"
            )
    return categories


def one_hot_names(categories: Categories) -> list[str]:
    return [f"{name}={value}" for name, values in categories.items() for value in values]


def one_hot(column: Array, values: list[str]) -> Floats:
    """A gap is missing in every feature, and a value that is not listed is 0 in every one."""
    places = {value: place for place, value in enumerate([*values, None])}
    codes = np.fromiter((places.get(cell, -1) for cell in column), np.intp, len(column))
    patterns = np.eye(len(values) + 2, len(values))
    patterns[len(values)] = np.nan
    return patterns[codes]
