from collections.abc import Sequence
from typing import Any

from csom._types import Array, Floats, Indices

class Measure:
    def __init__(self, metric: int, p: float, factor: Floats) -> None: ...
    def pairwise(self, table: Array, targets: Floats, out: Array, n_threads: int) -> bool: ...
    def paired(
        self, vectors: Floats, first: Indices, second: Indices, n_threads: int
    ) -> Floats: ...

def pack(source: Array, target: Array, n_threads: int) -> None: ...

class Searcher:
    steps: float
    scan_steps: float
    pruning_lost: bool
    def __init__(
        self, measure: Measure, codebook: Floats, bias: Floats | None = None, n_threads: int = 1
    ) -> None: ...
    def prepare(self, n_threads: int) -> None: ...
    def find(
        self,
        table: Array,
        k: int,
        winners: Indices,
        distances: Floats | None,
        n_threads: int,
        rough: bool = False,
        hinted: bool = False,
        prune: bool = True,
        gaps: bool = True,
    ) -> bool: ...
    def find_one(self, sample: object, measure: bool) -> Any: ...

def principal_components(
    measure: Measure, table: Array, n_axes: int, n_threads: int
) -> tuple[Floats, Floats]: ...

class Geometry:
    def __init__(
        self,
        shape: Sequence[int],
        positions: Floats,
        period: Floats,
        pitch: Sequence[float],
        play: Sequence[float],
        regular: bool,
        hexagonal: bool,
    ) -> None: ...
    def smooth(self, sums: Floats, neighborhood: int, radius: float, n_threads: int) -> None: ...

def aligned_zeros(n_rows: int, width: int) -> Floats: ...

class Tally:
    def __init__(self, measure: Measure, n_units: int, n_rows: int, gaps: bool) -> None: ...
    def add(
        self,
        table: Array,
        first_row: int,
        winners: Indices,
        distances: Floats,
        weights: Floats | None,
        n_threads: int,
    ) -> None: ...
    def close(self, n_threads: int) -> tuple[Floats, float]: ...
    def write_means(self, codebook: Floats, n_threads: int) -> None: ...

class Survey:
    def __init__(self, origin: Floats, n_rows: int) -> None: ...
    def add(self, table: Array, first_row: int, weights: Floats | None, n_threads: int) -> None: ...
    def close(self) -> tuple[Floats, Floats, Floats, Floats, Floats, Array]: ...

class Stepper:
    def __init__(
        self,
        measure: Measure,
        geometry: Geometry,
        neighborhood: int,
        codebook: Floats,
        votes: Floats | None = None,
    ) -> None: ...
    def run(
        self, table: Array, order: Indices, rates: Floats, radii: Floats, n_threads: int
    ) -> tuple[Indices, Floats]: ...
    def codebook(self) -> Floats: ...
    def votes(self) -> Floats | None: ...
