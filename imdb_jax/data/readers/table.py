"""What every file format is read into: rows of text cells, which can be gone through again."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from imdb_jax.display.phrases import counted, listed, quoted
from imdb_jax.display.text import printable
from imdb_jax.errors import UserError

Cells = Sequence[str]
Row = tuple[int, Cells]  # its place in the file, from 1, and its cells


class Notes:
    """What there is to tell about a file. A repair counts once, however often its row is read."""

    def __init__(self, path: object, unit: str = "line") -> None:
        self.name, self.unit = printable(str(path)), unit  # `unit` is what a row's place counts
        self.places: dict[str, set[int]] = {}

    def add(self, sentence: str, place: int = 0) -> None:
        self.places.setdefault(sentence, set()).update([place] if place else [])

    def error(self, problem: str, place: int = 0) -> UserError:
        where = f", {self.unit} {place}:" if place else ""
        return UserError(f"{self.name}{where} {printable(problem)}")

    def check_width(self, columns: int) -> None:
        if columns > 5000:
            raise self.error(f"has {columns:,} columns, over the limit of 5,000.")

    def __iter__(self) -> Iterator[str]:
        for note, at in self.places.items():
            where = f" ({counted(len(at), self.unit)}: {listed(sorted(at), 5)})."
            yield note + where if at else note


@dataclass(frozen=True)
class Table:
    form: str  # how it was read, for the user
    header: list[str]  # a name for each column, empty where it has none
    read: Callable[[Sequence[int]], Iterator[Row]]  # may leave all but the given columns empty
    notes: Notes  # reading may add to these
    class_names: tuple[str, ...] = ()  # in the file's own order, if it declares them

    def rows(self) -> Iterator[Row]:
        return self.read(range(len(self.header)))

    @cached_property
    def sample(self) -> list[Cells]:
        return [cells for _, cells in take_sample(self.rows())]

    def mention(self, column: int) -> str:
        return quoted(self.header[column]) if self.header[column] else f"column {column + 1}"

    def describe(self, texts: list[int]) -> str:
        form = self.form if any(self.header) else f"{self.form}, no header"
        return f"{self.notes.name} ({form}): text in {' and '.join(map(self.mention, texts))}"


def take_sample(rows: Iterable[Row]) -> list[Row]:
    """The first 1,000 rows, or 150 kB of them, but 20 unless they are huge."""
    sample, size = [], 0
    for place, cells in rows:
        sample.append((place, cells))
        size += sum(map(len, cells)) + 10 * len(cells)  # empty cells take room too
        if len(sample) == 1000 or size > (150_000 if len(sample) >= 20 else 30_000_000):
            break
    return sample


def cell_text(value: object) -> str:
    """A typed value as a CSV file would hold it."""
    if isinstance(value, str) or value is None:
        return str(value or "")
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0").replace("nan", "")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def extent(cells: Cells) -> int:
    """How many cells there are, up to the last that is not blank."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)
