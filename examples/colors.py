"""Reduce a photograph to 64 colours, in a palette whose neighbours are alike.

The photograph is by danielbuechele, under CC BY 2.0, and comes with scikit-learn.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_sample_image

import csom

photo = load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3)

som = csom.SOM((8, 8), lattice="rect", random_state=0).fit(pixels)
palette = som.codebook_.round().astype(np.uint8)
reduced = palette[som.labels_]

even = pixels // 64 * 64 + 32  # 64 colours too: four levels of red, green and blue
ours, theirs = (np.abs(colors - pixels.astype(float)).mean() for colors in (reduced, even))
print(f"{len(pixels):,} pixels in 64 colours are off by {ours:.1f} of 255 levels")
print(f"With an evenly spaced palette, by {theirs:.1f}")
assert ours < theirs / 2

figure, (left, right) = pyplot.subplots(
    1, 2, figsize=(8, 3.5), width_ratios=[3, 2], layout="constrained"
)
left.imshow(reduced.reshape(photo.shape), interpolation="nearest")
left.set_title("In 64 colours")
left.set_axis_off()
csom.plot.tiles(som, (1, 1, 3), title="The palette", ax=right)
figure.savefig("colors.png")
