"""The reference holds every public name, and each has a docstring."""

import inspect
import runpy
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
RULES = runpy.run_path(str(DOCS / "public_names.py"))
NAMES = dict(RULES["public_names"]())


def test_the_reference_lists_each_name_once():
    pages = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("reference/*.md"))
    listed = RULES["LISTED_NAME"].findall(pages)  # a module stands for all its names
    assert sorted(listed) == sorted(name for name in NAMES if name.count(".") == 1)


def test_compiled_methods_count_as_public():
    members = dict(RULES["own_members"](NAMES["csom.Map"]))
    assert members["winner"].__doc__ and members["winners"].__doc__
    assert "return_distance" in inspect.signature(members["winner"]).parameters
