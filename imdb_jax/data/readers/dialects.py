"""Splitting a file's lines into rows and cells, given a delimiter and a style of quoting."""

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from imdb_jax.data.readers.decoding import LONGEST_LINE, TextFile
from imdb_jax.data.readers.table import Notes, Row

DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
STRAY = "Repaired quotes that break the rules of CSV"
_NO_DELIMITER = "\ud800"  # no decoded text holds this
_CSV_OPTIONS: dict[str, dict[str, Any]] = {
    "standard": {},
    "backslash": {"escapechar": "\\"},
    "spaced": {"skipinitialspace": True},
    "none": {"quoting": csv.QUOTE_NONE},
}
# `csv` accepts more than these. In each pattern, D stands for the delimiter.
_VALID_CELL = {
    "standard": r'"(?:[^"]++|"")*+"|[^"D]*+',
    "backslash": r'"(?:[^"\\]++|\\.)*+"|(?:[^"\\D]++|\\.)*+',
    "spaced": r' *"(?:[^"]++|"")*+"|[^"D]*+',
    "none": r"[^D]*+",
}
_MOST_LINES = 100_000  # in a row, so that an unclosed quote does not pull a whole file into memory
_TWO_READINGS = "one quoted text, or several rows? Say --config.data.quoting=standard or =none."


@dataclass(frozen=True)
class Dialect:
    name: str  # the delimiter, as `data.delimiter` gives it
    quoting: str

    @property
    def delimiter(self) -> str:
        return _NO_DELIMITER if self.name == "none" else DELIMITERS.get(self.name, self.name)

    @property
    def is_tab(self) -> bool:
        return self.delimiter == "\t"

    @property
    def is_standard(self) -> bool:
        """Tab-separated files and plain lines are valid with or without quoting."""
        needs_no_quotes = self.is_tab or self.name == "none"
        return self.quoting == "standard" or (self.quoting == "none" and needs_no_quotes)

    @property
    def doubt(self) -> str:
        return f"If the quoting style '{self.quoting}' is wrong, use --config.data.quoting=STYLE."

    def rows(
        self, file: TextFile, notes: Notes, width: int = 0, line: int = 1, is_guess: bool = False
    ) -> Iterator[Row]:
        """The rows from a line on. A stray quote stays in its own row.

        `width` is the number of columns, if known. If the quoting is a guess, every departure
        from the standard is noted, and quotes that may be stray ones in a pair stop the reading.
        """
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        feed = _Feed(itertools.islice(file.lines(), line - 1, None))
        options = _CSV_OPTIONS[self.quoting]
        reader = csv.reader(feed, delimiter=self.delimiter, strict=True, **options)
        judged_as = "standard" if is_guess and not self.is_standard else self.quoting
        valid_row = self._valid_row(judged_as)
        paired_at = 0
        while True:
            feed.taken.clear()
            try:
                cells = next(reader, None)
            except csv.Error:
                cells = None
            if not feed.taken:
                return
            raw = "".join(feed.taken)
            has_stray = '"' in raw and not valid_row.fullmatch(raw)
            may_be_paired = self._are_rows(feed.taken, width)
            if cells is None or ((has_stray or may_be_paired) and width not in (0, len(cells))):
                cells = self._split_alone(feed.keep_first(), width)
                has_stray = True
            elif may_be_paired:
                paired_at = line
            if has_stray:
                notes.add(STRAY, line)
                if is_guess:
                    notes.add(self.doubt)
            if paired_at and is_guess and (self.is_tab or STRAY in notes.places):
                raise notes.error(paired_at, _TWO_READINGS)
            yield line, cells
            line += len(feed.taken)

    def _valid_row(self, quoting: str) -> re.Pattern[str]:
        cell = _VALID_CELL[quoting]
        row = f"(?:{cell})(?:D(?:{cell}))*+[\r\n]*"
        return re.compile(row.replace("D", re.escape(self.delimiter)), re.DOTALL)

    def _are_rows(self, lines: list[str], width: int) -> bool:
        """Whether each of several lines could be a whole row."""
        if len(lines) < 2 or width < 2:
            return False
        return all(line.count(self.delimiter) == width - 1 for line in lines)

    def _split_alone(self, line: str, width: int) -> list[str]:
        """Splits one line whose quotes break the rules, in the first way that fits the table."""
        line = line.rstrip("\r\n")
        plain = [re.sub(r'^"([^"]*)"$', r"\1", cell) for cell in line.split(self.delimiter)]
        is_escaped = '\\"' in line and self._valid_row("backslash").fullmatch(line)
        if len(plain) == width and not is_escaped:
            return plain
        escape = "\\" if is_escaped else None
        lenient = next(csv.reader([line], delimiter=self.delimiter, escapechar=escape))
        return lenient if len(lenient) == width else plain


class _Feed(Iterator[str]):
    """Hands lines to `csv`, and takes back those that a stray quote swallowed."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.taken: list[str] = []  # the lines of the current row
        self._returned: list[str] = []  # last first
        self._lines = lines

    def __next__(self) -> str:
        # Of the returned lines only the last may begin a longer row, which keeps the work linear.
        if self.taken and (self._returned or len(self.taken) > _MOST_LINES):
            raise StopIteration
        line = self._returned.pop() if self._returned else next(self._lines)
        self.taken.append(line)
        return line

    def keep_first(self) -> str:
        """Ends the current row after its first line, and returns that line."""
        self._returned += reversed(self.taken[1:])
        del self.taken[1:]
        return self.taken[0]
