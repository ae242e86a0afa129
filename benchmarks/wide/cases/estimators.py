"""The estimators. Where scikit-learn has no such model, the peer is one that does the same job."""

import numpy as np
from minisom import MiniSom
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import csom
from wide.case import EVERY_WAY, FEATURES, ROWS, UNITS, Case, Peer, minisom
from wide.inputs import N_CLASSES

SEED = {"random_state": 0}


def kmeans(n, X, **options):
    return KMeans(n, **SEED, **options).fit(X)


def stream(estimator, batches):
    for batch in batches:
        estimator.partial_fit(batch)


def online_by_minisom(shape, X):
    MiniSom(*shape, X.shape[1], random_seed=0).train(X, len(X), random_order=True)


def som_with(title, **options):
    return Case(
        f"SOM.fit, {title}", lambda shape, X: csom.SOM(shape, **SEED, **options).fit(X), None,
        (ROWS, UNITS),
    )  # fmt: skip


def layer_with(remedy):
    return Case(
        f"CompetitiveLayer.fit, remedy {remedy}",
        lambda k, X: csom.CompetitiveLayer(k, remedy=remedy, **SEED).fit(X),
        Peer("KMeans", lambda k, X: kmeans(k, X)),
    )


def kernel_model(n, last):
    return make_pipeline(Nystroem(gamma=0.005, n_components=n, **SEED), last)


def answers(ours, theirs, peer_name, target, *methods):
    """A case for each method of a fitted estimator, beside the same method of its peer."""

    def job(estimator, method):
        def answer(
            X,
            truth=lambda inputs: getattr(inputs, target),
            model=lambda inputs: inputs.fitted(estimator, target),
        ):
            return getattr(model, method)(*((X, truth) if method == "score" else (X,)))

        return answer

    return [
        Case(
            f"{type(ours).__name__}.{method}",
            job(ours, method),
            Peer(peer_name, job(theirs, method)) if hasattr(theirs, method) else None,
            share=0.25,
        )
        for method in methods
    ]


