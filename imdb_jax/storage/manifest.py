"""A folder's list of the files that imdb_jax wrote there, each by its name and its contents.

Lines are only ever added, and each before its file appears. So wherever a process is killed, and
however many write at once, our files are listed and the user's are not.
"""

import contextlib
import hashlib
import os
from io import BufferedReader
from pathlib import Path

from imdb_jax.storage import old_marks

NAME = ".imdb_jax_manifest"


def lists(path: Path, file: BufferedReader) -> bool:
    """`file` is `path`, opened before this call so that it is no newer than the list."""
    if listed := _read(path.parent):
        return _line(path.name, file) in listed
    return old_marks.is_marked(path.name, file)


def add(path: Path, contents: Path) -> None:
    """Lists the file `contents`, which is about to be renamed to `path`."""
    listed = _read(path.parent)
    lines = [] if listed else _of_older_release(path.parent)
    with contents.open("rb") as file:
        lines.append(_line(path.name, file))
    if listed.issuperset(lines):
        return
    # In one write, and on a line of its own even if a full disk cut the last one short.
    with (path.parent / NAME).open("ab", buffering=0) as manifest:
        text = b"".join(b"\n" + line for line in lines)
        if manifest.write(text) < len(text):
            raise OSError("the disk is full")
        os.fsync(manifest.fileno())


def _of_older_release(folder: Path) -> list[bytes]:
    """The first lines for a folder of format 1 or 2, which had marks and no manifest."""
    lines = []
    for path in old_marks.candidates(folder):
        with contextlib.suppress(OSError), path.open("rb") as file:
            if old_marks.is_marked(path.name, file):
                lines.append(_line(path.name, file))
    return lines


def _line(name: str, file: BufferedReader) -> bytes:
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    return f"{digest} {name!a}".encode()


def _read(folder: Path) -> set[bytes]:
    try:
        return set((folder / NAME).read_bytes().splitlines()) - {b""}
    except FileNotFoundError:
        return set()
