"""The reference holds every public name, and each has a docstring."""

import inspect
import re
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


def test_every_name_has_a_docstring():
    # A dataclass or a named tuple with none gets its signature as one.
    made_up = re.compile(r"\w+\(.*\)$|$")
    assert not [name for name, thing in NAMES.items() if made_up.match(thing.__doc__ or "")]


def test_every_method_and_property_is_described():
    def has_entry(kind, member):  # under Parameters or Attributes
        return re.search(rf"^(\w+, )*{member}(, \w+)* : ", inspect.getdoc(kind), re.MULTILINE)

    assert not [
        f"{name}.{member}"
        for name, kind in NAMES.items()
        if inspect.isclass(kind)
        for member, value in RULES["own_members"](kind)
        if not value.__doc__ and (inspect.isroutine(value) or not has_entry(kind, member))
    ]
