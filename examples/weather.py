"""Find the weather patterns in thirty winters of daily pressure maps.

The data is simulated: a wave that drifts east, a seesaw between north and south, and smooth noise.
A plateau is masked, as high ground is in real fields of sea-level pressure.
"""

import numpy as np
from matplotlib import pyplot
from scipy.ndimage import gaussian_filter

import csom

rng = np.random.default_rng(0)
lat, lon = np.meshgrid(np.arange(80, 19, -2.5), np.arange(-60, 21, 2.5), indexing="ij")
n_days = 30 * 90
phase = np.cumsum(rng.normal(0.3, 0.3, n_days))[:, None, None]
seesaw = 4 * gaussian_filter(rng.normal(size=(n_days, 1, 1)), (4, 0, 0))
wave = np.exp(-(((lat - 50) / 14) ** 2)) * np.cos(np.radians(4.5 * lon) - phase)
signal = 10 * wave + 4 * seesaw * np.sin(np.radians(5 * (lat - 50)))
pressure = signal + 35 * gaussian_filter(rng.normal(size=signal.shape), (0, 3, 3))
plateau = np.hypot(lat - 71, (lon + 42) / 1.5) < 7
pressure = np.ma.masked_array(pressure, np.broadcast_to(plateau, pressure.shape))

# Each day is a row, and each cell a feature. A cell's area shrinks with the cosine of its latitude,
# and distances square the weights. Cells that never have a value get no weight.
days = pressure.reshape(n_days, -1)
weight = np.where(plateau, 0, np.sqrt(np.cos(np.radians(lat))))
som = csom.SOM((3, 4), lattice="rect", feature_weight=weight.ravel(), random_state=0).fit(days)

left = days - som.map_.quantize(days)
explained = 1 - ((left * weight.ravel()) ** 2).sum() / ((days * weight.ravel()) ** 2).sum()
print(f"Twelve patterns explain {explained:.0%} of the variance, by area")
print(f"A pattern lasts {n_days / np.count_nonzero(np.diff(som.labels_)):.1f} days on average")
assert explained > 0.5

figure, axes = pyplot.subplots(1, 2, figsize=(9, 4), width_ratios=[5, 3], layout="constrained")
patterns = csom.plot.tiles(
    som, lat.shape, cmap="coolwarm", vmin=-12, vmax=12, title="Patterns", ax=axes[0]
)
figure.colorbar(patterns, label="Pressure anomaly, hPa", shrink=0.8)
csom.plot.hits(som, days, title="Days", colorbar=False, ax=axes[1])
figure.savefig("weather.png")
