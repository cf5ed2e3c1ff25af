"""Folders and globs: split folders, a file per text, or the parts of one table."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from imdb_jax.data.readers.decoding import TextFile, detect_encoding
from imdb_jax.data.readers.table import Batch, Notes, Row, Table, in_batches
from imdb_jax.data.wording import counted, listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable

_SPLITS = {"train": "train(ing)?", "test": "test(ing)?", "validation": "val(id(ation)?)?|dev"}
_TABLE = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx?|ods)(\.\w+)?|part-\d{5}", re.I)
# aclImdb's `unsup` holds reviews without a rating.
_CLUTTER = re.compile(r"(\.|~\$).*|unsup|_success|__(macosx|pycache__)|thumbs.db|desktop.ini", re.I)


def matches(path: Path) -> list[Path]:
    """The path if it exists, or else what it matches as a glob."""
    if path.exists():
        return [path]
    root = next(parent for parent in path.parents if parent.exists())
    # `**` is valid only as a whole part.
    parts = (p if p == "**" else re.sub(r"\*+", "*", p) for p in path.relative_to(root).parts)
    return _glob(root, "/".join(parts))


def _glob(folder: Path, pattern: str) -> list[Path]:
    depth = len(folder.parts)
    return [f for f in folder.glob(pattern) if not any(map(_CLUTTER.fullmatch, f.parts[depth:]))]


def named_splits(path: Path) -> dict[str, Path]:
    """The splits in a folder: `train/`, `train.csv`, or a glob of `train-*`. Empty if none."""
    found = {}
    for entry in _glob(path, "*"):
        if entry.is_dir() or _TABLE.fullmatch(entry.name):
            word = entry.name if entry.is_dir() else re.split(r"[-_.\d]", entry.name)[0]
            for split, names in _SPLITS.items():
                if re.fullmatch(names, word, re.I):
                    found[split] = path / f"{word}*" if split in found else entry
    return found if "train" in found else {}


def read_many(path: Path, encoding: str, read: Callable[[Path], Table]) -> Table:
    notes = Notes(path, "row")
    splits = named_splits(path)
    if splits and (len(splits) > 1 or splits["train"].is_dir()):
        raise UserError(f"{notes.name} holds whole splits. Name one of them, such as its test.")
    tops = _glob(path, "*") if path.is_dir() else matches(path)
    entries = {entry for top in tops for entry in (top, *_glob(top, "**/*"))}
    # What cannot be read stays in, so that it gives an error.
    files = sorted(f for f in entries if f.is_file() or not os.access(f, os.R_OK))

    # Among tables or .txt files, anything else is an index, a README or a thumbnail.
    tables = [file for file in files if _TABLE.fullmatch(file.name)]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    are_tables = len(tables) >= max(len(texts), 1) or not path.is_dir()
    if are_tables:
        used = tables or files
    else:
        texts = texts or files
        used = [file for file in texts if file.parent != path] or texts
    skipped = [quoted(file.name) for file in sorted(set(files) - set(used))]
    if skipped:
        notes.add(f"Skipped {counted(len(skipped), 'file')}: {listed(skipped, 3)}.")
    if are_tables and used:
        return _joined({file: read(file) for file in used}, notes)
    return _file_per_text(path, used, encoding, notes)


def _file_per_text(folder: Path, files: list[Path], given_encoding: str, notes: Notes) -> Table:
    """The folders that the files are in, if any, are their labels."""
    encoding = given_encoding or detect_encoding(files, notes)

    def rows() -> Iterator[Row]:
        for place, file in enumerate(files, 1):
            text = "".join(TextFile(file, encoding).lines()).rstrip("\r\n")
            if not given_encoding and _is_misread_utf8(text, encoding):
                problem = f"{file} is in UTF-8, but other files of its folder are in {encoding}."
                raise UserError(f"{printable(problem)} Save them all as UTF-8.")
            parts = file.parts[len(folder.parts) :]
            yield place, ["/".join(parts), text, parts[0]]

    notes.unit = "file"
    has_classes = any(file.parent != folder for file in files)
    header = ["file", "text", "label"] if has_classes else ["file", "text"]
    return Table("a file per text", header, lambda wanted: in_batches(rows(), wanted), notes)


def _is_misread_utf8(text: str, encoding: str) -> bool:
    if encoding.startswith("utf") or text.isascii():
        return False
    return "\ufffd" not in text.encode(encoding).decode("utf-8", errors="replace")


def _joined(found: dict[Path, Table], notes: Notes) -> Table:
    """One table. Folders such as `label=spam`, as Spark and Arrow write them, add columns."""
    parts = {file: table for file, table in found.items() if next(table.rows(), None)} or found
    first = parts[min(parts)]
    fixed = {file: dict(p.split("=", 1) for p in file.parent.parts if "=" in p) for file in parts}
    keys = [key for key in fixed[min(parts)] if len({f.get(key) for f in fixed.values()}) > 1]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        rows = range(1, 1)
        for file, part in parts.items():
            for places, cells in part.batches(_column_order(part, first)):
                rows = range(rows.stop, rows.stop + len(places))
                cells += [[fixed[file].get(key, "")] * len(rows) for key in keys]
                yield rows, [cells[column] for column in wanted]
            for note in part.notes:
                notes.add(f"{part.notes.name}: {note}")

    form = f"{counted(len(parts), 'file')}, {first.form}"
    return Table(form, first.header + keys, batches, notes, first.class_names)


def _column_order(part: Table, first: Table) -> Sequence[int]:
    """Where the first part's columns are in another."""
    if sorted(part.header) != sorted(first.header) or part.class_names != first.class_names:
        raise UserError(f"{part.notes.name} and {first.notes.name} differ in their columns.")
    if part.header == first.header:  # they may have no names
        return range(len(first.header))
    return [part.header.index(name) for name in first.header]
