"""A scikit-learn estimator. Without scikit-learn it still fits and predicts."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from imdb_jax.config import fields, loading
from imdb_jax.errors import UserError
from imdb_jax.inference.prediction import as_texts
from imdb_jax.scoring.tasks import MOST_CLASSES, Answers
from imdb_jax.training.fit import fit

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import NotFittedError
except ImportError:
    if not TYPE_CHECKING:
        BaseEstimator, ClassifierMixin = type("NoBase", (), {}), type("NoMixin", (), {})
        NotFittedError = UserError

_OWN = ("config", "overrides")


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Learns classes from raw texts, in memory. Works in `Pipeline` and `GridSearchCV`.

    Args:
        config: A shipped config's name, a path, or a config from `load_config`.
        overrides: Fields to change, as in `{"train.epochs": 5}`.
        **settings: More fields, with `__` for the dot, as in `train__epochs=5`. These are the
            names that `get_params`, `set_params` and a search use.

    Attributes:
        classes_: The labels, sorted, with their own types. Of two, the second is the positive.
        model_: The trained model, for `imdb_jax.explain` or to `save`.
        history_: A dictionary for each epoch.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("poor", "fair", "great")]
    >>> classifier = imdb_jax.TextClassifier(seed=1).fit(texts, [1, 3, 5] * 50)
    >>> classifier.predict(["a great day", "poor acting"])
    array([5, 1])
    """

    def __init__(
        self,
        config: loading.ConfigLike = "custom",
        overrides: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        self.config, self.overrides, self._settings = config, overrides, settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """What the constructor was given. With `deep`, every other config field too."""
        given = {"config": self.config, "overrides": self.overrides, **self._settings}
        if not deep:
            return given
        values = fields.flatten(loading.resolve(self.config)) | fields.flatten(self.overrides or {})
        del values["data.source"], values["data.labels"]  # these come from X and y
        return {name.replace(".", "__"): value for name, value in values.items()} | given

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            field = name.replace("__", ".", 1)
            if name in _OWN:
                setattr(self, name, value)
            elif field in fields.FIELDS or field.startswith("options."):
                self._settings = self._settings | {field.replace(".", "__"): value}
            else:
                raise fields.unknown_field(field)
        return self

    def fit(self, X: Iterable[str], y: Iterable[Any]) -> Self:
        """Trains on the texts `X` and their labels `y`, holding some rows out for validation."""
        changes = fields.flatten(self.overrides or {})
        changes |= {name.replace("__", ".", 1): value for name, value in self._settings.items()}
        if changes.get("data.labels"):
            raise UserError("The classes are the values in y. Change y, and leave data.labels out.")
        classes, class_of_row = _encode(y)
        # Labels in files are read leniently: A is a, NA is missing, and + joins two. The number
        # in front keeps these labels apart and in order.
        names = [
            f"{n}:{re.sub(r'[+,]', ' ', str(label))}".strip() for n, label in enumerate(classes)
        ]
        fitted = fit(
            self.config,
            overrides=changes | {"data.labels": names, "data.test": ""},
            texts=_texts(X),
            labels=[names[number] for number in class_of_row],
        )
        own_names = tuple(map(str, classes))
        if len(set(own_names)) < len(classes):
            own_names = tuple(map(repr, classes))
        task = dataclasses.replace(fitted.model.task, names=own_names)
        self.model_ = dataclasses.replace(fitted.model, task=task)
        self.classes_, self.history_ = classes, fitted.history
        return self

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """A label for each text. With two classes, the model's threshold decides."""
        numbers = [answers.predicted for answers in self._answers(X)]
        return self.classes_[np.concatenate(numbers)]

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """[texts, classes], with the columns in the order of `classes_`."""
        return np.concatenate([self.model_.task.probabilities(a.logits) for a in self._answers(X)])

    def score(self, X: Iterable[str], y: Iterable[Any], sample_weight: Any = None) -> float:
        """The accuracy."""
        pairs = zip(map(_key, self.predict(X)), map(_key, _column(y, "y")), strict=True)
        return float(np.average([said == true for said, true in pairs], weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _answers(self, X: Iterable[str]) -> Iterable[Answers]:
        if not hasattr(self, "model_"):
            raise NotFittedError("This TextClassifier is not fitted yet. Call fit first.")
        texts = _texts(X)
        parts = list(self.model_.task.batches(len(texts))) or [slice(0)]
        return (self.model_.answers(texts[part]) for part in parts)


def _texts(given: Any) -> list[str]:
    return as_texts(_column(given, "X"))


def _column(given: Any, name: str) -> list[Any]:
    """The items of a list, a Series, or a table of one column."""
    if getattr(given, "ndim", 1) == 2 and given.shape[1] == 1:
        return list(np.asarray(given)[:, 0])
    is_one_value = isinstance(given, str | bytes | Mapping | set) or not isinstance(given, Iterable)
    if is_one_value or getattr(given, "ndim", 1) != 1:
        shape = f" of shape {given.shape}" if hasattr(given, "shape") else ""
        raise UserError(f"{name} must be a list or one column, not {type(given).__name__}{shape}.")
    return list(given)


def _encode(y: Any) -> tuple[np.ndarray, list[int]]:
    """The sorted classes, and each row's place among them."""
    labels = _column(y, "y")
    keys = list(map(_key, labels))
    distinct = dict(sorted(dict(zip(keys, labels, strict=True)).items()))
    if not 2 <= len(distinct) <= MOST_CLASSES:
        raise UserError(f"y needs from 2 to {MOST_CLASSES:,} classes, and has {len(distinct):,}.")
    # Left to itself, NumPy would make 1 and "1" two strings, or True and 2 two numbers.
    is_mixed = len({kind for kind, _ in distinct}) > 1
    places = {key: place for place, key in enumerate(distinct)}
    classes = np.array(list(distinct.values()), object if is_mixed else None)
    return classes, [places[key] for key in keys]


def _key(label: Any) -> tuple[str, Any]:
    """Sorts labels, and is equal only for labels of one class."""
    if isinstance(label, bool | np.bool_):
        return "boolean", bool(label)
    if isinstance(label, str):
        return "string", str(label)
    if isinstance(label, int | float | np.integer | np.floating) and float(label).is_integer():
        return "number", int(label)
    raise UserError(
        f"y holds {label!r}, and a label is a string, a whole number or a boolean. "
        "Drop rows without a label, and round measurements into classes."
    )
