"""The one way in for users' files. docs/files.md gives the three rules that reading follows."""

import functools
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

_JSON_START = re.compile(r'(?!.*[}\]]\t\w)(\{\s*("|\}|$)|\[\s*([{\["]|\]$|$))')
_FASTTEXT_LINE = re.compile(r"^__label__|\s__label__\S+\s*$")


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
    if len(table.header) < 2 or table.header == ["file", "text"]:
        remedy = "It needs a column of labels, or a folder per class, such as neg/ and pos/."
        raise UserError(f"{table.notes.name} has only one column, so no labels. {remedy}")
    parts = columns.find_texts(table, config)
    label = columns.find_label(table, config, parts)
    group = [columns.find_named(table, config.group_column, "group")] if config.group_column else []
    columns.note_unused(table, parts, [label, *group])
    places, texts, labels, groups = array("q"), list[str](), list[str](), list[str]()
    bare, shared = functools.cache(unwrapped), functools.cache(str)  # one string for each value
    for found, (cells, *rest) in table.batches([label, *parts, *group]):
        places.extend(found)
        labels += map(bare, cells)
        groups += map(shared, rest.pop()) if group else ()
        texts += map("\n".join, zip(*rest, strict=True)) if len(rest) > 1 else rest[0]
    notes, chosen = table.notes, f"{_describe(table, parts)}, labels in {table.mention(label)}"
    kept = (places, texts, labels, groups or None)
    return Columns(notes.name, chosen, notes.unit, *kept, table.class_names, list(notes))


def open_texts(path: Path, config: DataConfig) -> TextStream:
    """Opens a file of texts to predict. It needs no labels."""
    table = open_table(path, config, labelled=False)
    used, header, notes = columns.find_texts(table, config), table.header, table.notes
    named = [h or ("text" if [c] == used else f"column_{c + 1}") for c, h in enumerate(header)]
    rows, summary = (cells for _, cells in table.rows()), f"Reading {_describe(table, used)}."
    return TextStream(summary, named, rows, lambda row: "\n".join([row[c] for c in used]), notes)


def open_table(path: Path, config: DataConfig, *, labelled: bool) -> Table:
    name = printable(str(path))
    if not folders.matches(path):
        hint = printable(suggestion(path.name, [*(e.name for e in path.parent.glob("*")), "imdb"]))
        raise UserError(f"There is no file or folder at {name}.{hint}")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise UserError(f"{name} is a pipe or a device, which cannot be read twice. Give a file.")
    read = functools.partial(_read_file, config=config, labelled=labelled)
    table = read(path) if path.is_file() else folders.read_many(path, config.encoding, read)
    table.notes.check_width(len(table.header))
    if not table.sample:
        raise UserError(f"{name} is empty: it has no rows of data.")
    return table


def _read_file(path: Path, config: DataConfig, labelled: bool) -> Table:
    with open_bytes(path) as content:
        start = content.read(4)
    if start == b"PAR1":
        return records.read_parquet(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from imdb_jax.data.readers.workbook import read_workbook

        return read_workbook(path, config)
    with (file := TextFile(path, config.encoding)).open() as text:
        head = re.findall(r"[^\s\ufeff][^\r\n]*", text.read(1 << 20))[:20]
    if head and not config.delimiter and not all(map(columns.role, re.split("[\t,]", head[0]))):
        if 2 * sum(_FASTTEXT_LINE.search(line) is not None for line in head) > len(head):
            return records.read_fasttext(file)
        is_named = file.suffixes & {"json", "jsonl", "ndjson"} and any(s[0] in '[{"' for s in head)
        if is_named or _JSON_START.match(head[0].strip()):
            return records.read_json(file, head)
    return delimited.read_delimited(file, config, labelled=labelled)


def _describe(table: Table, parts: list[int]) -> str:
    form = table.form if any(table.header) else f"{table.form}, no header"
    return f"{table.notes.name} ({form}): text in {' and '.join(map(table.mention, parts))}"
