"""A pretrained encoder: a function from texts to vectors that encodes each text once."""

import contextlib
import dataclasses
import functools
import hashlib
import os
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from imdb_jax import machine
from imdb_jax.encoders import card, hub, shards, watching, word_pieces
from imdb_jax.errors import UserError
from imdb_jax.storage.tensor_file import Arrays

if TYPE_CHECKING:
    from imdb_jax.encoders.bert import Bert

_FEW_TEXTS = 32  # fewer are not worth a progress bar
_SHARD_TEXTS, _SHARD_SECONDS = 4096, 10  # the most that a kill can lose
_ARITHMETIC = ("bert.py", "word_pieces.py")  # editing these must serve nothing stale


class Pin(NamedTuple):
    """What a model file keeps of its encoder, beside the name."""

    revision: str  # on the hub; a folder has none
    sha256: str  # of the weights, the tokenizer and the settings
    prefix: str


@dataclass(frozen=True)
class Pretrained:
    folder: Path
    pin: Pin
    card: card.Card
    most_tokens: int
    layers: tuple[int, ...]
    precision: str

    @classmethod
    def open(
        cls, name: str, most_tokens: int = 0, layers: Sequence[int] = (), pin: Pin | None = None
    ) -> "Pretrained":
        """By default it has its own length and its last layer. With a `pin`, no other will do."""
        folder, revision = hub.find(name, pin.revision if pin else "")
        own = card.read(folder, name)
        digest = _digest(folder, own)
        if pin and pin.sha256 != digest:
            wanted = f"revision {pin.revision}, " if pin.revision else ""
            raise UserError(
                f"{name} is not the encoder that this model was trained with ({wanted}hash "
                f"{pin.sha256[:12]}): its weights, tokenizer or settings give {digest[:12]}. "
                "Name a folder that has the right one with --encoder, or train again."
            )
        if most_tokens > own.sizes.positions:
            raise UserError(f"features.encoder_tokens is at most {own.sizes.positions} for {name}.")
        last = own.sizes.layers
        numbers = [n if n > 0 else last + 1 + n for n in layers or [last] if n >= -last]
        if not numbers or max(numbers) > last:
            raise UserError(f"features.encoder_layers go up to {last} for {name}.")
        return cls(
            folder,
            pin or Pin(revision, digest, card.prefix(folder, _file_digest(folder / hub.WEIGHTS))),
            own,
            most_tokens or own.most_tokens,
            tuple(dict.fromkeys(numbers)),
            _precision(),
        )

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [texts, layers × width]"""
        keys, first, rows = np.unique(shards.keys_of(texts), return_index=True, return_inverse=True)
        vectors = np.empty((len(keys), len(self.layers), self.card.sizes.width), np.float32)
        by_layer = {f"layer.{n}": vectors[:, index] for index, n in enumerate(self.layers)}
        is_new = np.ones(len(keys), bool)
        for at, found in shards.find(self._cache, keys, set(by_layer)):
            is_new[at] = False
            for name, values in found.items():
                by_layer[name][at] = values
        if new := {at: texts[first[at]] for at in np.flatnonzero(is_new).tolist()}:
            folder = self._cache if shards.is_worth_keeping(len(texts)) else None
            with (
                watching.progress(len(new), is_brief=len(new) < _FEW_TEXTS) as bar,
                contextlib.closing(self._computed(new)) as batches,
                _Saver(folder, keys, by_layer) as saver,
            ):
                for done, pooled in batches:
                    vectors[done] = pooled
                    saver.add(done)
                    bar.advance(len(done))
                    watching.stop_if_asked()
        return vectors[rows].reshape(len(texts), len(self.layers) * self.card.sizes.width)

    def count_cut(self, texts: Sequence[str]) -> int:
        """How many of these texts are too long to be read whole."""
        return sum(len(self._ids(text)) > self.most_tokens for text in texts)

    @property
    def _cache(self) -> Path:
        """A shard names its layers, so it also serves any choice among them."""
        recipe = self.pin.sha256, self.pin.prefix, self.most_tokens, self.precision
        sources = [_file_digest(Path(__file__).with_name(name)) for name in _ARITHMETIC]
        return shards.folder_for((recipe, sources))

    def _ids(self, text: str) -> np.ndarray:
        text = self.pin.prefix + text
        return self._tokenizer(text.lower() if self.card.lower_case else text)

    @functools.cached_property
    def _tokenizer(self) -> Callable[[str], np.ndarray]:
        self._require_same_files()
        return word_pieces.tokenizer(
            self.folder / hub.TOKENIZER, self.pin.sha256, self.card.sizes.vocabulary
        )

    @functools.cached_property
    def _model(self) -> "Bert":
        from imdb_jax.encoders import weights

        self._require_same_files()
        path = self.folder / hub.WEIGHTS
        return weights.load(path, self.pin.sha256, self.card.sizes, self.precision)

    def _require_same_files(self) -> None:
        """They are read for the first new text, which may come long after `open`."""
        if _digest(self.folder, self.card) != self.pin.sha256:
            raise UserError(
                f"The encoder in {self.folder} has changed since it was opened. Put its files "
                "back, or train again."
            )

    def _computed(self, texts: dict[int, str]) -> Generator[tuple[list[int], np.ndarray]]:
        """For each batch, the numbers of its texts and their vectors [texts, layers, width]."""
        watching.stop_if_asked()
        from imdb_jax.encoders import running

        ids = (
            (at, word_pieces.cut(self._ids(text), self.most_tokens)) for at, text in texts.items()
        )
        for done, pooled in running.pooled(self._model, ids, self.layers, self.card.pooling):
            if self.card.unit_length:
                pooled = pooled / np.linalg.norm(pooled, axis=-1, keepdims=True)
            yield done, pooled


class _Saver:
    """Writes finished rows as shards, by count and by the clock, and the rest however it ends."""

    def __init__(self, folder: Path | None, keys: np.ndarray, arrays: Arrays) -> None:
        self._folder, self._keys, self._arrays = folder, keys, arrays
        self._rows: list[int] = []
        self._since = time.monotonic()

    def __enter__(self) -> "_Saver":
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()

    def add(self, rows: list[int]) -> None:
        self._rows += rows
        if len(self._rows) >= _SHARD_TEXTS or time.monotonic() - self._since >= _SHARD_SECONDS:
            self.flush()

    def flush(self) -> None:
        rows, self._rows, self._since = self._rows, [], time.monotonic()
        if rows and self._folder:
            arrays = {name: array[rows] for name, array in self._arrays.items()}
            shards.add(self._folder, self._keys[rows], arrays)


def _precision() -> str:
    """Of the factors in the dense layers. The processor decides, so the cache needs no JAX."""
    is_fast = machine.has_bfloat16() and os.environ.get("IMDB_JAX_FLOAT32") != "1"
    return "bfloat16" if is_fast else "float32"


def _digest(folder: Path, settings: card.Card) -> str:
    contents = [_file_digest(folder / file) for file in (hub.WEIGHTS, hub.TOKENIZER)]
    return hashlib.sha256(ascii((contents, dataclasses.astuple(settings))).encode()).hexdigest()


def _file_digest(path: Path) -> str:
    try:
        status = path.stat()
        return _digest_of_version(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


@functools.cache
def _digest_of_version(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
