"""Folders and globs: split folders, a file per text, or the parts of one table."""

import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.table import Batch, Notes, Row, Table, in_batches
from imdb_jax.data.wording import counted, listed, quoted
from imdb_jax.errors import UserError

_SPLITS = {"train": "train(ing)?", "test": "test(ing)?", "validation": "val(id(ation)?)?|dev"}
_TABLE = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx?|ods)(\.\w+)?|part-\d{5}", re.I)
# aclImdb's `unsup` holds reviews without a rating.
_CLUTTER = re.compile(r"(\.|~\$).*|unsup|_success|__(macosx|pycache__)|thumbs.db|desktop.ini", re.I)


def matches(path: Path) -> list[Path]:
    """The path if it exists, or else what it matches as a glob."""
    root = next(parent for parent in (path, *path.parents) if parent.exists())
    parts = (p if p == "**" else re.sub(r"\*+", "*", p) for p in path.relative_to(root).parts)
    return [path] if root == path else _glob(root, "/".join(parts))


def _glob(folder: Path, pattern: str) -> list[Path]:
    found, depth = folder.glob(pattern), len(folder.parts)
    return [f for f in found if not any(map(_CLUTTER.fullmatch, f.parts[depth:]))]


def named_splits(path: Path) -> dict[str, Path]:
    """The splits in a folder: `train/`, `train.csv`, or a glob of `train-*`. Empty if none."""
    found = {}
    for entry in (e for e in _glob(path, "*") if _TABLE.fullmatch(e.name) or e.is_dir()):
        word = entry.name if entry.is_dir() else re.split(r"[-_.\d]", entry.name)[0]
        for split in (s for s, names in _SPLITS.items() if re.fullmatch(names, word, re.I)):
            found[split] = path / f"{word}*" if split in found else entry
    return found if "train" in found else {}


def read_many(path: Path, encoding: str, read: Callable[[Path], Table]) -> Table:
    notes = Notes(path, "row")
    if (splits := named_splits(path)) and (len(splits) > 1 or splits["train"].is_dir()):
        raise UserError(f"{notes.name} holds whole splits. Name one of them, such as its test.")
    tops = _glob(path, "*") if path.is_dir() else matches(path)
    found = {entry for top in tops for entry in (top, *_glob(top, "**/*"))}
    files = sorted(f for f in found if f.is_file() or not os.access(f, os.R_OK))
    tables = [file for file in files if _TABLE.fullmatch(file.name)]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    is_table = len(tables) >= max(len(texts), 1) or not path.is_dir()
    # Among tables or .txt files, anything else is an index, a README or a thumbnail.
    used = (tables if is_table else texts) or files
    in_classes = [] if is_table else [file for file in used if file.parent != path]
    if skipped := [quoted(file.name) for file in sorted({*files} - {*(in_classes or used)})]:
        notes.add(f"Skipped {counted(len(skipped), 'file')}: {listed(skipped, 3)}.")
    if is_table and used:
        return _joined({file: read(file) for file in used}, notes)

    def rows() -> Iterator[Row]:
        for place, file in enumerate(in_classes or used, 1):
            text, inner = TextFile(file, encoding), file.relative_to(path)
            notes.places |= text.notes.places
            yield place, [inner.as_posix(), "".join(text.lines()).rstrip("\r\n"), inner.parts[0]]

    notes.unit, header = "file", ["file", "text", "label"] if in_classes else ["file", "text"]
    return Table("a file per text", header, lambda wanted: in_batches(rows(), wanted), notes)


def _joined(found: dict[Path, Table], notes: Notes) -> Table:
    """One table. Folders such as `label=spam`, as Spark and Arrow write them, add columns."""
    parts = {file: table for file, table in found.items() if next(table.rows(), None)} or found
    width = len((first := parts[min(parts)]).header)
    fixed = {file: dict(p.split("=", 1) for p in file.parent.parts if "=" in p) for file in parts}
    keys = [key for key in fixed[min(fixed)] if len({f.get(key) for f in fixed.values()}) > 1]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        count = itertools.count(1)
        for file, part in parts.items():
            header, name = part.header, part.notes.name
            if (sorted(header), part.class_names) != (sorted(first.header), first.class_names):
                raise UserError(f"{name} and {first.notes.name} differ in their columns.")
            order = map(header.index, first.header) if header != first.header else range(width)
            for places, cells in part.batches(list(order)):
                cells += [[fixed[file].get(key, "")] * len(places) for key in keys]
                yield list(itertools.islice(count, len(places))), [cells[c] for c in wanted]
            notes.places |= {f"{name}: {note}": [] for note in part.notes}

    form = f"{counted(len(parts), 'file')}, {first.form}"
    return Table(form, first.header + keys, batches, notes, first.class_names)
