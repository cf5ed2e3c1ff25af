"""Opening a user's file as bytes or as text, compressed or not."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from imdb_jax.data.readers.table import Notes
from imdb_jax.errors import UserError
from imdb_jax.text import printable

LONGEST_LINE = 64_000_000  # characters
ZIP_START = b"PK\x03\x04"
_DETECTED_BYTES = 8 * 2**20
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"]
_CODE_PAGES = ["cp1250", "cp1251", "cp1252", "gb18030", "cp932", "cp949", "big5"]
_FAULTS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_REMEDY = "Save it as UTF-8, or name its encoding with --config.data.encoding=NAME."


@contextlib.contextmanager
def open_bytes(path: Path, *faults: type[Exception]) -> Iterator[Any]:
    """`faults` are what the caller's parser raises for a damaged file."""
    try:
        with path.open("rb") as file:
            yield _unpacked(file)
    except _FAULTS + faults as error:
        reason = getattr(error, "strerror", None) or f"it is cut short, damaged or locked ({error})"
        raise UserError(printable(f"Cannot read {path}: {reason}.")) from error


def _unpacked(file: io.BufferedReader) -> Any:
    start = file.peek(8)
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(file)
    if start.startswith(b"\xfd7zXZ"):
        return lzma.open(file)
    if re.match(rb"BZh\d1AY", start):
        return bz2.open(file)
    if not start.startswith(ZIP_START):
        return file
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if name[-1] != "/" and "/." not in f"/{name}"]
    if "[Content_Types].xml" in names or "mimetype" in names:  # a workbook is a zip too
        file.seek(0)
        return file
    if len(names) != 1:
        raise UserError(printable(f"{file.name} is a zip of {len(names)} files. Unpack it."))
    return archive.open(names[0])


def detect_encoding(paths: Iterable[Path], notes: Notes) -> str:
    """The one encoding of these files."""
    import chardet

    heads = []
    room = _DETECTED_BYTES
    for path in paths:
        with open_bytes(path) as file:
            heads.append(file.read(room))
        room -= len(heads[-1])
        if not room:
            break
    found = chardet.detect(
        b"".join(heads),
        max_bytes=_DETECTED_BYTES,
        include_encodings=_UNICODE + _CODE_PAGES,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if not found:
        raise UserError(f"{notes.name} is binary, or in an unusual encoding. {_REMEDY}")
    if found not in _UNICODE:
        notes.add(f"If {found} is wrong, use --config.data.encoding=NAME.")
    return "utf-8" if found in ("ascii", "utf-8-sig") else found


class TextFile:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.notes = Notes(path)
        self.encoding = encoding or detect_encoding([path], self.notes)

    @cached_property
    def suffixes(self) -> set[str]:
        """Such as `csv` and `gz`. For a zip, those of the file in it."""
        with open_bytes(self.path) as file:
            name = Path(getattr(file, "name", "") or self.path).name
        return set(name.lower().split(".")[1:])

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        try:
            with open_bytes(self.path) as file:
                yield io.TextIOWrapper(file, self.encoding, newline="")
        except (UnicodeError, LookupError) as error:
            problem = f"{self.path} cannot be read as {self.encoding} ({error})."
            raise UserError(f"{printable(problem)} {_REMEDY}") from error

    def lines(self) -> Iterator[str]:
        """Only LF, CRLF and CR end a line. Joined files have byte-order marks further down too."""
        with self.open() as text:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise UserError(f"{self.notes.name} has a line over the limit of 64 MB.")
                yield line.removeprefix("\ufeff") or "\n"
