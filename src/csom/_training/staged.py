"""The default batch schedule: coarse and sampled while the neighbourhood is wide, then all rows."""

import math

import numpy as np

from csom._lattice import Lattice
from csom._space import Space
from csom._training.batch import Batch
from csom._training.coarse import coarsen, resample
from csom._training.data import Data
from csom._training.progress import Progress
from csom._training.schedule import Schedule
from csom._types import Floats, Indices

_SHRINK = 1.2  # of the radius, from one epoch to the next
_ROWS_PER_CELL = 24  # a cell is the patch of units that a neighbourhood moves as one
_MIN_ROWS = 512
_SAMPLE_BYTES = 1 << 25
_SETTLED = 0.02  # full passes go on while each changes the error by more than this
_MAX_FULL_PASSES = 12


class Sample:
    """Rows drawn so that rare, distant groups show up, and weighted so that nothing is biased.

    Half of a row's chance is even, and half follows its squared distance from the mean.
    """

    def __init__(self, data: Data, size: int, rng: np.random.Generator) -> None:
        ruler = Space(
            data.table.n_features, feature_weight=data.space.factor / data.space.factor.max()
        )
        if data.space.metric in ("cosine", "hamming"):
            ruler = data.space
        chances = ruler.pairwise(data.table, data.columns.mean[None], data.n_threads)[:, 0]
        chances = np.square(np.fmax(chances, 0, out=chances), out=chances)
        chances += np.average(chances, weights=data.weights) or 1
        cumulative = np.cumsum(chances if data.weights is None else chances * data.weights)
        marks = (np.arange(size) + rng.uniform(0.01, 0.99)) * (cumulative[-1] / size)
        chosen = rng.permutation(np.searchsorted(cumulative, marks, side="right"))
        self._data = data
        self._rows = data.table.take(chosen)
        self._weights = chances[chosen].min() / chances[chosen]
        self._next = 0

    def draw(self, n: int) -> Data:
        """The next n rows, starting over when they run out."""
        start = self._next if self._next + n <= len(self._rows) else 0
        self._next = start + n
        return self._data.subset(self._rows[start : start + n], self._weights[start : start + n])


def train_staged(
    data: Data,
    lattice: Lattice,
    codebook: Floats,
    neighborhood: str,
    radius: Schedule,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Floats, Indices | None]:
    """Gives the trained codebook, and the winners of the last pass."""
    radii = _plan_radii(radius)
    sigmas = radii / (1 if neighborhood == "gaussian" else 2)
    sizes = _plan_sizes(data, lattice, sigmas)
    sampled = [size for size in sizes if size < data.table.n_rows]
    sample = Sample(data, max(sampled), rng) if sampled else None
    full = Batch(data, lattice, neighborhood)
    total_rows = sum(sizes) + 2 * data.table.n_rows
    current, factor, n_rows_done = lattice, 1, 0
    for value, sigma, size in zip(radii, sigmas, sizes, strict=True):
        wanted = 1 if data.space.metric == "hamming" else 2 ** int(math.log2(max(sigma, 1)))
        if wanted != factor:
            coarse = coarsen(lattice, wanted)
            codebook, current, factor = resample(codebook, current, coarse), coarse, wanted
        if sample is not None and size < data.table.n_rows:
            batch = Batch(sample.draw(size), current, neighborhood)
        else:
            batch = full if factor == 1 else Batch(data, current, neighborhood)
        n_rows_done += size
        progress.end_epoch(batch.epoch(codebook, value / factor), n_rows_done / total_rows)

    codebook = data.space.normalise(resample(codebook, current, lattice))
    for _ in range(_MAX_FULL_PASSES if progress.tol is None else 300):
        n_rows_done += data.table.n_rows
        progress.end_epoch(full.epoch(codebook, radii[-1]), n_rows_done / total_rows)
        if progress.settled(_SETTLED if progress.tol is None else None):
            break
    return codebook, full.winners


def _plan_radii(radius: Schedule) -> Floats:
    outline = np.maximum(radius.values(9), 0.25)  # anything smaller is as good as winner only
    n_epochs = math.ceil(abs(np.diff(np.log(outline))).sum() / math.log(_SHRINK))
    return radius.values(max(n_epochs, 8) + 1)


def _plan_sizes(data: Data, lattice: Lattice, sigmas: Floats) -> list[int]:
    """Rows for each epoch: all of them, where a sample would save little or take much memory."""
    n_rows, row_bytes = data.table.n_rows, data.table.n_features * data.table.dtype.itemsize
    cells = np.maximum(np.divide.outer(lattice.shape, np.maximum(2 * sigmas, 1)), 1).prod(axis=0)
    sizes = np.maximum(_ROWS_PER_CELL * cells, _MIN_ROWS).astype(int).tolist()
    most = min(n_rows // 2, max(_SAMPLE_BYTES // row_bytes, n_rows // 8))
    return [min(size, most) if size <= n_rows // 2 else n_rows for size in sizes]
