"""Opening a user's file as bytes or as text, gzipped or not."""

import codecs
import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from imdb_jax.data.wording import quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable

# Left to choose among all code pages, the detector reads short Western files as Baltic or Czech.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_BLOCK_BYTES = 1 << 20
_REMEDY = "Save it as UTF-8, or name its encoding with --config.data.encoding=NAME."


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @property
    def name(self) -> str:
        return printable(str(self.path))

    def lines(self) -> Iterator[str]:
        """Only LF, CRLF and CR end a line, and each is read as LF."""
        with open_bytes(self.path) as file, io.TextIOWrapper(file, self.encoding) as text:
            try:
                for line in text:
                    yield line.lstrip("\ufeff")  # joined files have these marks further down too
            except UnicodeError as error:
                raise UserError(f"{self.name} is not all {self.encoding}. {_REMEDY}") from error


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            is_gzip = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzip else file
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"it is cut short or damaged ({error})"
        raise UserError(f"Cannot read {printable(str(path))}: {reason}.") from error


def open_text(path: Path, encoding: str) -> TextFile:
    return TextFile(path, choose_encoding(encoding, _telling_block(path), path))


def choose_encoding(named: str, content: bytes, path: Path) -> str:
    if named:
        try:
            io.TextIOWrapper(io.BytesIO(), named)
        except LookupError as error:
            raise UserError(f"data.encoding is {quoted(named)}, which is unknown.") from error
        return codecs.lookup(named).name

    import charset_normalizer

    match = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UserError(
            f"{printable(str(path))} is a binary file, or text in an unusual encoding. {_REMEDY}"
        )
    return codecs.lookup(match.encoding).name


def _telling_block(path: Path) -> bytes:
    """The first stretch of the file that is more than ASCII, which says nothing of encoding."""
    with open_bytes(path) as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            if b"\0" in block:  # wide characters: do not end in the middle of one
                return block + file.read(-len(block) % 4)
            if not block.isascii():
                return block
    return b""
