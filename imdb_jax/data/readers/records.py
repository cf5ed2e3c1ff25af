"""Text formats whose rows name their fields: JSON Lines, JSON and fastText."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from imdb_jax.data.readers.columns import is_text_name
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.table import Row, Table, cell_text
from imdb_jax.data.wording import listed, quoted
from imdb_jax.errors import UserError

Record = tuple[int, Any]  # its place, and its value

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)(?: ?,)?")


def read_fasttext(file: TextFile) -> Table:
    def rows() -> Iterator[Row]:
        for place, line in enumerate(file.lines(), 1):
            found = _FASTTEXT_LABEL.findall(line)
            if len(set(found)) > 1:
                raise UserError(f"{file.name}, line {place}: a text can have only one label.")
            if line.strip():
                yield place, [found[0] if found else "", _FASTTEXT_LABEL.sub("", line).strip()]

    return Table(file.name, f"fastText, {file.encoding}", ["label", "text"], rows)


def read_json_lines(file: TextFile) -> Table:
    def records() -> Iterator[Record]:
        for place, line in enumerate(file.lines(), 1):
            if line.strip():
                yield place, _parse(line, file, place)

    return _to_table(file, "JSON Lines", "line", records)


def read_json(file: TextFile) -> Table:
    """Reads a list of records, an object that wraps one, or an object of columns."""
    items = _items(_parse("".join(file.lines()), file, 1), file)
    return _to_table(file, "JSON", "item", lambda: enumerate(items, 1))


def _items(document: Any, file: TextFile) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    lists = {name: value for name, value in document.items() if isinstance(value, list)}
    if lists.keys() >= {"columns", "data"}:
        names, rows = lists["columns"], lists["data"]
        if all(isinstance(name, str) for name in names):
            return [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in rows]
        return rows
    wrapped = [items for items in lists.values() if items and isinstance(items[0], dict)]
    if len(wrapped) == 1:
        return wrapped[0]
    if not wrapped and (len(lists) == len(values) or any(map(is_text_name, lists))):
        if len({*map(len, lists.values())}) > 1:
            sizes = listed(f"{quoted(name)} ({len(cells):,})" for name, cells in lists.items())
            raise UserError(f"The columns of {file.name} differ in length: {sizes}.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for key in values[0]):  # pandas' default: columns, by row number
            return [{name: cells.get(key) for name, cells in document.items()} for key in values[0]]
        return values
    if not wrapped:
        return [document]
    raise UserError(f"{file.name} must hold one list of records, each with its text.")


def _parse(text: str, file: TextFile, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + text.rstrip().count("\n", 0, error.pos)
        near = quoted(text[max(error.pos - 20, 0) :].strip())
        raise UserError(
            f"{file.name}, line {line}: not valid JSON ({error.msg}, near {near})."
        ) from error
    except (RecursionError, ValueError) as error:
        raise UserError(f"{file.name}, line {first_line}: not usable JSON ({error}).") from error


def _to_table(
    file: TextFile, form: str, unit: str, records: Callable[[], Iterator[Record]]
) -> Table:
    # Any record may bring a new field, and the header must be known before the first row.
    keys = list(dict.fromkeys(key for _, record in records() for key in _fields(record)))

    def rows() -> Iterator[Row]:
        for place, record in records():
            fields = _fields(record)
            yield place, [cell_text(fields.get(key)) for key in keys]

    header = [key if isinstance(key, str) else "" for key in keys]
    return Table(file.name, f"{form}, {file.encoding}", header, rows, unit)


def _fields(record: Any) -> dict[str | int, Any]:
    """A record's values by name, with nested ones as `outer.inner`, or else by position."""
    if not isinstance(record, dict):
        return (
            {} if record is None else dict(enumerate(record if type(record) is list else [record]))
        )
    fields: dict[str | int, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            fields |= {f"{key}.{inner}": item for inner, item in _fields(value).items()}
        else:
            fields[str(key)] = value
    return fields
