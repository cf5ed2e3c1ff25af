"""Cuts many texts into tokens at once.

Work per token happens in NumPy and Arrow: a byte table blanks the separators, and the pieces
between blanks are numbered. Python then looks only at each distinct piece.
"""

import string
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import regex

# pyarrow.compute exports the same two, but takes an eighth of a prediction's time to import.
from pyarrow._compute import TrimOptions, call_function

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.batches import in_parallel, spans
from imdb_jax.data.strings import POOL, number_strings
from imdb_jax.features.markup import strip_html
from imdb_jax.features.sparse_rows import starts_of
from imdb_jax.features.tokens import Tokens

WORD_END = "▁"  # what `characters` puts after each word

_TEXT_SCALE = 16  # a batch of text is 2 MB: each has to number the common words again
_NEXT_TEXT = 0xFF  # a byte that UTF-8 never uses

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


def _fold_dotless_i_too(text: str) -> str:
    """An I may be the capital of a Turkish ı, and a text in capitals gives no sign of which."""
    return _fold_unicode(text).replace("ı", "i")


def _characters(piece: str) -> list[str]:
    return [*_CHARACTER.findall(piece), WORD_END]


_RECIPES = {
    "unicode": _Recipe(_fold_unicode, _BLANK + _SEPARATING, split=_WORD.findall),
    "characters": _Recipe(_fold_unicode, split=_characters, splits_plain=True),
    "keras": _Recipe(str.lower, b"\t\n" + _SEPARATING),
    "text_vectorization": _Recipe(blanked=string.whitespace.encode(), deleted=_PUNCTUATION),
}
_WITH_PUNCTUATION = _Recipe(_fold_unicode, isolated=_SEPARATING, split=_WORD_OR_MARK.findall)


def tokenize(texts: Sequence[str], config: FeatureConfig) -> Tokens:
    """The texts' tokens, without subwords.

    >>> tokenize(["Don’t GO!", ""], FeatureConfig()).as_lists()
    [["don't", 'go'], []]
    """
    recipe = _WITH_PUNCTUATION if config.punctuation else _RECIPES[config.tokenizer]
    if config.fold_dotless_i and recipe.fold is _fold_unicode:
        recipe = replace(recipe, fold=_fold_dotless_i_too)

    def cut(span: tuple[int, int]) -> tuple[pa.Array, Tokens]:
        batch = texts[span[0] : span[1]]
        if config.strip_html:
            batch = [strip_html(t, config.html_tags) if "<" in t or "&" in t else t for t in batch]
        return _number_pieces(batch, recipe)

    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    bounds = spans(np.append(0, np.cumsum(sizes + 1)), _TEXT_SCALE)
    spellings, batches = zip(*in_parallel(cut, bounds), strict=True)
    pieces, numbers = _merge(spellings)
    parts = Tokens.from_lists(_split(pieces, recipe))

    def finish(index: int) -> Tokens:
        return batches[index].expanded(parts.take(numbers[index]))

    done = list(in_parallel(finish, range(len(batches))))
    starts = starts_of(np.concatenate([batch.lengths for batch in done]))
    return Tokens(parts.words, np.concatenate([batch.ids for batch in done]), starts)


def _number_pieces(texts: Sequence[str], recipe: _Recipe) -> tuple[pa.Array, Tokens]:
    """A piece keeps the blanks after it, so that Arrow reads the joined texts without a copy."""
    encoded = [(t if t.isascii() else recipe.fold(t)).encode(errors="replace") for t in texts]
    table = bytes.maketrans(
        string.ascii_uppercase.encode() + recipe.blanked,
        string.ascii_lowercase.encode() + b" " * len(recipe.blanked),
    )
    joined = bytearray([_NEXT_TEXT]).join([b"", *encoded, b""]).translate(table, recipe.deleted)
    codes = np.frombuffer(joined, np.uint8)
    text_offsets = np.flatnonzero(codes == _NEXT_TEXT)
    codes[text_offsets] = ord(" ")
    # With blanks 0, isolated marks 2 and all else 1, a piece begins at a 2, and at a first 1.
    kind_of = bytes(2 if code in recipe.isolated else code != ord(" ") for code in range(256))
    kinds = np.frombuffer(joined.translate(kind_of), np.uint8)
    offsets = np.append(np.flatnonzero(kinds[1:] > (kinds[:-1] & 1)) + 1, len(joined))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(joined)]
    distinct, ids = number_strings(
        pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
    )
    trimmed = call_function("ascii_rtrim", [distinct], TrimOptions(" "), POOL)
    return trimmed, Tokens([], ids, np.searchsorted(offsets[:-1], text_offsets))


def _merge(spellings: Sequence[pa.Array]) -> tuple[list[str], list[np.ndarray]]:
    """The distinct pieces of all batches, and where each batch's own stand among them."""
    distinct, ids = number_strings(pa.concat_arrays(spellings, POOL))
    return distinct.to_pylist(), np.split(ids, np.cumsum([len(own) for own in spellings[:-1]]))


def _split(pieces: list[str], recipe: _Recipe) -> list[Sequence[str]]:
    split, plain_too = recipe.split, recipe.splits_plain
    return [
        split(piece)
        if split and (plain_too or not (piece.isalnum() and piece.isascii()))
        else (piece,)
        for piece in pieces
    ]
