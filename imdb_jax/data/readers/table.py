"""What every file format is read into: columns of text cells, which can be gone through again."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from imdb_jax.data.wording import counted, listed, quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable

Row = tuple[int, list[str]]  # its place in the file, from 1, and its cells
Batch = tuple[Sequence[int], list[list[str]]]  # some rows' places, and the wanted columns' cells


class Notes:
    """What there is to tell about a file. A repair counts once, however often its row is read."""

    def __init__(self, path: object, unit: str = "line") -> None:
        self.name, self.unit = printable(str(path)), unit  # `unit` is what a row's place counts
        self.places: dict[str, list[int]] = {}

    def add(self, sentence: str, place: int = 0) -> None:
        places = self.places.setdefault(sentence, [])
        if place > (places[-1] if places else 0):
            places.append(place)

    def error(self, place: int, problem: str) -> UserError:
        return UserError(f"{self.name}, {self.unit} {place}: {problem}")

    def check_width(self, columns: int) -> None:
        if columns > 5000:
            raise UserError(f"{self.name} has {columns:,} columns, over the limit of 5,000.")

    def __iter__(self) -> Iterator[str]:
        for note, at in self.places.items():
            yield f"{note} ({counted(len(at), self.unit)}: {listed(at, 5)})." if at else note


@dataclass(frozen=True)
class Table:
    form: str  # how it was read, for the user
    header: list[str]  # a name for each column, empty where it has none
    batches: Callable[[Sequence[int]], Iterator[Batch]]  # reads the columns with these numbers
    notes: Notes  # reading may add to these
    class_names: tuple[str, ...] = ()  # in the file's own order, if it declares them

    def rows(self) -> Iterator[Row]:
        for places, columns in self.batches(range(len(self.header))):
            yield from zip(places, map(list, zip(*columns, strict=True)), strict=False)

    @cached_property
    def sample(self) -> list[list[str]]:
        return [cells for _, cells in take_some(self.rows())]

    def mention(self, column: int) -> str:
        return quoted(self.header[column]) if self.header[column] else f"column {column + 1}"


def extent(cells: list[str]) -> int:
    """How many cells there are, up to the last that is not blank."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def take_some(rows: Iterator[Row]) -> list[Row]:
    """The next 1,000 rows, or half a megabyte of them, but 20 unless they are huge."""
    some: list[Row] = []
    size = 0
    for place, cells in rows:
        some.append((place, cells))
        size += sum(map(len, cells)) + 10 * len(cells)  # empty cells take room too
        if len(some) == 1000 or size > (500_000 if len(some) >= 20 else 30_000_000):
            break
    return some


def in_batches(rows: Iterator[Row], wanted: Sequence[int]) -> Iterator[Batch]:
    while some := take_some(rows):
        yield [place for place, _ in some], [[cells[c] for _, cells in some] for c in wanted]


def cell_text(value: object) -> str:
    """A typed value as a CSV file would hold it."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0").replace("nan", "")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return "" if value is None else text
