"""The self-organizing map."""

import copy
import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from csom._checks import (
    check_choice,
    check_count,
    check_number,
    check_sample_weight,
    is_integer,
    make_generator,
)
from csom._config import thread_count
from csom._estimators.base import Quantizer, clusters_or_units, predict_lazily
from csom._lattice import Lattice
from csom._map import Map
from csom._search import find_winners
from csom._table import Table, as_table, is_dask
from csom._training.batch import Batch, train_batch
from csom._training.checkpoint import Checkpoint, digest
from csom._training.columns import survey
from csom._training.data import Data
from csom._training.online import RATE_FLOOR, STEPS_PER_UNIT, Online, train_online
from csom._training.order import shuffled_rows
from csom._training.progress import Progress
from csom._training.schedule import NEIGHBORHOODS, Schedule, default_radius
from csom._training.staged import train_staged
from csom._training.start import default_shape, first_codebook, principal_axes
from csom._types import Array, Floats
from csom.cluster._reservoir import Reservoir
from csom.cluster._segment import check_n_clusters, segment

_DEFAULT_RATE = [(0.5, 0.05), (0.05, 0.01)]
_PHASE_SHARES = {"batch": (0.6, 0.4), "online": (0.3, 0.7)}  # ordering, fine-tuning
_STREAM_ROWS = 400  # a stream's first batch says little of its length: allow for this many


@dataclass(frozen=True)
class _Stream:
    """What partial_fit carries from call to call, beside the map."""

    n_steps: int
    rng: np.random.Generator
    votes: Floats | None = None
    kept: Reservoir | None = None


