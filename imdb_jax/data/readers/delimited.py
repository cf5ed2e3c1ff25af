"""CSV and its relatives, and plain lines. Arrow reads while a file is valid, and then `csv`."""

import contextlib
import itertools
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.dialects import Dialect
from imdb_jax.data.readers.layout import Layout
from imdb_jax.data.readers.merged_rows import MergedRows
from imdb_jax.data.readers.sniffing import attempt, find_dialect
from imdb_jax.data.readers.table import Row, Table

_CR, _LF, _QUOTE = b'\r\n"'


class _Piece(NamedTuple):
    """Whole rows of a file, which Arrow is parsing."""

    content: bytes
    offsets: np.ndarray  # where each line starts in `content`, and where the last ends
    rows: np.ndarray  # the line, from 0, on which each row starts, and the line after the last
    parsed: Future[pa.Table]


def read_delimited(file: TextFile, config: DataConfig, *, labelled: bool) -> Table:
    dialect = find_dialect(file, config, labelled)
    start = attempt(dialect, file.lines())
    layout = Layout(start.sample, config, file.notes, dialect.delimiter)
    quotes_are_guessed = not config.quoting and dialect.quoting != "none"
    is_spaced = start.is_prose or dialect.quoting == "spaced"
    merged = MergedRows(dialect, layout, file.notes, is_spaced=is_spaced)

    def read(wanted: Sequence[int]) -> Iterator[Row]:
        line = 1
        if dialect.quoting in ("standard", "none"):
            with contextlib.suppress(pa.ArrowInvalid):  # no row is whole, or one does not fit
                for piece in _one_ahead(_pieces(file, dialect, start.width)):
                    parsed, lines = piece.parsed.result(), (line + piece.rows).tolist()
                    if quotes_are_guessed:
                        merged.check_many(line, piece.content, piece.offsets, piece.rows)
                    yield from _rows(parsed, lines[:-1], layout, wanted)
                    line = lines[-1]
                return
        # Arrow has stopped at `line`, or does not know this style of quoting.
        rest = itertools.islice(file.lines(), line - 1, None)
        rows = dialect.split(rest, file.notes, start.width, line)
        yield from layout.rows(watched(rows) if quotes_are_guessed else rows)

    def watched(rows: Iterator[Row]) -> Iterator[Row]:
        for place, cells in rows:
            row = dialect.delimiter.join(cells)
            if "\n" in row or "\r" in row:
                merged.check(place, row)
                if start.strays:  # two of them may have paired up all the same
                    file.notes.add("Took several lines for one quoted text", place)
            yield place, cells

    form = "one text per line" if dialect.name == "none" else f"{dialect.name}-separated"
    quoting = "no" if dialect.quoting == "none" else dialect.quoting
    return Table(f"{form}, {quoting} quoting, {file.encoding}", layout.header, read, file.notes)


def _one_ahead(pieces: Iterator[_Piece]) -> Iterator[_Piece]:
    """Has Arrow start on the next piece while this one's rows are used."""
    current = next(pieces, None)
    while current:
        following = next(pieces, None)
        yield current
        current = following


def _pieces(file: TextFile, dialect: Dialect, width: int) -> Iterator[_Piece]:
    """Cuts the file between rows, and hands each piece to Arrow."""
    names = list(map(str, range(width)))
    quote = '"' if dialect.quoting == "standard" else False
    # Arrow takes only ASCII. With this stand-in it reads one column, and refuses a wider table.
    mark = dialect.delimiter if dialect.delimiter.isascii() else "\x1f"
    options = (
        # As one block, so that Arrow does not cut a piece at a line break inside a text.
        csv.ReadOptions(column_names=names, block_size=2**30, use_threads=False),
        csv.ParseOptions(delimiter=mark, quote_char=quote, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    blocks = file.blocks()
    block = next(blocks, b"").removeprefix(BOM_UTF8)
    with ThreadPoolExecutor(1) as pool:
        while block:
            more = next(blocks, b"")
            block = block if more else block.removesuffix(b"\n") + b"\n"
            offsets, rows = _whole_rows(block, dialect)
            size = offsets[rows[-1]]
            parsed = pool.submit(csv.read_csv, pa.py_buffer(block)[:size], *options)
            yield _Piece(block, offsets, rows, parsed)
            block = block[size:] + more


def _whole_rows(block: bytes, dialect: Dialect) -> tuple[np.ndarray, np.ndarray]:
    """The `offsets` and `rows` of a `_Piece`. An irregular block has no whole rows."""
    codes = np.frombuffer(block, np.uint8)
    marks = np.flatnonzero((codes <= _CR) | (codes == _QUOTE))  # one search is quicker than three
    found, following = codes[marks], codes.take(marks + 1, mode="clip")
    is_lone_cr = (found == _CR) & (following != _LF) & (marks + 1 < len(codes))
    breaks = marks[(found == _LF) | is_lone_cr]
    quotes = marks[(found == _QUOTE) & (dialect.quoting == "standard")]
    ends = np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0)  # the breaks outside quotes
    offsets, rows = np.append(0, breaks + 1), np.append(0, ends + 1)
    # Arrow hides stray quotes. A valid one has a delimiter, a line break or its double outside it.
    outside = codes.take(np.append(quotes[::2] - 1, quotes[1::2] + 1), mode="clip").tobytes()
    has_stray = outside.strip(f'"\r\n{dialect.delimiter}'.encode(errors="ignore"))
    # A byte-order mark starts a row where files were joined, and only `lines` removes it.
    was_joined = BOM_UTF8[0] in codes[offsets[rows[:-1]]] and BOM_UTF8 in block
    return offsets, rows[:1] if has_stray or was_joined else rows


def _rows(table: pa.Table, at: list[int], layout: Layout, wanted: Sequence[int]) -> Iterator[Row]:
    """One column shows whether any row may be empty or the header, and so need a closer look."""
    columns = [c.to_pylist() if n in wanted else [""] * len(c) for n, c in enumerate(table)]
    fits = at[0] >= layout.start and len(columns) == len(layout.header)
    signs_of_no_data = {"", layout.header[wanted[0]]}
    if fits and signs_of_no_data.isdisjoint(map(str.strip, columns[wanted[0]])):
        return zip(at, zip(*columns, strict=True), strict=True)
    whole = (cells if n in wanted else table[n].to_pylist() for n, cells in enumerate(columns))
    return layout.rows(zip(at, zip(*whole, strict=True), strict=True))
