"""Outputs that are written to and never replaced: devices, pipes and open files."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from imdb_jax.errors import UserError

_DESCRIPTOR = re.compile(r"/(dev|proc/\d+(/task/\d+)?)/fd/\d+")
_MOST_LINKS = 40  # as in Linux


def is_stream(path: Path) -> bool:
    """/dev/stdout is one even when the shell has pointed it at a plain file."""
    is_special = path.exists() and not (path.is_file() or path.is_dir())
    return is_special or _descriptor(path) is not None


@contextlib.contextmanager
def appending(path: Path) -> Iterator[TextIO]:
    descriptor = _descriptor(path)
    # Opened anew, an own descriptor would not move the position that it shares with the shell.
    is_own = descriptor is not None and descriptor.parent == Path("/dev/fd").resolve()
    target = int(descriptor.name) if descriptor and is_own else path
    try:
        with open(
            target, "a", encoding="utf-8", errors="backslashreplace", newline="", closefd=not is_own
        ) as stream:
            yield stream
    except BrokenPipeError:  # the reader has had enough, as `head` does
        raise
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def _descriptor(path: Path) -> Path | None:
    """The name such as /dev/fd/1 that `path` leads to. `resolve` would go on to the file."""
    for _ in range(_MOST_LINKS):
        path = path.parent.resolve() / path.name
        if _DESCRIPTOR.fullmatch(path.as_posix()):
            return path
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
