"""Map handwritten digits, and read new ones with the map.

The digits are by E. Alpaydin and C. Kaynak, and come from the UCI Machine Learning Repository.
"""

from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import csom

X, X_new, y, y_new = train_test_split(*load_digits(return_X_y=True), random_state=0)

som = csom.SOM((16, 14), n_clusters="auto", random_state=0).fit(X)
print(f"Quantization error {csom.metrics.quantization_error(som, X):.1f}")
print(f"Topographic error {csom.metrics.topographic_error(som, X):.3f}")

reader = som.map_.with_labels(X, y)  # the labels only name the units, after training
right = (reader.predict(X_new) == y_new).mean()
print(f"The map reads {right:.1%} of {len(X_new)} new digits right")
assert right > 0.9

figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.7), layout="constrained")
csom.plot.tiles(som, (8, 8), ax=axes[0])
csom.plot.umatrix(som, ax=axes[1])
csom.plot.labels(reader, title="Labels, and the clusters' borders", ax=axes[2])
csom.plot.borders(som, ax=axes[2])
figure.savefig("digits.png")
