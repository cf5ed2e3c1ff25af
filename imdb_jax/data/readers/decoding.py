"""Opening a user's file as bytes or as text, gzipped or not."""

import codecs
import contextlib
import gzip
import io
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from imdb_jax.data.wording import quoted
from imdb_jax.errors import UserError
from imdb_jax.text import printable

# In order of preference. Left to choose among all encodings, the detector misreads most short
# Windows-1252 files. It accepts UTF-16 and UTF-32 under these names only with a byte-order mark.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_MOST_CHAOS = 0.2  # the detector's usual threshold: nearly any bytes are valid Windows-1252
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
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except LookupError as error:
        raise UserError(f"data.encoding is {quoted(encoding)}, which is unknown.") from error
    return TextFile(path, codecs.lookup(encoding or _detect(path)).name)


def note_guess(file: TextFile, named: str, notes: list[str]) -> None:
    """Says, once, that an encoding was chosen which other code pages can pass for."""
    note = f"If {file.encoding} is wrong, use --config.data.encoding=NAME."
    if not named and not file.encoding.startswith("utf") and note not in notes:
        notes.append(note)


def not_text(path: Path) -> UserError:
    return UserError(
        f"{printable(str(path))} is a binary file, or text in an unusual encoding. {_REMEDY}"
    )


def _detect(path: Path) -> str:
    import charset_normalizer

    # With a threshold, UTF-8 that mixes scripts is dropped as implausible and Windows-1252 wins.
    matches = charset_normalizer.from_bytes(
        _telling_block(path),
        cp_isolation=_ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > _MOST_CHAOS):
        raise not_text(path)
    return match.encoding


def _telling_block(path: Path) -> bytes:
    """The first stretch of the file that is more than ASCII, which says nothing of encoding."""
    with open_bytes(path) as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            if b"\0" in block:  # wide characters: do not end in the middle of one
                return block + file.read(-len(block) % 4)
            if not block.isascii():
                return block
    return b""
