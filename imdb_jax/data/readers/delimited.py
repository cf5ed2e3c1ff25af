"""CSV and its relatives, and plain lines. Arrow reads while a file is valid, and then `csv`."""

import contextlib
import itertools
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.readers.decoding import TextFile
from imdb_jax.data.readers.dialects import Dialect, find_delimiter, find_quoting
from imdb_jax.data.readers.layout import Layout
from imdb_jax.data.readers.table import Row, Table

_CR, _LF, _QUOTE = b'\r\n"'


def read_delimited(file: TextFile, config: DataConfig, *, labelled: bool) -> Table:
    name = config.delimiter or find_delimiter(file, config, labelled)
    dialect = Dialect(file.lines(), name, config.quoting or find_quoting(file, name))
    layout = Layout(dialect.sample, config, file.notes, dialect.delimiter)

    def read(wanted: Sequence[int]) -> Iterator[Row]:
        line = 1
        if dialect.quoting in ("standard", "none"):
            with contextlib.suppress(pa.ArrowInvalid):  # no row is whole, or one does not fit
                # In pairs, so that Arrow is at the next piece while this one's rows are used.
                for (lines, job), _ in itertools.pairwise(_jobs(file, dialect)):
                    yield from _rows(job.result(), lines[:-1], layout, wanted)
                    line = lines[-1]
                return
        rest = itertools.islice(file.lines(), line - 1, None)
        yield from layout.rows(dialect.split(rest, file.notes, line))

    form = "one text per line" if name == "none" else f"{name}-separated"
    form += f", {dialect.quoting} quoting".replace("none", "no")
    return Table(f"{form}, {file.encoding}", layout.header, read, file.notes)


def _jobs(file: TextFile, dialect: Dialect) -> Iterator[Any]:
    """Cuts the file between rows. Yields each piece's lines, and Arrow's job of parsing it."""
    names, quote = list(map(str, range(dialect.width))), dialect.quoting == "standard" and '"'
    mark = dialect.delimiter if dialect.delimiter.isascii() else "\x1f"  # Arrow takes only ASCII
    options = (
        # As one block, so that Arrow does not cut a piece at a line break inside a text.
        csv.ReadOptions(column_names=names, block_size=2**30, use_threads=False),
        csv.ParseOptions(delimiter=mark, quote_char=quote, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    blocks = file.blocks()
    line, block = 1, next(blocks, b"").removeprefix(BOM_UTF8)
    with ThreadPoolExecutor(1) as pool:
        while block:
            more = next(blocks, b"")
            block = block if more else block.removesuffix(b"\n") + b"\n"
            size, lines = _whole_rows(block, dialect)
            job = pool.submit(csv.read_csv, pa.py_buffer(block)[:size], *options)
            yield (line + lines).tolist(), job
            line, block = line + lines[-1], block[size:] + more
        yield None  # to pair with the last


def _whole_rows(block: bytes, dialect: Dialect) -> tuple[int, np.ndarray]:
    """Their size, or 0 if the block is irregular, and the line of each and of the rest, from 0."""
    codes = np.frombuffer(block, np.uint8)
    marks = np.flatnonzero((codes <= _CR) | (codes == _QUOTE))  # one search is quicker than three
    found, following = codes[marks], codes.take(marks + 1, mode="clip")
    breaks = marks[(found == _LF) | (found == _CR) & (following != _LF) & (marks + 1 < len(codes))]
    quotes = marks[(found == _QUOTE) & (dialect.quoting == "standard")]
    ends = np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0)
    starts = np.append(0, breaks[ends] + 1)
    # Arrow hides stray quotes. A valid one has a delimiter, a line break or its double outside it.
    outside = codes.take(np.append(quotes[::2] - 1, quotes[1::2] + 1), mode="clip").tobytes()
    has_stray = outside.strip(f'"\r\n{dialect.delimiter}'.encode(errors="ignore"))
    was_joined = BOM_UTF8[0] in codes[starts[:-1]] and BOM_UTF8 in block
    return 0 if has_stray or was_joined else starts[-1], np.append(0, ends + 1)


def _rows(table: pa.Table, at: list[int], layout: Layout, wanted: Sequence[int]) -> Iterator[Row]:
    """One column shows whether any row may be empty or the header, and so need a closer look."""
    columns = [c.to_pylist() if n in wanted else [""] * len(c) for n, c in enumerate(table)]
    fits = at[0] >= layout.start and len(columns) == len(layout.header)
    if fits and {"", layout.header[wanted[0]]}.isdisjoint(map(str.strip, columns[wanted[0]])):
        return zip(at, zip(*columns, strict=True), strict=True)
    whole = (cells if n in wanted else table[n].to_pylist() for n, cells in enumerate(columns))
    return layout.rows(zip(at, zip(*whole, strict=True), strict=True))
