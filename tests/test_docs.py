"""The manual is true: its blocks and examples run, and its limits are those of the code."""

import csv
import re
import runpy
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name

import pytest
from matplotlib import pyplot

import csom

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("Agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(BLOCK.findall(page.read_text(encoding="utf-8")), start=1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), namespace)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    picture = f"{script.stem}.png"
    assert capsys.readouterr().out and Path(picture).exists()
    pages = [page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md")]
    assert any(f"(../examples/{script.name})" in p and f"(images/{picture})" in p for p in pages)


def test_the_stated_limits_are_those_of_the_code():
    def value(name):
        return resolve_name(f"csom.{name}")

    def default(function, parameter):
        return signature(function).parameters[parameter].default

    limits = {  # by the start of the row
        "A value": ["_checks:VALUE_LIMIT"],
        "Units of a lattice": ["_lattice:MAX_UNITS"],
        "Axes of": ["_lattice:MAX_AXES"],
        "Units times": ["_training.majority:MAX_VOTE_COUNTERS"],
        "Features of a sparse": [2**31 - 1],  # the kernels index them with 32 bits
        "Bytes of sparse": ["_table.sparse:_MAX_DENSE_BYTES"],
        "Centres": ["_estimators.rbf:MAX_CENTERS"],
        "Distinct cities": [value("_lattice:MAX_UNITS") // value("tsp._ring:UNITS_PER_CITY")],
        "Neurons": ["selforg._distances:MAX_TABLE_NEURONS"],
        "Labels times": ["cluster._summary:_MAX_COUNTS"],
        "Planes": ["plot._planes:_MAX_PLANES"],
        "Units of a report": ["report._findings:MAX_UNITS"],
        "Classes": ["_cli.target:MAX_CLASSES"],
        "Values of a `--label`": ["_cli.rows:MAX_LABELS"],
        "Values of a `--one-hot`": ["_cli.rows:MAX_CATEGORIES"],
        "Rows that `--target`": ["_cli.target:MAX_ROWS", "_cli.target:MAX_VALUES"],
        "A written Excel": value("_formats.tables.writing:_SHEET"),
        "A cell": [csv.field_size_limit()],
        "Scaled values": ["_formats.c_header:_FLOAT_LIMIT"],
        "Units of a map": [
            "_training.start:MAX_DEFAULT_UNITS",
            "_training.start:_MAX_DEFAULT_VALUES",
        ],
        "Features of sparse": ["_training.data:DENSE_WIDTH"],
        "Rows that clusters": ["cluster._sample:MAX_ROWS"],
        "Rows that `partial_fit`": ["cluster._reservoir:_KEPT_ROWS"],
        "Rows of `trust": [default(csom.metrics.trustworthiness, "max_rows")],
        "Dots of `plot.rows`": [default(csom.plot.rows, "max_rows")],
        "Dots of `plot.net`": ["plot._nets:_MAX_DOTS", "plot._nets:_MAX_VALUES"],
        "Rows that `plot": ["plot._training:_MAX_ROWS"],
        "Units that `plot": ["plot._nets:_LANDMARKS"],
        "Listed rows": ["report._findings:_MAX_LISTED"],
        "Rows that the quality": [
            "report._findings:_MAX_SAMPLED",
            "report._findings:_MAX_SAMPLED_VALUES",
        ],
        "Features on": ["report._findings:_MAX_FEATURES", "report._findings:_MAX_CODEBOOK_VALUES"],
        "Profiles": ["report._content:_MAX_PROFILES", "report._content:_PROFILE_FEATURES"],
        "Labels, those": ["report._content:_MAX_LABELS"],
        "Characters": [default(value("_wording:clipped"), "length")],
    }
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    for what, stated in re.findall(r"^\| (.+?) \| (±?\d.*?) \|", page, re.MULTILINE):
        (start,) = [start for start in limits if what.startswith(start)]
        numbers = [float(n.replace(",", "")) for n in re.findall(r"\d[\d,e+]*", stated)]
        assert numbers == [value(n) if isinstance(n, str) else n for n in limits.pop(start)], what
    assert not limits
