"""How everything here is timed, scored and printed."""

import contextlib
import io
import math
import platform
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

import numpy as np

import csom


def best_time(call: Callable[[], object], budget: float = 1.0) -> tuple[float, object]:
    """The least time of repeated calls after a warm-up, and the last result.

    A call that takes over three budgets is timed once: warming up would not change it.
    """
    time.sleep(0.15)  # the last contender's idle threads spin for a while
    times: list[float] = []
    with contextlib.redirect_stdout(io.StringIO()):
        while len(times) < 3 or sum(times[1:]) < budget:
            began = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - began)
            if times[0] > 3 * budget:
                return times[0], result
    return min(times[1:]), result


def best_time_each(call: Callable[[np.ndarray], object], rows: np.ndarray) -> float:
    """The time of one call, over a loop through different rows."""
    samples = list(rows)

    def loop() -> None:
        for sample in samples:
            call(sample)

    return best_time(loop, 0.3)[0] / len(samples)


def quality(codebook: np.ndarray, side: int, X: np.ndarray) -> tuple[float, float]:
    """Quantization and topographic error on a square rectangular map: one routine for all."""
    found = csom.Map(np.reshape(codebook, (side * side, -1)), csom.Lattice((side, side), "rect"))
    return csom.metrics.quantization_error(found, X), csom.metrics.topographic_error(found, X)


def geometric_mean(ratios: Sequence[float]) -> float:
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def seconds(value: float) -> str:
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 5e-4 / 5 else (1e6, "µs")
    return f"{float(f'{value * scale:.3g}'):g} {unit}"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_machine(*packages: str) -> None:
    cpu = platform.processor()
    with contextlib.suppress(OSError, IndexError):
        cpu = Path("/proc/cpuinfo").read_text().split("model name")[1].split("\n")[0].strip("\t: ")
    print(f"{cpu}, {platform.system()}, Python {platform.python_version()}")
    csom.show_config()
    if packages:
        print(", ".join(f"{name} {metadata.version(name)}" for name in packages))
