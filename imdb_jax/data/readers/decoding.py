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

from imdb_jax.data.readers.table import Notes

LONGEST_LINE = 64_000_000  # characters
_SAMPLE, _BLOCK = 2**23, 2**20  # bytes to judge the encoding by, and to read at a time
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"]
_CODE_PAGES = ["cp1250", "cp1251", "cp1252", "gb18030", "cp932", "cp949", "big5"]
_FAULTS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_REMEDY = "Save it as UTF-8, or name its encoding with --config.data.encoding=NAME."


@contextlib.contextmanager
def open_bytes(path: Path, *faults: type[Exception]) -> Iterator[Any]:
    """`faults` are what the caller's parser raises for a damaged file."""
    packed = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open, b"PK\x03": _unzip}
    try:
        with path.open("rb") as file:
            unpack: Any = packed.get(file.peek()[:3])
            yield unpack(file) if unpack else file
    except _FAULTS + faults as error:
        reason = getattr(error, "strerror", None) or f"it is cut short, damaged or locked ({error})"
        raise Notes(path).error(f"cannot be read: {reason}.") from error


def _unzip(file: io.BufferedReader) -> Any:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if name[-1] != "/" and "/." not in f"/{name}"]
    if "[Content_Types].xml" in names or "mimetype" in names:  # a workbook is a zip too
        file.seek(0)
        return file
    if len(names) != 1:
        raise Notes(file.name).error(f"is a zip of {len(names)} files. Unpack it.")
    return archive.open(names[0])


class TextFile:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.notes = path, Notes(path)
        with open_bytes(path) as file:
            name = Path(getattr(file, "name", "") or path).name  # in a zip, the packed file's
            self.suffixes = set(name.lower().split(".")[1:])
            self.encoding = encoding or self._detect(file.read(_SAMPLE))

    def _detect(self, head: bytes) -> str:
        import chardet

        options: Any = {"include_encodings": _UNICODE + _CODE_PAGES, "no_match_encoding": None}
        found = chardet.detect(head, max_bytes=_SAMPLE, compat_names=False, **options)["encoding"]
        if not found:
            raise self.notes.error(f"is binary, or in an unusual encoding. {_REMEDY}")
        if found not in _UNICODE:
            self.notes.add(f"If {found} is wrong, use --config.data.encoding=NAME.")
        return "utf-8" if found in ("ascii", "utf-8-sig") else found

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        try:
            with open_bytes(self.path) as file:
                yield io.TextIOWrapper(file, self.encoding, newline="")
        except (UnicodeError, LookupError) as error:
            raise self.notes.error(f"is not {self.encoding} ({error}). {_REMEDY}") from error

    def lines(self) -> Iterator[str]:
        """Only LF, CRLF and CR end a line. Joined files have byte-order marks further down too."""
        with self.open() as text:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise self.notes.error("has a line over the limit of 64 MB.")
                yield line.removeprefix("\ufeff") or "\n"

    def blocks(self) -> Iterator[bytes]:
        """The text as UTF-8, which is far quicker to go through than its lines."""
        with self.open() as text:
            is_utf8 = self.encoding == "utf-8"
            while block := text.buffer.read(_BLOCK) if is_utf8 else text.read(_BLOCK).encode():
                yield block
