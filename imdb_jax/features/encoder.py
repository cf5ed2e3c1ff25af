"""The function from texts to vectors that `features.encoder` names."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from imdb_jax.config import factories
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.encoders.pretrained import Pin, Pretrained
from imdb_jax.errors import UserError


def pretrained(config: FeatureConfig, pin: Pin | None = None) -> Pretrained:
    return Pretrained.open(config.encoder, config.encoder_tokens, config.encoder_layers, pin)


@dataclass(frozen=True, eq=False)
class Encoder:
    config: FeatureConfig
    function: Callable[[list[str]], ArrayLike]
    # What a model keeps, so that it goes on getting the same vectors: the text of a function's
    # file, or a pretrained encoder's `Pin` as JSON.
    source: str

    @classmethod
    def named(cls, config: FeatureConfig) -> "Encoder":
        if name := config.encoder_function:
            return cls(config, factories.find(name), factories.source_to_store(name))
        function = pretrained(config)
        return cls(config, function, json.dumps(function.pin._asdict()))

    @classmethod
    def stored(cls, config: FeatureConfig, source: str) -> "Encoder":
        if name := config.encoder_function:
            function = factories.find_in_source(name, source) if source else factories.find(name)
            return cls(config, function, source)
        return cls(config, pretrained(config, _pin(source)), source)

    @property
    def name(self) -> str:
        return self.config.encoder

    def __reduce__(self) -> tuple[Callable[..., "Encoder"], tuple]:
        """For users who pickle an estimator: another process must find the function anew."""
        if self.source:
            return Encoder.stored, (self.config, self.source)
        return Encoder, (self.config, self.function, self.source)

    def notes(self, texts: Sequence[str]) -> list[str]:
        """What a run should say of these training texts."""
        if not isinstance(self.function, Pretrained):
            return []
        most = self.function.most_tokens
        if cut := self.function.count_cut(texts):
            return [
                f"{cut:,} of {len(texts):,} training texts had more than {most:,} tokens. The "
                "encoder read the beginning and the end of those (features.encoder_tokens)."
            ]
        return []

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


def _pin(source: str) -> Pin:
    stored = json.loads(source)
    is_whole = isinstance(stored, dict) and stored.keys() == set(Pin._fields)
    if not (is_whole and all(isinstance(value, str) for value in stored.values())):
        raise ValueError("It does not say which encoder it needs.")
    return Pin(**stored)
