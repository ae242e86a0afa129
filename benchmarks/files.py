"""Reading, `csom fit` and `csom predict` on a large table. Linux and macOS.

    python benchmarks/files.py [--rows N] [--features N] [FORM ...]

Each figure is one run of a new process, so it includes Python's start and the imports.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import print_header, print_machine, print_row, seconds

FORMS = (
    "plain.csv", "quoted.csv", "european.csv", "multiline.csv", "table.parquet", "array.npy",
    "sompak.dat", "esom.lrn", "workbook.xlsx",
)  # fmt: skip


def make(path: Path, n_rows: int, n_features: int) -> None:
    """Six groups of rows with five digits, a gap in 1% of the first column, and a label."""
    import numpy as np
    import polars as pl

    import csom

    rng = np.random.default_rng(0)
    groups = rng.integers(6, size=n_rows)
    X = (
        rng.normal(50, 20, (6, n_features))[groups] + rng.normal(0, 4, (n_rows, n_features))
    ).round(3)
    X[rng.random(n_rows) < 0.01, 0] = np.nan
    kinds = np.array(["Eiche", "Föhre", "Ulme", "Birke", "Buche", "Linde"], dtype=object)[groups]
    names = [f"x{index}" for index in range(n_features)]
    if path.suffix != ".csv":
        csom.io.write_data(path, X, None if path.suffix == ".npy" else kinds, names)
        return
    frame = pl.DataFrame(X, names, orient="row").fill_nan(None)
    frame = frame.with_columns(kind=pl.Series(kinds.tolist()))
    if path.stem == "european":
        text = frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
        path.write_bytes(text.encode("cp1252"))
    elif path.stem == "multiline":
        frame.with_columns(pl.col("kind") + ",\nfelled").write_csv(path)
    else:
        frame.write_csv(path, quote_style="non_numeric" if path.stem == "quoted" else "necessary")


def measure(*arguments: object) -> str:
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    megabytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return f"{seconds(time.perf_counter() - began)}, {megabytes:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", default=FORMS, help=", ".join(FORMS))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--features", type=int, default=10)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    args = parser.parse_args()
    print_machine("polars", "python-calamine")
    print_header(
        f"{args.rows:,} rows of {args.features} numbers and a label: time and peak memory",
        *("File", "Size", "`read_data`", "`csom fit`", "`csom predict`"),
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.folder or Path(scratch)) / f"{args.rows}x{args.features}"
        folder.mkdir(parents=True, exist_ok=True)
        for form in args.forms:
            path, model = folder / form, Path(scratch) / "model.csom"
            if not path.exists():  # in a process of its own: a child inherits this one's peak
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(make, path, args.rows, args.features).result()
            print_row(
                form,
                f"{path.stat().st_size / 1e6:,.0f} MB",
                measure("-c", "import sys, csom; csom.io.read_data(sys.argv[1])", path),
                measure("-m", "csom", "fit", path, "-o", model),
                measure("-m", "csom", "predict", model, path),
            )


if __name__ == "__main__":
    main()
