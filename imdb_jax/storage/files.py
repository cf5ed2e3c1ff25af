"""Writing files so that a reader sees all of one or none of it, and the user loses none."""

import contextlib
import csv
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from imdb_jax.display.text import spreadsheet_safe
from imdb_jax.errors import UserError
from imdb_jax.storage import manifest

# A tensor file starts with the length of its header, and then with this.
_LENGTH_BYTES, _TENSOR_HEADER = 8, b'{"__metadata__":{"imdb_jax":'


def is_ours(path: Path) -> bool:
    """Whether `path` may be replaced or removed. Its name alone proves nothing.

    It must be a plain file that names one of our formats, or that its folder's manifest lists.
    """
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return _needs_no_listing(path, file) or manifest.lists(path, file)


def _needs_no_listing(path: Path, file: BinaryIO) -> bool:
    """Files with a `Format.stamp` travel alone, as a model does. An empty one holds nothing."""
    start = file.read(_LENGTH_BYTES + len(_TENSOR_HEADER))
    if not start or start[_LENGTH_BYTES:] == _TENSOR_HEADER:
        return True
    if path.suffix != ".json":
        return False
    try:
        stored = json.loads(start + file.read())
    except (ValueError, RecursionError):
        return False
    return isinstance(stored, dict) and {"kind", "format_version"} <= stored.keys()


def rename(source: Path, target: Path) -> None:
    """Puts a file of ours at `target`, where it is then known as ours."""
    with source.open("rb") as file:
        is_known = _needs_no_listing(target, file)
    if not is_known:
        manifest.add(target, source)
    _replace(source, target)


def refuse_foreign(path: Path) -> None:
    """Raises if something that is not ours stands at `path`."""
    if os.path.lexists(path) and not is_ours(path):
        raise in_the_way(path)


def in_the_way(path: Path) -> UserError:
    return UserError(f"{path} is in the way, and is not as imdb_jax wrote it. Move it.")


def remove(paths: Iterable[Path]) -> None:
    """For files that are known to be ours. A folder goes only if none is left in it."""
    for path in paths:
        if path.is_dir():
            with contextlib.suppress(OSError):
                if list(path.iterdir()) == [path / manifest.NAME]:
                    (path / manifest.NAME).unlink()
                path.rmdir()
        else:
            path.unlink(missing_ok=True)


def drop_least_recent(paths: Iterable[Path], most_bytes: int, least_bytes: int = 0) -> None:
    """Bounds a cache, whose newest file always stays. A file counts as `least_bytes` or more."""
    entries = [(path.stat(), path) for path in paths]
    kept = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        size = max(status.st_size, least_bytes)
        if kept and kept + size > most_bytes and is_ours(path):
            path.unlink(missing_ok=True)
        kept += size


@contextlib.contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """Yields a free name beside `path`. What is left under that name is removed."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
    finally:
        _discard(scratch)


def remove_scratch(folder: Path, name: str = "*") -> None:
    """Removes what killed processes were writing. Needs a lock that keeps live ones out."""
    for scratch in folder.glob(f".{name}.{'[0-9a-f]' * 8}.partial"):
        _discard(scratch)


def _discard(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    with contextlib.suppress(OSError):
        scratch.unlink()


@contextlib.contextmanager
def writing(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` if the block ends well.

    It replaces only a file of ours. `overwrite` is for a path that the user named as the output,
    or whose name is a cache key: no manifest is kept of those.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_for(path) as scratch:
            scratch.touch()
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if overwrite:
                _replace(scratch, path)
            else:
                refuse_foreign(path)
                rename(scratch, path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def _replace(scratch: Path, path: Path) -> None:
    """Windows refuses while the target is open: for a moment in a reader, for good in Excel."""
    for pause in (0, 0.01, 0.05, 0.2):
        time.sleep(pause)
        with contextlib.suppress(PermissionError):
            scratch.replace(path)
            return
    raise OSError("it is protected, or open in another program")


def write_text(path: Path, text: str, *, overwrite: bool = False) -> None:
    with writing(path, overwrite=overwrite) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_csv(path: Path, columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> None:
    with writing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(spreadsheet_safe, columns))
        writer.writerows([spreadsheet_safe(row.get(name)) for name in columns] for row in rows)
