"""The one way in for a file, a folder or a glob. docs/files.md gives the rules of reading."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import records
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile, open_bytes
from imdb_jax.data.readers.table import Notes, Row, Table
from imdb_jax.display.phrases import counted, listed, quoted
from imdb_jax.errors import suggestion

_JSON_START = re.compile(r'(?!.*[}\]]\t\w)(\{\s*("|\}|$)|\[\s*([{\["]|\]$|$))')  # but not in a cell
_FASTTEXT_LINE = re.compile(r"^__label__|\s__label__\S+\s*$")
_SPLITS = {"train": "train(ing)?", "test": "test(ing)?", "validation": "val(id(ation)?)?|dev"}
_TABLE = re.compile(r".*\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx?|ods)(\.\w+)?$|part-\d{5}$", re.I)
# aclImdb's `unsup` holds reviews without a rating.
_CLUTTER = re.compile(r"(\.|~\$).*|unsup|_success|__(macosx|pycache__)|thumbs.db|desktop.ini", re.I)


def open_table(path: Path, config: DataConfig, *, labelled: bool) -> Table:
    """Opens a file, a folder or a glob. Texts without labels may also be plain lines."""
    if not matches(path):
        hint = suggestion(path.name, [*(entry.name for entry in path.parent.glob("*")), "imdb"])
        raise Notes(path).error(f"does not exist.{hint}")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise Notes(path).error("is a pipe or a device, which cannot be read twice. Give a file.")
    table = (_read_file if path.is_file() else _read_many)(path, config, labelled)
    table.notes.check_width(len(table.header))
    if not table.sample:
        raise table.notes.error("is empty: it has no rows of data.")
    return table


def _read_file(path: Path, config: DataConfig, labelled: bool) -> Table:
    with open_bytes(path) as content:
        start = content.read(4)
    if start == b"PAR1":
        return records.read_parquet(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):  # a zip, or xls
        from imdb_jax.data.readers.workbook import read_workbook

        return read_workbook(path, config)
    file = TextFile(path, config.encoding)
    with file.open() as text:
        head = re.findall(r"[^\s\ufeff][^\r\n]*", text.read(2**20))[:20]  # lines with content
    if head and not config.delimiter and not all(map(role, re.split("[\t,]", head[0]))):
        if sum(bool(_FASTTEXT_LINE.search(line)) for line in head) > len(head) / 2:
            return records.read_fasttext(file)
        is_named_json = file.suffixes & {"json", "jsonl", "ndjson"}
        if _JSON_START.match(head[0]) or (is_named_json and any(h[0] in '[{"' for h in head)):
            return records.read_json(file, head)
    from imdb_jax.data.readers.delimited import read_delimited  # Arrow is slow to import

    return read_delimited(file, config, labelled=labelled)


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
    found, entries = {}, _glob(path, "*")
    for split, names in _SPLITS.items():
        words = {e: m[0] for e in entries if (m := re.match(f"({names})(?![a-z])", e.name, re.I))}
        own = [e for e in words if e.name.isalpha()] or [e for e in words if _TABLE.match(e.name)]
        if len(globs := {path / f"{words[e]}*{e.suffix}" for e in own}) > 1:
            raise Notes(path).error(f"holds {listed(sorted(e.name for e in own))}. Name one.")
        if own:
            found[split] = globs.pop() if len(own) > 1 else own[0]
    return found if "train" in found and (len(found) > 1 or found["train"].is_dir()) else {}


def _read_many(path: Path, config: DataConfig, labelled: bool) -> Table:
    if named_splits(path):
        raise Notes(path).error("holds whole splits. Name one of them, such as its test.")
    # `**` follows no link, and a class's folder may be one.
    entries = {e for top in matches(path) for e in (top, *_glob(top, "*"), *_glob(top, "*/**/*"))}
    # What cannot be read stays in, so that it gives an error.
    files = sorted(f for f in entries if f.is_file() or not os.access(f, os.R_OK))
    # Beside tables, .txt files or the classes' folders, anything else is an index or a README.
    tables = [file for file in files if _TABLE.match(file.name)]
    inner = [f for f in files if f.parent != path and "=" not in f.parent.name]  # of classes
    texts = [f for f in inner or files if f.suffix.lower() == ".txt"] or inner
    are_tables = len(tables) >= max(len({*texts} - {*tables}), 1) or not path.is_dir()
    used = (tables if are_tables else texts) or files
    notes = Notes(path, "row" if are_tables else "file")
    if skipped := [quoted(e.name) for e in sorted(entries - {*used, *(e.parent for e in entries)})]:
        notes.add(f"Skipped {listed(skipped, 3)}.")
    if are_tables and used:
        return _joined({file: _read_file(file, config, labelled) for file in used}, notes)
    return _file_per_text(path, used, config.encoding, notes)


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
