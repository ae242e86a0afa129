"""Train a map on handwritten digits, and draw each unit. Takes the picture's path."""

import sys
import time
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import csom

X, y = load_digits(return_X_y=True)
som = csom.SOM((14, 14), lattice="rect", random_state=0)
began = time.perf_counter()
som.fit(X)
print(f"Trained a 14x14 map on {len(X):,} digits in {1000 * (time.perf_counter() - began):.0f} ms")
print(f"Quantization error {csom.metrics.quantization_error(som, X):.2f}")
print(f"Topographic error {csom.metrics.topographic_error(som, X):.3f}")
print(
    f"{(som.map_.with_labels(X, y).predict(X) == y).mean():.1%} share their unit's commonest label"
)

figure = Figure(figsize=(11, 5.4), layout="constrained")
units, borders = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
units.imshow(som.codebook_.reshape(14, 14, 8, 8).swapaxes(1, 2).reshape(112, 112), cmap="gray_r")
units.set_title("The units")
figure.colorbar(borders.imshow(som.map_.umatrix()), shrink=0.8)
borders.set_title("U-matrix: mean distance to the neighbours")
path = Path(sys.argv[1] if len(sys.argv) > 1 else "digits.png")
path.parent.mkdir(parents=True, exist_ok=True)
figure.savefig(path)
print(f"Wrote {path}")
