"""CSV and its relatives, and plain lines. Arrow reads while a file is valid, and then `csv`."""

from codecs import BOM_UTF8
from collections.abc import Generator, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.csv

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.dialects import Dialect
from imdb_jax.data.readers.layouts import Layout
from imdb_jax.data.readers.sniffing import sniff
from imdb_jax.data.readers.table import Batch, Row, Table, in_batches

_BLOCK = 2**21  # bytes. From a longer row on, `csv` reads the file.
_CR, _LF, _QUOTE = b'\r\n"'


def read_delimited(file: TextFile, config: DataConfig, *, labelled: bool) -> Table:
    reading = sniff(file, config, labelled=labelled)
    dialect = reading.dialect
    layout = Layout(reading.sample, config, file.notes, dialect.delimiter)
    width = len(layout.header)
    is_guess = not config.quoting

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        line: int | None = 1
        if dialect.is_standard and width > 1:
            line = yield from _in_bulk(file, dialect, layout, wanted, is_guess)
        if line:
            rows = dialect.rows(file, file.notes, width, line, is_guess)
            if is_guess:
                rows = _watched(rows, dialect, layout)
            yield from in_batches(layout.rows(rows), wanted)

    form = "one text per line" if dialect.name == "none" else f"{dialect.name}-separated"
    return Table(f"{form}, {file.encoding}", layout.header, batches, file.notes)


def _watched(rows: Iterator[Row], dialect: Dialect, layout: Layout) -> Iterator[Row]:
    for place, cells in rows:
        row = dialect.delimiter.join(cells)
        if "\n" in row.strip():
            layout.note_if_several(place, row)
        yield place, cells


def _in_bulk(
    file: TextFile, dialect: Dialect, layout: Layout, wanted: Sequence[int], is_guess: bool
) -> Generator[Batch, None, int | None]:
    """Yields batches. Returns the line from which rows need a closer look, if there is one."""
    line = 1
    unfinished = b""
    for more in _utf8_blocks(file):
        block = unfinished + more
        codes = np.frombuffer(block, np.uint8)
        bounds = _row_bounds(codes, dialect)
        if bounds is None:
            return line
        offsets, lines = bounds[0], line + bounds[1]
        first_bytes = codes[offsets[:-1]]
        if BOM_UTF8[0] in first_bytes and BOM_UTF8 in block:  # files were joined
            return line
        is_data = (first_bytes != _CR) & (first_bytes != _LF) & (lines[:-1] >= layout.start)
        if is_data.any():
            try:
                data = codes[offsets[is_data.argmax()] : offsets[-1]]
                table = _parse(data, dialect, len(layout.header))
            except pa.ArrowInvalid:  # a row is too wide or too short
                return line
            yield from _batches(table, lines[:-1][is_data].tolist(), layout, wanted)
        if is_guess:
            for row in np.flatnonzero(np.diff(lines) > 1).tolist():
                raw = block[offsets[row] : offsets[row + 1]].decode()
                layout.note_if_several(int(lines[row]), raw)
        unfinished = block[offsets[-1] :]
        line = int(lines[-1])
    return line if unfinished else None


def _utf8_blocks(file: TextFile) -> Iterator[bytes]:
    with file.open() as text:
        stream = text.buffer
        if stream.peek(3).startswith(BOM_UTF8):
            stream.read(3)
        if file.encoding != "utf-8":
            stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), file.encoding, "utf-8")
        while len(block := stream.read(_BLOCK)) == _BLOCK:
            yield block
        yield block + b"\n"  # the last row may lack its line break


def _row_bounds(codes: np.ndarray, dialect: Dialect) -> tuple[np.ndarray, np.ndarray] | None:
    """The byte and the line, from 0, at which each whole row starts, and the rest after them.

    None if there is no whole row, or a doubtful quote. Arrow tells neither lines nor stray quotes.
    """
    marks = np.flatnonzero((codes <= _CR) | (codes == _QUOTE))  # one search is quicker than three
    found = codes[marks]
    following = codes.take(marks + 1, mode="clip")
    is_lone_cr = (found == _CR) & (following != _LF) & (marks < len(codes) - 1)
    breaks = marks[(found == _LF) | is_lone_cr]
    quotes = marks[found == _QUOTE] if dialect.quoting == "standard" else marks[:0]

    # A valid quote opens after, or closes before, a delimiter, a line break or its own double.
    neighbours = np.append(quotes[::2] - 1, quotes[1::2] + 1)
    allowed = f'"\r\n{dialect.delimiter}'.encode()
    has_stray = codes.take(neighbours, mode="clip").tobytes().strip(allowed)
    ends_row = quotes.searchsorted(breaks) % 2 == 0
    if has_stray or not ends_row.any() or (dialect.is_tab and not ends_row.all()):
        return None
    return np.append(0, breaks[ends_row] + 1), np.append(0, np.flatnonzero(ends_row) + 1)


def _parse(rows: np.ndarray, dialect: Dialect, width: int) -> pa.Table:
    names = [str(column) for column in range(width)]
    quote = '"' if dialect.quoting == "standard" else False
    return pa.csv.read_csv(
        pa.py_buffer(rows),
        # As one block, so that Arrow does not cut it at a line break inside a text.
        pa.csv.ReadOptions(column_names=names, block_size=len(rows) + 1, use_threads=False),
        pa.csv.ParseOptions(delimiter=dialect.delimiter, quote_char=quote),
        # Python checks the UTF-8 as it makes the strings.
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _batches(
    table: pa.Table, places: list[int], layout: Layout, wanted: Sequence[int]
) -> Iterator[Batch]:
    """One column shows whether any row may be empty, or the header again."""
    columns = [table[column].to_pylist() for column in wanted]
    values = {cell.strip() for cell in set(columns[0])}
    if "" in values or layout.header[wanted[0]] in values:
        rows = map(list, zip(*table.to_pydict().values(), strict=True))
        yield from in_batches(layout.rows(zip(places, rows, strict=True)), wanted)
    else:
        yield places, columns
