"""The one way in for users' files. The content decides the format, not the name.

A valid file is read as its format says. Only an invalid one is repaired, and each repair is
reported. Where two readings give different rows, a message names the flag that settles it.
"""

import functools
import json
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.labels import unwrapped
from imdb_jax.data.readers import columns, delimited, folders, records
from imdb_jax.data.readers.decoding import TextFile, open_bytes
from imdb_jax.data.readers.table import Table
from imdb_jax.errors import UserError, suggestion
from imdb_jax.text import printable

_JSON_START = re.compile(r'\{\s*("|\}|$)|\[\s*([{\["]|\]$|$)')
_FASTTEXT_LINE = re.compile(r"^__label__|\s__label__\S+$")
_MOST_COLUMNS = 5000


@dataclass(frozen=True)
class TextStream:
    summary: str
    columns: list[str]
    rows: Iterator[list[str]]  # one for each row of the file, each as wide as `columns`
    text: Callable[[list[str]], str]  # of a row
    notes: Iterable[str]  # complete once the rows have been read


@dataclass(frozen=True)
class Columns:
    """The cells of a labelled file that training needs. Each list has an item for each row."""

    name: str  # the path, for messages
    description: str  # the path, its format and the columns that were chosen
    unit: str  # what `places` count, such as lines
    places: Sequence[int]
    texts: list[str]
    labels: list[str]
    groups: list[str] | None  # the cells of `data.group_column`
    class_names: tuple[str, ...]  # in the file's own order, if it declares them
    notes: list[str]


def read_columns(path: Path, config: DataConfig) -> Columns:
    table = open_table(path, config, labelled=True)
    parts, label = columns.find_texts_and_label(table, config)
    group = [columns.find_named(table, config.group_column, "group")] if config.group_column else []
    places, texts, labels, groups = array("q"), [], [], []
    bare, shared = functools.cache(unwrapped), functools.cache(str)  # one string for each value
    for found, (cells, *rest) in table.batches([label, *parts, *group]):
        places.extend(found)
        labels += map(bare, cells)
        groups += map(shared, rest.pop()) if group else ()
        texts += map("\n".join, zip(*rest, strict=True)) if len(rest) > 1 else rest[0]
    notes, chosen = table.notes, f"{_describe(table, parts)}, labels in {table.mention(label)}"
    cells = (places, texts, labels, groups or None)
    return Columns(notes.name, chosen, notes.unit, *cells, table.class_names, list(notes))


def open_texts(path: Path, config: DataConfig) -> TextStream:
    """Opens a file of texts to predict. It needs no labels."""
    table = open_table(path, config, labelled=False)
    parts = columns.find_texts(table, config)
    names = [
        n or ("text" if parts == [c] else f"column_{c + 1}") for c, n in enumerate(table.header)
    ]
    rows, summary = (cells for _, cells in table.rows()), f"Reading {_describe(table, parts)}."
    return TextStream(
        summary, names, rows, lambda row: "\n".join([row[c] for c in parts]), table.notes
    )


def open_table(path: Path, config: DataConfig, *, labelled: bool) -> Table:
    name, read = (
        printable(str(path)),
        functools.partial(_read_file, config=config, labelled=labelled),
    )
    if not folders.matches(path):
        hint = printable(suggestion(path.name, [*(e.name for e in path.parent.glob("*")), "imdb"]))
        raise UserError(f"There is no file or folder at {name}.{hint}")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise UserError(f"{name} is a pipe or a device, which cannot be read twice. Give a file.")
    table = (
        read(path)
        if path.is_file()
        else folders.read_many(path, config.encoding, read, labelled=labelled)
    )
    if len(table.header) > _MOST_COLUMNS:
        raise UserError(f"{name} has more columns than the limit of {_MOST_COLUMNS:,}.")
    if not table.header or not table.sample:
        raise UserError(f"{name} is empty: it has no rows of data.")
    return table


def _read_file(path: Path, config: DataConfig, labelled: bool) -> Table:
    with open_bytes(path) as content:
        start = content.read(4)
    if start == b"PAR1":
        from imdb_jax.data.readers.parquet import read_parquet

        return read_parquet(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from imdb_jax.data.readers.workbook import read_workbook

        return read_workbook(path, config)
    file = TextFile(path, config.encoding)
    with file.open() as text:
        opening = re.split("[\r\n]", text.read(1 << 20).lstrip("\ufeff").strip(), maxsplit=40)
    head = [line.strip() for line in opening[:40] if line.strip()] or [""]
    is_header = all(map(columns.is_usual_name, re.split("[\t,]", head[0])))
    is_named_lines = bool(file.suffixes & {"jsonl", "ndjson"})
    if config.delimiter or is_header:
        return delimited.read_delimited(file, config, labelled=labelled)
    if 2 * sum(_FASTTEXT_LINE.search(line) is not None for line in head) > len(head):
        return records.read_fasttext(file)
    is_named_json = is_named_lines or "json" in file.suffixes
    if _JSON_START.match(head[0]) or (is_named_json and any(line[0] in '[{"' for line in head)):
        is_one_record = is_named_lines and head[0].startswith("{")
        is_lines = _is_json(head[0]) and (len(head) > 1 or is_one_record)
        return records.read_json_lines(file) if is_lines else records.read_json(file)
    return delimited.read_delimited(file, config, labelled=labelled)


def _is_json(line: str) -> bool:
    try:
        json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _describe(table: Table, parts: list[int]) -> str:
    form = table.form + ", no header" * (not any(table.header))
    return f"{table.notes.name} ({form}): text in {' and '.join(map(table.mention, parts))}"
