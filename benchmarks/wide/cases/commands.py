"""The command line. Each run is a new process, so it includes Python's start and the imports."""

from wide.case import UNITS, Case, Peer, polars
from wide.inputs import file
from wide.measure import python

DATA, MAP = file("data.csv"), file("map.csom")

KMEANS = """
import polars as pl
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
KMeans(7, random_state=0).fit(scale(pl.read_csv(sys.argv[1]).select(pl.col(float)).to_numpy()))
"""
COPY = "import polars as pl; getattr(pl.read_csv(sys.argv[1]), sys.argv[2])(sys.argv[3])"


def csom(*arguments):
    return python("from csom._cli import main; sys.exit(main())", *arguments)


CASES = [
    Case(
        "import csom",
        lambda: python("import csom"),
        Peer("import numpy", lambda: python("import numpy")),
        (),
    ),
    Case(
        "import csom, and SOM",
        lambda: python("from csom import SOM"),
        Peer("KMeans", lambda: python("from sklearn.cluster import KMeans")),
        (),
    ),
    Case(
        "csom fit",
        lambda folder, data=DATA: csom("fit", data, "-o", folder / "out.csom"),
        Peer("polars and KMeans", lambda data=DATA: python(KMEANS, data)),
    ),
    Case(
        "csom fit, --target",
        lambda folder, data=DATA: csom("fit", data, "--target", "label", "-o", folder / "out.csom"),
    ),
    Case(
        "csom predict",
        lambda folder, model=MAP, data=DATA: csom("predict", model, data, "-o", folder / "out.csv"),
        Peer(
            "polars, copying",
            lambda folder, data=DATA: python(COPY, data, "write_csv", folder / "out.csv"),
        ),
    ),
    Case(
        "csom report",
        lambda folder, model=MAP, data=DATA: csom("report", model, data, "-o", folder / "out.html"),
    ),
    Case("csom info, of data", lambda data=DATA: csom("info", data)),
    Case("csom info, of a map", lambda model=MAP: csom("info", model), grows=(UNITS,)),
    Case(
        "csom convert",
        lambda folder, data=DATA: csom("convert", data, folder / "out.parquet"),
        polars(
            lambda folder, data=DATA: python(COPY, data, "write_parquet", folder / "out.parquet")
        ),
    ),
    Case(
        "csom export-c",
        lambda folder, model=MAP: csom("export-c", model, "-o", folder / "out.h"),
        grows=(UNITS,),
    ),
]
