"""Train on a Dask array, whose rows stay with the workers of a cluster.

The data is simulated, by the workers: four million stars of a spiral galaxy. For rows in files, use
`dask.dataframe.read_parquet` or `dask.array.from_zarr`, and give `Client` a real cluster's address.
"""

import dask.array as da
import numpy as np
from distributed import Client
from matplotlib import pyplot

import csom


def make_stars(n_stars):
    rng, chunks = da.random.default_rng(0), 500_000
    radius = rng.uniform(0, 3, n_stars, chunks=chunks)
    angle = 1.2 * radius + np.pi * rng.integers(2, size=n_stars, chunks=chunks)
    blur = rng.normal(0, 0.15, (n_stars, 2), chunks=(chunks, 2))
    return da.stack([radius * da.cos(angle), radius * da.sin(angle)], axis=1).rechunk({1: 2}) + blur


if __name__ == "__main__":  # the workers import this file
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        stars = make_stars(4_000_000).persist()
        som = csom.SOM((50,), random_state=0).fit(stars)  # a chain of units
        units = som.predict(stars)  # lazy, as is labels_
        counts = da.bincount(units, minlength=50).compute()
        some = stars[::400].compute()

    error = csom.metrics.quantization_error(som, some)
    print(f"50 units win {counts.min():,} to {counts.max():,} of the {counts.sum():,} stars each")
    print(f"A star lies {error:.2f} from its unit, on average")
    assert counts.sum() == 4_000_000 and error < 0.25

    figure, ax = pyplot.subplots(figsize=(5.5, 3.7), layout="constrained")
    csom.plot.net(som, some, title="The chain, over one star in 400", ax=ax)
    ax.set(aspect="equal", xlabel="", ylabel="")
    figure.savefig("dask_cluster.png")
