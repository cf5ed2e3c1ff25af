"""The function from texts to vectors that `features.encoder` names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from imdb_jax.config import factories
from imdb_jax.errors import UserError


@dataclass(frozen=True, eq=False)
class Encoder:
    name: str
    function: Callable[[list[str]], ArrayLike]
    source: str  # of its file, which a model keeps so that editing or moving that changes nothing

    @classmethod
    def named(cls, name: str) -> "Encoder":
        return cls(name, factories.find(name), factories.source_to_store(name))

    @classmethod
    def stored(cls, name: str, source: str) -> "Encoder":
        function = factories.find_in_source(name, source) if source else factories.find(name)
        return cls(name, function, source)

    def __reduce__(self) -> tuple[Callable[..., "Encoder"], tuple]:
        """For users who pickle an estimator: no other process can import a `file.py` by name."""
        if self.source:
            return Encoder.stored, (self.name, self.source)
        return Encoder, (self.name, self.function, self.source)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [texts, width]"""
        result = self.function(list(texts))
        try:
            vectors = np.asarray(result, np.float32)
        except (TypeError, ValueError):
            raise self._refusal(len(texts), f"a {type(result).__name__} that is not one") from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise self._refusal(len(texts), f"shape {vectors.shape}")
        if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
            text = texts[int(is_finite.argmin())]
            raise UserError(f"{self.name} gave NaN or infinity for the text {text[:60]!r}.")
        return vectors

    def _refusal(self, texts: int, found: str) -> UserError:
        return UserError(
            f"{self.name} must return a dense array of numbers with a row for each text. "
            f"For {texts:,} texts it gave {found}."
        )
