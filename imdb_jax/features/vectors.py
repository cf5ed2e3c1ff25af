"""A text as an encoder's vector, standardized on the training rows."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.errors import UserError
from imdb_jax.features import shared_vectors
from imdb_jax.features.dense_rows import DenseRows
from imdb_jax.features.encoder import Encoder
from imdb_jax.features.markup import strip_html
from imdb_jax.storage.array_checks import expect
from imdb_jax.storage.tensor_file import Arrays

# Of a component's size. One that varies less holds only rounding, which scaling would blow up.
_LEAST_DEVIATION = 1e-5


@dataclass(frozen=True, eq=False)
class Vectors:
    """An empty text is never encoded. Its row is all zeros, which is the training rows' mean."""

    encoder: Encoder
    means: np.ndarray  # float32 [width]
    scales: np.ndarray  # float32 [width]

    bag = None

    @classmethod
    def fit(cls, texts: Sequence[str], config: FeatureConfig) -> "Vectors":
        encoder = Encoder.named(config)
        if not (texts := [text for text in _cleaned(texts, config) if text.strip()]):
            raise UserError(f"Every training text is empty, so {encoder.name} has nothing to read.")
        vectors = shared_vectors.of(encoder, texts)
        means = vectors.mean(0, np.float64)
        # A column at a time, since `std` makes a float64 copy.
        deviations = np.array([column.std(dtype=np.float64) for column in vectors.T])
        varies = deviations > _LEAST_DEVIATION * np.abs(means)
        if not varies.any():
            raise UserError(f"{encoder.name} gives every training text the same vector.")
        scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=varies)
        if config.normalize:  # to a length of 1 on average, which the terms have too
            scales /= np.sqrt(varies.sum())
        scales *= config.encoder_weight
        return cls(encoder, means.astype(np.float32), scales.astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.means)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.means.tobytes() + self.scales.tobytes()).hexdigest()

    def name(self, column: int) -> str:
        return f"<encoder {column}>"

    def transform(self, texts: Sequence[str]) -> DenseRows:
        return self._rows(texts, self.encoder)

    def transform_shared(self, texts: Sequence[str]) -> DenseRows:
        """The same, for texts that other folds will need."""
        return self._rows(texts, functools.partial(shared_vectors.of, self.encoder))

    def _rows(self, texts: Sequence[str], encode: Callable[[list[str]], np.ndarray]) -> DenseRows:
        texts = _cleaned(texts, self.encoder.config)
        has_text = [bool(text.strip()) for text in texts]
        values = np.zeros((len(texts), self.width), np.float32)
        if any(has_text):
            vectors = encode(list(itertools.compress(texts, has_text)))
            if vectors.shape[1] != self.width:
                raise UserError(
                    f"{self.encoder.name} gave vectors of {vectors.shape[1]:,} numbers, and the "
                    f"model was trained on {self.width:,}."
                )
            values[has_text] = vectors
            values[np.logical_not(has_text)] = self.means
            values -= self.means
            values *= self.scales
        return DenseRows(values)

    def is_blank(self, rows: DenseRows) -> np.ndarray:
        return np.count_nonzero(rows.values, axis=1) == 0

    def is_doubtful(self, rows: DenseRows) -> np.ndarray:
        return np.zeros(len(rows), bool)

    def notes(self, texts: Sequence[str]) -> list[str]:
        return self.encoder.notes(_cleaned(texts, self.encoder.config))

    def to_arrays(self) -> Arrays:
        source = np.frombuffer(self.encoder.source.encode(), np.uint8)
        return {"vector_means": self.means, "vector_scales": self.scales, "encoder": source}

    @classmethod
    def from_file(cls, config: FeatureConfig, arrays: Arrays) -> "Vectors":
        """Runs the encoder's code. A fault in the arrays is a ValueError that names it."""
        expect(arrays, "vector_means", np.float32, (None,))
        expect(arrays, "vector_scales", np.float32, arrays["vector_means"].shape)
        expect(arrays, "encoder", np.uint8, (None,))
        encoder = Encoder.stored(config, arrays["encoder"].tobytes().decode())
        return cls(encoder, arrays["vector_means"], arrays["vector_scales"])


def _cleaned(texts: Sequence[str], config: FeatureConfig) -> Sequence[str]:
    return [strip_html(text, config.html_tags) for text in texts] if config.strip_html else texts
