"""Fingerprints of the files and folders that a config's options name.

An option is free text, so it counts as a path if something is there, seen from the working folder.
"""

import functools
import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from imdb_jax.config.schema import Config
from imdb_jax.paths import typed_path

PREFIX = "options."  # starts the name of each fingerprint
# Beyond either of these, sizes and times stand in for contents.
_MOST_BYTES_READ = 2**28
_MOST_FILES_READ = 1_000
_MOST_FILES_LISTED = 100_000


class _File(NamedTuple):
    path: Path
    size: int
    modified: int


def fingerprints(config: Config) -> dict[str, str]:
    """By names such as `options.teacher=logits.npy`."""
    return {
        f"{PREFIX}{name}={text}": _fingerprint(typed_path(text).absolute())
        for name, value in config.options
        for text in _texts(value)
        if _is_path(text)
    }


def _texts(value: object) -> list[str]:
    if isinstance(value, tuple):
        return [text for element in value for text in _texts(element)]
    return [value] if isinstance(value, str) else []


def _is_path(text: str) -> bool:
    """Not so for "", "." or "/", which hold the working folder, nor for a pipe or a device."""
    path = typed_path(text)
    # Unlike Path's methods, these raise for no text, however long.
    if os.path.isdir(path):  # noqa: PTH112
        return not Path.cwd().is_relative_to(path.resolve())
    return os.path.isfile(path)  # noqa: PTH113


def _fingerprint(top: Path) -> str:
    found = []
    for path in itertools.islice(_files(top), _MOST_FILES_LISTED):
        if os.path.isfile(path):  # noqa: PTH113
            status = path.stat()
            found.append(_File(path, status.st_size, status.st_mtime_ns))
    is_small = len(found) <= _MOST_FILES_READ and sum(f.size for f in found) <= _MOST_BYTES_READ
    listing = [
        (file.path.relative_to(top).parts, _contents(file) if is_small else file[1:])
        for file in found
    ]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def _files(top: Path) -> Iterator[Path]:
    """In a fixed order, and without what editors, Git and Python leave behind."""
    if top.is_file():
        yield top
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(filter(_is_visible, inner))
        yield from (Path(folder, name) for name in sorted(filter(_is_visible, names)))


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"


@functools.lru_cache(_MOST_FILES_READ)  # a sweep asks once for each setting
def _contents(file: _File) -> str:
    try:
        with file.path.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError:  # then the run cannot read it either
        return "unreadable"
