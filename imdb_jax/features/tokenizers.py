"""Cuts many texts into tokens at once.

Work per token happens in NumPy and Arrow: a byte table blanks the separators, and the pieces
between blanks are numbered. Python then looks only at each distinct piece.
"""

import html
import itertools
import string
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.features.sparse import ranges, starts_of

WORD_END = "▁"  # what `characters` puts after each word

_ENDLESS_REFERENCE = regex.compile(r"&#[0-9]{640,};?")  # Python may refuse so long a number
_TAG = regex.compile(r"</?[a-zA-Z][^<>]*>")
_APOSTROPHE = regex.compile("[’‘ʼ´]")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# Scripts written without spaces get a token per character, so that n-grams span their words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_LETTERS = rf"{_LETTER}[{_LETTER}\p{{M}}]*"
_WORD_PATTERN = rf"{_LETTERS}(?:'{_LETTERS})*|[\p{{L}}\p{{N}}]\p{{M}}*"
_WORD = regex.compile(_WORD_PATTERN, regex.V1)
_WORD_OR_MARK = regex.compile(_WORD_PATTERN + r"|[\p{P}\p{S}]", regex.V1)
_CHARACTER = regex.compile(r"[^\s\p{Cc}]\p{M}*")

_PUNCTUATION = string.punctuation.encode()
_SEPARATING = _PUNCTUATION.replace(b"'", b"")
_BLANK = bytes(range(33)) + b"\x7f"


@dataclass(frozen=True, eq=False)
class Tokens:
    """Text `t` is `words[i] for i in ids[starts[t] : starts[t + 1]]`.

    `words` may repeat, and may hold some that no text uses.
    """

    words: list[str]
    ids: np.ndarray  # int32 [tokens]
    starts: np.ndarray  # int [texts + 1]

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def text_of_token(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    def as_lists(self) -> list[list[str]]:
        flat = [self.words[i] for i in self.ids.tolist()]
        return [flat[first:last] for first, last in itertools.pairwise(self.starts.tolist())]


@dataclass(frozen=True)
class _Recipe:
    fold: Callable[[str], str] = str  # applied to texts that are not ASCII
    blanked: bytes = _BLANK
    deleted: bytes = b""
    isolated: bytes = b""
    split: Callable[[str], list[str]] | None = None  # cuts a piece further
    splits_plain: bool = False  # also a piece of ASCII letters and digits, as most are


def _fold_unicode(text: str) -> str:
    text = _APOSTROPHE.sub("'", text).replace("\u200b", " ")
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    # Case folding leaves the dot of a Turkish İ behind as a mark.
    return unicodedata.normalize("NFKC", text.casefold().replace("i\u0307", "i"))


def _characters(piece: str) -> list[str]:
    return [*_CHARACTER.findall(piece), WORD_END]


_RECIPES = {
    "unicode": _Recipe(_fold_unicode, _BLANK + _SEPARATING, split=_WORD.findall),
    "characters": _Recipe(_fold_unicode, split=_characters, splits_plain=True),
    "keras": _Recipe(str.lower, b"\t\n" + _SEPARATING),
    "text_vectorization": _Recipe(blanked=string.whitespace.encode(), deleted=_PUNCTUATION),
}
_WITH_PUNCTUATION = _Recipe(_fold_unicode, isolated=_SEPARATING, split=_WORD_OR_MARK.findall)


def strip_html(text: str) -> str:
    text = _ENDLESS_REFERENCE.sub(" ", text) if "&#" in text else text
    return html.unescape(_TAG.sub(" ", text) if "<" in text else text)


def tokenize(texts: Sequence[str], config: FeatureConfig) -> Tokens:
    """Tokenizes one batch, which should be a few megabytes at most.

    >>> tokenize(["Don’t GO!", ""], FeatureConfig()).as_lists()
    [["don't", 'go'], []]
    """
    recipe = _WITH_PUNCTUATION if config.punctuation else _RECIPES[config.tokenizer]
    if config.strip_html:
        texts = [strip_html(text) for text in texts]
    pieces = _number_pieces(_blank_separators(texts, recipe))
    return _split_pieces(pieces, recipe.split, recipe.splits_plain) if recipe.split else pieces


def _blank_separators(texts: Sequence[str], recipe: _Recipe) -> list[bytes]:
    table = bytes.maketrans(
        string.ascii_uppercase.encode() + recipe.blanked,
        string.ascii_lowercase.encode() + b" " * len(recipe.blanked),
    )
    folded = (text if text.isascii() else recipe.fold(text) for text in texts)
    blanked = [text.encode(errors="replace").translate(table, recipe.deleted) for text in folded]
    if recipe.isolated:
        joined = b"\n".join(blanked)  # line breaks are blanks by now
        for mark in recipe.isolated:
            joined = joined.replace(b"%c" % mark, b" %c " % mark)
        blanked = joined.split(b"\n")[: len(texts)]
    return blanked


def _number_pieces(texts: list[bytes]) -> Tokens:
    """A piece keeps the blanks after it, so that Arrow reads the joined texts without a copy."""
    joined = b" ".join([b"", *texts, b""])
    blank = np.frombuffer(joined, np.uint8) == ord(" ")
    offsets = np.append(np.flatnonzero(blank[:-1] > blank[1:]) + 1, len(joined))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined)]
    numbered = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    # Arrow's usual pool would keep tens of megabytes for each thread.
    numbered = pc.dictionary_encode(numbered, memory_pool=pa.system_memory_pool())
    # Arrow's own conversions to Python and NumPy would import pandas.
    ids = np.frombuffer(numbered.indices.buffers()[1], np.int32, len(numbered))
    distinct = numbered.dictionary.buffers()[2].to_pybytes().decode().split(" ")
    text_offsets = np.cumsum([1, *(len(text) + 1 for text in texts)])
    return Tokens(list(filter(None, distinct)), ids, np.searchsorted(offsets[:-1], text_offsets))


def _split_pieces(pieces: Tokens, split: Callable[[str], list[str]], plain_too: bool) -> Tokens:
    """The parts join the end of `words`, and each token becomes a range of them."""
    words = pieces.words
    cut = [i for i, w in enumerate(words) if plain_too or not (w.isalnum() and w.isascii())]
    parts = [split(words[i]) for i in cut]
    firsts, sizes = np.arange(len(words), dtype=np.int32), np.ones(len(words), np.int32)
    sizes[cut] = list(map(len, parts))
    firsts[cut] = len(words) + starts_of(sizes[cut])[:-1]
    token_sizes = sizes.take(pieces.ids)
    return Tokens(
        words + list(itertools.chain.from_iterable(parts)),
        ranges(firsts.take(pieces.ids), token_sizes),
        starts_of(token_sizes)[pieces.starts],
    )
