"""JSON Lines, and JSON documents of records, of columns or of rows."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.table import Batch, Notes, Row, Table, cell_text, in_batches
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError

_LARGEST_DOCUMENT = 512_000_000  # characters
_DEEPEST = 8  # levels of nested objects that become columns
_MOST_NESTED_COLUMNS = 500


def read_json(file: TextFile, head: list[str]) -> Table:
    """`head` is the file's first lines with content."""

    def lines() -> Iterator[tuple[int, Any]]:
        for place, line in enumerate(file.lines(), 1):
            if line.strip():
                yield place, _parse(line, file.notes, place)

    if _is_json_lines(file, head):
        return _to_table(f"JSON Lines, {file.encoding}", lines, file.notes)
    with file.open() as text:
        content = text.read(_LARGEST_DOCUMENT)
    if len(content) == _LARGEST_DOCUMENT:
        raise UserError(f"{file.notes.name} is over the limit of 512 MB. Use JSON Lines.")
    items = _items(_parse(content.removeprefix("\ufeff"), file.notes, 1), file.notes.name)
    file.notes.unit = "item"
    return _to_table(f"JSON, {file.encoding}", lambda: enumerate(items, 1), file.notes)


def _is_json_lines(file: TextFile, head: list[str]) -> bool:
    """Within a document, no value follows another without a comma."""
    if head[0].rstrip()[-1] in ",:[{":
        return False
    if len(head) == 1:
        return head[0][0] == "{" and bool(file.suffixes & {"jsonl", "ndjson"})
    return head[1][0] not in ",:]}"


def _parse(text: str, notes: Notes, first_line: int) -> Any:
    try:
        with contextlib.suppress(json.JSONDecodeError):
            return json.loads(text)
        notes.add("Kept tabs or line breaks that JSON should escape", first_line)
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + text.rstrip().count("\n", 0, error.pos)
        raise notes.error(line, f"not valid JSON ({error.msg}, column {error.colno}).") from error
    except (RecursionError, ValueError) as error:
        raise notes.error(first_line, f"not usable JSON ({error}).") from error


def _items(document: Any, name: str) -> list[Any]:
    """A document's records, whichever way it holds them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if "columns" in lists and "data" in lists:  # pandas' orient="split"
        names, rows = lists["columns"], lists["data"]
        if all(isinstance(key, str) for key in names):
            rows = [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in rows]
        return _with_index(lists.get("index", []), rows)
    wrapped = [items for items in lists.values() if items and isinstance(items[0], dict)]
    if len(wrapped) > 1:
        raise UserError(f"{name} must hold one list of records, each with its text.")
    if wrapped:
        return wrapped[0]
    if len(lists) == len(document) or "text" in map(role, lists):
        return _from_lists(lists, name)
    if all(isinstance(value, dict) for value in document.values()):
        return _from_objects(document)
    return [document]


def _from_lists(columns: dict[str, list[Any]], name: str) -> list[Any]:
    if len(set(map(len, columns.values()))) > 1:
        sizes = listed(f"{quoted(key)} ({len(cells):,})" for key, cells in columns.items())
        raise UserError(f"The columns of {name} differ in length: {sizes}.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _from_objects(objects: dict[str, dict[str, Any]]) -> list[Any]:
    """Each object is a row, or, as pandas writes by default, a column."""
    longest = max(objects.values(), key=len)
    rows = objects
    if "text" in map(role, objects) or all(map(str.isdecimal, longest)):
        rows = {key: {} for key in longest}
        for column, cells in objects.items():
            for key, cell in cells.items():
                rows.setdefault(key, {})[column] = cell
    return _with_index(list(rows), list(rows.values()))


def _with_index(index: list[Any], rows: list[Any]) -> list[Any]:
    """The records with their keys as a column, unless those only count them."""
    if len(index) != len(rows) or all(str(key) == str(n) for n, key in enumerate(index)):
        return rows
    keyed = zip(index, rows, strict=True)
    return [{"row_id": key, **row} if isinstance(row, dict) else row for key, row in keyed]


def _to_table(form: str, records: Callable[[], Iterable[tuple[int, Any]]], notes: Notes) -> Table:
    # Any record may bring a new field, and the header must be known before the first row.
    paths = dict.fromkeys(path for _, record in records() for path in _fields(record, _DEEPEST))
    # Objects that keep bringing new keys are not split into columns.
    depth = _DEEPEST
    while depth > 1 and len({path[:depth] for path in paths}) > _MOST_NESTED_COLUMNS:
        depth -= 1
    keys = list(dict.fromkeys(path[:depth] for path in paths))

    def rows(wanted: Sequence[int]) -> Iterator[Row]:
        for place, record in records():
            fields = _fields(record, depth)
            yield place, [cell_text(fields.get(keys[column])) for column in wanted]

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        return in_batches(rows(wanted), range(len(wanted)))

    header = [".".join(key) if isinstance(key[0], str) else "" for key in keys]
    return Table(form, header, batches, notes)


def _fields(record: Any, depth: int) -> dict[tuple[Any, ...], Any]:
    """A record's values by their path of names, or else by position."""
    if record is None:
        return {}
    if not isinstance(record, dict):
        values = record if isinstance(record, list) else [record]
        return {(position,): value for position, value in enumerate(values)}
    fields: dict[tuple[Any, ...], Any] = {}
    for key, value in record.items():
        if depth > 1 and isinstance(value, dict):
            for path, item in _fields(value, depth - 1).items():
                fields[key, *path] = item
        else:
            fields[(key,)] = value
    return fields
