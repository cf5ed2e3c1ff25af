"""CSV and its relatives, and plain lines. Arrow reads while a file is valid, and then `csv`."""

import contextlib
import csv
import itertools
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import role
from imdb_jax.data.readers.decoding import LONGEST_LINE, TextFile
from imdb_jax.data.readers.layouts import Layout, usual_kinds
from imdb_jax.data.readers.table import Batch, Notes, Row, Table, in_batches, take_some
from imdb_jax.errors import UserError

_DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
_NO_DELIMITER = "\ud800"  # no decoded text holds this
_QUOTED = '"(?:[^"]++|"")*+"'
# For each style, in order of preference: how `csv` reads it, and a valid cell (D: the delimiter).
_QUOTINGS: dict[str, tuple[dict[str, Any], str]] = {
    "standard": ({}, f'{_QUOTED}|[^"D]*+'),
    "backslash": ({"escapechar": "\\"}, r'"(?:[^"\\]++|\\.)*+"|(?:[^"\\D]++|\\.)*+'),
    "spaced": ({"skipinitialspace": True}, f' *{_QUOTED}|[^"D]*+'),
    "none": ({"quoting": csv.QUOTE_NONE}, "[^D]*+"),
}
_MOST_LINES = 100_000  # in a row, so that an unclosed quote does not pull a whole file into memory
_STRAY = "Repaired quotes that break the rules of CSV"
_FLAGS = "--config.data.delimiter={} --config.data.quoting={}"
_TWO_READINGS = "one quoted text, or several rows? Say --config.data.quoting=standard or =none."
_BLOCK, _PIECE = 1 << 22, 1 << 17  # bytes
_CR, _LF = b"\r\n"
_Batches = Generator[Batch, None, int]


class Dialect:
    """One way to read a file, and how well it fits: 2 if all rows are valid and split alike."""

    def __init__(self, file: TextFile, name: str, quoting: str) -> None:
        self.file, self.name, self.quoting, self.notes = file, name, quoting, Notes(file.path)
        self.delimiter = _NO_DELIMITER if name == "none" else _DELIMITERS.get(name, name)
        self.is_tab = self.delimiter == "\t"  # such a file is valid with or without quoting
        self.is_usual = quoting == "standard" or (quoting == "none" and self.is_tab)
        self.sample = take_some(row for row in self.records() if any(map(str.strip, row[1])))
        self.strays = len(self.notes.places.get(_STRAY, ()))
        split = [cells for _, cells in self.sample if len(cells) > 1]
        alike = max(Counter(map(len, split)).values(), default=0)
        self.fit = (len(split) + alike - self.strays) / max(len(self.sample), 1)
        self.is_prose = 2 * sum(cells[-1][:1] == " " for cells in split) > len(split)  # "a, b"

    def records(self, width: int = 0, place: int = 1, guessed: bool = False) -> Iterator[Row]:
        """The rows from a line on. A stray quote stays in its own row."""
        mark, options = self.delimiter, _QUOTINGS[self.quoting][0]
        cell = _QUOTINGS["standard" if guessed and not self.is_usual else self.quoting][1]
        valid = re.compile(f"(?s)(?:{cell})(?:D(?:{cell}))*+[\r\n]*".replace("D", re.escape(mark)))
        lines, paired = itertools.islice(self.file.lines(), place - 1, None), 0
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
                for cells in csv.reader(feed(), delimiter=mark, strict=True, **options):
                    is_stray = '"' in (raw := "".join(taken)) and not valid.fullmatch(raw)
                    # Two stray quotes can pair up and make several rows look like one text.
                    are_rows = taken[1:] and all(t.count(mark) + 1 == width > 1 for t in taken)
                    if (is_stray or are_rows) and 0 < width != len(cells):
                        break
                    if is_stray:
                        self.notes.add(_STRAY, place)
                    yield place, cells
                    place, paired = place + len(taken), place if are_rows else paired
                    taken.clear()
            if paired and guessed and (self.is_tab or taken or _STRAY in self.notes.places):
                raise self.notes.error(paired, _TWO_READINGS)
            if not taken:
                return
            self.notes.add(_STRAY, place)
            yield place, _alone(taken[0].rstrip("\r\n"), mark, width)
            returned += reversed(taken[1:])
            place, taken[:] = place + 1, []


def read_delimited(file: TextFile, config: DataConfig, *, labelled: bool) -> Table:
    dialect, is_export = _find_dialect(file, config), bool(file.suffixes & {"csv", "tsv"})
    file.notes.check_width(min((len(cells) for _, cells in dialect.sample[-9:]), default=0))
    is_table = dialect.fit > 0.5 and (labelled or _is_table(dialect, config, is_export))
    if config.delimiter == "none" or not (config.delimiter or is_table):
        dialect = Dialect(file, "none", config.quoting or ("standard" if is_export else "none"))
    dialect.notes.places |= file.notes.places
    layout = Layout(dialect.sample, config, dialect.notes, dialect.delimiter)

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        width, guessed = len(layout.header), not config.quoting and dialect.name != "none"
        is_bulk = dialect.is_usual and width > 1
        if line := (yield from _in_bulk(dialect, layout, wanted)) if is_bulk else 1:
            yield from in_batches(layout.rows(dialect.records(width, line, guessed)), wanted)

    form = "one text per line" if dialect.name == "none" else f"{dialect.name}-separated"
    return Table(f"{form}, {file.encoding}", layout.header, batches, dialect.notes)


