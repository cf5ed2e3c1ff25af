"""Text formats whose rows name their fields: JSON Lines, JSON and fastText."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from imdb_jax.data.readers.columns import is_text_name
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.table import Notes, Row, Table, cell_text, in_batches
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)(?: ?,)?")
_LARGEST_DOCUMENT = 512_000_000  # characters


def read_fasttext(file: TextFile) -> Table:
    def rows() -> Iterator[Row]:
        for place, line in enumerate(file.lines(), 1):
            parts = _FASTTEXT_LABEL.split(line)
            found, text = sorted({*parts[1::2]}), "".join(parts[::2]).strip()
            if found or text:
                yield place, [cell_text(found) if len(found) > 1 else "".join(found), text]

    form = f"fastText, {file.encoding}"
    return Table(form, ["label", "text"], lambda wanted: in_batches(rows(), wanted), file.notes)


def read_json_lines(file: TextFile) -> Table:
    def records() -> Iterator[tuple[int, Any]]:
        return ((n, _parse(t, file.notes, n)) for n, t in enumerate(file.lines(), 1) if t.strip())

    return _to_table(f"JSON Lines, {file.encoding}", records, file.notes)


def read_json(file: TextFile) -> Table:
    """Reads a list of records, an object that wraps one, or an object of columns or of rows."""
    with file.open() as text:
        if len(content := text.read(_LARGEST_DOCUMENT)) == _LARGEST_DOCUMENT:
            raise UserError(f"{file.notes.name} is over the limit of 512 MB. Use JSON Lines.")
    items = _items(_parse(content.removeprefix("\ufeff"), file.notes, 1), file.notes.name)
    notes = Notes(file.path, "item")
    notes.places = file.notes.places
    return _to_table(f"JSON, {file.encoding}", lambda: enumerate(items, 1), notes)


def _items(document: Any, name: str) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if lists.keys() >= {"columns", "data"}:
        names, rows = lists["columns"], lists["data"]
        if all(isinstance(key, str) for key in names):
            rows = [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in rows]
        index = lists.get("index", [])
        return _with_index(index, rows) if len(index) == len(rows) else rows
    wrapped = [items for items in lists.values() if items and isinstance(items[0], dict)]
    if len(wrapped) > 1:
        raise UserError(f"{name} must hold one list of records, each with its text.")
    if not wrapped and (len(lists) == len(document) or any(map(is_text_name, lists))):
        if len({*map(len, lists.values())}) > 1:
            sizes = listed(f"{quoted(key)} ({len(cells):,})" for key, cells in lists.items())
            raise UserError(f"The columns of {name} differ in length: {sizes}.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if not all(isinstance(value, dict) for value in document.values()):
        return wrapped[0] if wrapped else [document]
    longest = max(document.values(), key=len)
    if any(map(is_text_name, document)) or all(map(str.isdecimal, longest)):  # pandas' default
        columns, document = document, {key: {} for key in longest}
        for column, cells in columns.items():
            for key, cell in cells.items():
                document.setdefault(key, {})[column] = cell
    return _with_index(list(document), list(document.values()))


def _with_index(index: list[Any], rows: list[Any]) -> list[Any]:
    """The records with their keys as a column, unless those only count them."""
    if list(map(str, index)) == list(map(str, range(len(rows)))):
        return rows
    pairs = zip(index, rows, strict=True)
    return [{"row_id": key} | row if isinstance(row, dict) else row for key, row in pairs]


def _parse(text: str, notes: Notes, first_line: int) -> Any:
    with contextlib.suppress(RecursionError, ValueError):
        return json.loads(text)
    notes.add("Kept tabs or line breaks that JSON should escape", first_line)
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + text.rstrip().count("\n", 0, error.pos)
        near = quoted(text[max(error.pos - 20, 0) :].strip())
        raise notes.error(line, f"not valid JSON ({error.msg}, near {near}).") from error
    except (RecursionError, ValueError) as error:
        raise notes.error(first_line, f"not usable JSON ({error}).") from error


def _to_table(form: str, records: Callable[[], Iterable[tuple[int, Any]]], notes: Notes) -> Table:
    # Any record may bring a new field, and the header must be known before the first row.
    paths = dict.fromkeys(path for _, record in records() for path in _fields(record, 8))
    # Objects that keep bringing new keys are not split into columns.
    depth = next((d for d in range(8, 1, -1) if len({path[:d] for path in paths}) <= 500), 1)
    keys = list(dict.fromkeys(path[:depth] for path in paths))

    def rows() -> Iterator[Row]:
        return ((n, list(map(cell_text, map(_fields(r, depth).get, keys)))) for n, r in records())

    header = [".".join(key) if isinstance(key[0], str) else "" for key in keys]
    return Table(form, header, lambda wanted: in_batches(rows(), wanted), notes)


def _fields(record: Any, depth: int) -> dict[tuple[Any, ...], Any]:
    """A record's values by their path of names, or else by position."""
    if not isinstance(record, dict):
        values = record if isinstance(record, list) else [record] * (record is not None)
        return {(position,): value for position, value in enumerate(values)}
    fields = {}
    for key, value in record.items():
        if depth > 1 and isinstance(value, dict):
            fields |= {(key, *path): item for path, item in _fields(value, depth - 1).items()}
        else:
            fields[key,] = value
    return fields
