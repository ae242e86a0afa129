"""The cities of a TSPLIB problem."""

import itertools
from collections.abc import Iterator

from csom._formats.dataset import Dataset
from csom._formats.text import Line, parse_integer, parse_values, split_rows


def read_tsp(lines: Iterator[Line]) -> Iterator[Dataset]:
    promised = None
    for number, text in lines:
        keyword, _, value = (part.strip() for part in text.partition(":"))
        if keyword == "DIMENSION":
            promised = parse_integer(value, number, "DIMENSION", 1)
        elif keyword == "NODE_COORD_SECTION":
            break
    rows = list(itertools.takewhile(lambda line: not line[1][0].isalpha(), lines))
    if not rows:
        raise ValueError("it has no cities under a NODE_COORD_SECTION line")
    if promised not in (None, len(rows)):
        raise ValueError(f"its header promises {promised:,} cities, but it has {len(rows):,}")
    width = 4 if len(rows[0][1].split()) == 4 else 3
    values = parse_values(split_rows(rows, width), rows, gaps=False)
    yield Dataset(values[:, 1:].copy(), None, ("x", "y", "z")[: width - 1])
