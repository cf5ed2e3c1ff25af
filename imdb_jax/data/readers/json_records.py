"""JSON and JSON Lines, in the shapes that people store tables in."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.label_studio import with_answers
from imdb_jax.data.readers.table import Notes, Row, Table, cell_text
from imdb_jax.display.phrases import listed, quoted

Records = Iterable[tuple[int, object]]  # each with its place in the file

_LARGEST_DOCUMENT = 512_000_000  # characters
_DEPTHS, _MOST_FIELDS = (8, 2, 1), 500
_OPENING = re.compile(r'\{\s*("|\}|$)|\[\s*([{\["]|\]$|$)')  # of an object or a list
_NEXT_CELL = re.compile(r"[}\]]\t\w")


def _as_typed(number: str) -> float | str:
    """A float would make the labels 1.10 and 1.1 one."""
    value = float(number)
    return value if cell_text(value) == number else number


_STRICT = json.JSONDecoder(parse_float=_as_typed)
_LENIENT = json.JSONDecoder(parse_float=_as_typed, strict=False)


def is_json(file: TextFile, head: list[str]) -> bool:
    """`head` is the file's first lines with content."""
    opens_as_json = bool(_OPENING.match(head[0]))
    is_cell_of_tsv = bool(_NEXT_CELL.search(head[0]))
    is_named_json = bool(file.suffixes & {"json", "jsonl", "ndjson"})
    has_values = any(line[0] in '[{"' for line in head)
    return (opens_as_json and not is_cell_of_tsv) or (is_named_json and has_values)


def read_json(file: TextFile, head: list[str]) -> Table:
    def lines() -> Records:
        return ((n, _parse(s, file.notes, n)) for n, s in enumerate(file.lines(), 1) if s.strip())

    if _has_a_value_per_line(file, head):
        return _to_table("JSON Lines", file, lines)
    with file.open() as text:
        content = text.read(_LARGEST_DOCUMENT)
    if len(content) == _LARGEST_DOCUMENT:
        raise file.notes.error("is over the limit of 512 MB. Use JSON Lines.")
    items = _items(_parse(content.removeprefix("\ufeff"), file.notes, 1), file.notes)
    file.notes.unit = "item"
    return _to_table("JSON", file, lambda: enumerate(items, 1))


def _has_a_value_per_line(file: TextFile, head: list[str]) -> bool:
    """Within one document, no value follows another without a comma."""
    if head[0].rstrip()[-1] in ",:[{":
        return False
    if len(head) > 1:
        return head[1][0] not in ",:]}"
    return head[0][0] == "{" and bool(file.suffixes & {"jsonl", "ndjson"})


def _parse(text: str, notes: Notes, first_line: int) -> object:
    try:
        with contextlib.suppress(json.JSONDecodeError):
            return _STRICT.decode(text)
        notes.add("Kept tabs or line breaks that JSON should escape", first_line)
        return _LENIENT.decode(text.rstrip())
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}, column {error.colno})."
        raise notes.error(problem, first_line + error.lineno - 1) from error
    except (RecursionError, ValueError) as error:
        raise notes.error(f"not usable JSON ({error}).", first_line) from error


def _items(document: object, notes: Notes) -> list[object]:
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


def _with_index(index: list[object], rows: list[object]) -> list[object]:
    """The records with their keys as a column, unless those only count them."""
    if len(index) != len(rows) or all(str(key) == str(n) for n, key in enumerate(index)):
        return rows
    keyed = zip(index, rows, strict=True)
    return [{"row_id": key, **row} if isinstance(row, dict) else row for key, row in keyed]


def _to_table(form: str, file: TextFile, records: Callable[[], Records]) -> Table:
    def flat(depth: int) -> Iterator[tuple[int, dict[str | int, object]]]:
        for place, record in records():
            yield place, _fields(with_answers(record, file.notes, place), depth)

    # Any record may bring a new field. Objects that keep bringing them are not split into columns.
    for depth in _DEPTHS:
        keys = dict.fromkeys(key for _, fields in flat(depth) for key in fields)
        if len(keys) <= _MOST_FIELDS:
            break

    def read(_: Sequence[int]) -> Iterator[Row]:
        for place, fields in flat(depth):
            yield place, [cell_text(fields.get(key)) for key in keys]

    header = [key if isinstance(key, str) else "" for key in keys]
    return Table(f"{form}, {file.encoding}", header, read, file.notes)


def _fields(record: object, depth: int) -> dict[str | int, object]:
    """A record's values by name, as `outer.inner` down to some depth, or else by position."""
    if not isinstance(record, dict):
        return dict(enumerate(record if isinstance(record, list) else [record]))
    fields: dict[str | int, object] = {}
    for key, value in record.items():
        if depth > 1 and isinstance(value, dict):
            fields |= {f"{key}.{name}": item for name, item in _fields(value, depth - 1).items()}
        else:
            fields[key] = value
    return fields
