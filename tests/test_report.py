"""The explorer's file, and what it does in a real browser."""

import base64
import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import csom
from csom.report import write

MARKUP = '</script><img src=x onerror="window.ran=1"><!-- $title & \'é\u2028😀'
# Drives the page by events alone, and leaves what it saw in an attribute.
DRIVER = """<script>
const $ = (query) => document.querySelector(query);
const $$ = (query) => [...document.querySelectorAll(query)];
const cellsOf = (query) => $$(query + " tbody tr")
  .map((row) => [...row.cells].map((cell) => cell.textContent));
function point(type, x, y) {
  const box = $("#stage").getBoundingClientRect();
  const at = { clientX: box.left + x * box.width, clientY: box.top + y * box.height };
  $("#stage").dispatchEvent(new PointerEvent(type, at));
}
const seen = { pictures: {} };
for (const control of $$("#views > *")) {
  if (control.tagName === "BUTTON") control.click();
  else { control.selectedIndex = 1; control.dispatchEvent(new Event("change")); }
  seen.pictures[control.ariaLabel ?? control.textContent] = $("#cells").toDataURL().length;
}
point("pointermove", %(x)s, %(y)s);
Object.assign(seen, { tip: !$("#tip").hidden && $("#tip").innerText, values: cellsOf("#tip") });
point("click", %(x)s, %(y)s);
Object.assign(seen, { unit: $("#unit h3").textContent, rows: cellsOf("#unit .listing") });
$("#stage").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
Object.assign(seen, { next: $("#unit h3").textContent, text: document.body.innerText });
Object.assign(seen, { ran: Boolean(window.ran), images: $$("img").length });
Object.assign(seen, { odd: cellsOf("#odd"), title: document.title });
document.body.dataset.seen = JSON.stringify(seen);
</script>"""


