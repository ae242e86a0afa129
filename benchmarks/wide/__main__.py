"""Time every public feature of csom: PYTHONPATH=benchmarks python -m wide [PATTERN ...]

A pattern is a regular expression, which is looked for in "section/title".
"""

import argparse
import functools
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import threadpoolctl
from timing import geometric_mean, print_header, print_machine, print_row, seconds

from wide.case import Case, Job
from wide.cases import SECTIONS
from wide.inputs import SMALL, USUAL, Inputs, Size
from wide.measure import Cost, cost_of
from wide.public import untimed

COLUMNS = (
    "Feature", "Small", "Usual", "Ten times", "Time grows", "Peak memory", "Peer",
    "Peer's time / csom's", "Flags",
)  # fmt: skip
# An input that outgrows a cache costs more for each value, and small figures are mostly noise.
SLACK, LEAST_SECONDS, LEAST_BYTES = 2, 0.02, 8e6
BEHIND = 0.8
PEER_LIMIT = 0.25  # seconds on the usual input, past which a peer is spared the larger ones


def costs(
    job: Job, sizes: list[Size], inputs: Callable[[Size], Inputs], limit: float
) -> list[Cost]:
    found: list[Cost] = []
    for size in sizes:
        if len(found) < 2 or found[1].seconds < limit:
            found.append(cost_of(inputs(size).bind(job)))
    return found


def flags(usual: Cost, large: Cost, needed: float, leads: list[float]) -> list[str]:
    most = SLACK * needed
    raised = {
        "time grows": large.seconds > max(most * usual.seconds, LEAST_SECONDS),
        "memory grows": large.bytes > most * max(usual.bytes, LEAST_BYTES / SLACK),
        "behind": min(leads[1:], default=1) < BEHIND,
    }
    return [flag for flag, is_raised in raised.items() if is_raised]


def run(case: Case, inputs: Callable[[Size], Inputs]) -> tuple[float | None, bool]:
    """Print a row for each way of growing. Gives the usual lead, and whether a flag was raised."""
    usual_size, flagged = USUAL.with_share(case.share), False
    sizes = [SMALL, usual_size, *map(usual_size.times_ten, case.grows)]
    ours = costs(case.job, sizes, inputs, float("inf"))
    theirs = costs(case.peer.job, sizes, inputs, PEER_LIMIT) if case.peer else []
    leads = [their.seconds / our.seconds for our, their in zip(ours, theirs, strict=False)]
    small, usual = ours[:2]
    for at, way in enumerate(case.grows or [None], 2):
        large, shown = ours[at] if way else usual, leads[:2] + leads[at : at + 1]
        raised = flags(usual, large, case.needs.get(way, 10), shown)
        flagged |= bool(raised)
        print_row(
            case.title + (f" ({usual_size.rows:,} rows)" if case.share != 1 else ""),
            seconds(small.seconds),
            seconds(usual.seconds),
            f"{way}: {seconds(large.seconds)}" if way else "",
            f"{large.seconds / usual.seconds:.1f}x" if way else "",
            f"{usual.bytes / 1e6:.0f}{f' to {large.bytes / 1e6:.0f}' if way else ''} MB",
            case.peer.name if case.peer else "",
            ", ".join(f"{float(f'{lead:.2g}'):g}" for lead in shown),
            ", ".join(raised),
        )
    return leads[1] if leads else None, flagged


def main() -> None:
    parser = argparse.ArgumentParser(prog="wide", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=", ".join(SECTIONS))
    parser.add_argument("--check", action="store_true", help="only see that every name has a case")
    args = parser.parse_args()
    if names := untimed(case for cases in SECTIONS.values() for case in cases):
        sys.exit(f"public names with no case in benchmarks/wide/cases: {', '.join(names)}")
    if args.check:
        return
    wanted = re.compile("|".join(args.patterns)).search
    chosen = {
        section: found
        for section, cases in SECTIONS.items()
        if (found := [case for case in cases if wanted(f"{section}/{case.title}")])
    }
    if not chosen:
        parser.error("no case matches")
    print_machine("scikit-learn", "scipy", "minisom", "polars", "matplotlib")
    kernels = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    print(f"BLAS kernels: {', '.join(sorted(kernels))}\nSmall: {SMALL}. Usual: {USUAL}.")
    with tempfile.TemporaryDirectory() as folder:
        inputs = functools.cache(lambda size: Inputs(size, Path(folder)))
        for section, cases in chosen.items():
            print_header(section, *COLUMNS)
            leads, flagged = zip(*(run(case, inputs) for case in cases), strict=True)
            print(f"\n{len(cases)} cases, {sum(flagged)} flagged.", end="")
            if leads := [lead for lead in leads if lead]:
                mean = geometric_mean(leads)
                print(f" On the usual input, the {len(leads)} peers take {mean:.1f}x.", end="")
            print()


if __name__ == "__main__":
    main()
