"""Opening a user's file as bytes or as text, compressed or not."""

import bz2
import contextlib
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import chardet

from imdb_jax.data.readers.table import Notes
from imdb_jax.errors import UserError
from imdb_jax.text import printable

LONGEST_LINE = 64_000_000  # characters
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_OPENERS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 10)}
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-32 cp1250 cp1251 cp1252 gb18030 cp932 cp949 big5"
_JUDGED_BYTES = 16 << 20
_REMEDY = "Save it as UTF-8, or name its encoding with --config.data.encoding=NAME."


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            magic = next(filter(file.peek(8).startswith, _OPENERS), b"")
            if not file.peek(4).startswith(b"PK\x03\x04"):
                return (yield _OPENERS[magic](file) if magic else file)
            archive = zipfile.ZipFile(file)
            inside = [
                name for name in archive.namelist() if name[-1] != "/" and "/." not in f"/{name}"
            ]
            if len(inside) != 1 and not {"[Content_Types].xml", "mimetype"} & {
                *inside
            }:  # workbooks
                raise UserError(printable(f"{path} holds {len(inside)} files, not one. Unpack it."))
            file.seek(0)
            yield archive.open(inside[0]) if len(inside) == 1 else file
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.error) as error:
        reason = getattr(error, "strerror", None) or f"it is cut short, damaged or locked ({error})"
        raise UserError(printable(f"Cannot read {path}: {reason}.")) from error


class TextFile:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.notes = path, Notes(path)
        with open_bytes(path) as file:
            self.suffixes = {*Path(getattr(file, "name", "") or path).name.lower().split(".")[1:]}
            head = file.read(_JUDGED_BYTES)
        options = {
            "include_encodings": _ENCODINGS.split(),
            "no_match_encoding": None,
            "compat_names": False,
        }
        found = encoding or chardet.detect(head, max_bytes=_JUDGED_BYTES, **options)["encoding"]
        if not found:
            raise UserError(f"{self.notes.name} is binary, or in an unusual encoding. {_REMEDY}")
        self.encoding = found if encoding or found not in ("ascii", "utf-8-sig") else "utf-8"
        if not encoding and not self.encoding.startswith("utf"):
            self.notes.add(f"If {found} is wrong, use --config.data.encoding=NAME.")

    @contextlib.contextmanager
    def open(self) -> Iterator[io.TextIOWrapper]:
        with open_bytes(self.path) as file:
            try:
                text = io.TextIOWrapper(file, self.encoding, newline="")
            except LookupError as error:
                raise UserError(printable(f"data.encoding={self.encoding} is unknown.")) from error
            try:
                yield text
            except UnicodeError as error:
                raise UserError(
                    f"{self.notes.name} is not all {self.encoding}. {_REMEDY}"
                ) from error

    def lines(self) -> Iterator[str]:
        """Only LF, CRLF and CR end a line, and each stays as it is."""
        with self.open() as text:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise UserError(f"{self.notes.name} has a line over the limit of 64 MB.")
                yield (
                    line.removeprefix("\ufeff") or "\n"
                )  # joined files have this mark further down too
