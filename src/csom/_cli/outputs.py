"""Checks on where a command will write, made before it does any work."""

import os
from collections.abc import Sequence

PAGE_SUFFIXES = (".html", ".htm")


def check_output(
    path: str | None, suffixes: Sequence[str], *inputs: str, stream: bool = False
) -> None:
    """With `stream`, the path may also be a pipe or a device, such as /dev/null."""
    if path is None:
        return
    exists = os.path.exists(path)
    for given in inputs:
        if exists and os.path.exists(given) and os.path.samefile(path, given):
            raise ValueError(f"writing {path!r} would overwrite the input {given!r}")
    if os.path.isdir(path):
        raise ValueError(f"cannot write {path!r}: it is a folder")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise ValueError(f"cannot write {path!r}: there is no folder {os.path.dirname(path)!r}")
    if stream and exists and not os.path.isfile(path):
        return
    if not path.lower().endswith(tuple(suffixes)):
        raise ValueError(f"cannot write {path!r}: its name must end in {' or '.join(suffixes)}")
