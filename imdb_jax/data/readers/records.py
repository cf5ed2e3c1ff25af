"""Formats that name their own fields, and so leave nothing to guess: Parquet, fastText and JSON."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile, open_bytes
from imdb_jax.data.readers.table import Cells, Notes, Row, Table, cell_text
from imdb_jax.display.phrases import listed, quoted

# The word comes first, which lets `re` search for it. The look-behind wants a space before it.
_FASTTEXT_LABEL = re.compile(r"__label__(?<!\S.{9})([^\s,]+)(?: ?,)?")
_LARGEST_DOCUMENT = 512_000_000  # characters


def read_parquet(path: Path) -> Table:
    import pyarrow as pa  # slow, and the other formats do without it
    import pyarrow.parquet as pq

    with open_bytes(path, pa.ArrowException) as file:
        schema = pq.read_schema(file)
    classes: dict[str, dict[str, str]] = {}  # Hugging Face's names by number, where -1 is no label
    with contextlib.suppress(TypeError, KeyError, ValueError, AttributeError):
        for name, kind in json.loads(schema.metadata[b"huggingface"])["info"]["features"].items():
            if isinstance(kind, dict) and kind.get("_type") == "ClassLabel":
                classes[name] = {str(n): str(c) for n, c in enumerate(["", *kind["names"]], -1)}

    def texts(name: str, values: pa.Array) -> list[str]:
        if pa.types.is_temporal(values.type):  # as objects, these would import pandas
            with contextlib.suppress(pa.ArrowException):
                values = values.cast(pa.string())
        cells = list(map(cell_text, values.to_pylist()))
        return [classes[name].get(cell, cell) for cell in cells] if name in classes else cells

    def rows(wanted: Sequence[int]) -> Iterator[Cells]:
        with open_bytes(path, pa.ArrowException) as file:
            parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            for batch in parquet.iter_batches(2048):
                columns = [[""] * len(batch)] * len(schema)
                for column in wanted:
                    columns[column] = texts(schema.names[column], batch[column])
                yield from zip(*columns, strict=True)

    declared = tuple(name for column in classes.values() for name in column.values() if name)
    notes = Notes(path, "row")
    return Table("Parquet", schema.names, lambda c: enumerate(rows(c), 1), notes, declared)


def read_fasttext(file: TextFile) -> Table:
    def read(_: Sequence[int]) -> Iterator[Row]:
        for place, line in enumerate(file.lines(), 1):
            parts = _FASTTEXT_LABEL.split(line)
            found, text = sorted(set(parts[1::2])), "".join(parts[::2]).strip()
            if found or text:
                yield place, [cell_text(found) if len(found) > 1 else "".join(found), text]

    return Table(f"fastText, {file.encoding}", ["label", "text"], read, file.notes)


def read_json(file: TextFile, head: list[str]) -> Table:
    """`head` is the file's first lines with content."""

    def lines() -> Iterator[tuple[int, Any]]:
        return ((n, _parse(s, file.notes, n)) for n, s in enumerate(file.lines(), 1) if s.strip())

    # Within a document, no value follows another without a comma.
    is_named = head[0][0] == "{" and bool(file.suffixes & {"jsonl", "ndjson"})
    has_more = head[1][0] not in ",:]}" if head[1:] else is_named
    if has_more and head[0].rstrip()[-1] not in ",:[{":
        return _to_table("JSON Lines", file, lines)
    with file.open() as text:
        content = text.read(_LARGEST_DOCUMENT)
    if len(content) == _LARGEST_DOCUMENT:
        raise file.notes.error("is over the limit of 512 MB. Use JSON Lines.")
    items = _items(_parse(content.removeprefix("\ufeff"), file.notes, 1), file.notes)
    file.notes.unit = "item"
    return _to_table("JSON", file, lambda: enumerate(items, 1))


def _parse(text: str, notes: Notes, first_line: int) -> Any:
    try:
        with contextlib.suppress(json.JSONDecodeError):
            return json.loads(text)
        notes.add("Kept tabs or line breaks that JSON should escape", first_line)
        return json.loads(text.rstrip(), strict=False)
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}, column {error.colno})."
        raise notes.error(problem, first_line + error.lineno - 1) from error
    except (RecursionError, ValueError) as error:
        raise notes.error(f"not usable JSON ({error}).", first_line) from error


def _items(document: Any, notes: Notes) -> list[Any]:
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
        raise notes.error("must hold one list of records, each with its text.")
    if wrapped:
        return wrapped[0]
    if len(lists) == len(document) or "text" in map(role, lists):  # a list for each column
        if len(set(map(len, lists.values()))) > 1:
            sizes = listed(f"{quoted(key)} ({len(cells):,})" for key, cells in lists.items())
            raise notes.error(f"has columns that differ in length: {sizes}.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if not all(isinstance(value, dict) for value in document.values()):
        return [document]
    # Each object is a row, or, as pandas writes by default, a column.
    keyed, longest = document, max(document.values(), key=len)
    if "text" in map(role, document) or all(map(str.isdecimal, longest)):
        keyed = {key: {} for key in longest}
        for column, cells in document.items():
            for key, cell in cells.items():
                keyed.setdefault(key, {})[column] = cell
    return _with_index(list(keyed), list(keyed.values()))


def _with_index(index: list[Any], rows: list[Any]) -> list[Any]:
    """The records with their keys as a column, unless those only count them."""
    if len(index) != len(rows) or all(str(key) == str(n) for n, key in enumerate(index)):
        return rows
    keyed = zip(index, rows, strict=True)
    return [{"row_id": key, **row} if isinstance(row, dict) else row for key, row in keyed]


def _to_table(form: str, file: TextFile, records: Callable[[], Iterable[tuple[int, Any]]]) -> Table:
    # Any record may bring a new field. Objects that keep bringing them are not split into columns.
    for depth in (8, 2, 1):
        keys = dict.fromkeys(key for _, record in records() for key in _fields(record, depth))
        if len(keys) <= 500:
            break

    def read(_: Sequence[int]) -> Iterator[Row]:
        return ((n, [*map(cell_text, map(_fields(r, depth).get, keys))]) for n, r in records())

    header = [key if isinstance(key, str) else "" for key in keys]
    return Table(f"{form}, {file.encoding}", header, read, file.notes)


def _fields(record: Any, depth: int) -> dict[Any, Any]:
    """A record's values by name, as `outer.inner` down to some depth, or else by position."""
    if not isinstance(record, dict):
        return dict(enumerate(record if isinstance(record, list) else [record]))
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if depth > 1 and isinstance(value, dict):
            fields |= {f"{key}.{name}": item for name, item in _fields(value, depth - 1).items()}
        else:
            fields[key] = value
    return fields
