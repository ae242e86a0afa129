"""How well `SOM(n_clusters="auto")` finds known groups, beside HDBSCAN and KMeans.

Usage: clusters.py [name ...]. Set CSOM_SAMPLES to a folder of FCPS .lrn and .cls files to
include them. Scores are adjusted Rand indices, averaged over the seeds. KMeans is told the
true number of groups.
"""

import os
import sys
from pathlib import Path

import numpy as np
from groups import GROUPED, UNGROUPED
from sklearn import datasets
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from timing import print_header, print_row

import csom

SEEDS = range(200, 205)  # none of these took part in choosing the method's constants


def fcps():
    folder = Path(os.environ.get("CSOM_SAMPLES", "."))
    for path in sorted(folder.glob("*.cls")):
        X, y = (np.loadtxt(path.with_suffix(end), comments="%") for end in (".lrn", ".cls"))
        yield path.stem, lambda rng, X=X, y=y: (X[:, 1:], y[:, 1])


def real():
    for name in ("iris", "wine", "digits", "breast_cancer"):
        yield name, lambda rng, name=name: getattr(datasets, f"load_{name}")(return_X_y=True)


def ungrouped():
    for name, make in UNGROUPED.items():
        yield name, lambda rng, make=make: (X := make(rng), np.zeros(len(X)))


def measure(make, seed):
    X, y = make(np.random.default_rng(seed))
    raw = csom.SOM(n_clusters="auto", random_state=seed).fit_predict(X)
    standard = csom.SOM(n_clusters="auto", scale="standard", random_state=seed).fit_predict(X)
    peers = [HDBSCAN(copy=True), KMeans(len(set(y)), n_init=4, random_state=seed)]
    found = [raw, standard, *(peer.fit_predict(scale(X)) for peer in peers)]
    return [adjusted_rand_score(y, labels) for labels in found], (
        len(set(y)),
        raw.max() + 1,
        standard.max() + 1,
    )


FAMILIES = {"FCPS": fcps, "generated": GROUPED.items, "ungrouped": ungrouped, "real": real}

for family in sys.argv[1:] or FAMILIES:
    print_header(
        family,
        "Data",
        "Groups",
        "csom",
        "Found",
        "csom, standardised",
        "Found",
        "HDBSCAN",
        "KMeans",
    )
    table = []
    for name, make in FAMILIES[family]():
        scores, counts = map(np.array, zip(*(measure(make, seed) for seed in SEEDS), strict=True))
        table.append(scores.mean(axis=0))
        raw, standard, *peers = (f"{score:.2f}" for score in table[-1])
        spans = ["-".join(map(str, sorted({min(column), max(column)}))) for column in counts.T]
        print_row(name, spans[0], raw, spans[1], standard, spans[2], *peers)
    if table:
        raw, standard, *peers = (f"{score:.2f}" for score in np.mean(table, axis=0))
        print_row("mean", "", raw, "", standard, "", *peers)
