"""A text as the ids of the encoder's own tokens."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from imdb_jax.errors import UserError
from imdb_jax.paths import read_json

_HEAD_SHARE = 0.25  # Sun et al. (2019) keep the first 128 and the last 382 tokens of a review


@functools.lru_cache(maxsize=1)
def tokenizer(path: Path, digest: str, vocabulary: int) -> Callable[[str], np.ndarray]:
    """From a text to all its ids, with [CLS] and [SEP]. `digest` tells a file's versions apart."""
    from tokenizers import Tokenizer

    settings = read_json(path) | {"padding": None, "truncation": None}
    try:
        loaded = Tokenizer.from_str(json.dumps(settings))
        # transformers keeps many users below tokenizers 1.0, which added this step.
        ready: Any = loaded.compile() if hasattr(loaded, "compile") else loaded
    except Exception as error:  # the only kind that versions before 1.0 raise
        raise UserError(f"{path} is not a usable tokenizer: {error}.") from error

    if ready.get_vocab_size() > vocabulary:
        raise UserError(f"{path} has more tokens than the {vocabulary:,} that config.json gives.")
    if not len(ready.encode("").ids):
        raise UserError(f"{path} is not a BERT's tokenizer: it adds no [CLS] and no [SEP].")

    def ids(text: str) -> np.ndarray:
        without_surrogates = text.encode(errors="replace").decode()
        return np.array(ready.encode(without_surrogates).ids, np.int32)

    return ids


def cut(ids: np.ndarray, most: int) -> np.ndarray:
    """A long text keeps its beginning and its end, where writers say what they think."""
    if len(ids) <= most:
        return ids
    head = int(most * _HEAD_SHARE)
    return np.concatenate([ids[:head], ids[head - most :]])
