"""The vector cache: a folder for each encoder, of files that are written once and never changed.

A shard holds the hashes of some texts, and arrays with a row for each. It appears whole or not at
all, so processes need no lock. One that is damaged or cannot be written costs only time.
"""

import contextlib
import functools
import hashlib
import math
import os
import uuid
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors

from imdb_jax.errors import UserError
from imdb_jax.paths import cache_folder
from imdb_jax.storage import files, tensor_file
from imdb_jax.storage.tensor_file import Arrays

MOST_BYTES = 4 * 2**30
_LEAST_BYTES = 2**20  # a smaller shard counts as this, which bounds the files that a lookup opens

_FORMAT = tensor_file.Format("vectors", 1)
_NAMES = f"{'[0-9a-f]' * 32}.safetensors"
_KEY = np.dtype("S16")

# By default, a call with fewer texts is taken for a prediction, which is not worth a file.
_fewest_texts: ContextVar[float] = ContextVar("fewest_texts", default=32)


@contextlib.contextmanager
def keeping(texts: Literal["all", "none"]) -> Iterator[None]:
    """Training needs all its texts again. A stream needs none, and would push out the others."""
    token = _fewest_texts.set(0 if texts == "all" else math.inf)
    try:
        yield
    finally:
        _fewest_texts.reset(token)


def is_worth_keeping(texts: int) -> bool:
    return texts >= _fewest_texts.get()


def folder_for(recipe: object) -> Path:
    return cache_folder() / "vectors" / hashlib.sha256(ascii(recipe).encode()).hexdigest()[:32]


def keys_of(texts: Sequence[str]) -> np.ndarray:
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    hashes = (hashlib.sha256(text).digest()[: _KEY.itemsize] for text in encoded)
    return np.frombuffer(b"".join(hashes), _KEY)


def find(folder: Path, keys: np.ndarray, names: set[str]) -> Iterator[tuple[np.ndarray, Arrays]]:
    """Yields positions in the sorted `keys`, with their rows of the named arrays."""
    is_wanted = np.ones(len(keys), bool)
    for path in sorted(folder.glob(_NAMES)):
        if not is_wanted.any():
            return
        try:
            held, held_names = _contents(path)
            at = np.searchsorted(keys, held).clip(max=len(keys) - 1)
            is_hit = (keys[at] == held) & is_wanted[at]
            if not (names <= held_names and is_hit.any()):
                continue
            arrays, _ = tensor_file.load(path, _FORMAT)
        except (ValueError, OSError, safetensors.SafetensorError):
            continue
        with contextlib.suppress(OSError):
            os.utime(path)
        is_wanted[at[is_hit]] = False
        yield at[is_hit], {name: arrays[name][is_hit] for name in names}


@functools.lru_cache(maxsize=MOST_BYTES // _LEAST_BYTES)
def _contents(path: Path) -> tuple[np.ndarray, set[str]]:
    """A shard's keys and the names of its arrays, read without the arrays."""
    with safetensors.safe_open(path, "np") as file:
        return file.get_tensor("keys").view(_KEY), set(file.keys())


def add(folder: Path, keys: np.ndarray, arrays: Arrays) -> None:
    path = folder / f"{uuid.uuid4().hex}.safetensors"
    with contextlib.suppress(UserError, OSError):
        tensor_file.save(path, _FORMAT, arrays | {"keys": keys.view(np.uint8)}, {}, overwrite=True)
        files.drop_least_recent(folder.parent.glob(f"*/{_NAMES}"), MOST_BYTES, _LEAST_BYTES)
