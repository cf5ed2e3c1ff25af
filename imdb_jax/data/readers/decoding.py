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
_OPENERS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 10)} | {b"": lambda file: file}
_FAULTS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-32 cp1250 cp1251 cp1252 gb18030 cp932 cp949 big5"
_DETECTION: dict[str, Any] = {"include_encodings": _ENCODINGS.split(), "no_match_encoding": None}
_DETECTION |= {"max_bytes": 8 << 20, "compat_names": False}
_REMEDY = "Save it as UTF-8, or name its encoding with --config.data.encoding=NAME."


@contextlib.contextmanager
def open_bytes(path: Path, *faults: type[Exception]) -> Iterator[Any]:
    """`faults` are what the caller's parser raises for a damaged file."""
    try:
        with path.open("rb") as file:
            opener = next(_OPENERS[magic] for magic in _OPENERS if file.peek(8).startswith(magic))
            names = zipfile.ZipFile(file).namelist() if file.peek(4)[:4] == b"PK\x03\x04" else []
            names = [name for name in names if name[-1] != "/" and "/." not in f"/{name}"]
            file.seek(0)
            if len(names) > 1 and "[Content_Types].xml" not in names and "mimetype" not in names:
                raise UserError(printable(f"{path} is a zip of several files. Unpack it."))
            yield zipfile.Path(file, names[0]).open("rb") if len(names) == 1 else opener(file)
    except _FAULTS + faults as error:
        reason = getattr(error, "strerror", None) or f"it is cut short, damaged or locked ({error})"
        raise UserError(printable(f"Cannot read {path}: {reason}.")) from error


class TextFile:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.notes = path, Notes(path)
        with open_bytes(path) as file:
            self.suffixes = {*Path(getattr(file, "name", "") or path).name.lower().split(".")[1:]}
            head = file.read(_DETECTION["max_bytes"])
        if not (found := encoding or chardet.detect(head, **_DETECTION)["encoding"]):
            raise UserError(f"{self.notes.name} is binary, or in an unusual encoding. {_REMEDY}")
        self.encoding = "utf-8" if found in ("ascii", "utf-8-sig") else found
        if not encoding and not self.encoding.startswith("utf"):
            self.notes.add(f"If {found} is wrong, use --config.data.encoding=NAME.")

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
