"""What every file format is read into: rows of text cells, which can be gone through again."""

import itertools
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from imdb_jax.data.wording import quoted

Row = tuple[int, list[str]]  # its place in the file, from 1, and its cells

SAMPLE_ROWS = 1000  # how many rows a file's layout is judged by


@dataclass(frozen=True)
class Table:
    name: str  # the path, for messages
    form: str  # how it was read, for the user
    header: list[str]  # a name for each column, empty where it has none
    rows: Callable[[], Iterator[Row]]  # each is as wide as the header
    unit: str = "line"  # what a row's place counts
    notes: list[str] = field(default_factory=list)  # reading the rows may add to these
    class_names: tuple[str, ...] = ()  # in the file's own order, if it declares them

    @cached_property
    def sample(self) -> list[list[str]]:
        return [cells for _, cells in itertools.islice(self.rows(), SAMPLE_ROWS)]

    def mention(self, column: int) -> str:
        return quoted(self.header[column]) if self.header[column] else f"column {column + 1}"


def cell_text(value: object) -> str:
    """A typed value as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
