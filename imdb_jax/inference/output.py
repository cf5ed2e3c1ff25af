"""Rows of predictions as CSV, TSV or JSON Lines, in a file or on standard output."""

import contextlib
import itertools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from imdb_jax.display.text import printable, spreadsheet_safe
from imdb_jax.errors import UserError
from imdb_jax.storage import files, streams

Cell = str | float | bool | None
Row = Sequence[Cell]

_DELIMITERS = {".tsv": "\t", ".tab": "\t"}
_JSON_LINES = (".jsonl", ".ndjson")
# CSV under one of these names would be a file that nothing opens, or the end of a model.
_OTHER_FORMATS = ".json .xlsx .xls .ods .parquet .arrow .gz .bz2 .xz .zst .zip .safetensors"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Numbers each name that came before, so that no column hides another.

    >>> distinct_names(["text", "prediction", "prediction"])
    ['text', 'prediction', 'prediction_2']
    """
    taken: dict[str, None] = {}
    for name in names:
        candidates = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
        taken[next(free for free in candidates if free not in taken)] = None
    return list(taken)


def write_rows(path: Path | None, columns: Sequence[str], batches: Iterable[list[Row]]) -> None:
    """A file appears once it is whole. A device or a pipe gets each batch as it comes."""
    suffix = path.suffix.lower() if path else ""
    if suffix in _OTHER_FORMATS.split():
        raise UserError(f"Predictions cannot be written as {suffix}. Use .csv, .tsv or .jsonl.")
    is_stream = path is None or streams.is_stream(path)
    if suffix in _JSON_LINES:
        header, line_of = "", _json_line(columns, ensure_ascii=is_stream)
    else:
        line_of = _delimited_line(_DELIMITERS.get(suffix, ","))
        header = line_of(columns)
    opened = streams.appending if is_stream else _file
    with opened(path) if path else contextlib.nullcontext(sys.stdout) as file:
        for lines in itertools.chain([header], ("".join(map(line_of, rows)) for rows in batches)):
            file.write(_inert(lines) if is_stream else lines)
            file.flush()


def _json_line(columns: Sequence[str], *, ensure_ascii: bool) -> Callable[[Row], str]:
    encode = json.JSONEncoder(ensure_ascii=ensure_ascii).encode
    return lambda row: encode(dict(zip(columns, row, strict=True))) + "\n"


def _delimited_line(delimiter: str) -> Callable[[Row], str]:
    """Quotes as RFC 4180 does. On long texts the csv module is several times slower."""

    def spelled(cell: Cell) -> str:
        text = str(spreadsheet_safe(cell))
        if delimiter in text or '"' in text or "\n" in text or "\r" in text:
            return '"' + text.replace('"', '""') + '"'
        return text

    return lambda row: delimiter.join(map(spelled, row)) + "\n"


@contextlib.contextmanager
def _file(path: Path) -> Iterator[TextIO]:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file, or leave --output out.")
    with (
        files.writing(path.resolve(), overwrite=True) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def _inert(lines: str) -> str:
    """Even a pipe may end in a terminal, so only tabs and line breaks stay as they are."""
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines.split("\n"))