class SOM(Quantizer):
    """A self-organizing map: units on a lattice, trained so that neighbours are alike.

    Parameters
    ----------
    shape : tuple of int, optional
        Units along each axis. By default a sheet of about 5 * sqrt(n) units, at most 5,000,
        with sides in the ratio of the first two principal deviations.
    lattice : {"hex", "rect", "random"} or Lattice
    toroidal : bool or tuple of bool
        Which axes wrap around.
    metric : {"euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming"}
    p : float
        Minkowski's exponent.
    scale : {None, "standard", "range"}
        Divide each feature by its deviation or its range. The map keeps the scale, so it still
        takes and gives raw values.
    feature_weight : array of shape (n_features,) or dict, optional
        Multiplies each scaled feature. At zero, a feature is averaged but does not steer.
    algorithm : {"batch", "online"}
    neighborhood : {"gaussian", "cut_gaussian", "bubble", "epanechnikov"}
    radius, learning_rate : (start, end), one such pair for each phase, a number or a function
        The radius is the Gaussian's sigma, or the reach of the others; at 0 only the winner
        learns. A function takes the progress, from 0 to 1. The batch rule has no learning rate.
    decay : {"exponential", "linear", "inverse"}
    epochs : int or tuple, optional
        Passes over every row, in all or for each phase; online phases may be fractions of a
        pass. By default the early epochs train on samples, and the last on all the rows.
    tol : float, optional
        Once the schedule has ended, stop when an epoch changes the error by at most this share.
        `epochs` is then a limit, and the schedule takes at most half of it.
    init : {"pca", "sample", "random", "midpoint"}, array or Map
    n_clusters : int, "auto" or scikit-learn clusterer, optional
        Groups the units, as `csom.cluster.segment` does. `predict` and `labels_` then give
        clusters; by default they give units.
    decay_steps : int, optional
        The steps over which `partial_fit` follows the schedules; 200 for each unit by default.
    compute_labels : bool
        Whether to find `labels_`, which takes one more pass, and 8 bytes for each row.
    checkpoint : path, optional
        A file in which `fit` keeps its state between epochs. A fit that finds it there resumes,
        and ends with the map of an unbroken run. A finished fit deletes it.
    n_jobs : int, optional
        Threads. By default OpenMP's current limit, within the CPU quota.
    random_state : int, numpy.random.Generator or None
    verbose : bool or "auto"
        "auto" shows a progress bar for long fits, on a terminal or in a notebook.

    Attributes
    ----------
    map_ : Map
    codebook_ : array of shape (n_units, n_features)
    labels_ : array of shape (n_samples,)
        What `predict` gives for the training rows; lazy, and left out of a pickle, for Dask.
    history_ : array of shape (n_iter_,)
        For each epoch, the mean distance from its rows to their winners as it met them.
    n_iter_ : int
    """

    def __init__(
        self,
        shape: Any = None,
        *,
        lattice: str | Lattice = "hex",
        toroidal: Any = False,
        metric: str = "euclidean",
        p: float = 2,
        scale: str | None = None,
        feature_weight: Any = None,
        algorithm: str = "batch",
        neighborhood: str = "gaussian",
        radius: Any = None,
        learning_rate: Any = None,
        decay: str = "exponential",
        epochs: Any = None,
        tol: float | None = None,
        init: Any = "pca",
        n_clusters: Any = None,
        decay_steps: int | None = None,
        compute_labels: bool = True,
        checkpoint: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.shape = shape
        self.lattice = lattice
        self.toroidal = toroidal
        self.metric = metric
        self.p = p
        self.scale = scale
        self.feature_weight = feature_weight
        self.algorithm = algorithm
        self.neighborhood = neighborhood
        self.radius = radius
        self.learning_rate = learning_rate
        self.decay = decay
        self.epochs = epochs
        self.tol = tol
        self.init = init
        self.n_clusters = n_clusters
        self.decay_steps = decay_steps
        self.compute_labels = compute_labels
        self.checkpoint = checkpoint
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric in ("euclidean", "cosine")
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Lazy labels hold the training rows, or the way to them."""
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train a new map on the rows of X. NaN marks a missing value; y is ignored.

        X may also be a memory-mapped, HDF5 or Zarr array, which is read chunk by chunk, a SciPy
        sparse matrix, or a Dask array or frame.
        """
        algorithm = check_choice("algorithm", self.algorithm, tuple(_PHASE_SHARES))
        epochs, shares = self._check_epochs()
        rng = make_generator(self.random_state)
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint, rng)
        data = self._prepare(as_table(X), sample_weight)
        lattice, codebook = self._start(data, data.table.n_rows, rng)
        rate, radius = self._schedules(lattice, algorithm, shares)
        if self.n_clusters is not None:  # now, and not after a long training
            check_n_clusters(self.n_clusters, lattice.n_units)
        if checkpoint is not None:
            self._claim(checkpoint, data, lattice, codebook, rate, radius)
        hints = None
        with Progress(self.verbose, self.tol, checkpoint) as progress:
            if algorithm == "online":
                online = Online(data.space, lattice, codebook, self.neighborhood)
                train_online(data, online, lattice.n_units, rate, radius, epochs, rng, progress)
                codebook = online.stepper.codebook()
            elif epochs is None:
                codebook, hints = train_staged(
                    data, lattice, codebook, self.neighborhood, radius, rng, progress
                )
            else:
                hints = train_batch(
                    Batch(data, lattice, self.neighborhood), codebook, radius, int(epochs), progress
                )
        trained = data.make_map(codebook, lattice)
        if self.n_clusters is not None:
            trained = segment(
                trained,
                data.table,
                self.n_clusters,
                sample_weight=sample_weight,
                n_jobs=self.n_jobs,
            )
        # A fitted map is past its schedules: partial_fit goes on from their ends.
        self._finish(trained, X, data.table, progress.errors, _Stream(2**62, rng), hints)
        if checkpoint is not None:
            checkpoint.remove()
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one online step on each row, in random order.

        The rate and the radius follow their schedules for `decay_steps` steps, and then stay at
        their ends; the rate never falls under 0.001. The first call fixes the shape and the
        scale. `history_` holds the last call's error alone, so memory stays constant.

        With `n_clusters`, the estimator keeps an even sample of up to 2,000 of the stream's rows,
        and each call groups the units anew by them. Clusters that `fit` found stay as they are.
        """
        n_threads = thread_count(self.n_jobs)
        table = self._read(X) if self.__sklearn_is_fitted__() else as_table(X)
        weights = check_sample_weight(sample_weight, table.n_rows)
        if self.__sklearn_is_fitted__():
            current, stream = self.map_, self._stream
            rng = copy.deepcopy(stream.rng)
            seen = survey(table, weights, np.zeros(table.n_features), n_threads).observed
            if current.unobserved is not None:
                current = current.replace(unobserved=current.unobserved & ~seen)
        else:
            rng = make_generator(self.random_state)
            data = self._prepare(table, weights)
            lattice, codebook = self._start(data, max(table.n_rows, _STREAM_ROWS), rng)
            current, stream = data.make_map(codebook, lattice), _Stream(0, rng)
        lattice = current._need_lattice("partial_fit")
        rate, radius = self._schedules(lattice, "online", None)
        n_steps = STEPS_PER_UNIT * lattice.n_units
        if self.decay_steps is not None:
            n_steps = check_count("decay_steps", self.decay_steps)
        first = min(stream.n_steps, n_steps)

        def values(start: int, stop: int) -> tuple[Floats, Floats]:
            span = (n_steps, first + start, first + stop)
            return np.maximum(rate.values(*span), RATE_FLOOR), radius.values(*span)

        codebook = current._space.normalise(current.codebook)
        online = Online(current._space, lattice, codebook, self.neighborhood, stream.votes)
        order = shuffled_rows(table.n_rows, weights, rng)
        error = online.learn(table, order, weights, values, n_threads)
        trained, kept = current.replace(codebook=online.stepper.codebook()), stream.kept
        if self.n_clusters is None:
            trained = trained if trained.clusters is None else trained.replace(clusters=None)
        elif kept is not None or trained.clusters is None:
            kept = (kept or Reservoir()).extended(table, weights)
            trained = segment(trained, kept.rows, self.n_clusters, n_jobs=self.n_jobs)
        stream = _Stream(stream.n_steps + len(order), rng, online.stepper.votes(), kept)
        self._finish(trained, X, table, [error], stream)
        return self

    def _check_epochs(self) -> tuple[float | None, list[float] | None]:
        """The number of epochs in all, and for each phase if they were given that way."""
        if self.epochs is None:
            return None, None
        if not isinstance(self.epochs, (tuple, list)):
            return check_count("epochs", self.epochs), None
        check = check_count if self.algorithm == "batch" else check_number
        shares = [float(check("epochs", epochs)) for epochs in self.epochs]
        if not sum(shares):
            raise ValueError(f"epochs must add up to more than 0, unlike {self.epochs!r}")
        return sum(shares), shares

    def _prepare(self, table: Table, sample_weight: Any) -> Data:
        return self._survey(table, check_sample_weight(sample_weight, table.n_rows))

    def _claim(
        self,
        checkpoint: Checkpoint,
        data: Data,
        lattice: Lattice,
        codebook: Floats,
        rate: Schedule,
        radius: Schedule,
    ) -> None:
        """Describe the fit by everything that steers its epochs."""
        names = "algorithm", "neighborhood", "metric", "p", "scale", "epochs", "tol"
        named_start = isinstance(self.init, str)
        settings = {name: getattr(self, name) for name in names} | {
            "lattice": repr(lattice),
            "init": self.init if named_start else None,
            "random_state": self.random_state if is_integer(self.random_state) else None,
        }
        curves = {
            "feature_weight": data.space.factor,
            "radius": radius.values(257),
            "learning_rate": rate.values(257),
            "init": [0.0] if named_start else digest(codebook),
            "lattice": digest(lattice.positions),
        }
        checkpoint.claim(data, settings, curves)

    def _start(self, data: Data, n_rows: int, rng: np.random.Generator) -> tuple[Lattice, Floats]:
        shape, principal = self.shape, None
        if isinstance(self.lattice, Lattice):
            lattice = self.lattice
            if shape is not None and Lattice(shape).shape != lattice.shape:
                raise ValueError(f"shape is {shape!r}, but lattice is {lattice}")
        else:
            if shape is None and not isinstance(self.init, str):
                shape = _shape_of(self.init)
            if shape is None:
                principal = principal_axes(data)
                even_rows = self.lattice != "rect" and bool(np.any(self.toroidal))
                shape = default_shape(n_rows, principal, even_rows)
            lattice = Lattice(shape, self.lattice, self.toroidal, rng)
        return lattice, first_codebook(self.init, data, lattice, rng, principal)

    def _schedules(
        self, lattice: Lattice, algorithm: str, shares: list[float] | None
    ) -> tuple[Schedule, Schedule]:
        check_choice("neighborhood", self.neighborhood, NEIGHBORHOODS)
        ordered = not isinstance(self.init, str) or self.init == "pca"

        def schedule(name: str, given: Any, default: Any, most: float) -> Schedule:
            if given is not None:
                return Schedule(name, given, self.decay, shares, most)
            two = shares is not None and len(shares) == 2
            return Schedule(name, default, self.decay, shares if two else _PHASE_SHARES[algorithm])

        radius = default_radius(lattice, self.neighborhood, ordered)
        return (
            schedule("learning_rate", self.learning_rate, _DEFAULT_RATE, 1),
            schedule("radius", self.radius, radius, np.inf),
        )

    def _finish(
        self,
        trained: Map,
        X: Any,
        table: Table,
        errors: list[float],
        stream: _Stream,
        hints: Array | None = None,
    ) -> None:
        fitted = {"history_": np.array(errors), "n_iter_": len(errors)}
        if self.compute_labels and is_dask(X):
            fitted["labels_"] = predict_lazily(trained, X)
        elif self.compute_labels:
            winners = find_winners(
                trained._searcher, trained._space, table, thread_count(self.n_jobs), hints=hints
            )[0]
            fitted["labels_"] = clusters_or_units(trained, winners)
        self._adopt(trained, **fitted)
        self._stream = stream


def _shape_of(init: Any) -> tuple[int, ...]:
    """The shape that a given start implies."""
    if isinstance(init, Map):
        if init.lattice is not None:
            return init.lattice.shape
    elif np.ndim(init) > 2:
        return np.shape(init)[:-1]
    raise ValueError("pass a shape with this init: a flat codebook does not say what its shape is")
