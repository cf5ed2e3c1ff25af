"""Splitting lines into rows of cells, given a delimiter and a style of quoting."""

import contextlib
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from imdb_jax.data.readers.decoding import LONGEST_LINE
from imdb_jax.data.readers.table import Notes, Row

DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
# A cell as the writers of each style make it, since `csv` accepts far more. D is the delimiter.
QUOTINGS = {
    "standard": r'"(?:[^"]++|"")*+"|[^"D]*+',  # "say ""hi"""
    "backslash": r'"(?:[^"\\]++|\\["\\])*+"|(?:[^"\\D]++|\\["\\\r\nD])*+',  # "say \"hi\""
    "spaced": r' *"(?:[^"]++|"")*+"|[^"D]*+',  # 1, "a text"
    "none": r"[^D]*+",
}
STRAY = "Repaired quotes that break the rules of CSV"
_IN_NO_TEXT = "\ud800"  # stands for the delimiter of a file that has none
_MOST_LINES = 100_000  # in a row, so that an unclosed quote does not pull a whole file into memory


@dataclass(frozen=True)
class Dialect:
    name: str  # of the delimiter, as `data.delimiter` takes it
    quoting: str

    @property
    def delimiter(self) -> str:
        return _IN_NO_TEXT if self.name == "none" else DELIMITERS.get(self.name, self.name)

    def split(
        self, lines: Iterator[str], notes: Notes, width: int = 0, place: int = 1
    ) -> Iterator[Row]:
        """The rows of lines that start at `place`. A stray quote stays in its own row.

        A row that breaks the style's rules is kept if it has `width` cells, or if that is unknown.
        Otherwise its first line is split as if it had no quotes, and its other lines are read anew.
        """
        cell = QUOTINGS[self.quoting]
        valid = re.compile(f"({cell})(D({cell}))*+[\r\n]*".replace("D", re.escape(self.delimiter)))
        feed = _Feed(lines)
        while True:
            with contextlib.suppress(csv.Error):
                for cells in self._reader(iter(feed)):
                    raw = "".join(feed.taken)
                    if ('"' in raw or "\\" in raw) and not valid.fullmatch(raw):
                        notes.add(STRAY, place)
                        if width and len(cells) != width:
                            break
                    yield place, cells
                    place += len(feed.taken)
                    feed.taken.clear()
            if not feed.taken:
                return
            notes.add(STRAY, place)
            cells = feed.keep_first().rstrip("\r\n").split(self.delimiter)
            yield place, [re.sub(r'^"([^"]*)"$', r"\1", cell) for cell in cells]
            place += 1

    def _reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        if self.quoting == "backslash":
            # A backslash that escapes nothing, as in C:\new, is doubled, or `csv` would drop it.
            escape = re.compile(rf'(\\["\\\r\n{re.escape(self.delimiter)}])|(\\)')
            lines = (escape.sub(r"\1\2\2", line) for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            strict=True,
            escapechar="\\" if self.quoting == "backslash" else None,
            skipinitialspace=self.quoting == "spaced",
            quoting=csv.QUOTE_NONE if self.quoting == "none" else csv.QUOTE_MINIMAL,
        )


class _Feed:
    """Lines for `csv`, which can be taken back if a stray quote has swallowed them."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self.taken: list[str] = []  # the lines of the current row
        self._returned: list[str] = []  # last first

    def __iter__(self) -> Iterator[str]:
        while line := self._returned.pop() if self._returned else next(self._lines, ""):
            self.taken.append(line)
            yield line
            is_row_open = bool(self.taken)
            # Only the last returned line may begin a longer row, which keeps the work linear.
            if is_row_open and (self._returned or len(self.taken) > _MOST_LINES):
                return

    def keep_first(self) -> str:
        """The first line of the current row. The others will come again."""
        first, *others = self.taken
        self._returned += reversed(others)
        self.taken.clear()
        return first