CASES = [
    Case(
        "SOM.fit",
        lambda shape, X: csom.SOM(shape, **SEED).fit(X),
        Peer(
            "KMeans, 10 passes",
            lambda n_units, X: kmeans(n_units, X, init="random", n_init=1, max_iter=10),
        ),
        EVERY_WAY,
    ),
    Case("SOM.fit, no settings", lambda frame: csom.SOM().fit(frame), needs={ROWS: 32}),
    Case(
        "SOM.fit, 10 epochs",
        lambda shape, X32: csom.SOM(shape, epochs=10, **SEED).fit(X32),
        Peer(
            "KMeans, 10 passes",
            lambda n_units, X32: kmeans(n_units, X32, init="random", n_init=1, max_iter=10),
        ),
        EVERY_WAY,
    ),
    Case(
        "SOM.fit, 1 online epoch",
        lambda shape, X: csom.SOM(shape, algorithm="online", epochs=1, **SEED).fit(X),
        minisom(online_by_minisom),
        EVERY_WAY,
    ),
    Case(
        "SOM.fit, with gaps",
        lambda shape, holed: csom.SOM(shape, **SEED).fit(holed),
        None,
        EVERY_WAY,
    ),
    Case(
        "SOM.fit, weighted",
        lambda shape, X, y: csom.SOM(shape, **SEED).fit(X, sample_weight=y + 1),
    ),
    som_with("cosine", metric="cosine"),
    som_with("manhattan", metric="manhattan"),
    som_with("chebyshev", metric="chebyshev"),
    som_with("minkowski", metric="minkowski", p=3),
    Case(
        "SOM.fit, hamming",
        lambda shape, codes: csom.SOM(shape, metric="hamming", **SEED).fit(codes),
        grows=(ROWS, UNITS),
    ),
    som_with("a bubble on a torus", neighborhood="bubble", toroidal=True),
    som_with("a random lattice", lattice="random"),
    Case(
        "SOM.partial_fit, batches of 500",
        lambda shape, batches: stream(csom.SOM(shape, **SEED), batches),
        Peer(
            "MiniBatchKMeans",
            lambda n_units, batches: stream(MiniBatchKMeans(n_units, **SEED), batches),
        ),
    ),
    Case("SOM.fit_predict", lambda shape, X: csom.SOM(shape, **SEED).fit_predict(X)),
    Case(
        "SOM.predict",
        lambda som, X: som.predict(X),
        Peer("KMeans", lambda kmeans, X: kmeans.predict(X)),
    ),
    Case(
        "SOM.predict, one row",
        lambda som, X: som.predict(X[:1]),
        Peer("KMeans", lambda kmeans, X: kmeans.predict(X[:1])),
        grows=(),
    ),
    Case(
        "SOM.transform",
        lambda som, X: som.transform(X),
        Peer("KMeans", lambda kmeans, X: kmeans.transform(X)),
        EVERY_WAY,
        share=0.25,
    ),
    Case(
        "SOM.score", lambda som, X: som.score(X), Peer("KMeans", lambda kmeans, X: kmeans.score(X))
    ),
    Case(
        "CompetitiveLayer.fit",
        lambda k, X: csom.CompetitiveLayer(k, **SEED).fit(X),
        Peer("KMeans", lambda k, X: kmeans(k, X)),
        EVERY_WAY,
    ),
    *map(layer_with, ("bias", "conscience", "convex", "noise", "neighborhood")),
    Case(
        "CompetitiveLayer.partial_fit, batches of 500",
        lambda k, batches: stream(csom.CompetitiveLayer(k, **SEED), batches),
        Peer("MiniBatchKMeans", lambda k, batches: stream(MiniBatchKMeans(k, **SEED), batches)),
        (ROWS, UNITS),
    ),
    *answers(csom.CompetitiveLayer(31, **SEED), None, "", "y", "activations"),
    Case(
        "LVQ.fit",
        lambda k, X, y: csom.LVQ(max(1, k // N_CLASSES), **SEED).fit(X, y),
        Peer(
            "KMeans on each class",
            lambda k, X, y: [kmeans(max(1, k // N_CLASSES), X[y == c]) for c in np.unique(y)],
        ),
        EVERY_WAY,
        needs={UNITS: 32},  # its steps grow with the prototypes
    ),
    Case("LVQ.fit, lvq3", lambda X, words: csom.LVQ(rule="lvq3", **SEED).fit(X, words)),
    *answers(csom.LVQ(**SEED), None, "", "y", "predict", "predict_proba", "score"),
    Case(
        "SOMClassifier.fit",
        lambda shape, X, y: csom.SOMClassifier(shape, **SEED).fit(X, y),
        grows=EVERY_WAY,
    ),
    *answers(
        csom.SOMClassifier((14, 18), **SEED),
        KNeighborsClassifier(),
        "5 nearest rows",
        "y",
        "predict",
        "predict_proba",
    ),
    Case(
        "SOMRegressor.fit",
        lambda shape, X, target: csom.SOMRegressor(shape, **SEED).fit(X, target),
        grows=EVERY_WAY,
    ),
    *answers(
        csom.SOMRegressor((14, 18), k=3, **SEED),
        KNeighborsRegressor(),
        "5 nearest rows",
        "target",
        "predict",
        "score",
    ),
    Case(
        "RBFClassifier.fit",
        lambda X, y: csom.RBFClassifier(**SEED).fit(X, y),
        Peer("Nystroem and ridge", lambda X, y: kernel_model(100, RidgeClassifier()).fit(X, y)),
        (ROWS, FEATURES),
    ),
    *answers(
        csom.RBFClassifier(**SEED),
        kernel_model(100, RidgeClassifier()),
        "Nystroem and ridge",
        "y",
        "predict",
        "predict_proba",
        "decision_function",
        "activations",
    ),
    Case(
        "RBFRegressor.fit",
        lambda k, X, target: csom.RBFRegressor(3 * k, **SEED).fit(X, target),
        Peer(
            "Nystroem and ridge", lambda k, X, target: kernel_model(3 * k, Ridge()).fit(X, target)
        ),
        (ROWS, UNITS),
        needs={UNITS: 100},  # the normal equations
    ),
    *answers(
        csom.RBFRegressor(**SEED),
        kernel_model(100, Ridge()),
        "Nystroem and ridge",
        "target",
        "predict",
    ),
]
