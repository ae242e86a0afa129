"""The time and the peak memory of one job. Memory is measured on Linux only."""

import contextlib
import ctypes
import io
import math
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_BUDGET = 0.02  # seconds of repeats, after the first call
_LONG = 1.0  # a call that takes longer gains little from a warm-up, so it is not repeated
_MUCH = 4e7  # bytes
_LINUX = sys.platform == "linux"

# A child's own resource usage would count the memory of the parent that it was forked from.
_REPORT_PEAK = """
import atexit, contextlib, sys
@atexit.register
def report():
    with contextlib.suppress(OSError):
        sys.stderr.write(open("/proc/self/status").read())
"""


class Cost(NamedTuple):
    seconds: float
    bytes: float  # the most that the job held at once, its result included


class Exit(NamedTuple):
    """What a job that ran in a process of its own gives."""

    peak: float


def _field(status: str, name: str) -> float:
    found = re.search(rf"{name}:\s*(\d+) kB", status)
    return 1024 * int(found[1]) if found else math.nan


def _own(name: str) -> float:
    return _field(Path("/proc/self/status").read_text(), name) if _LINUX else math.nan


def _forget_peak() -> None:
    if _LINUX:
        with contextlib.suppress(AttributeError):  # glibc keeps freed memory, which would hide use
            ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")


def _wait_for_idle_threads() -> None:
    """Those of OpenMP and of BLAS spin for a while after their work, and would slow the next."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def python(code: str, *arguments: object) -> Exit:
    command = [sys.executable, "-c", _REPORT_PEAK + code, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RuntimeError(f"{arguments or code} failed:\n{done.stderr}")
    return Exit(_field(done.stderr, "VmHWM"))


def cost_of(call: Callable[[], object]) -> Cost:
    def timed() -> tuple[float, object]:
        began = time.perf_counter()
        result = call()
        return time.perf_counter() - began, result

    _wait_for_idle_threads()
    with contextlib.redirect_stdout(io.StringIO()):
        _forget_peak()
        before = _own("VmRSS")
        first, result = timed()
        if isinstance(result, Exit):  # each run is a new process, so nothing warms up
            return Cost(first, result.peak)
        peak = max(_own("VmHWM") - before, 0)
        del result
        times: list[float] = []
        # On a virtual machine, memory that was never touched can make a call or two very slow.
        while first < _LONG and (sum(times) < _BUDGET or (peak > _MUCH and len(times) < 2)):
            times.append(timed()[0])
    return Cost(min([first, *times]), peak)
