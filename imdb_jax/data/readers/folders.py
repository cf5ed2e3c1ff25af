"""Folders and globs: split folders, a file per text, or the parts of one table."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.table import Notes, Row, Table
from imdb_jax.data.wording import counted, listed, quoted

_SPLITS = {"train": "train(ing)?", "test": "test(ing)?", "validation": "val(id(ation)?)?|dev"}
_TABLE = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx?|ods)(\.\w+)?|part-\d{5}", re.I)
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
    """The splits in a folder: `train/`, `train.csv`, or a glob of `train-*`. Empty if none."""
    found = {}
    for entry in _glob(path, "*"):
        word = re.split(r"[-_.\d]", entry.name)[0] if _TABLE.fullmatch(entry.name) else entry.name
        for split, names in _SPLITS.items():
            if re.fullmatch(names, word, re.I):
                found[split] = path / f"{word}*" if split in found else entry
    return found if "train" in found else {}


def read_many(path: Path, encoding: str, read: Callable[[Path], Table]) -> Table:
    splits = named_splits(path)
    if splits and (len(splits) > 1 or splits["train"].is_dir()):
        raise Notes(path).error("holds whole splits. Name one of them, such as its test.")
    # `**` follows no link, and a class's folder may be one.
    entries = {e for top in matches(path) for e in (top, *_glob(top, "*"), *_glob(top, "*/**/*"))}
    # What cannot be read stays in, so that it gives an error.
    files = sorted(f for f in entries if f.is_file() or not os.access(f, os.R_OK))
    # Among tables or .txt files, anything else is an index, a README or a thumbnail.
    tables = [file for file in files if _TABLE.fullmatch(file.name)]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    are_tables = len(tables) >= max(len(texts), 1) or not path.is_dir()
    used = (tables if are_tables else texts) or files
    if not are_tables:  # so is a file beside the folders of the classes
        used = [file for file in used if file.parent != path] or used
    notes = Notes(path, "row" if are_tables else "file")
    if skipped := [quoted(e.name) for e in sorted(entries - {*used, *(e.parent for e in entries)})]:
        notes.add(f"Skipped {listed(skipped, 3)}.")
    if are_tables and used:
        return _joined({file: read(file) for file in used}, notes)
    return _file_per_text(path, used, encoding, notes)


def _file_per_text(folder: Path, files: list[Path], encoding: str, notes: Notes) -> Table:
    """The folders that the files are in, if any, are their labels."""

    def read(_: Sequence[int]) -> Iterator[Row]:
        for place, path in enumerate(files, 1):
            file, parts = TextFile(path, encoding), path.parts[len(folder.parts) :]
            notes.places |= file.notes.places
            yield place, ["/".join(parts), "".join(file.lines()).rstrip("\r\n"), *parts[:-1][:1]]

    label = ["label"] if any(file.parent != folder for file in files) else []
    return Table("a file per text", ["file", "text", *label], read, notes)


def _joined(found: dict[Path, Table], notes: Notes) -> Table:
    """One table. Folders such as `label=spam`, as Spark and Arrow write them, add columns."""
    parts = {file: table for file, table in found.items() if next(table.rows(), None)} or found
    first = parts[min(parts)]
    fixed = {file: dict(p.split("=", 1) for p in file.parent.parts if "=" in p) for file in parts}
    keys = [key for key in fixed[min(parts)] if len({f.get(key) for f in fixed.values()}) > 1]

    def rows(wanted: Sequence[int]) -> Iterator[list[str]]:
        for file, part in parts.items():
            names, added = part.header, [fixed[file].get(key, "") for key in keys]
            if sorted(names) != sorted(first.header) or part.class_names != first.class_names:
                raise part.notes.error(f"and {first.notes.name} differ in their columns.")
            order = [c if names[c] == n else names.index(n) for c, n in enumerate(first.header)]
            for _, cells in part.read([order[c] for c in wanted if c < len(order)] or order):
                yield [cells[column] for column in order] + added
            notes.places |= {f"{part.notes.name}: {note}": set() for note in part.notes}

    form, header = f"{counted(len(parts), 'file')}, {first.form}", first.header + keys
    return Table(form, header, lambda c: enumerate(rows(c), 1), notes, first.class_names)
