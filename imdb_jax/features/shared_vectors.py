"""Keeps the last encoder's vectors in memory, so that folds and a refit encode each text once.

They are kept as the encoder gave them, so nothing passes from held-out rows to a model.
"""

import threading
from collections.abc import Sequence

import numpy as np

from imdb_jax.encoders import shards
from imdb_jax.features.encoder import Encoder

_known: dict[object, dict[str, np.ndarray]] = {}  # by the encoder's function: one at most
_lock = threading.Lock()


def of(encoder: Encoder, texts: Sequence[str]) -> np.ndarray:
    """As `encoder(texts)`."""
    with _lock:
        if encoder.function not in _known:
            _known.clear()
        vectors = _known.setdefault(encoder.function, {})
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            with shards.keeping("all"):
                vectors.update(zip(new, encoder(new), strict=True))
        return np.stack([vectors[text] for text in texts])


def forget() -> None:
    with _lock:
        _known.clear()
