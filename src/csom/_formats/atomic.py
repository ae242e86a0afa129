"""Writing a file so that a kill or a full disk leaves the old one whole."""

import contextlib
import errno
import os
import stat
import zlib
from collections.abc import Iterator
from typing import BinaryIO


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    with open_atomically(path) as file:
        file.write(content)


@contextlib.contextmanager
def open_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the path's place once the block has ended without an error."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old is not None and not stat.S_ISREG(old.st_mode):  # a pipe or a device must stay one
        with open(path, "wb") as file:
            yield file
        return
    if old is not None and not os.access(path, os.W_OK):  # renaming would not ask
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    target = os.path.realpath(path)  # a symbolic link keeps pointing at the file
    draft = f"{_draft_stem(target)}{os.urandom(8).hex()}.tmp"
    try:
        with open(draft, "xb") as file:
            if old is not None:
                _inherit_access(draft, old)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, draft):  # about another file
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)


def remove_drafts(path: str | os.PathLike[str]) -> None:
    """Those that killed writers of this path have left. Nobody else may be writing it."""
    folder, stem = os.path.split(_draft_stem(os.path.realpath(path)))
    for name in os.listdir(folder):
        if name.startswith(stem) and name.endswith(".tmp"):
            os.remove(os.path.join(folder, name))


def _draft_stem(target: str) -> str:
    folder, name = os.path.split(target)  # the name itself may be too long to add to
    return os.path.join(folder, f".csom-{zlib.crc32(os.fsencode(name)):08x}-")


def _inherit_access(draft: str, old: os.stat_result) -> None:
    """Whoever could read the old file can read the new one, and nobody else."""
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with contextlib.suppress(OSError):  # only root may give a file away
                os.chown(draft, owner, group)
    os.chmod(draft, stat.S_IMODE(old.st_mode))
