"""The one way in for users' files. The content decides the format, not the name."""

import itertools
import json
import re
import sys
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers import columns, delimited, folders, records
from imdb_jax.data.readers.decoding import TextFile, not_text, note_guess, open_bytes, open_text
from imdb_jax.data.readers.table import Table
from imdb_jax.errors import UserError, suggestion
from imdb_jax.files import typed_path
from imdb_jax.text import printable

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r'\{\s*("|\}|$)|\[\s*([{\["]|\]$|$)')
_FASTTEXT_LINE = re.compile(r"^__label__| __label__\S+$")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")


@dataclass(frozen=True)
class TextStream:
    columns: list[str]
    text_index: int
    notes: tuple[str, ...]
    rows: Iterator[list[str]]  # one for each row of the file, each as wide as `columns`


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
    text, label = columns.find_text_and_label(table, config)
    group = None
    if config.group_column:
        group = columns.find_named(table, config.group_column, "group_column")
    places, texts, labels, groups = array("q"), [], [], []
    for place, cells in table.rows():
        places.append(place)
        texts.append(cells[text])
        labels.append(sys.intern(cells[label]))
        if group is not None:
            groups.append(sys.intern(cells[group]))
    chosen = f"text in {table.mention(text)}, labels in {table.mention(label)}"
    return Columns(
        table.name,
        f"{table.name} ({table.form}): {chosen}",
        table.unit,
        places,
        texts,
        labels,
        groups or None,
        table.class_names,
        table.notes,
    )


def open_texts(path: Path, config: DataConfig) -> TextStream:
    """Opens a file of texts to predict. It needs no labels."""
    table = open_table(typed_path(path), config, labelled=False)
    text = columns.find_text(table, config)
    names = [
        name or ("text" if column == text else f"column_{column + 1}")
        for column, name in enumerate(table.header)
    ]
    summary = f"Reading {table.name} ({table.form}): text in {table.mention(text)}."
    return TextStream(names, text, (summary, *table.notes), (cells for _, cells in table.rows()))


def open_table(path: Path, config: DataConfig, *, labelled: bool) -> Table:
    table = _open_format(path, config, labelled)
    if not table.header or not table.sample:
        raise UserError(f"{table.name} is empty: it has no rows of data.")
    return table


def _open_format(path: Path, config: DataConfig, labelled: bool) -> Table:
    name = printable(str(path))
    if path.is_dir():
        return folders.read_folder(path, config.encoding, labelled=labelled)
    if not path.exists():
        beside = [entry.name for entry in path.parent.glob("*")]
        hint = printable(suggestion(path.name, [*beside, "imdb"]))
        raise UserError(f"There is no file or folder at {name}.{hint}")
    if not path.is_file():
        raise UserError(f"{name} is a pipe or a device, which cannot be read twice. Give a file.")
    with open_bytes(path) as file:
        start = file.read(4)
    if start == b"PAR1":
        from imdb_jax.data.readers.parquet import read_parquet

        return read_parquet(path)
    if start in _WORKBOOK_STARTS:
        from imdb_jax.data.readers.workbook import read_workbook

        return read_workbook(path, config)
    text = open_text(path, config.encoding)
    table = _open_text_format(text, config, labelled)
    note_guess(text, config.encoding, table.notes)
    return table


def _open_text_format(file: TextFile, config: DataConfig, labelled: bool) -> Table:
    head = list(itertools.islice(filter(None, map(str.strip, file.lines())), 20))
    if not head:
        raise UserError(f"{file.name} is empty.")
    opening = "".join(line[:1000] for line in head)
    if len(_CONTROL.findall(opening)) > max(2, len(opening) / 50):
        raise not_text(file.path)
    if 2 * sum(_FASTTEXT_LINE.search(line) is not None for line in head) > len(head):
        return records.read_fasttext(file)
    suffixes = {suffix.lower() for suffix in file.path.suffixes}
    is_named_lines = bool(suffixes & {".jsonl", ".ndjson"})
    is_named_json = is_named_lines or ".json" in suffixes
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
