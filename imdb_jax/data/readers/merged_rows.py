"""Noticing two stray quotes that pair up. That is valid CSV, and makes one text of many rows."""

import itertools
import re
from collections.abc import Callable

import numpy as np

from imdb_jax.data import labels
from imdb_jax.data.readers.dialects import Dialect
from imdb_jax.data.readers.layout import Layout
from imdb_jax.data.readers.table import Notes

_LINE_BREAK = re.compile(r"\r\n?|\n")
_MOST = 0.75  # of the lines, and of a line's cells, since a few may be empty or rare
_ROWS_PER_CLASS = 10  # at least, for a sample to have shown nearly all classes
_WORDS_IN_A_CLASS = 3
_LINES_BY_CHANCE = 3


class MergedRows:
    """Stops at a row of several lines, if those could each be a row of the table."""

    def __init__(self, dialect: Dialect, layout: Layout, notes: Notes, *, is_spaced: bool) -> None:
        """`is_spaced` says that a space follows the file's delimiters, as it does a prose comma."""
        self._dialect, self._layout, self._notes = dialect, layout, notes
        self._is_spaced = is_spaced
        self._tests = {
            column: _test_for([row[column].strip() for row in layout.body if column < len(row)])
            for column in range(len(layout.header))
            if column != layout.text_column
        }
        long_rows = filter(_LINE_BREAK.search, map(dialect.delimiter.join, layout.body))
        self._has_long_texts = not all(map(self._could_be_rows, long_rows))

    def check_many(self, place: int, content: bytes, offsets: np.ndarray, rows: np.ndarray) -> None:
        """Checks only the rows whose lines have enough delimiters, which is hardly any.

        `offsets` are the bounds of the lines in `content`, and `rows` those of the rows in lines.
        """
        width = len(self._layout.header)
        if width == 1 or rows[-1] == len(rows) - 1:  # as many rows as lines
            return
        codes = np.frombuffer(content, np.uint8)
        marks = np.flatnonzero(codes == ord(self._dialect.delimiter))
        if not self._is_spaced:
            marks = marks[codes.take(marks + 1, mode="clip") != ord(" ")]
        offsets = offsets[: rows[-1] + 1]
        is_split = np.diff(marks.searchsorted(offsets)) >= width - 1
        is_filled = np.diff(offsets) > len("\r\n")
        split, filled = (np.add.reduceat(marked, rows[:-1]) for marked in (is_split, is_filled))
        for row in np.flatnonzero((split > 1) & (split >= _MOST * filled)).tolist():
            start, end = offsets[rows[row : row + 2]].tolist()
            self.check(place + int(rows[row]), content[start:end].decode())

    def check(self, place: int, row: str) -> None:
        if not self._could_be_rows(row):
            return
        count = len(_LINE_BREAK.split(row.rstrip("\r\n")))
        # Among thousands of texts with several lines, a short one will look like rows by chance.
        if self._has_long_texts and count <= _LINES_BY_CHANCE:
            self._notes.add("Took lines that could be rows for one quoted text", place)
            return
        raise self._notes.error(
            f"has one quoted text on lines {place} to {place + count - 1}, which look like rows. "
            "If they are, remove the stray quotes from the first and the last. Or say how to read "
            f"the file: --config.data.quoting={self._dialect.quoting} or =none."
        )

    def _could_be_rows(self, row: str) -> bool:
        lines = [line for line in _LINE_BREAK.split(row) if line]
        return len(lines) > 1 and sum(map(self._is_row, lines)) >= _MOST * len(lines)

    def _is_row(self, line: str) -> bool:
        width, cells = len(self._layout.header), line.split(self._dialect.delimiter)
        if width == 1 or len(cells) < width:
            return False
        cells = self._layout.with_text_joined(cells, width)
        if not self._is_spaced and any(cell.startswith(" ") for cell in cells[1:]):
            return False  # its commas are a sentence's
        fitting = sum(fits(cells[column].strip()) for column, fits in self._tests.items())
        return fitting >= _MOST * len(self._tests)


def _test_for(sample: list[str]) -> Callable[[str], bool]:
    """A function that says whether a cell would belong in the column that `sample` is from."""
    values = set(sample)
    is_sorted = len(list(itertools.groupby(sample))) == len(values)
    has_shown_all = not is_sorted and len(sample) >= _ROWS_PER_CLASS * len(values)
    if has_shown_all:
        return values.__contains__
    has_numbers = any(map(labels.is_number, values))
    has_words = not all(map(labels.is_number, values - {""}))
    most_words = max([_WORDS_IN_A_CLASS, *(len(value.split()) for value in values)])

    def is_alike(cell: str) -> bool:
        if labels.is_number(cell):
            return has_numbers
        return has_words and 0 < len(cell.split()) <= most_words

    return lambda cell: cell in values or is_alike(cell)
