"""The check on imports catches what it is there for. `make lint` runs it on the source itself."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "csom"


@pytest.mark.parametrize(
    ("module", "line", "complaint"),
    [
        ("_map.py", "import csom._training.batch", "Imports point down BROKEN"),
        ("_formats/native.py", "from csom._map import Map", "Imports point down BROKEN"),
        ("metrics/new.py", "from csom._estimators.som import SOM", "Imports point down BROKEN"),
        ("cluster/new.py", "from csom import SOM", "Imports point down BROKEN"),
        ("_new.py", "import math", "not listed as layers"),
        ("_lattice.py", "import csom._map", "import each other BROKEN"),
        ("plot/new.py", "from csom._kernels import engine", "of the kernels BROKEN"),
        ("_training/new.py", "def late():\n    import sklearn.base", "scikit-learn BROKEN"),
        ("_training/new.py", "import h5py", "where rows come from BROKEN"),
    ],
)
def test_a_wrong_import_fails(module, line, complaint, tmp_path):
    shutil.copytree(SOURCE, tmp_path / "csom", ignore=shutil.ignore_patterns("*.so", "*.pyc"))
    with open(tmp_path / "csom" / module, "a", encoding="utf-8") as file:
        file.write(f"\n{line}\n")
    result = subprocess.run(
        [shutil.which("lint-imports", path=Path(sys.executable).parent), ROOT / ".importlinter"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "200"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 1 and complaint in result.stdout


def test_no_module_is_out_of_the_checks_sight():
    """It reads only Python files, and only those in packages."""
    assert all((path.parent / "__init__.py").exists() for path in SOURCE.rglob("*.py"))
    for path in [*SOURCE.glob("_kernels/**/*.pyx"), *SOURCE.glob("_kernels/**/*.pxi")]:
        code = path.read_text(encoding="utf-8")
        assert not re.search(r"^\s*(from|c?import) csom\b(?!\._kernels)", code, re.MULTILINE), path
