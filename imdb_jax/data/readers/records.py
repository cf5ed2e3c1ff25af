"""Formats whose rows name their fields: fastText, Parquet, JSON and JSON Lines."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile, open_bytes
from imdb_jax.data.readers.table import Batch, Notes, Row, Table, cell_text, in_batches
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


def read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    with open_bytes(path, pa.ArrowException) as file:
        header, names = (schema := pq.read_schema(file)).names, _class_names(schema)

    def cells(column: str, values: pa.Array) -> list[str]:
        if pa.types.is_temporal(values.type):  # as objects, these would import pandas
            with contextlib.suppress(pa.ArrowException):
                values = values.cast(pa.string())
        if values.type in (pa.string(), pa.large_string()) and not values.null_count:
            return values.to_pylist()
        texts = list(map(cell_text, values.to_pylist()))
        return list(map(names[column].get, texts, texts)) if column in names else texts

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        with open_bytes(path, pa.ArrowException) as file:
            parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            for n, batch in enumerate(parquet.iter_batches(2048)):  # only the last is smaller
                places = range(2048 * n + 1, 2048 * n + 1 + len(batch))
                yield places, [cells(header[column], batch[column]) for column in wanted]

    declared = tuple(name for column in names.values() for name in column.values() if name)
    return Table("Parquet", header, batches, Notes(path, "row"), declared)


def _class_names(schema: pa.Schema) -> dict[str, dict[str, str]]:
    """As Hugging Face keeps them in the metadata, by column and number. -1 is no label."""
    with contextlib.suppress(TypeError, KeyError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: {str(n): str(name) for n, name in enumerate(["", *feature["names"]], -1)}
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


def read_json(file: TextFile, head: list[str]) -> Table:
    """Reads JSON Lines, or one document: records, or an object of columns or of rows."""

    def lines() -> Iterator[tuple[int, Any]]:
        return ((n, _parse(t, file.notes, n)) for n, t in enumerate(file.lines(), 1) if t.strip())

    # Within a document, no value follows another without a comma.
    is_one_record = file.suffixes & {"jsonl", "ndjson"} and head[0][0] == "{"
    is_followed = head[1][0] not in ",:]}" if head[1:] else is_one_record
    if is_followed and head[0].rstrip()[-1] not in ",:[{":
        return _to_table(f"JSON Lines, {file.encoding}", lines, file.notes)
    with file.open() as text:
        if len(content := text.read(_LARGEST_DOCUMENT)) == _LARGEST_DOCUMENT:
            raise UserError(f"{file.notes.name} is over the limit of 512 MB. Use JSON Lines.")
    items = _items(_parse(content.removeprefix("\ufeff"), file.notes, 1), file.notes.name)
    file.notes.unit = "item"
    return _to_table(f"JSON, {file.encoding}", lambda: enumerate(items, 1), file.notes)


def _items(document: Any, name: str) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if lists.keys() >= {"columns", "data"}:
        names, rows = lists["columns"], lists["data"]
        if all(isinstance(key, str) for key in names):
            rows = [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in rows]
        return _with_index(lists.get("index", []), rows)
    wrapped = [items for items in lists.values() if items and isinstance(items[0], dict)]
    if len(wrapped) > 1:
        raise UserError(f"{name} must hold one list of records, each with its text.")
    if not wrapped and (len(lists) == len(document) or "text" in map(role, lists)):
        if len({*map(len, lists.values())}) > 1:
            sizes = listed(f"{quoted(key)} ({len(cells):,})" for key, cells in lists.items())
            raise UserError(f"The columns of {name} differ in length: {sizes}.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if not all(isinstance(value, dict) for value in document.values()):
        return wrapped[0] if wrapped else [document]
    longest = max(document.values(), key=len)
    if "text" in map(role, document) or all(map(str.isdecimal, longest)):  # pandas' default
        columns, document = document, {key: {} for key in longest}
        for column, cells in columns.items():
            for key, cell in cells.items():
                document.setdefault(key, {})[column] = cell
    return _with_index(list(document), list(document.values()))


def _with_index(index: list[Any], rows: list[Any]) -> list[Any]:
    """The records with their keys as a column, unless those only count them."""
    if len(index) != len(rows) or all(str(key) == str(n) for n, key in enumerate(index)):
        return rows
    return [{"row_id": index[n]} | r if isinstance(r, dict) else r for n, r in enumerate(rows)]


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


def _to_table(form: str, records: Callable[[], Iterable[tuple[int, Any]]], notes: Notes) -> Table:
    # Any record may bring a new field, and the header must be known before the first row.
    paths = dict.fromkeys(path for _, record in records() for path in _fields(record, 8))
    # Objects that keep bringing new keys are not split into columns.
    depth = next((d for d in range(8, 1, -1) if len({path[:d] for path in paths}) <= 500), 1)
    keys = list(dict.fromkeys(path[:depth] for path in paths))

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        rows = ((n, list(map(cell_text, map(_fields(r, depth).get, keys)))) for n, r in records())
        return in_batches(rows, wanted)

    return Table(form, [".".join(k) if isinstance(k[0], str) else "" for k in keys], batches, notes)


def _fields(record: Any, depth: int) -> dict[tuple[Any, ...], Any]:
    """A record's values by their path of names, or else by position."""
    if not isinstance(record, dict):
        values = record if isinstance(record, list) else [] if record is None else [record]
        return {(position,): value for position, value in enumerate(values)}
    fields: dict[tuple[Any, ...], Any] = {}
    for key, value in record.items():
        if depth > 1 and isinstance(value, dict):
            fields |= {(key, *path): item for path, item in _fields(value, depth - 1).items()}
        else:
            fields[key,] = value
    return fields
