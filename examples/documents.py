"""Map documents by their words, from a sparse matrix.

The documents are the docstrings of SciPy's functions. Training never sees their packages.
"""

import inspect
import re

import numpy as np
from matplotlib import pyplot
from scipy import integrate, interpolate, linalg, ndimage, optimize, signal, special, stats
from sklearn.feature_extraction.text import TfidfVectorizer

import csom

texts, packages = [], []
for package in (integrate, interpolate, linalg, ndimage, optimize, signal, special, stats):
    for name, function in inspect.getmembers(package, callable):
        text = re.split("\n(?:References|Examples)\n", inspect.getdoc(function) or "")[0]
        if name in package.__all__ and len(text) > 300:
            texts.append(text)
            packages.append(package.__name__.removeprefix("scipy."))

words = TfidfVectorizer(
    token_pattern=r"\b[a-z]{4,}\b", stop_words="english", min_df=3, max_df=0.1, sublinear_tf=True
)
X = words.fit_transform(texts)
print(f"{X.shape[0]:,} documents of {X.shape[1]:,} words, {X.nnz / np.prod(X.shape):.1%} non-zero")

som = csom.SOM((9, 9), metric="cosine", random_state=0).fit(X)
purity = csom.metrics.purity(som, X, packages)
print(f"{purity:.0%} of the documents are from their unit's commonest package")
assert purity > 0.8

query = "design a digital lowpass filter with this cutoff frequency"
answer = som.map_.with_labels(X, packages).predict(words.transform([query]))[0]
print(f"To {query}, look in scipy.{answer}")
assert answer == "signal"

figure, ax = pyplot.subplots(figsize=(9.5, 7.2), layout="constrained")
top_words = words.get_feature_names_out()[som.codebook_.argmax(axis=1)]
csom.plot.labels(som, X, packages, text=top_words, title="Each unit's top word", ax=ax)
figure.savefig("documents.png")
