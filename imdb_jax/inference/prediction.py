"""Labels and probabilities for texts in memory."""

import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imdb_jax.errors import UserError
from imdb_jax.inference.classifier import Classifier, require_model
from imdb_jax.scoring.classification import require_classes
from imdb_jax.scoring.score_text import figure
from imdb_jax.scoring.task import Answers, Task


@dataclass(frozen=True, repr=False)
class Prediction:
    text: str
    label: str | float  # the name of a class, or what else the task predicts
    probability: float | None  # of the positive label; with more than two classes, of `label`
    uncertain: bool
    probabilities: dict[str, float] | None = None  # of each class by name, on request

    def __repr__(self) -> str:
        return (
            f"Prediction(text={reprlib.repr(self.text)}, label={self.label!r}, "
            f"probability={figure(self.probability)}, uncertain={self.uncertain})"
        )


def predict(
    model: Classifier, texts: str | Iterable[str], *, all_probabilities: bool = False
) -> list[Prediction]:
    """Labels each text.

    Args:
        model: From `load_model` or `fit`.
        texts: Any iterable of strings. A bare string is one text.
        all_probabilities: Also fill in `probabilities`, with that of each class by name.

    Returns:
        A `Prediction` for each text, in order. Its `probability` is that of the positive class
        if there are two classes, and otherwise that of its `label`.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("dull", "fine")]
    >>> model = imdb_jax.fit("custom", texts=texts, labels=["bad", "good"] * 50).model
    >>> [answer.label for answer in imdb_jax.predict(model, ["fine", "so dull"])]
    ['good', 'bad']
    """
    require_model(model)
    texts = as_texts(texts)
    found: list[Prediction] = []
    for part in model.task.batches(len(texts)):
        answers = model.answers(texts[part])
        columns = model.task.columns(answers)
        none = [None] * len(answers.predicted)
        members: list[Sequence[Any]] = [columns["prediction"], columns.get("probability", none)]
        members.append(answers.uncertain.tolist())
        if all_probabilities:
            rows = class_probabilities(model.task, answers).tolist()
            members.append([dict(zip(model.label_names, row, strict=True)) for row in rows])
        found += map(Prediction, texts[part], *members)
    return found


def class_probabilities(task: Task, answers: Answers) -> np.ndarray:
    return require_classes(task, "all_probabilities").probabilities(answers.logits)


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
