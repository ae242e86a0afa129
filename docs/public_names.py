"""What counts as public, for the reference and for the test that it is whole."""

import inspect
import re
from functools import cached_property

import csom

LISTED_NAME = re.compile(r"^- `(csom\.\w+)`$", re.MULTILINE)  # on a page of reference/


def public_names():
    """Each name in `csom.__all__`, and in the `__all__` of its modules, with what it names."""
    for name in csom.__all__:
        thing = getattr(csom, name)
        yield f"csom.{name}", thing
        if inspect.ismodule(thing):
            for inner in thing.__all__:
                yield f"csom.{name}.{inner}", getattr(thing, inner)


def own_members(kind):
    """The public methods and properties that csom gives a class, compiled ones included.

    It leaves out those that scikit-learn adds to every estimator.
    """
    for name in dir(kind):
        owner = next((base for base in kind.__mro__ if name in vars(base)), object)
        value = getattr(kind, name, None)
        compiled_field = inspect.isgetsetdescriptor(value)
        if (
            (
                inspect.isroutine(value)
                or isinstance(value, property | cached_property)
                or compiled_field
            )
            and owner.__module__.startswith("csom.")
            and not name.startswith("_")
            and not (name.startswith("set_") and name.endswith("_request"))
        ):
            yield name, value
