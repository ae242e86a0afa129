"""The rows that the page lists: the oddest, and as many of each unit's as there is room for."""

from bisect import bisect_right
from typing import Any

import numpy as np

from csom._labels import _is_missing, look_up
from csom._types import Array, Indices
from csom._wording import clipped
from csom.report._encoding import packed, to_json
from csom.report._findings import Findings

_MAX_LISTED = 200_000
_MAX_ODD = 50
_SMALLEST_VALUE_BYTES = 5


def list_rows(findings: Findings, values: bool, n_bytes: int) -> dict[str, Any]:
    """Each unit's rows in the order of the units, and then the oddest rows."""
    oddness = np.nan_to_num(findings.oddness, nan=0)
    odd = np.argpartition(-oddness, min(_MAX_ODD, len(oddness)) - 1)[:_MAX_ODD]
    odd = odd[np.lexsort((odd, -oddness[odd]))]
    odd = odd[oddness[odd] > 0][: max(5, findings.hits.sum() // 10)]
    typical = np.median(oddness[oddness > 0]) if len(odd) else 1
    fixed = {
        "total": int(findings.hits.sum()),
        "odd": [
            {"unit": int(findings.winners[row]), "times": oddness[row] / typical, "why": why}
            for row, why in zip(odd, _reasons(findings, odd), strict=True)
        ],
    }
    order = np.argsort(findings.winners, stable=True)[findings.table.n_rows - findings.hits.sum() :]
    room = _MAX_LISTED
    if values:
        room = min(room, n_bytes // (_SMALLEST_VALUE_BYTES * len(findings.features)))
    while True:
        counts = _fair_shares(findings.hits, room)
        rows = np.concatenate([order[_spread(findings.hits, counts)], odd])
        listing = fixed | {"counts": packed(counts, "uint32")} | _columns(findings, rows, values)
        size = len(to_json(listing))
        if size <= n_bytes or room == 0:
            return listing
        room = int(counts.sum() * 0.9 * n_bytes / size)


def _fair_shares(hits: Indices, room: int) -> Indices:
    """How many rows each unit lists: all of them, up to the highest cap that there is room for."""
    cap = bisect_right(range(hits.max() + 1), room, key=lambda cap: np.minimum(hits, cap).sum()) - 1
    counts = np.minimum(hits, cap)
    cut = np.flatnonzero(hits > cap)
    counts[cut[np.argsort(-hits[cut], stable=True)[: room - counts.sum()]]] += 1
    return counts


def _spread(hits: Indices, counts: Indices) -> Indices:
    """Evenly spaced places among each unit's rows, where those are in the order of the units."""
    units = np.repeat(np.arange(len(hits)), counts)
    ranks = np.arange(len(units)) - (np.cumsum(counts) - counts)[units]
    return (np.cumsum(hits) - hits)[units] + ranks * hits[units] // counts[units]


def _columns(findings: Findings, rows: Indices, values: bool) -> dict[str, Any]:
    columns: dict[str, Any] = {"numbers": packed(rows, "uint32")}
    if findings.row_names is not None:
        columns["names"] = _texts(findings.row_names[rows])
    if values:
        table = findings.table
        columns["values"] = packed(table.take(rows)[:, findings.features], table.dtype.name)
        if findings.labels is not None and len(findings.labels[0]):
            names, codes = findings.labels
            columns["labels"] = _texts(look_up(names, codes[rows], None))
    return columns


def _texts(entries: Array) -> list[str]:
    """Missing entries become empty, and the page then falls back on the row's number."""
    return ["" if _is_missing(entry) else clipped(entry) for entry in entries]


def _reasons(findings: Findings, odd: Indices) -> list[str]:
    """The features in which each row differs most from the nearest unit with company."""
    space, rows = findings.crowded._space, findings.table.take(odd)
    rows = np.where(space.factor > 0, rows, np.nan)
    if len(rows) == 0:
        return []
    expected = findings.crowded.quantize(rows)
    gaps = np.nan_to_num((space.normalise(rows) - space.normalise(expected)) * space.factor)
    words = ("unusual", "unusual") if space.metric == "hamming" else ("low", "high")
    return [
        ", ".join(
            f"{words[int(gap[j] > 0)]} {clipped(findings.names[j])}"
            for j in np.argsort(-abs(gap), stable=True)[:3]
            if abs(gap[j]) > 0.6 * abs(gap).max()
        )
        for gap in gaps
    ]
