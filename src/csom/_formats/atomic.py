"""Writing a file so that a kill or a full disk leaves the old one whole."""

import contextlib
import os
import stat


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    target = os.path.realpath(path)  # a symbolic link keeps pointing at the map
    draft = os.path.join(os.path.dirname(target), f".csom-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)