@pytest.fixture(scope="module")
def browse(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("install Chromium to test the explorer in a browser")
    folder = tmp_path_factory.mktemp("browser")

    def run(report, x=0.5, y=0.5):
        page = folder / "page.html"
        page.write_text(report.html.replace("</body>", DRIVER % {"x": x, "y": y} + "</body>"))
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        options += [
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={folder / 'profile'}",
        ]
        options += ["--window-size=1200,900", "--enable-logging=stderr", "--dump-dom"]
        done = subprocess.run([program, *options, page.as_uri()], capture_output=True, timeout=120)
        assert b"Uncaught" not in done.stderr, done.stderr
        return json.loads(html.unescape(re.search('data-seen="(.*?)"', done.stdout.decode())[1]))

    return run


@pytest.fixture(scope="module")
def table():
    X, y = datasets.make_blobs(600, centers=np.eye(3) * 10, random_state=0)
    X[17] = [0, 0, 400]
    frame = pd.DataFrame(X, columns=["height", "width", MARKUP])
    frame.iloc[5] = np.nan
    return frame, y, csom.SOM((6, 8), n_clusters="auto", random_state=0).fit(frame).map_


def content(report):
    return json.loads(re.search('id="content">(.*?)</script>', report.html)[1])


def unpack(array):
    return np.frombuffer(base64.b64decode(array["base64"]), array["dtype"])


def test_exploring_in_a_browser(table, browse, tmp_path):
    frame, y, source = table
    winners = source.winners(frame)
    unit = max(range(8, 15), key=lambda unit: np.sum(winners == unit))  # in the shifted second row
    names, labels = [f"{i}{MARKUP}" for i in range(600)], np.array(["a", "b", MARKUP])[y]
    options = {"labels": labels, "row_names": names, "values": True, "title": MARKUP}
    seen = browse(write(source, frame, tmp_path / "r.html", **options), (unit - 7) / 8.5, 0.265)

    assert list(seen["pictures"]) == ["Clusters", "U-matrix", "Hits", "Labels", "Feature"]
    assert len(set(seen["pictures"].values())) == 5
    assert seen["unit"] == f"Unit {unit}" and seen["next"] == f"Unit {unit + 1}"
    assert f"Cluster {source.clusters[unit]}, {np.sum(winners == unit)} rows" in seen["tip"]
    assert [name for name, _ in seen["values"]] == list(frame)
    shown = [float(value) for _, value in seen["values"]]
    np.testing.assert_allclose(shown, source.codebook[unit], atol=0.051)
    members = np.flatnonzero(winners == unit)[:50]
    assert [row[:2] for row in seen["rows"]] == [[names[i], labels[i]] for i in members]
    np.testing.assert_allclose(np.array(seen["rows"])[:, 2:].astype(float), frame.iloc[members])
    assert seen["odd"][0][0] == names[17] and seen["odd"][0][4] == f"high {MARKUP}"
    assert seen["title"] == MARKUP and not seen["ran"] and seen["images"] == 0
    for words in ("Set apart by high width", "having no values: 1 row.", "Topographic error"):
        assert words in seen["text"]


@pytest.mark.parametrize(
    "lattice", [None, csom.Lattice(1), csom.Lattice(30), csom.Lattice((3, 3, 3), "rect")], ids=repr
)
def test_other_maps_in_a_browser(lattice, browse, tmp_path, rng):
    X = rng.random((200, 2))
    source = csom.Map(X[: lattice.n_units if lattice else 7], lattice)
    seen = browse(write(source, X, tmp_path / "r.html"), 0.02, 0.1)
    assert seen["unit"] == "Unit 0" and ("U-matrix" in seen["pictures"]) == (lattice is not None)
    assert seen["rows"] == [[f"Row {i}"] for i in np.flatnonzero(source.winners(X) == 0)[:50]]


def test_rows_values_stay_out_by_default(table, tmp_path):
    frame, y, source = table
    lone = np.where(np.arange(48) == source.winner(frame.iloc[17]), 1, 0)
    frame = frame[(source.winners(frame) != lone.argmax()) | (frame.index == 17)]
    report = write(source.replace(clusters=lone), frame, tmp_path / "r.html", labels=y[frame.index])
    assert set(content(report)["rows"]) == {"total", "odd", "counts", "numbers"}
    assert content(report)["profiles"][1]["features"] == []
    assert not any(feature["elsewhere"] for feature in content(report)["profiles"][0]["features"])
    assert not re.search("https?:", report.html) and "default-src 'none'" in report.html


def test_a_unit_that_copies_a_row_is_withheld(browse, tmp_path, rng):
    X = np.vstack([rng.normal(size=(100, 1)), [[7654.3]]])
    source = csom.Map([[-1], [0], [1], [7600], [7654.3]], csom.Lattice(5))
    report = write(source, X, tmp_path / "r.html")
    assert list(unpack(content(report)["withheld"])) == [0, 0, 0, 1, 1]
    plane = content(report)["features"][0]
    assert (plane["first"] + unpack(plane["levels"]).max()) * 10 ** plane["exponent"] <= 1
    seen = browse(report, 0.9)
    assert "withheld" in seen["tip"] and seen["values"] == [] and seen["odd"][0][0] == "Row 100"
    assert not unpack(content(write(source, X, report, values=True))["withheld"]).any()


def test_a_million_rows_are_counted_and_a_sample_is_listed(browse, tmp_path, rng):
    X = rng.random((1_000_000, 4), np.float32)
    source = csom.Map(rng.random((40_000, 4)), csom.Lattice((200, 200)), clusters=np.arange(40_000))
    report = write(source, X, tmp_path / "r.html", values=True, labels=np.arange(len(X)))
    assert os.path.getsize(report) < 10_000_000
    found = content(report)
    assert np.array_equal(unpack(found["hits"]), source.hits(X).ravel())
    counts = unpack(found["rows"]["counts"])
    listed = unpack(found["rows"]["numbers"])[: counts.sum()]
    assert len(set(listed)) == len(listed)
    assert np.array_equal(source.winners(X[listed]), np.repeat(np.arange(40_000), counts))
    assert f"list a sample of {len(listed):,} rows" in browse(report)["text"]


def test_wide_data_and_long_names_stay_small(tmp_path, rng):
    X = rng.random((3000, 1500), np.float32)
    names = [f"{i}{'😀' * 200}" for i in range(3000)]
    source = csom.Map(X[:1200], feature_names=names[:1500], clusters=np.arange(1200) % 100)
    report = write(source, X, tmp_path / "r.html", values=True, row_names=names, labels=names)
    assert os.path.getsize(report) < 10_000_000
    assert "The map shows the 1,000 features that vary most." in content(report)["notes"]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "hamming"])
@pytest.mark.parametrize("n_rows", [1, 3, 60])
def test_small_and_gappy_tables(metric, n_rows, tmp_path, rng):
    X = rng.integers(0, 2, (n_rows, 5)).astype(float)
    X[:, 0], X[:, 1], X[1::4, 2] = np.nan, 1, np.nan
    som = csom.SOM(metric=metric, feature_weight=[0, 1, 1, 1, 1], random_state=0).fit(X)
    report = write(som, X, tmp_path / "r.html", labels=[None] * n_rows, values=True)
    assert sorted(unpack(content(report)["rows"]["numbers"])[:n_rows]) == list(range(n_rows))


def test_a_notebook_gets_the_page_in_a_sandbox(table, tmp_path):
    report = write(table[2], table[0], tmp_path / "r.html", title=MARKUP)
    frame = re.fullmatch(
        '<iframe .*sandbox="allow-scripts".* srcdoc="([^"]*)"></iframe>', report._repr_html_()
    )
    assert html.unescape(frame[1]) == Path(report).read_text()


def test_a_mistake_leaves_the_old_file(table, tmp_path):
    frame, _, source = table
    path = tmp_path / "r.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="one name for each of 600 rows"):
        write(source, frame, path, row_names=["a"])
    with pytest.raises(ValueError, match="no row with a value"):
        write(source, frame.iloc[5:6], path)
    with pytest.raises(ValueError, match="up to 100,000 units"):
        write(csom.Map(np.zeros((100_001, 1))), [[0]], path)
    assert path.read_text() == "old"
