"""Notice something new in a stream, and then get used to it.

Handwritten digits arrive one at a time. The map has never seen a 4, and part of the way through
they start to come. The digits are by E. Alpaydin and C. Kaynak, from the UCI repository.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.utils import shuffle

import csom

X, y = shuffle(*load_digits(return_X_y=True), random_state=0)
training, calibration, before, later = np.split(np.flatnonzero(y != 4), [700, 950, 1200])
order = np.append(before, shuffle(np.append(later, np.flatnonzero(y == 4)), random_state=0))
stream, is_four = X[order], y[order] == 4

# Rows that the map was not trained on give the truer threshold.
som = csom.SOM((10, 10), random_state=0).fit(X[training])
fixed = som.map_.with_threshold(X[calibration], quantile=0.97)

learner = csom.OnlineLearner(fixed, learning_rate=0.1)
current, scores = fixed, []
for number, digit in enumerate(stream):
    scores.append(current.novelty(digit))  # above 1 is odd
    learner.step(digit)
    if number % 10 == 0:
        current = learner.snapshot()

figure, axes = pyplot.subplots(1, 2, figsize=(10, 3.2), sharey=True, layout="constrained")
runs = {"A fixed map": fixed.novelty(stream), "A learning map": np.array(scores)}
for ax, (name, novelty) in zip(axes, runs.items(), strict=True):
    fours, others = novelty[is_four] > 1, novelty[~is_four] > 1
    print(
        f"{name} flags {fours[:10].sum()} of the first ten 4s, {fours[-100:].sum()} of the last "
        f"hundred, and {others.mean():.1%} of the other digits"
    )
    assert fours[:10].mean() >= 0.5 and others.mean() < 0.1
    ax.plot(np.flatnonzero(~is_four), novelty[~is_four], ".", color="silver", label="other digits")
    ax.plot(np.flatnonzero(is_four), novelty[is_four], ".", color="crimson", label="4")
    ax.axhline(1, color="black", linewidth=0.8)
    ax.set(title=name, xlabel="Place in the stream")
axes[0].set_ylabel("Novelty")
axes[0].legend(loc="upper left")
figure.savefig("novelty.png")