def _find_dialect(file: TextFile, config: DataConfig) -> Dialect:
    """The reading that fits best. No other quoting is tried if the standard one is valid."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    names = [config.delimiter] if config.delimiter else _DELIMITERS
    readings = [Dialect(file, name, config.quoting or "standard") for name in names]
    if not config.quoting and all(reading.fit < 2 for reading in readings):
        for quoting, plain in itertools.product([*_QUOTINGS][1:], [r for r in readings if r.fit]):
            other = Dialect(file, plain.name, quoting)
            # Quotes are not mere text if many cells are well quoted, or if rows then break up.
            left = sum(bool(re.fullmatch(_QUOTED, c)) for _, cells in other.sample for c in cells)
            most = len(other.sample) / 2 if other.is_tab else plain.strays if other.fit == 2 else -1
            readings += [other] if quoting != "none" or left <= most else []
    tied = list({(r.name, r.is_usual): r for r in reversed(readings) if r.fit == 2}.values())
    tied = [r for r in tied if r.is_tab and "tsv" in file.suffixes] or tied
    if len(tied := [r for r in tied if not r.is_prose] or tied) > 1:
        flags = (_FLAGS.format(reading.name, reading.quoting) for reading in tied)
        raise UserError(f"{file.notes.name} fits several readings. Say {' or '.join(flags)}.")
    return max(tied or readings, key=lambda reading: reading.fit)


def _is_table(dialect: Dialect, config: DataConfig, is_export: bool) -> bool:
    """Tells columns from plain sentences that happen to have commas."""
    rows = [cells for _, cells in dialect.sample]
    named = [cells for cells in rows[:20] if any(role(c, config) == "text" for c in cells)]
    header = max(named or [rows[len(rows) // 2]], key=len)
    is_even = sum(len(cells) >= len(header) > 1 for cells in rows) >= 0.9 * len(rows)
    if named:
        return is_even or (len(header) > 1 and header[-1][:1] != " ")
    has_keys = any(" " not in kind for usual in usual_kinds(rows) for kind in usual)
    return is_even and has_keys + (not dialect.is_prose) + (is_export or dialect.is_tab) >= 2


def _in_bulk(dialect: Dialect, layout: Layout, wanted: Sequence[int]) -> _Batches:
    """Yields batches. Returns the line from which rows need a closer look, or 0 at the end."""
    names, quote = list(map(str, range(len(layout.header)))), dialect.quoting == "standard" and '"'
    reading = pa.csv.ReadOptions(column_names=names)
    parsing = pa.csv.ParseOptions(delimiter=dialect.delimiter, quote_char=quote)
    types = pa.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()))
    marks = f'"\r\n{dialect.delimiter}'.encode()
    space, kept, line = np.empty(3 * _BLOCK, np.uint8), 0, 1  # `kept` bytes are an unfinished row
    with dialect.file.open() as text:
        (file := text.buffer).read(len(BOM_UTF8) * text.buffer.peek(3).startswith(BOM_UTF8))
        if text.encoding != "utf-8":
            file = pa.transcoding_input_stream(pa.PythonFile(file, "r"), text.encoding, "utf-8")
        while count := file.readinto(space[kept:][:_BLOCK]):
            space[kept + count :][:2] = _LF  # the file's last row may lack its line break
            codes = space[: kept + count + 2 * (count < _BLOCK)]
            # Finds controls (0 to 31) and quotes (34), in pieces that fit the processor's cache.
            pieces = ((n, codes[:-1][n : n + _PIECE]) for n in range(0, len(codes), _PIECE))
            at = np.concatenate([n + (piece ^ 2 <= 32).nonzero()[0] for n, piece in pieces])
            breaks = at[(codes[at] == _LF) | ((codes[at] == _CR) & (codes[at + 1] != _LF))]
            quotes = at[(codes[at] == ord('"')) & bool(quote)]
            ends = np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0)  # the breaks between rows
            starts, lines = np.append(0, breaks[ends] + 1), np.append(0, ends + 1) + line
            parsing.newlines_in_values, firsts = len(ends) < len(breaks), codes[starts[:-1]]
            is_row = (firsts != _CR) & (firsts != _LF) & (lines[:-1] >= layout.start)
            # Arrow hides stray quotes. Valid ones open after, and close before, one of `marks`.
            beside = codes[np.append(np.maximum(quotes[::2] - 1, 0), quotes[1::2] + 1)].tobytes()
            is_odd = beside.strip(marks) or (BOM_UTF8[0] in firsts and BOM_UTF8 in bytes(codes))
            if is_odd or not is_row.any() or (dialect.is_tab and parsing.newlines_in_values):
                return line
            reading.block_size = _BLOCK // 4 + 2 * np.diff(starts).max()  # a thread's share
            try:
                whole_rows = pa.py_buffer(codes[starts[is_row.argmax()] : starts[-1]])
                table = pa.csv.read_csv(whole_rows, reading, parsing, types)
            except pa.ArrowInvalid:
                return line
            places, columns = lines[:-1][is_row].tolist(), [table[c].to_pylist() for c in wanted]
            if {"", layout.header[wanted[0]]}.isdisjoint(map(str.strip, {*columns[0]})):
                yield places, columns
            else:  # there may be a row of empty cells, or the header again
                rows = map(list, zip(*table.to_pydict().values(), strict=True))
                yield from in_batches(layout.rows(zip(places, rows, strict=True)), wanted)
            kept, line = len(rest := codes[starts[-1] :]), int(lines[-1])
            space[:kept] = rest
    return line if bytes(space[:kept]).strip(b"\r\n") else 0


def _alone(line: str, delimiter: str, width: int) -> list[str]:
    """Reads one line whose quotes break the rules, in the first way that fits the table."""
    plain = [re.sub(r'^"([^"]*)"$', r"\1", cell) for cell in line.split(delimiter)]
    escape = "\\" if '\\"' in line else None
    lenient = next(csv.reader([line], delimiter=delimiter, escapechar=escape))
    return lenient if len(lenient) == width and (escape or len(plain) != width) else plain
