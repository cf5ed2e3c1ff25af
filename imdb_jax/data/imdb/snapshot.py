"""Examples kept in the cache in a form that loads in milliseconds."""

import contextlib
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError
from imdb_jax.storage import tensor_file

_FORMAT = tensor_file.Format("examples", 1)
_HASHES = ("hashes", "normalized_hashes")  # computed again if an earlier snapshot lacks them


def cached(path: Path, read: Callable[[], Examples]) -> Examples:
    """The snapshot at `path`, made from `read()` if it is missing or damaged."""
    with contextlib.suppress(UserError):
        return _load(path)
    examples = read()
    with contextlib.suppress(UserError):  # a cache that cannot be written only costs time
        save(path, examples)
    return examples


def save(path: Path, examples: Examples) -> None:
    encoded = [text.encode() for text in examples.texts]
    arrays = {
        "text": np.frombuffer(b"".join(encoded), np.uint8),
        "offsets": np.cumsum([0, *map(len, encoded)]),
        "labels": examples.labels,
        **{name: getattr(examples, name) for name in _HASHES},
    }
    tensor_file.save(path, _FORMAT, arrays, {})


def _load(path: Path) -> Examples:
    arrays, _ = tensor_file.load(path, _FORMAT)
    text, spans = arrays["text"].data, itertools.pairwise(arrays["offsets"].tolist())
    texts = [str(text[start:stop], "utf-8") for start, stop in spans]
    stored = {name: arrays[name] for name in _HASHES if name in arrays}
    return Examples(texts, arrays["labels"]).replace(**stored)
