"""The formulas of docs/formulas.md in plain NumPy float64, sharing no code with csom."""

import numpy as np

METRICS = ["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming"]


def distances(X, W, metric="euclidean", p=2, factor=1.0):
    X, W = np.asarray(X, dtype=float), np.asarray(W, dtype=float)
    return np.concatenate(
        [_distances(X[i : i + 256], W, metric, p, factor) for i in range(0, len(X), 256)]
    )


def _distances(X, W, metric, p, factor):
    seen = ~np.isnan(X) & (np.asarray(factor) > 0)
    X = np.where(seen, X, 0)
    gaps = abs((X[:, None] - W) * factor) * seen[:, None]
    if metric == "euclidean":
        out = np.sqrt((gaps**2).sum(axis=2))
    elif metric == "manhattan":
        out = gaps.sum(axis=2)
    elif metric == "chebyshev":
        out = gaps.max(axis=2)
    elif metric == "minkowski":
        out = (gaps**p).sum(axis=2) ** (1 / p)
    elif metric == "hamming":
        out = ((gaps > 0) * factor).sum(axis=2)
    else:
        a, b = (X * factor)[:, None], W * factor * seen[:, None]
        lengths = np.sqrt((a**2).sum(axis=2)) * np.sqrt((b**2).sum(axis=2))
        out = 1 - (a * b).sum(axis=2) / np.where(lengths > 0, lengths, np.inf)
    out[~seen.any(axis=1)] = np.nan
    return out


def winners(D, k=1):
    best = np.argsort(D, axis=1, kind="stable")[:, :k]
    best[np.isnan(D[:, 0])] = -1
    return best[:, 0] if k == 1 else best


def lattice_distances(lattice):
    gaps = abs(lattice.positions[:, None] - lattice.positions)
    for axis, (n, wraps) in enumerate(zip(lattice.shape, lattice.toroidal, strict=True)):
        if wraps and n > 1:
            hex_rows = lattice.kind != "rect" and axis == len(lattice.shape) - 2
            period = n * (np.sqrt(3) / 2 if hex_rows else 1)
            gaps[..., axis] = np.minimum(gaps[..., axis], period - gaps[..., axis])
    return np.sqrt((gaps**2).sum(axis=2))


def neighborhood(G, name, radius):
    if radius == 0:
        return (G == 0).astype(float)
    inside = radius + 1e-9 >= G
    if name == "epanechnikov":
        return np.where(radius - 1e-9 > G, 1 - (G / radius) ** 2, 0)
    if name == "bubble":
        return inside.astype(float)
    return np.exp(-(G**2) / (2 * radius**2)) * (inside if name == "cut_gaussian" else 1)


def unit_length(rows, factor=1.0):
    return rows / np.sqrt(np.nansum((rows * factor) ** 2, axis=-1, keepdims=True))


def batch(X, W, lattice, radii, name="gaussian", weights=None, metric="euclidean", p=2, factor=1.0):
    """Gives the codebook, and each epoch's error."""
    G, W, errors = lattice_distances(lattice), np.array(W, dtype=float), []
    X = np.array(X, dtype=float)
    weights = np.ones(len(X)) if weights is None else weights
    if metric == "cosine":
        X, W = unit_length(X, factor), unit_length(W, factor)
    for radius in radii:
        D = distances(X, W, metric, p, factor)
        best = winners(D)
        kept = best >= 0
        errors.append(np.average(D[kept].min(axis=1), weights=weights[kept]))
        H = neighborhood(G, name, radius)[:, best[kept]] * weights[kept]
        totals = H @ ~np.isnan(X[kept])
        W = np.divide(H @ np.nan_to_num(X[kept]), totals, out=W, where=totals > 0)
        if metric == "cosine":
            W = unit_length(W, factor)
    return W, errors


def online(X, W, lattice, rates, radii, name="gaussian", metric="euclidean", p=2, factor=1.0):
    """One step on each row in order. Gives the codebook and the winners."""
    G, W, found = lattice_distances(lattice), np.array(W, dtype=float), []
    for x, rate, radius in zip(np.asarray(X, dtype=float), rates, radii, strict=True):
        best = winners(distances(x[None], W, metric, p, factor))[0]
        found.append(best)
        if best < 0:
            continue
        h = neighborhood(G[best], name, radius) * (G[best] <= 5 * radius + 1e-9)
        target = unit_length(x, factor) if metric == "cosine" else x
        W += rate * h[:, None] * np.nan_to_num(target - W)
        if metric == "cosine":
            W = unit_length(W, factor)
    return W, np.array(found)


def sheet(rng, n, n_features, noise=0.0):
    """Points on a smooth, curved sheet: what a trained codebook looks like."""
    waves = np.random.default_rng(n_features).normal(size=(3, n_features))
    points = np.sin(rng.uniform(-1, 1, (n, 2)) @ waves[:2] + waves[2])
    return points + noise * rng.normal(size=points.shape)


def with_gaps(rng, X, share=0.1):
    return np.where(rng.random(X.shape) < share, np.nan, X).astype(X.dtype)
