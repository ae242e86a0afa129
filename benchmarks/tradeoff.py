"""Time against quantization error, for csom and its peers. Takes the picture's path."""

import sys

import peers
import workloads
from goals import fit
from matplotlib.figure import Figure
from timing import best_time, quality

PANELS = [("letters", 20), ("pixels", 16), ("shuttle", 30), ("fashion32", 50)]


def contenders(X, side):
    """For each line of the plot, its colour and marker, and a call for each point."""

    def csom_fit(epochs):
        return lambda: fit(X, side, epochs=epochs).codebook_

    return {
        "csom, default": ("#0072B2", "*", [csom_fit(None)]),
        "csom, 3 to 40 epochs": ("#0072B2", "o", [csom_fit(n) for n in (3, 5, 10, 20, 40)]),
        "fastersom, 3 to 20 epochs": (
            "#D55E00",
            "s",
            [lambda n=n: peers.fit_fastersom(X, side, n) for n in (3, 5, 10, 20)],
        ),
        "XPySom, 10 epochs": ("#009E73", "D", [lambda: peers.fit_xpysom(X, side)]),
        "numbasom, 5,000 to 80,000 steps": (
            "#CC79A7",
            "^",
            [lambda n=n: peers.fit_numbasom(X, side, n) for n in (5000, 20_000, 80_000)],
        ),
    }


figure = Figure(figsize=(9, 6.5), layout="constrained")
for ax, (name, side) in zip(figure.subplots(2, 2).flat, PANELS, strict=True):
    X = workloads.rows(name)
    peers.fit_numbasom(X, side, 1)
    for label, (colour, marker, calls) in contenders(X, side).items():
        times, codebooks = zip(*(best_time(call, 0.1) for call in calls), strict=True)
        errors = [quality(codebook, side, X)[0] for codebook in codebooks]
        size = 14 if marker == "*" else 5
        ax.plot(times, errors, color=colour, marker=marker, markersize=size, label=label)
    ax.set(title=f"{name}, {side}x{side}", xscale="log")
    ax.set(xlabel="seconds", ylabel="quantization error")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
figure.savefig(sys.argv[1], dpi=90)
