"""CSV and its relatives, and plain lines. Arrow reads in bulk for as long as a file is valid."""

from codecs import BOM_UTF8
from collections.abc import Generator, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.columns import is_text_name
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.dialects import Dialect, find_dialect
from imdb_jax.data.readers.layouts import Layout, by_column, usual_kinds
from imdb_jax.data.readers.table import Batch, Table, in_batches

_BLOCK_BYTES = 1 << 21
_CR, _LF = b"\r\n"
_Batches = Generator[Batch, None, int]


def read_delimited(file: TextFile, config: DataConfig, *, labelled: bool) -> Table:
    dialect, is_export = find_dialect(file, config), bool(file.suffixes & {"csv", "tsv"})
    is_table = dialect.fit > 0.5 and (labelled or _is_table(dialect, config, is_export))
    if config.delimiter == "none" or not (config.delimiter or is_table):
        dialect = Dialect(file, "none", config.quoting or ("standard" if is_export else "none"))
    dialect.notes.places |= file.notes.places
    layout = Layout(dialect.sample, config, dialect.notes, dialect.delimiter)
    width = len(layout.header)

    def batches(wanted: Sequence[int]) -> Iterator[Batch]:
        is_bulk = dialect.is_usual and width > 1
        if line := (yield from _valid_batches(dialect, layout, wanted)) if is_bulk else 1:
            records = dialect.records(width, line, guessed=not config.quoting)
            yield from in_batches(layout.rows(records), wanted)

    form = "one text per line" if dialect.name == "none" else f"{dialect.name}-separated"
    return Table(f"{form}, {file.encoding}", layout.header, batches, dialect.notes)


def _is_table(dialect: Dialect, config: DataConfig, is_export: bool) -> bool:
    """Tells columns from plain sentences that happen to have commas."""
    rows = [cells for _, cells in dialect.sample]
    named = [
        r for r in rows[:20] if any(is_text_name(c) or c == config.text_column != "" for c in r)
    ]
    header = max(named or [rows[len(rows) // 2]], key=len)
    is_even = sum(len(cells) >= len(header) > 1 for cells in rows) >= 0.9 * len(rows)
    if named:
        return is_even or (len(header) > 1 and header[-1][:1] != " ")
    has_keys = any(" " not in kind for c in by_column(rows) for kind in usual_kinds(c))
    return is_even and has_keys + (not dialect.is_prose) + (is_export or dialect.name == "tab") >= 2


def _valid_batches(dialect: Dialect, layout: Layout, wanted: Sequence[int]) -> _Batches:
    """Returns the line from which the rows need a closer look, or 0 at the end of the file."""
    names, quote = list(map(str, range(len(layout.header)))), dialect.quoting == "standard" and '"'
    options = (
        csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * _BLOCK_BYTES),
        csv.ParseOptions(delimiter=dialect.delimiter, quote_char=quote, newlines_in_values=True),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    rest, line, separators = b"", 1, f'"\r\n{dialect.delimiter}'.encode()
    with dialect.file.open() as text:
        read = text.buffer.read if text.encoding == "utf-8" else lambda n: text.read(n).encode()
        while block := read(_BLOCK_BYTES):
            data = (rest + block + b"\n\n" * (len(block) < _BLOCK_BYTES)).removeprefix(BOM_UTF8)
            codes = np.frombuffer(data, np.uint8)
            low = np.flatnonzero(codes[:-1] <= _CR)
            breaks = low[(codes[low] == _LF) | ((codes[low] == _CR) & (codes[low + 1] != _LF))]
            quotes = np.flatnonzero(codes[:-1] == ord('"')) if quote else low[:0]
            ends = np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0)  # the breaks between rows
            starts, lines = np.append(0, breaks[ends] + 1), np.append(0, ends + 1) + line
            is_row = ~np.isin(codes[starts[:-1]], (_CR, _LF)) & (lines[:-1] >= layout.start)
            # Arrow hides stray quotes. Valid ones open after, and close before, a separator.
            beside = codes[np.append(np.maximum(quotes[::2] - 1, 0), quotes[1::2] + 1)].tobytes()
            is_odd = beside.strip(separators) or (BOM_UTF8[0] in data and BOM_UTF8 in data)
            if is_odd or not is_row.any() or (dialect.name == "tab" and np.diff(lines).max() > 1):
                return line
            try:
                whole_rows = pa.py_buffer(codes[starts[is_row.argmax()] : starts[-1]])
                table, places = csv.read_csv(whole_rows, *options), lines[:-1][is_row].tolist()
            except pa.ArrowInvalid:
                return line
            columns = [table[column].to_pylist() for column in wanted]
            if {"", layout.header[wanted[0]]}.isdisjoint(map(str.strip, {*columns[0]})):
                yield places, columns
            else:  # there may be a row of empty cells, or the header again
                rows = map(list, zip(*table.to_pydict().values(), strict=True))
                yield from in_batches(layout.rows(zip(places, rows, strict=True)), wanted)
            rest, line = data[starts[-1] :], int(lines[-1])
    return line if rest.strip(b"\r\n") else 0
