"""Rows of predictions as CSV, TSV or JSON Lines, in a file or on standard output."""

import contextlib
import itertools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.display.text import printable, spreadsheet_safe
from imdb_jax.errors import UserError
from imdb_jax.storage import files

Row = Sequence[Any]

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
    """A file appears once it is whole. Standard output gets each batch as it comes."""
    suffix = path.suffix.lower() if path else ""
    if suffix in _OTHER_FORMATS.split():
        raise UserError(f"Predictions cannot be written as {suffix}. Use .csv, .tsv or .jsonl.")
    if suffix in _JSON_LINES:
        header, line_of = "", _json_line(columns)
    else:
        line_of = _delimited_line(_DELIMITERS.get(suffix, ","))
        header = line_of(columns)
    with _file(path) if path else contextlib.nullcontext(_show) as write:
        write(header)
        for rows in batches:
            write("".join(map(line_of, rows)))


def _json_line(columns: Sequence[str]) -> Callable[[Row], str]:
    return lambda row: json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False) + "\n"


def _delimited_line(delimiter: str) -> Callable[[Row], str]:
    """Quotes as RFC 4180 does. On long texts the csv module is several times slower."""

    def spelled(cell: Any) -> str:
        text = str(spreadsheet_safe(cell))
        if delimiter in text or '"' in text or "\n" in text or "\r" in text:
            return '"' + text.replace('"', '""') + '"'
        return text

    return lambda row: delimiter.join(map(spelled, row)) + "\n"


@contextlib.contextmanager
def _file(path: Path) -> Iterator[Callable[[str], object]]:
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is a folder or a device. Name a file, or leave --output out.")
    with (
        files.writing(path.resolve(), overwrite=True) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file.write


def _show(lines: str) -> None:
    """Even a pipe may end in a terminal, so only tabs and line breaks stay as they are."""
    inert = ("\t".join(map(printable, line.split("\t"))) for line in lines.split("\n"))
    sys.stdout.write("\n".join(inert))
    sys.stdout.flush()
