"""Hashes of texts: as written, and normalized.

Stored splits and models depend on them, so they must never change.
"""

import hashlib
import itertools
import operator
import string
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from imdb_jax.data.batches import map_texts

END = 0xFF  # ends each text of a batch. UTF-8 never has this byte.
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

    def hash_batch(batch: Sequence[str]) -> np.ndarray:
        codes = blanked(batch)
        letters = np.compress(codes != 0, codes)
        ends = np.flatnonzero(letters == END)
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

    return np.concatenate(list(map_texts(hash_batch, texts))) if texts else np.zeros(0, np.uint64)


def scramble(hashes: np.ndarray, seed: int = 0, salt: int = 0) -> np.ndarray:
    """SplitMix64, which keeps different hashes different."""
    mixed = hashes + np.uint64((salt << 32 | seed) * _GOLDEN % 2**64)
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> 31)


def _encoded(texts: Sequence[str]) -> Iterator[bytes]:
    return map(str.encode, texts, itertools.repeat("utf-8"), itertools.repeat("surrogatepass"))


def blanked(texts: Sequence[str]) -> np.ndarray:
    """The texts in lower-case UTF-8, with 0 for each blank or mark, and `END` after each."""
    folded = _fold(list(itertools.filterfalse(str.isascii, texts)))
    encoded = [text.encode() if text.isascii() else next(folded) for text in texts]
    joined = b" " + (b" %c " % END).join([*encoded, b""])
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
