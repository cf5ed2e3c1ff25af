"""A scikit-learn estimator. Without scikit-learn it still fits and predicts."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from imdb_jax.config import fields, loading
from imdb_jax.config.values import is_split
from imdb_jax.data.in_memory import Numbered
from imdb_jax.data.labels import canonical
from imdb_jax.display.phrases import counted, quoted
from imdb_jax.errors import UserError
from imdb_jax.inference.prediction import as_texts
from imdb_jax.scoring.classification import MOST_CLASSES, require_classes
from imdb_jax.scoring.task import Answers
from imdb_jax.training.fit import fit
from imdb_jax.training.inputs import Extras, PerRow

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import NotFittedError
except ImportError:
    if not TYPE_CHECKING:
        BaseEstimator, ClassifierMixin = type("NoBase", (), {}), type("NoMixin", (), {})
        NotFittedError = UserError

if TYPE_CHECKING:
    from sklearn.utils import Tags

Label = str | int | float | bool | np.generic
Key = tuple[str, str | int]  # a label's kind and its value

_OWN = ("config", "overrides", "random_state")
_FLAG = re.compile(r"--config\.(\w+(\.\w+)?)")


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Learns classes from raw texts, in memory. Works in `Pipeline` and `GridSearchCV`.

    Args:
        config: A shipped config's name, a path, or a config from `load_config`.
        overrides: Fields to change, as in `{"train.epochs": 5}`.
        random_state: If given, replaces both `seed` and `data.split_seed`.
        **settings: More fields, with `__` for the dot, as in `train__epochs=5`. Each becomes an
            attribute, under the name that `get_params`, `set_params` and a search use.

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
        overrides: Mapping[str, object] | None = None,
        *,
        random_state: int | np.random.RandomState | None = None,
        **settings: object,
    ) -> None:
        self.config, self.overrides, self.random_state = config, overrides, random_state
        self.set_params(**settings)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """The parameters that were set. With `deep`, every other config field too."""
        given = {name: value for name, value in vars(self).items() if _is_parameter(name)}
        if not deep:
            return given
        values = fields.flatten(loading.resolve(self.config)) | fields.flatten(self.overrides or {})
        del values["data.source"], values["data.labels"]  # these come from X and y
        return {_parameter(field): value for field, value in values.items()} | given

    def set_params(self, **params: object) -> Self:
        for name, value in params.items():
            if not _is_parameter(name):
                raise fields.unknown_field(_field(name))
            setattr(self, _parameter(name), value)
        return self

    def fit(
        self,
        X: Iterable[str],
        y: Iterable[Label],
        sample_weight: PerRow = None,
        groups: PerRow = None,
        *,
        times: PerRow = None,
        extras: Extras = None,
    ) -> Self:
        """Trains on the texts `X` and their labels `y`, holding some rows out for validation.

        The other arguments are the `weights`, `groups`, `times` and `extras` of `imdb_jax.fit`.
        In a search, give `extras` as a DataFrame: scikit-learn cuts no dictionary into folds.
        """
        texts, (classes, places) = _texts(X), _encode(y)
        labels = Numbered(places, _names(classes))
        _require_texts(texts, labels)
        if isinstance(extras, Mapping):
            _require_cut_alike(extras, len(texts))
        try:
            changes = self._changes(labels.names)
            fitted = fit(
                self.config,
                overrides=changes,
                texts=texts,
                labels=labels,
                weights=sample_weight,
                groups=groups,
                times=times,
                extras=extras,
            )
        except UserError as error:
            error.args = (_FLAG.sub(lambda flag: _parameter(flag[1]), str(error)),)
            raise
        self.model_, self.classes_, self.history_ = fitted.model, classes, fitted.history
        return self

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """A label for each text. With two classes, the model's threshold decides."""
        numbers = [answers.predicted for answers in self._answers(X)]
        return self.classes_[np.concatenate(numbers)]

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """[texts, classes], with the columns in the order of `classes_`."""
        answers = list(self._answers(X))
        task = require_classes(self.model_.task, "predict_proba")
        return np.concatenate([task.probabilities(each.logits) for each in answers])

    def score(
        self,
        X: Iterable[str],
        y: Iterable[Label],
        sample_weight: Sequence[float] | np.ndarray | None = None,
    ) -> float:
        """The accuracy, as `sklearn.metrics.accuracy_score` gives it."""
        said = self.predict(X)
        true = _as_classes(_column(y, "y"), self.classes_)
        if len(said) != len(true) or not true:
            raise UserError(f"X has {counted(len(said), 'text')}, and y {len(true):,}.")
        is_right = [_key(label) == key for label, key in zip(said, true, strict=True)]
        return float(np.average(is_right, weights=sample_weight))

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _changes(self, names: Sequence[str]) -> dict[str, object]:
        """What the parameters change in the config, for classes with these names."""
        changes = fields.flatten(self.overrides or {})
        settings = self.get_params(deep=False)
        changes |= {_field(name): value for name, value in settings.items() if name not in _OWN}
        if (seed := self.random_state) is not None:
            if isinstance(seed, np.random.RandomState):
                seed = seed.randint(2**31 - 1)
            changes |= {"seed": seed, "data.split_seed": seed}
        validation = loading.resolve(self.config, changes).data.validation
        if validation and not is_split(validation):
            _require_distinct_in_files(names)
        elif changes.get("data.labels"):
            raise UserError("The classes are the values in y. Change y, and leave data.labels out.")
        return {"data.labels": ()} | changes | {"data.test": ""}

    def _answers(self, X: Iterable[str]) -> Iterable[Answers]:
        if not hasattr(self, "model_"):
            raise NotFittedError("This TextClassifier is not fitted yet. Call fit first.")
        texts = _texts(X)
        parts = list(self.model_.task.batches(len(texts))) or [slice(0)]
        return (self.model_.answers(texts[part]) for part in parts)


