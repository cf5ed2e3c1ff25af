"""Writing files so that a reader sees all of one or none of it, and the user loses none."""

import contextlib
import csv
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.display.text import spreadsheet_safe
from imdb_jax.errors import UserError

# A name proves nothing, so a file is replaced or removed only if it holds the mark of its kind.
# The first name that fits counts. New JSON files get theirs from `Format.stamp`.
_MARKS = {
    "config.json": rb'(?s)"split_seed": .*"vocab_size": .*"checkpoint_seconds": ',
    "diagnostics.json": rb'"split": "(validation|test)",|\A\{\}\s*\Z',
    "*.json": rb'"kind": "[a-z ]+",\s*"format_version": \d',
    "history.csv": rb"\Aepoch,loss,accuracy,val_loss,val_accuracy,penalty,",
    "results.csv": rb"\A.*\bstatus,epochs,best_epoch,",
    "published.csv": rb"\Aconfig,on,figure,published,measured,agrees",
    "*.html": rb"<footer>Written by imdb_jax ",
    # Matplotlib's description of an image, less the date and creator that it normally has.
    "*.svg": rb'StillImage"/>\s*<dc:format>image/svg\+xml</dc:format>\s*</cc:Work>',
    "*.png": rb"Software\0imdb_jax",
    "*.pdf": rb"/Creator \(imdb_jax\)",
    "events.out.tfevents.imdb_jax*": rb"brain\.Event:2",
    "_METADATA": rb"\('array\d+',\)",
    "*": rb'(?s)\A.{8}\{"__metadata__":\{"imdb_jax":',  # a tensor file, under any other name
}
_MARK_WITHIN = 2**16  # bytes of either end


def is_ours(path: Path) -> bool:
    """Whether `path` is a plain file that bears our mark, or that is empty and so loses nothing."""
    if path.is_symlink() or not path.is_file():
        return False
    mark = next(mark for name, mark in _MARKS.items() if path.match(name))
    with path.open("rb") as file:
        ends = file.read(_MARK_WITHIN)
        file.seek(max(len(ends), path.stat().st_size - _MARK_WITHIN))
        ends += file.read()
    return not ends or bool(re.search(mark, ends))


def refuse_foreign(path: Path) -> None:
    """Raises if something that is not ours stands at `path`."""
    if os.path.lexists(path) and not is_ours(path):
        raise in_the_way(path)


def in_the_way(path: Path) -> UserError:
    return UserError(f"{path} is in the way, and imdb_jax cannot tell that it wrote it. Move it.")


def remove(paths: Iterable[Path]) -> None:
    """For files that are known to be ours. A folder goes only if it is empty by then."""
    for path in paths:
        if path.is_dir():
            with contextlib.suppress(OSError):
                path.rmdir()
        else:
            path.unlink(missing_ok=True)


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
    or whose name is a cache key.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_for(path) as scratch:
            scratch.touch()
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if not overwrite:
                refuse_foreign(path)
            _replace(scratch, path)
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


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_csv(path: Path, columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    with writing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(spreadsheet_safe, columns))
        writer.writerows([spreadsheet_safe(row.get(name)) for name in columns] for row in rows)
