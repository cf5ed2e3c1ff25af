"""Labels and probabilities for texts in memory."""

import os
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from imdb_jax import metrics
from imdb_jax.errors import UserError
from imdb_jax.inference.classifier import Classifier, require_model

UNCERTAIN = (0.2, 0.8)  # probabilities in this range, ends included


@dataclass(frozen=True, repr=False)
class Prediction:
    text: str
    label: str
    probability: float  # of the positive label, whichever was predicted
    uncertain: bool

    def __repr__(self) -> str:
        return (
            f"Prediction(text={reprlib.repr(self.text)}, label={self.label!r}, "
            f"probability={self.probability:.4f}, uncertain={self.uncertain})"
        )


def predict(model: Classifier, texts: str | Iterable[str]) -> list[Prediction]:
    """One prediction for each text, in order. A bare string is one text."""
    require_model(model)
    texts = as_texts(texts)
    if not texts:
        return []
    logits = model.logits(texts).astype(np.float64)
    probabilities = metrics.sigmoid(logits)
    labels = [model.label_names[positive] for positive in (logits > 0).tolist()]
    doubts = is_uncertain(probabilities).tolist()
    return list(map(Prediction, texts, labels, probabilities.tolist(), doubts))


def is_uncertain(probabilities: np.ndarray) -> np.ndarray:
    return (probabilities >= UNCERTAIN[0]) & (probabilities <= UNCERTAIN[1])


def as_texts(texts: str | Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        return [texts]
    # Iterating over a table would quietly give the names of its columns.
    is_table = isinstance(texts, Mapping) or getattr(texts, "ndim", 1) != 1
    if is_table or isinstance(texts, bytes) or not isinstance(texts, Iterable):
        remedy = " For a file, use predict_file." if isinstance(texts, os.PathLike) else ""
        raise UserError(
            f"Texts must be a list or one column of strings, not {type(texts).__name__}.{remedy}"
        )
    listed = list(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise UserError(
                f"The text at index {index} is {reprlib.repr(text)}, not a string. "
                'Drop missing values, or replace them with "".'
            )
    return listed
