"""The delimiters and quoting styles of CSV and its relatives, and which of them a file has."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.decoding import LONGEST_LINE, TextFile
from imdb_jax.data.readers.table import Notes, Row, take_some
from imdb_jax.errors import UserError

_DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "none": "\ud800"}
_QUOTED = '"(?:[^"]++|"")*+"'
# For each style, in order of preference: how `csv` reads it, and a valid cell (D: the delimiter).
_QUOTINGS: dict[str, tuple[dict[str, Any], str]] = {
    "standard": ({}, f'{_QUOTED}|[^"D]*+'),
    "backslash": ({"escapechar": "\\"}, r'"(?:[^"\\]++|\\.)*+"|(?:[^"\\D]++|\\.)*+'),
    "spaced": ({"skipinitialspace": True}, f' *{_QUOTED}|[^"D]*+'),
    "none": ({"quoting": csv.QUOTE_NONE}, "[^D]*+"),
}
_MOST_LINES = 100_000  # in a row, so that an unclosed quote does not pull a whole file into memory
_STRAY = "Kept stray quotes as part of the text"
_TWO_READINGS = "one quoted text, or several rows? Say --config.data.quoting=standard or =none."


class Dialect:
    """One way to read a file, and how well it fits: 2 if all rows are valid and split alike."""

    def __init__(self, file: TextFile, name: str, quoting: str) -> None:
        self.file, self.name, self.quoting, self.notes = file, name, quoting, Notes(file.path)
        self.delimiter = _DELIMITERS.get(name, name)
        self.is_usual = quoting == "standard" or (quoting == "none" and name in ("tab", "none"))
        self.sample = take_some(row for row in self.records() if any(map(str.strip, row[1])))
        self.strays = len(self.notes.places.get(_STRAY, ()))
        split = [cells for _, cells in self.sample if len(cells) > 1]
        alike = max(Counter(map(len, split)).values(), default=0)
        self.fit = (len(split) + alike - self.strays) / max(len(self.sample), 1)
        # In a sentence, a space follows the comma.
        self.is_prose = 2 * sum(cells[-1][:1] == " " for cells in split) > len(split)

    def records(self, width: int = 0, place: int = 1, *, guessed: bool = False) -> Iterator[Row]:
        """The rows from a line on. A stray quote stays in its own row."""
        options, cell = _QUOTINGS[self.quoting]
        grammar = f"(?:{cell})(?:D(?:{cell}))*+[\r\n]*".replace("D", re.escape(self.delimiter))
        is_valid, lines = re.compile(grammar, re.DOTALL).fullmatch, self.file.lines()
        lines, paired = itertools.islice(lines, place - 1, None), 0
        taken: list[str] = []  # the lines of the current row
        returned: list[str] = []  # those that a stray quote took, last first

        def feed() -> Iterator[str]:
            # Of the returned lines only the last may begin a longer row, which keeps this linear.
            while not (taken and (returned or len(taken) > _MOST_LINES)):
                if not (line := returned.pop() if returned else next(lines, "")):
                    return
                taken.append(line)
                yield line

        while True:
            with contextlib.suppress(csv.Error):
                for cells in csv.reader(feed(), delimiter=self.delimiter, strict=True, **options):
                    raw = "".join(taken)
                    is_stray = '"' in raw and not is_valid(raw)
                    # Two stray quotes can pair up and make several rows look like one text.
                    are_rows = len(taken) > 1 and all(
                        t.count(self.delimiter) + 1 == width > 1 for t in taken
                    )
                    if (is_stray or are_rows) and 0 < width != len(cells):
                        break
                    paired = place if are_rows else paired
                    if is_stray or ('"' in raw and guessed and not self.is_usual):
                        self.notes.add(
                            _STRAY if is_stray else f"Assumed data.quoting={self.quoting}", place
                        )
                    yield place, cells
                    place += len(taken)
                    taken.clear()
            is_doubtful = self.name == "tab" or taken or _STRAY in self.notes.places
            if paired and guessed and is_doubtful:
                raise self.notes.error(paired, _TWO_READINGS)
            if not taken:
                return
            self.notes.add(_STRAY, place)
            yield place, self._alone(taken[0].rstrip("\r\n"), width)
            place += 1
            returned += reversed(taken[1:])
            taken.clear()

    def _alone(self, line: str, width: int) -> list[str]:
        """Reads one line whose quotes break the rules, in the first way that fits the table."""
        plain = [re.sub(r'^"([^"]*)"$', r"\1", cell) for cell in line.split(self.delimiter)]
        escape = "\\" if '\\"' in line else None
        lenient = next(csv.reader([line], delimiter=self.delimiter, escapechar=escape))
        return lenient if len(lenient) == width and (escape or len(plain) != width) else plain


def find_dialect(file: TextFile, config: DataConfig) -> Dialect:
    """The reading that fits best. No other quoting is tried if the standard one is valid."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    names = [config.delimiter] if config.delimiter else [*_DELIMITERS][:-1]
    readings = [Dialect(file, name, config.quoting or "standard") for name in names]
    if not config.quoting and all(reading.fit < 2 for reading in readings):
        for quoting, standard in itertools.product(
            [*_QUOTINGS][1:], (r for r in readings if r.fit)
        ):
            other = Dialect(file, standard.name, quoting)
            # Quotes are not mere text if more cells are well quoted than badly.
            left = sum(bool(re.fullmatch(_QUOTED, c)) for _, cells in other.sample for c in cells)
            readings += [other] * (quoting != "none" or left <= standard.strays)
    tied = list({r.name: r for r in reversed(readings) if r.fit == 2}.values())
    tied = [r for r in tied if r.name == "tab" and "tsv" in file.suffixes] or tied
    tied = [r for r in tied if not r.is_prose] or tied
    if len(tied) > 1:
        flags = " or ".join(f"--config.data.delimiter={reading.name}" for reading in tied)
        raise UserError(f"More than one delimiter fits {file.notes.name}. Choose with {flags}.")
    return max(tied or readings, key=lambda reading: reading.fit)
