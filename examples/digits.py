"""Train a map on handwritten digits, and draw it. Takes the picture's path."""

import sys
import time
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import csom

X, y = load_digits(return_X_y=True)
som = csom.SOM((16, 14), random_state=0)
began = time.perf_counter()
som.fit(X)
print(f"Trained a 16x14 map on {len(X):,} digits in {1000 * (time.perf_counter() - began):.0f} ms")
print(f"Quantization error {csom.metrics.quantization_error(som, X):.2f}")
print(f"Topographic error {csom.metrics.topographic_error(som, X):.3f}")
print(f"{csom.metrics.purity(som, X, y):.1%} share their unit's commonest label")
segmented = csom.cluster.segment(som, X)

figure = Figure(figsize=(13, 4.4), layout="constrained")
left, middle, right = figure.subplots(1, 3)
csom.plot.tiles(som, (8, 8), ax=left)
csom.plot.umatrix(som, ax=middle)
csom.plot.labels(som, X, y, ax=right)
csom.plot.borders(segmented, ax=right)
right.set_title("Labels, and the clusters found without them")
path = Path(sys.argv[1] if len(sys.argv) > 1 else "digits.png")
path.parent.mkdir(parents=True, exist_ok=True)
figure.savefig(path)
print(f"Wrote {path}")
