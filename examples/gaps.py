"""Fill the gaps in a table, with a map that was trained on the same incomplete rows.

A fifth of the values are hidden, so that the answers can be checked. The 569 tumours were measured
by Wolberg, Street and Mangasarian, and come from the UCI Machine Learning Repository.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer

import csom

truth = load_breast_cancer(as_frame=True).data
hidden = np.random.default_rng(0).random(truth.shape) < 0.2
X = truth.mask(hidden)
print(f"{X.notna().all(axis=1).sum()} of the {len(X)} rows are complete")

som = csom.SOM(scale="standard", random_state=0).fit(X)
filled = X.copy()
filled[:] = som.map_.impute(X)

ours, means = (
    (abs(guess - truth) / truth.std()).to_numpy()[hidden].mean()
    for guess in (filled, X.fillna(X.mean()))
)
print(f"The map's values are off by {ours:.2f} deviations, and the columns' means by {means:.2f}")
assert ours < 0.6 * means

figure, axes = pyplot.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
for ax, name in zip(axes, ["mean radius", "worst concavity", "texture error"], strict=True):
    gaps = X[name].isna()
    ax.scatter(truth[name][gaps], filled[name][gaps], s=12, label="from the map")
    ax.axline((X[name].mean(),) * 2, slope=1, color="black", linewidth=0.8, label="exact")
    ax.axhline(X[name].mean(), color="gray", linestyle=":", label="the column's mean")
    ax.set(title=name, xlabel="Hidden value")
axes[0].set_ylabel("Filled value")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure.savefig("gaps.png")
