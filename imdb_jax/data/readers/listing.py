"""Which files a path stands for: a glob's matches, a folder's contents, and its splits."""

import os
import re
from pathlib import Path

from imdb_jax.data.readers.table import Notes
from imdb_jax.display.phrases import listed, quoted

_SPLITS = {"train": "train(ing)?", "test": "test(ing)?", "validation": "val(id(ation)?)?|dev"}
_TABLE = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx?|ods)(\.\w+)?$|part-\d{5}$", re.I)
# aclImdb's `unsup` holds reviews without a rating.
_CLUTTER = re.compile(r"(\.|~\$).*|unsup|_success|__(macosx|pycache__)|thumbs.db|desktop.ini", re.I)


def matches(path: Path) -> list[Path]:
    """The path if it exists, or else what it matches as a glob."""
    root = next(place for place in (path, *path.parents) if place.exists())
    # `**` is valid only as a whole part.
    parts = [p if p == "**" else re.sub(r"\*+", "*", p) for p in path.relative_to(root).parts]
    return _glob(root, "/".join(parts)) if parts else [path]


def _glob(folder: Path, pattern: str) -> list[Path]:
    depth = len(folder.parts)
    return [f for f in folder.glob(pattern) if not any(map(_CLUTTER.fullmatch, f.parts[depth:]))]


def named_splits(path: Path) -> dict[str, Path]:
    """The splits in a folder: `train/`, or else `train.csv` or a glob of shards. Empty if none."""
    found = {name: place for name in _SPLITS if (place := _find_split(path, _SPLITS[name]))}
    has_splits = "train" in found and (len(found) > 1 or found["train"].is_dir())
    return found if has_splits else {}


def _find_split(folder: Path, spellings: str) -> Path | None:
    start = re.compile(f"({spellings})(?![a-z])", re.I)
    words = {entry: word[0] for entry in _glob(folder, "*") if (word := start.match(entry.name))}
    bare = [entry for entry in words if entry.name.isalpha()]
    own = bare or [entry for entry in words if _TABLE.match(entry.name)]
    if len(own) <= 1:
        return own[0] if own else None
    globs = {folder / f"{words[entry]}*{entry.suffix}" for entry in own}
    if len(globs) > 1:
        raise Notes(folder).error(f"holds {listed(sorted(entry.name for entry in own))}. Name one.")
    return globs.pop()


def files_to_read(path: Path, notes: Notes) -> tuple[list[Path], bool]:
    """The files of a folder or a glob, and whether each is a table rather than one text."""
    # `**` follows no link, and a class's folder may be one.
    entries = {e for top in matches(path) for e in (top, *_glob(top, "*"), *_glob(top, "*/**/*"))}
    # What cannot be read stays in, so that it gives an error.
    files = [f for f in entries if f.is_file() or not os.access(f, os.R_OK)]
    files.sort(key=lambda file: file.parts)
    parents = {entry: entry.parent for entry in entries}

    # Beside tables, .txt files or the classes' folders, anything else is an index or a README.
    tables = [file for file in files if _TABLE.match(file.name)]
    in_classes = [f for f in files if parents[f] != path and "=" not in parents[f].name]
    texts = [f for f in in_classes or files if f.suffix.lower() == ".txt"] or in_classes
    are_mostly_tables = bool(tables) and len(tables) >= len(set(texts) - set(tables))
    is_glob = not path.is_dir()
    are_tables = are_mostly_tables or is_glob
    used = (tables if are_tables else texts) or files

    if skipped := sorted(entries.difference(used, parents.values())):
        notes.add(f"Skipped {listed((quoted(entry.name) for entry in skipped), 3)}.")
    return used, are_tables
