"""Packs texts' tokens into batches that have little padding and few shapes.

Attention pads a text to a length that its own tokens decide. So each sum has the same terms in the
same order whichever texts share the batch, and even the rounding stays the same.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

_SHORTEST = 16
_STEP = 64  # padded lengths double up to this, and then grow by it
_LONGEST_PACKED = 128  # above, padding is a small share and an unused place in attention is dear
_FEWEST_TOKENS = 32  # in a batch. With fewer, XLA was seen to add in another order.

Text = tuple[int, np.ndarray]  # its number, and its tokens' ids


class Batch(NamedTuple):
    """The tokens in one row, and the way from there to a table of texts and back."""

    ids: np.ndarray  # int32 [tokens]
    texts: np.ndarray  # int32 [tokens]: which text each token is from
    positions: np.ndarray  # int32 [tokens]: its position in that text
    places: np.ndarray  # int32 [texts, length]: where in the row each text's tokens are
    is_token: np.ndarray  # bool [texts, length]: false for padding


class _Shape(NamedTuple):
    tokens: int
    texts: int
    length: int


def batches(texts: Iterable[Text], tokens: int) -> Iterator[tuple[list[int], Batch]]:
    """Batches of about `tokens` tokens, each with the numbers of its texts."""
    waiting: dict[_Shape, list[Text]] = {}
    used: dict[_Shape, int] = {}
    for number, ids in texts:
        shape = _shape(_padded(len(ids)), tokens)
        own = waiting.setdefault(shape, [])
        if len(own) == shape.texts or used.get(shape, 0) + len(ids) > shape.tokens:
            yield _packed(own, shape)
            own.clear()
            used[shape] = 0
        own.append((number, ids))
        used[shape] = used.get(shape, 0) + len(ids)
    is_lone_text = sum(map(len, waiting.values())) == 1  # which should not pay for a full batch
    for shape, own in waiting.items():
        yield _packed(own, _shape(shape.length, _FEWEST_TOKENS) if is_lone_text else shape)


def _padded(length: int) -> int:
    if length > _STEP:
        return -(-length // _STEP) * _STEP
    return max(_SHORTEST, 1 << (length - 1).bit_length())


def _shape(length: int, tokens: int) -> _Shape:
    texts = max(tokens // length, 1)
    if length > _LONGEST_PACKED:
        return _Shape(texts * length, texts, length)
    return _Shape(texts * length, texts * 3 // 2, length)  # most texts leave room for others


def _packed(texts: list[Text], shape: _Shape) -> tuple[list[int], Batch]:
    row = np.zeros((3, shape.tokens), np.int32)
    places = np.zeros((shape.texts, shape.length), np.int32)
    is_token = np.zeros(places.shape, bool)
    is_token[:, 0] = True  # an unused place in the table must not divide by zero
    batch, start = Batch(row[0], row[1], row[2], places, is_token), 0
    for index, (_, ids) in enumerate(texts):
        positions = np.arange(len(ids))
        own = start + positions
        batch.ids[own], batch.texts[own], batch.positions[own] = ids, index, positions
        places[index, positions], is_token[index, positions] = own, True
        start += len(ids)
    return [number for number, _ in texts], batch