def _field(parameter: str) -> str:
    return parameter.replace("__", ".", 1)


def _parameter(field: str) -> str:
    return field.replace(".", "__")


def _is_parameter(name: str) -> bool:
    return name in _OWN or _field(name) in fields.FIELDS or _field(name).startswith("options.")


def _texts(given: Iterable[str]) -> list[str]:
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


def _encode(y: Iterable[Label]) -> tuple[np.ndarray, list[int]]:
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


def _names(classes: np.ndarray) -> tuple[str, ...]:
    names = tuple(map(str, classes))
    return names if len(set(names)) == len(names) else tuple(map(repr, classes))


def _require_texts(texts: Sequence[str], labels: Numbered) -> None:
    """Training leaves out the rows whose text is empty."""
    if len(texts) != len(labels):
        raise UserError(f"X has {counted(len(texts), 'text')}, and y {len(labels):,}.")
    with_text = {place for text, place in zip(texts, labels, strict=True) if text.strip()}
    for place, name in enumerate(labels.names):
        if place not in with_text:
            raise UserError(
                f"Every text of the class {quoted(name)} is empty, so there is nothing to learn "
                "it from. Drop those rows from X and y."
            )


def _require_cut_alike(extras: Mapping[str, object], rows: int) -> None:
    for name, values in extras.items():
        if isinstance(values, Sized) and np.iterable(values) and len(values) > rows:
            raise UserError(
                f"extras[{name!r}] has {len(values):,} items, and X {rows:,}. scikit-learn does "
                "not cut a dictionary into folds, so give a search its extras as a DataFrame."
            )


def _require_distinct_in_files(names: Sequence[str]) -> None:
    first_names: dict[str, str] = {}
    for name in names:
        if (first := first_names.setdefault(canonical(name), name)) != name:
            raise UserError(
                f"In a file, {quoted(first)} and {quoted(name)} are one label, so data.validation "
                "cannot tell these classes apart. Rename one of them in y and in the file."
            )


def _as_classes(labels: Sequence[Label], classes: np.ndarray) -> list[Key]:
    """The labels' keys. True and 1 are one class, unless the model has both."""
    known, keys = set(map(_key, classes)), list(map(_key, labels))
    for key in set(keys) - known:
        if all((key[0] == "string") != (kind == "string") for kind, _ in known):
            raise UserError(
                f"y holds the {key[0]} {key[1]!r}, but the classes are such as "
                f"{classes.tolist()[0]!r}. Give y in the form that fit was given."
            )
    by_value = {key[1]: key for key in known}
    return [key if key in known else by_value.get(key[1], key) for key in keys]


def _key(label: object) -> Key:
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
