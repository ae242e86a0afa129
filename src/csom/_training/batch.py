"""The batch rule: find every row's winner, sum the rows for each unit, smooth, and divide."""

import numpy as np

from csom._kernels import engine
from csom._lattice import Lattice
from csom._training.data import Data
from csom._training.majority import Categories
from csom._training.progress import Progress
from csom._training.schedule import NEIGHBORHOODS, Schedule
from csom._types import Floats, Indices

_USUAL_EPOCHS = 20


class Batch:
    """Epochs over one set of rows. Each epoch's winners guide the next one's search."""

    def __init__(self, data: Data, lattice: Lattice, neighborhood: str) -> None:
        self._data = data
        self._geometry = lattice._geometry
        self._neighborhood = NEIGHBORHOODS.index(neighborhood)
        self._categories = Categories(data, lattice) if data.space.metric == "hamming" else None
        self.distances = np.empty(data.table.n_rows)
        self._unpruned_epochs = 0
        self.winners: Indices | None = None

    def epoch(self, codebook: Floats, radius: float) -> float:
        """Update the codebook in place. Gives the rows' mean distance before the update."""
        data, n_threads = self._data, self._data.n_threads
        hinted = self.winners is not None
        winners = np.empty(data.table.n_rows, np.intp) if self.winners is None else self.winners
        searcher = engine.Searcher(data.space.measure, codebook, None, n_threads)
        tally = engine.Tally(data.space.measure, len(codebook), len(winners), data.columns.gaps)
        votes = self._categories.no_votes() if self._categories else None
        for where, rows in data.table.blocks(n_threads):
            won, distances = winners[where], self.distances[where]
            weights = None if data.weights is None else data.weights[where]
            prune, gaps = self._unpruned_epochs <= 0, data.columns.gaps
            if not searcher.find(rows, 1, won, distances, n_threads, True, hinted, prune, gaps):
                data.table.refuse_out_of_range()
            tally.add(rows, where.start, won, distances, weights, n_threads)
            if self._categories and votes is not None:
                self._categories.add_votes(votes, rows, won, weights)
        self.winners = winners
        # A map only gets rougher as it trains, so pruning that lost is not tried again soon.
        self._unpruned_epochs = 4 if searcher.pruning_lost else self._unpruned_epochs - 1
        del searcher  # it borrows the codebook

        sums, error = tally.close(n_threads)
        self._geometry.smooth(
            sums if votes is None else votes, self._neighborhood, radius, n_threads
        )
        if self._categories and votes is not None:
            self._categories.write_majorities(votes, codebook)
        else:
            tally.write_means(codebook, n_threads)
        return error


def train_batch(
    batch: Batch, codebook: Floats, radius: Schedule, epochs: int, progress: Progress
) -> Indices | None:
    """Passes over every row. Gives the winners of the last."""
    n_scheduled, most = progress.plan(epochs, _USUAL_EPOCHS)
    for epoch, value in enumerate(radius.values(n_scheduled, 0, most), start=1):
        progress.end_epoch(batch.epoch(codebook, value), epoch / most)
        if epoch > n_scheduled and progress.settled():
            break
    return batch.winners
