"""Winners for a whole table."""

import numpy as np

from csom._kernels import engine
from csom._space import Space
from csom._table import Table
from csom._types import Floats, Indices


def find_winners(
    searcher: engine.Searcher,
    space: Space,
    table: Table,
    n_threads: int,
    k: int = 1,
    measure: bool = False,
    hints: Indices | None = None,
) -> tuple[Indices, Floats | None]:
    """Each row's k winners, and their distances if `measure` is set.

    `hints` are the rows' winners on an earlier codebook; they are overwritten.
    """
    shape = (table.n_rows,) if k == 1 else (table.n_rows, k)
    winners = np.empty(shape, np.intp) if hints is None else hints
    distances = np.empty(shape) if measure else None
    for where, rows in table.blocks(n_threads):
        out = None if distances is None else distances[where]
        if not searcher.find(rows, k, winners[where], out, n_threads, hinted=hints is not None):
            table.refuse_out_of_range(space.factor)
    return winners, distances
