"""Folders and globs: split folders, a file per text, or the parts of one table."""

import glob
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.table import Batch, Notes, Row, Table, in_batches
from imdb_jax.data.wording import counted, listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable

_SPLITS = {"train": "train(ing)?", "test": "test(ing)?", "validation": "val(id(ation)?)?|dev"}
_TABLE = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx?|ods)(\.\w+)?|part-\d+.*", re.I)
_CLUTTER = re.compile(r"(\.|~\$).*|_success|__macosx|__pycache__|thumbs\.db|desktop\.ini", re.I)
_UNLABELLED = "unsup"  # aclImdb's reviews without a rating


def matches(path: Path) -> list[Path]:
    """The path if it exists, or else what it matches as a glob."""
    if path.exists():
        return [path]
    root = next(parent for parent in path.parents if parent.exists())
    found = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    return [root / name for name in sorted(found) if not _CLUTTER.fullmatch(Path(name).name)]


def named_splits(path: Path) -> dict[str, Path]:
    """The splits in a folder: `train/`, `train.csv`, or a glob of `train-*`. Empty if none."""
    found = {}
    for entry in _entries(path) if path.is_dir() else []:
        is_table = entry.is_file() and _TABLE.fullmatch(entry.name)
        word = re.split(r"[-_.\d]", entry.name)[0] if is_table else entry.name * entry.is_dir()
        for split in (s for s, names in _SPLITS.items() if re.fullmatch(names, word, re.I)):
            found[split] = path / f"{word}*" if split in found else entry
    return found if "train" in found else {}


def read_many(path: Path, encoding: str, read: Callable[[Path], Table], *, labelled: bool) -> Table:
    notes = Notes(path, "row")
    if splits := named_splits(path):
        example = printable(str(splits.get("test", splits["train"])))
        raise UserError(f"{notes.name} holds whole splits. Name one of them, such as {example}.")
    tops = _entries(path) if path.is_dir() else matches(path)
    files = [file for top in tops if top.name != _UNLABELLED for file in _files(top)]
    tables = [file for file in files if _TABLE.fullmatch(file.name)]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    has_classes = any(file.parent != path for file in files)
    is_table = len(tables) >= max(len(texts), 1) or not path.is_dir()
    # Among tables or .txt files, anything else is an index, a README or a thumbnail.
    used = (tables if is_table else texts) or files
    used = used if is_table or not has_classes else [file for file in used if file.parent != path]
    if skipped := [quoted(file.name) for file in sorted({*files} - {*used})]:
        notes.add(f"Skipped {counted(len(skipped), 'file')}: {listed(skipped, 3)}.")
    if is_table and used:
        return _joined({file: read(file) for file in used}, notes)
    if labelled and not has_classes:
        raise UserError(f"{notes.name} has no folder per class, such as neg/ and pos/.")
    notes.unit, header = "file", ["file", "text", *["label"] * has_classes]

    def rows() -> Iterator[Row]:
        for place, file in enumerate(used, 1):
            text, inner = TextFile(file, encoding), file.relative_to(path)
            notes.places |= text.notes.places
            yield place, [inner.as_posix(), "".join(text.lines()).rstrip("\r\n"), inner.parts[0]]

    return Table("a file per text", header, lambda wanted: in_batches(rows(), wanted), notes)


def _joined(found: dict[Path, Table], notes: Notes) -> Table:
    """One table. Folders such as `label=spam`, as Spark and Arrow write them, add columns."""
    parts = {file: table for file, table in found.items() if next(table.rows(), None)} or found
    first, notes.parts = next(iter(parts.values())), [table.notes for table in parts.values()]
    fixed = {file: dict(p.split("=", 1) for p in file.parent.parts if "=" in p) for file in parts}
    keys = [key for key in fixed[min(fixed)] if len({f.get(key) for f in fixed.values()}) > 1]
    for table in parts.values():
        if sorted(table.header) != sorted(first.header) or table.class_names != first.class_names:
            raise UserError(f"{table.notes.name} and {first.notes.name} differ in their columns.")

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        count = itertools.count(1)
        for file, table in parts.items():
            order = [table.header.index(name) for name in first.header]
            for places, cells in table.batches(
                range(len(order)) if table.header == first.header else order
            ):
                cells += [[fixed[file].get(key, "")] * len(places) for key in keys]
                yield list(itertools.islice(count, len(places))), [cells[c] for c in wanted]

    form = f"{counted(len(parts), 'file')}, {first.form}"
    return Table(form, first.header + keys, batches, notes, first.class_names)


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for entry in _entries(path) if path.is_dir() else []:
        yield from () if entry.is_symlink() and entry.is_dir() else _files(entry)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted((e for e in folder.iterdir() if not _CLUTTER.fullmatch(e.name)), key=str)
    except OSError as error:
        raise UserError(f"Cannot read {printable(str(folder))}: {error.strerror}.") from error
