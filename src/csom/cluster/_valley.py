"""Whether the rows thin out on the straight way from one group to another."""

import numpy as np
from sklearn.decomposition import PCA

from csom._types import Floats, Indices
from csom.cluster._sample import Sample

LEAST_ROWS = 8
_MAX_AXES = 64
_SHRINKAGE = 5.0  # with few rows for each feature, a freely chosen direction parts anything
_WINDOWS = np.array([[0.5], [0.3], [0.15], [0.07]])  # the groups' medians lie at 0 and 1
_PLACES = np.linspace(-0.5, 1.5, 129)
_BETWEEN = (_PLACES >= 0) & (_PLACES <= 1)
_DEPTH = 0.9  # however many rows there are, a dip must fall under this share of its peaks
_SEARCH_PENALTY = 1.5
_LEAST_EVIDENCE = 0.07
_SOLID_NEIGHBORS = 15
_SOLID_QUANTILE = 0.85


class Valleys:
    """The test for compact groups, which may overlap."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._points = sample.points
        if min(self._points.shape) > _MAX_AXES and np.ptp(self._points, axis=0).any():
            pca = PCA(_MAX_AXES, svd_solver="randomized", iterated_power=2, random_state=0)
            self._points = pca.fit_transform(self._points)

    def part(self, first: Indices, second: Indices) -> bool:
        """Whether a valley lies between two sets of the sample's rows."""
        if self._sample.finder.metric == "hamming":  # nothing lies between two categories
            return False
        places = _discriminant(self._points[first], self._points[second])
        return (
            places is not None
            and _evidence(places, len(self._points)) > _LEAST_EVIDENCE
            and self._is_solid(first)
            and self._is_solid(second)
        )

    def _is_solid(self, members: Indices) -> bool:
        """Whether rows surround the group's centre. An arc's shadow on a line has false peaks."""
        sample = self._sample
        k = min(_SOLID_NEIGHBORS, sample.radii.shape[1] - 1, len(members) // 2)
        distances = sample.finder.distances(sample.rows[members].mean(axis=0, keepdims=True), 1)
        usual = np.quantile(sample.radii[members, k], _SOLID_QUANTILE)
        return bool(np.partition(distances[0, members], k)[k] <= usual)


def _discriminant(first: Floats, second: Floats) -> Floats | None:
    """The rows' places along Fisher's direction, in order, with the medians at 0 and 1."""
    start, end = first.mean(axis=0), second.mean(axis=0)
    residuals = np.vstack([first - start, second - end])
    scatter = residuals.T @ residuals
    ridge = _SHRINKAGE * np.trace(scatter) / len(residuals)
    direction = np.linalg.solve(scatter + (ridge or 1) * np.eye(len(scatter)), end - start)
    ours, theirs = (first - start) @ direction, (second - start) @ direction
    low, high = np.median(ours), np.median(theirs)
    return np.sort(np.concatenate([ours, theirs]) - low) / (high - low) if high > low else None


def _evidence(places: Floats, n_rows: int) -> float:
    """How far the deepest dip lies under the lower of its two peaks, beyond what chance gives."""
    counts = places.searchsorted(_PLACES + _WINDOWS / 2) - places.searchsorted(
        _PLACES - _WINDOWS / 2
    )
    before = np.maximum.accumulate(counts, axis=1)
    after = np.maximum.accumulate(counts[:, ::-1], axis=1)[:, ::-1]
    peaks = np.minimum(before, after)
    # Anscombe's square root gives every count the same noise. The fewer rows a window holds,
    # the more such windows the data has, and the deeper is the deepest dip that chance makes.
    depths = np.sqrt(_DEPTH * peaks + 3 / 8) - np.sqrt(counts + 3 / 8)
    chance = _SEARCH_PENALTY * np.sqrt(np.log((n_rows + 1) / (peaks + 1)))
    return float((depths - chance)[:, _BETWEEN].max())
