"""What `csom fit` says of its map, found in one pass over the rows."""

import numpy as np

from csom._cli.console import progress, say
from csom._cli.rows import Rows
from csom._map import Map
from csom._types import Array, Floats, Indices
from csom._wording import count, number, share
from csom.cluster._summary import summarize_tally
from csom.cluster._tally import Tally, search_blocks
from csom.report._picks import Highest

_N_ODDEST = 5


class Review:
    def __init__(self, model: Map, rows: Rows, n_jobs: int | None) -> None:
        table, lattice = model._read(rows.X), model._need_lattice("a review")
        self._rows = rows
        self.tally = Tally(model, table, "cluster", rows.labels)
        self._oddest = Highest(_N_ODDEST)
        self._distance = self._n_apart = 0.0

        def search(block: Array) -> tuple[Indices, Floats]:
            found = model.winners(block, min(2, model.n_units), True, n_jobs)
            return found[0].reshape(len(block), -1), found[1].reshape(len(block), -1)[:, 0].copy()

        with progress("describing", len(rows.X)) as bar:
            for where, block, (units, distances) in search_blocks(model, table, search):
                first, second = units[:, 0].copy(), units[:, -1].copy()
                self.tally.add(where, block, first)
                self._distance += np.nansum(distances)
                apart = (first != second) & ~lattice.adjacent(first, second)
                self._n_apart += np.count_nonzero(apart)
                model._complete(block, distances)
                self._oddest.add(where, distances)
                bar.update(len(block))

    def with_labels(self, model: Map) -> Map | None:
        """With each unit's commonest label, if the rows have any."""
        codes = self.tally.commonest_labels()[0]
        if self.tally.labels is None or (codes < 0).all():
            return None
        return model.with_labels(
            model.codebook[codes >= 0], self.tally.labels[0][codes[codes >= 0]]
        )

    def describe(self) -> None:
        n_placed = self.tally.hits.sum()
        say(
            "Quality",
            f"quantization error {number(self._distance / n_placed)}, "
            f"topographic error {share(self._n_apart / n_placed)}",
        )
        if len(lines := self._rows.lines.of(self._oddest.rows)):
            places = f"{self._rows.place} {', '.join(map(str, lines))}"
            say("Oddest", f"the {count(len(lines), 'row')} furthest from the map: {places}")
        summary = summarize_tally(self.tally)
        say("Clusters", str(np.count_nonzero(summary.sizes)))
        print(f"\n{summary}\n")
