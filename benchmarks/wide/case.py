"""What a row of the table is."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

# Its parameters name the attributes of `Inputs` that it needs. Making those is not timed.
Job = Callable[..., object]

ROWS, UNITS, FEATURES = "rows", "units", "features"
EVERY_WAY = (ROWS, UNITS, FEATURES)


class Peer(NamedTuple):
    name: str
    job: Job


@dataclass(frozen=True)
class Case:
    """`title` is the public name that is timed, and after a comma how it is called."""

    title: str
    job: Job
    peer: Peer | None = None
    grows: tuple[str, ...] = (ROWS,)  # each of these is made ten times as large in its turn
    needs: dict[str, float] = field(default_factory=dict)  # growth that the job needs, if not 10
    share: float = 1  # of the usual rows, for jobs that are slow by nature
    also: str = ""  # other public names that the job runs, or whose instances it gives

    @property
    def names(self) -> list[str]:
        return [self.title.split(",")[0], *re.findall(r"[\w.]+", self.also)]


def numpy(job: Job) -> Peer:
    return Peer("NumPy", job)


def scipy(job: Job) -> Peer:
    return Peer("SciPy", job)


def sklearn(job: Job) -> Peer:
    return Peer("scikit-learn", job)


def minisom(job: Job) -> Peer:
    return Peer("MiniSom", job)


def polars(job: Job) -> Peer:
    return Peer("polars", job)
