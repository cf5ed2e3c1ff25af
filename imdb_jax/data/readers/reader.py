"""The one way in for users' files. docs/files.md gives the three rules that reading follows."""

import functools
import re
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.labels import unwrapped
from imdb_jax.data.readers import columns, documents, folders, records
from imdb_jax.data.readers.decoding import ZIP_START, TextFile, open_bytes
from imdb_jax.data.readers.table import Table
from imdb_jax.errors import UserError, suggestion
from imdb_jax.text import printable

_OLD_EXCEL_START = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'\{\s*("|\}|$)|\[\s*([{\["]|\]$|$)')
_JSON_IN_A_CELL = re.compile(r"[}\]]\t\w")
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

    places = array("q")
    texts: list[str] = []
    labels: list[str] = []
    groups: list[str] = []
    bare_label = functools.cache(unwrapped)  # also keeps one string for each value
    for some_places, (some_labels, *cells) in table.batches([label, *parts, *group]):
        places.extend(some_places)
        labels.extend(map(bare_label, some_labels))
        if group:
            groups.extend(map(sys.intern, cells.pop()))
        texts.extend(map("\n".join, zip(*cells, strict=True)))
    return Columns(
        name=table.notes.name,
        description=f"{_describe(table, parts)}, labels in {table.mention(label)}",
        unit=table.notes.unit,
        places=places,
        texts=texts,
        labels=labels,
        groups=groups or None,
        class_names=table.class_names,
        notes=list(table.notes),
    )


def open_texts(path: Path, config: DataConfig) -> TextStream:
    """Opens a file of texts to predict. It needs no labels."""
    table = open_table(path, config, labelled=False)
    parts = columns.find_texts(table, config)
    return TextStream(
        summary=f"Reading {_describe(table, parts)}.",
        columns=[
            name or ("text" if parts == [column] else f"column_{column + 1}")
            for column, name in enumerate(table.header)
        ],
        rows=(cells for _, cells in table.rows()),
        text=lambda row: "\n".join([row[column] for column in parts]),
        notes=table.notes,
    )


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
    if start in (ZIP_START, _OLD_EXCEL_START):
        from imdb_jax.data.readers.workbook import read_workbook

        return read_workbook(path, config)
    file = TextFile(path, config.encoding)
    with file.open() as text:
        head = re.findall(r"[^\s\ufeff][^\r\n]*", text.read(2**20))[:20]  # lines with content
    starts_with_header = bool(head) and all(map(columns.role, re.split("[\t,]", head[0])))
    if head and not starts_with_header and not config.delimiter:
        if sum(bool(_FASTTEXT_LINE.search(line)) for line in head) > len(head) / 2:
            return records.read_fasttext(file)
        if _is_json(file, head):
            return documents.read_json(file, head)
    from imdb_jax.data.readers.delimited import read_delimited  # Arrow is slow to import

    return read_delimited(file, config, labelled=labelled)


def _is_json(file: TextFile, head: list[str]) -> bool:
    if file.suffixes & {"json", "jsonl", "ndjson"} and any(line[0] in '[{"' for line in head):
        return True
    return bool(_JSON_START.match(head[0].strip())) and not _JSON_IN_A_CELL.search(head[0])


def _describe(table: Table, parts: list[int]) -> str:
    form = table.form if any(table.header) else f"{table.form}, no header"
    return f"{table.notes.name} ({form}): text in {' and '.join(map(table.mention, parts))}"
