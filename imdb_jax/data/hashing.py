"""Hashes of texts: as written, normalized, and by runs of words.

Stored splits and models depend on all but the runs, so those must never change.
"""

import hashlib
import itertools
import math
import operator
import string
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")

_BATCH = 2**20  # characters
_END = 0xFF  # ends each text of a batch. UTF-8 never has this byte.
_HAN = 0xE3  # the least first byte of kana and Chinese characters, each of which counts as a word
_MARKS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_LOWER_AND_BLANK = bytes.maketrans(
    string.ascii_uppercase.encode() + _MARKS, string.ascii_lowercase.encode() + bytes(len(_MARKS))
)
_GOLDEN = 0x9E3779B97F4A7C15


def exact(texts: Sequence[str]) -> np.ndarray:
    """A uint64 for each text, the same on every machine."""
    digests = map(operator.methodcaller("digest"), map(hashlib.sha256, _encoded(texts)))
    return np.fromiter(digests, "S8", len(texts)).view("<u8")


def fingerprint(texts: Sequence[str], labels: np.ndarray) -> str:
    """One hash of the labels, and then of each text after its length."""
    digest = hashlib.sha256(labels.tobytes())
    for start in range(0, len(texts), 512):
        encoded = list(_encoded(texts[start : start + 512]))
        lengths = np.fromiter(map(len, encoded), "<u8", len(encoded)).view("V8").tolist()
        digest.update(b"".join(itertools.chain.from_iterable(zip(lengths, encoded, strict=True))))
    return digest.hexdigest()


def normalized(texts: Sequence[str]) -> np.ndarray:
    """A uint64 that texts share if they differ only in case, spacing and punctuation."""

    def hash_batch(rows: slice) -> np.ndarray:
        batch = texts[rows]
        codes = _blanked(batch)
        letters = np.compress(codes != 0, codes)
        ends = np.flatnonzero(letters == _END)
        starts = np.append(0, ends[:-1] + 1)
        counts = (ends - starts) // 8 + 1
        firsts = counts.cumsum() - counts
        places = np.arange(counts.sum()) - firsts.repeat(counts)
        pieces = _eight_bytes(letters)[starts.repeat(counts) + 8 * places]
        pieces[firsts + counts - 1] &= (1 << (ends - starts) % 8 * 8).view(np.uint64) - 1
        pieces = scramble(pieces + places.view(np.uint64) * np.uint64(_GOLDEN))
        hashes = np.add.reduceat(pieces, firsts)
        bare = np.flatnonzero(ends == starts)  # such as :) and :(, which must differ
        hashes[bare] = exact([batch[row] for row in bare.tolist()])
        return hashes

    return np.concatenate([np.zeros(0, np.uint64), *_in_batches(hash_batch, texts)])


def word_runs(
    texts: Sequence[str], length: int, share: float = 1.0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In batches, a uint64 for each run of `length` words, and the number of the text it is in.

    Only a `share` of all different runs is given, the same in every text. A word counts by its
    first eight bytes.
    """

    def hash_batch(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        codes = _blanked(texts[rows])
        is_start = ((codes[:-1] == 0) | (codes[1:] >= _HAN)) & (codes[1:] != 0)
        starts = np.flatnonzero(is_start & (codes[1:] != _END))
        words = _eight_bytes(codes[1:])[starts]
        # Sets the top bit of the first zero byte, and then cuts the word off there.
        blank = (words - np.uint64(0x0101010101010101)) & ~words & np.uint64(0x8080808080808080)
        words &= blank ^ (blank - 1)
        runs = np.zeros(max(len(words) - length + 1, 0), np.uint64)
        for place in range(length):
            runs ^= runs >> 32
            runs += words[place : place + len(runs)]
            runs *= np.uint64(_GOLDEN)
        kept = np.flatnonzero(runs <= math.ceil(share * 2**32) * 2**32 - 1)
        counts = np.diff(np.searchsorted(starts, np.flatnonzero(codes[1:] == _END)), prepend=0)
        text = np.arange(rows.start, rows.stop, dtype=np.int32).repeat(counts)
        kept = kept[text[kept] == text[kept + length - 1]]
        return scramble(runs[kept]), text[kept]

    return _in_batches(hash_batch, texts)


def scramble(hashes: np.ndarray, seed: int = 0, salt: int = 0) -> np.ndarray:
    """SplitMix64, which keeps different hashes different."""
    mixed = hashes + np.uint64((salt << 32 | seed) * _GOLDEN % 2**64)
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> 31)


def _encoded(texts: Sequence[str]) -> Iterator[bytes]:
    return map(str.encode, texts, itertools.repeat("utf-8"), itertools.repeat("surrogatepass"))


def _in_batches(work: Callable[[slice], T], texts: Sequence[str]) -> Iterator[T]:
    """Two threads suffice, because a third of the work holds the interpreter's lock."""
    sizes = (np.fromiter(map(len, texts), np.int64, len(texts)) + 3).cumsum() // _BATCH
    bounds = [*np.flatnonzero(np.diff(sizes, prepend=-1)).tolist(), len(texts)]
    with ThreadPoolExecutor(2) as threads:
        yield from threads.map(work, map(slice, bounds[:-1], bounds[1:]))


def _blanked(texts: Sequence[str]) -> np.ndarray:
    """The texts in lower-case UTF-8, with 0 for each blank or mark, and `_END` after each."""
    folded = _fold(list(itertools.filterfalse(str.isascii, texts)))
    encoded = [text.encode() if text.isascii() else next(folded) for text in texts]
    joined = b" " + (b" %c " % _END).join([*encoded, b""])
    return np.frombuffer(joined.translate(_LOWER_AND_BLANK, b"'"), np.uint8)


def _fold(texts: list[str]) -> Iterator[bytes]:
    """Folds case and forms beyond ASCII, and replaces punctuation there by ASCII's."""
    joined = "\0".join(unicodedata.normalize("NFKC", text).replace("\0", " ") for text in texts)
    codes = np.frombuffer(joined.casefold().encode("utf-32-le", "replace"), "<u4").copy()
    beyond = np.flatnonzero(codes > 127)
    distinct, index = np.unique(codes[beyond], return_inverse=True)
    codes[beyond] = np.array([ord(_plain(chr(code))) for code in distinct.tolist()], "<u4")[index]
    return iter(codes.tobytes().decode("utf-32-le").encode().split(b"\0"))


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if character in "’‘\ufe0f" or category == "Cf":
        return "'"  # which joins the letters around it
    return " " if category[0] in "PZ" or category == "Cc" else character


def _eight_bytes(data: np.ndarray) -> np.ndarray:
    """Item `i` is the number that bytes `i` to `i + 8` spell."""
    return np.ndarray(len(data), "<u8", np.pad(data, (0, 7)), strides=(1,))
