"""Data files, map files and result files."""

import pickle

import numpy as np
import polars as pl

import csom
from csom import io
from wide.case import FEATURES, ROWS, UNITS, Case, numpy, polars
from wide.inputs import file

CSV, PARQUET, NPY, DAT, LRN = (
    file(f"data.{end}") for end in ("csv", "parquet", "npy", "dat", "lrn")
)
BM, CLS, UMX = file("map.bm"), file("map.cls"), file("map.umx")


def polars_frame(X, words, names):
    return pl.DataFrame(X, names, orient="row").with_columns(label=pl.Series(words.tolist()))


def classes_of(inputs):
    return io.read_classes(inputs.file("map.cls"))


def data_file(suffix, read=None, write=None, **options):
    data, labelled = file(f"data.{suffix}"), suffix not in ("npy", "lrn")

    def save(folder, X, words, names):
        extras = (words if labelled else None, None if suffix == "npy" else names)
        io.write_data(folder / f"out.{suffix}", X, *extras)

    return [
        Case(f"io.read_data, .{suffix}", lambda path=data: io.read_data(path), read, **options),
        Case(f"io.write_data, .{suffix}", save, write, **options),
    ]


def map_file(suffix):
    path, grows = file(f"map.{suffix}"), (UNITS, FEATURES)
    return [
        Case(
            f"Map.save, .{suffix}",
            lambda m, folder: m.save(folder / f"out.{suffix}", lossy=True),
            grows=grows,
        ),
        Case(f"load, .{suffix}", lambda path=path: csom.load(path), grows=grows),
    ]


CASES = [
    *data_file(
        "csv",
        polars(lambda path=CSV: pl.read_csv(path).select(pl.col(float)).to_numpy(order="c")),
        polars(
            lambda folder, X, words, names: polars_frame(X, words, names).write_csv(
                folder / "out.csv"
            )
        ),
        grows=(ROWS, FEATURES),
    ),
    Case(
        "io.read_chunks, .csv",
        lambda path=CSV: sum(len(chunk.X) for chunk in io.read_chunks(path)),
        also="io.Dataset",
    ),
    *data_file(
        "parquet",
        polars(
            lambda path=PARQUET: pl.read_parquet(path).select(pl.col(float)).to_numpy(order="c")
        ),
        polars(
            lambda folder, X, words, names: polars_frame(X, words, names).write_parquet(
                folder / "out.parquet"
            )
        ),
    ),
    *data_file(
        "npy",
        numpy(lambda path=NPY: np.load(path)),
        numpy(lambda folder, X: np.save(folder / "out.npy", X)),
    ),
    *data_file(
        "dat",
        numpy(lambda X, path=DAT: np.loadtxt(path, skiprows=1, usecols=range(X.shape[1]))),
        numpy(lambda folder, X: np.savetxt(folder / "out.dat", X, "%.17g")),
        share=0.1,
    ),
    *data_file(
        "lrn",
        numpy(lambda path=LRN: np.loadtxt(path, comments="%")),
        numpy(lambda folder, X: np.savetxt(folder / "out.lrn", X, "%.17g")),
        share=0.1,
    ),
    *data_file("xlsx", share=0.025),
    *map_file("csom"),
    *map_file("cod"),
    *map_file("wts"),
    Case("Map, pickled and back", lambda m: pickle.loads(pickle.dumps(m)), grows=(UNITS,)),
    Case("Map.export_c", lambda m, folder: m.export_c(folder / "out.h"), grows=(UNITS,)),
    Case("io.write_winners", lambda m, X, folder: io.write_winners(folder / "out.bm", m, X)),
    Case(
        "io.read_winners",
        lambda path=BM: io.read_winners(path),
        numpy(lambda path=BM: np.loadtxt(path, comments="%")),
        also="io.Winners",
    ),
    Case("io.write_classes", lambda words, folder: io.write_classes(folder / "out.cls", words)),
    Case(
        "io.read_classes",
        lambda path=CLS: io.read_classes(path),
        numpy(lambda path=CLS: np.loadtxt(path, comments="%")),
        also="io.Classes",
    ),
    Case(
        "io.Classes.labels_of",
        lambda classes=classes_of: classes.labels_of(classes.keys[::-1]),
    ),
    Case(
        "io.write_umatrix",
        lambda m, folder: io.write_umatrix(folder / "out.umx", m.umatrix()),
        grows=(UNITS,),
    ),
    Case("io.read_umatrix", lambda path=UMX: io.read_umatrix(path), grows=(UNITS,)),
]
