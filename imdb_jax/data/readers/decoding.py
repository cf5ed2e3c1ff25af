"""Opening a user's file as bytes or as text, compressed or not."""

import bz2
import codecs
import contextlib
import functools
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, BinaryIO, cast

from imdb_jax.data.readers.table import Notes
from imdb_jax.display.phrases import counted, listed
from imdb_jax.errors import UserError

LONGEST_LINE = 64_000_000  # characters
_SAMPLE, _BLOCK = 2**23, 2**20  # bytes to judge the encoding by, and to read at a time
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"]
# Every code page in which Windows saves text. With rarer ones, short Western texts go wrong.
_CODE_PAGES = [f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)] + ["gb18030", "big5"]
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BAD_BYTE = re.compile("[\udc80-\udcff]")  # as errors="surrogateescape" decodes one
_FAULTS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_REMEDY = "Save it as UTF-8, or name its encoding with --config.data.encoding=NAME."


def _unzip(file: BinaryIO) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if name[-1] != "/" and "/." not in f"/{name}"]
    if "[Content_Types].xml" in names or "mimetype" in names:  # a workbook is a zip too
        file.seek(0)
        return file
    if len(names) != 1:
        raise Notes(file.name).error(f"is a zip of {len(names)} files. Unpack it.")
    return archive.open(names[0])


_UNPACKERS: dict[bytes, Callable[[BinaryIO], object]] = {  # by a file's first three bytes
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
    b"PK\x03": _unzip,
}


@contextlib.contextmanager
def open_bytes(path: Path, *faults: type[Exception]) -> Iterator[BinaryIO]:
    """`faults` are what the caller's parser raises for a damaged file."""
    try:
        with path.open("rb") as file:
            unpack = _UNPACKERS.get(file.peek()[:3])
            yield cast(BinaryIO, unpack(file)) if unpack else file
    except _FAULTS + faults as error:
        reason = getattr(error, "strerror", None) or f"it is cut short, damaged or locked ({error})"
        raise Notes(path).error(f"cannot be read: {reason}.") from error


def _detect(content: bytes, notes: Notes) -> str:
    import chardet

    found = chardet.detect(
        content,
        max_bytes=_SAMPLE,
        compat_names=False,
        include_encodings=_UNICODE + _CODE_PAGES,
        no_match_encoding=None,
    )["encoding"]
    if not found:
        raise notes.error(f"is binary, or in an unusual encoding. {_REMEDY}")
    # One damaged byte makes chardet rule UTF-8 out, and a code page would garble all the rest.
    if found in ("ascii", "utf-8", "utf-8-sig") or (found in _CODE_PAGES and _is_utf8(content)):
        return "utf-8"
    if found in _CODE_PAGES:
        notes.add(f"If {found} is wrong, use --config.data.encoding=NAME.")
    return found


def _is_utf8(content: bytes) -> bool:
    """Whether UTF-8 makes sense of at least as many characters outside ASCII as it fails on."""
    readable = content.decode(errors="ignore")
    bad_bytes = len(content) - len(readable.encode())
    outside_ascii = len(readable) - len(readable.encode("ascii", errors="ignore"))
    return outside_ascii >= bad_bytes


class TextFile:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.notes = path, Notes(path)
        with open_bytes(path) as file:
            name = Path(getattr(file, "name", "") or path).name  # in a zip, the packed file's
            self.suffixes = set(name.lower().split(".")[1:])
            self.encoding = encoding or _detect(file.read(_SAMPLE), self.notes)

    @contextlib.contextmanager
    def open(self) -> Iterator[io.TextIOWrapper]:
        try:
            with open_bytes(self.path) as file:
                yield io.TextIOWrapper(file, self.encoding, newline="")
        except (UnicodeError, LookupError) as error:
            raise _undecodable(self.path, self.encoding, error) from error

    def head(self) -> list[str]:
        """The first lines with content, without their indentation."""
        with self.open() as text:
            return re.findall(r"[^\s\ufeff][^\r\n]*", text.read(2**20))[:20]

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
                yield bytes(block)


class TextFolder:
    """Files that each hold one text. Those that are not Unicode share one code page."""

    def __init__(self, files: list[Path], encoding: str, notes: Notes) -> None:
        self._files, self._given, self._notes = files, encoding, notes

    def read(self, path: Path) -> str:
        content = _read_whole(path)
        encoding = self._given or _own_encoding(path, content) or self._code_page
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise _undecodable(path, encoding, error) from error

    @functools.cached_property
    def _code_page(self) -> str:
        """One short text says too little about its code page, so they are judged together."""
        sample = bytearray()
        for path in self._files:
            content = _read_whole(path)
            if not _own_encoding(path, content):
                sample += content + b"\n"
            if len(sample) >= _SAMPLE:
                break
        return _detect(bytes(sample), self._notes)


def _own_encoding(path: Path, content: bytes) -> str:
    """The encoding of a file in Unicode. Empty for one in a code page."""
    is_wide_or_binary = content.startswith(_WIDE_MARKS) or b"\0" in content
    if is_wide_or_binary:
        return _detect(content, Notes(path))
    return "utf-8" if content.isascii() or _is_utf8(content) else ""


def _read_whole(path: Path) -> bytes:
    content = bytearray()
    with open_bytes(path) as file:
        while block := file.read(2**16):
            content += block
            if len(content) > LONGEST_LINE:
                raise Notes(path).error("is over the limit of 64 MB for one text.")
    return bytes(content)


def _undecodable(path: Path, encoding: str, error: Exception) -> UserError:
    if not (isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8"):
        return Notes(path).error(f"is not {encoding} ({error}). {_REMEDY}")
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="surrogateescape")
        lines = iter(lambda: text.readline(LONGEST_LINE), "")
        bad = [place for place, line in enumerate(lines, 1) if _BAD_BYTE.search(line)]
    where = f"{counted(len(bad), 'line')}: {listed(bad, 5)}"
    return Notes(path).error(
        f"is not {encoding} throughout ({where}). Retype what is damaged there. "
        "If the whole file is in another encoding, name it with --config.data.encoding=NAME."
    )
