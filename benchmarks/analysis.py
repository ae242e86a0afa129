"""Times of clustering, summaries, measures, the report and plots.

Usage: analysis.py tables | plots
"""

import io
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import matplotlib
from sklearn.datasets import make_blobs
from timing import best_time, print_header, print_machine, print_row, seconds

import csom
from csom import cluster, metrics, plot, report

matplotlib.use("Agg")


def tables(page):
    jobs = {
        "segment": lambda m, X, y: cluster.segment(m, X),
        "summarize": lambda m, X, y: cluster.summarize(m, X, groups=y),
        "distortion": lambda m, X, y: metrics.distortion(m, X),
        "combined_error": lambda m, X, y: metrics.combined_error(m, X),
        "trustworthiness": lambda m, X, y: metrics.trustworthiness(m, X),
        "purity": metrics.purity,
        "report.write": lambda m, X, y: report.write(m, X, page, labels=y),
    }
    print_header("Blobs of 16 features, on the default map", "Rows", *jobs, "Report's size")
    for n in (1000, 10_000, 100_000, 1_000_000):
        X, y = make_blobs(n, 16, centers=9, cluster_std=3, random_state=1)
        source = csom.SOM(n_clusters="auto", random_state=0).fit(X).map_
        times = [seconds(best_time(partial(job, source, X, y), 0.2)[0]) for job in jobs.values()]
        print_row(f"{n:,}", *times, f"{os.path.getsize(page) / 1e6:.2f} MB")


def draw(function, *arguments):
    function(*arguments).figure.savefig(io.BytesIO(), format="png")
    matplotlib.pyplot.close("all")


def plots():
    X, y = make_blobs(100_000, 16, centers=9, cluster_std=3, random_state=1)
    extras = dict.fromkeys(["umatrix", "clusters", "components", "tiles", "sammon"], ())
    extras |= {"hits": (X,), "class_shares": (X, y), "rows": (X, y)}
    print_header("From the call to a PNG, with 100,000 rows of 16 features", "Map", *extras)
    for side in (20, 200):
        source = csom.SOM((side, side), n_clusters="auto", random_state=0).fit(X).map_
        calls = [partial(draw, getattr(plot, name), source, *more) for name, more in extras.items()]
        print_row(f"{side}x{side}", *(seconds(best_time(call, 0.2)[0]) for call in calls))


print_machine("matplotlib")
if "plots" in sys.argv:
    plots()
else:
    with tempfile.TemporaryDirectory() as folder:
        tables(Path(folder, "report.html"))
