"""Labelled texts in memory."""

import dataclasses
import hashlib
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from imdb_jax.data import hashing
from imdb_jax.errors import UserError

# These have defaults that are made when first needed. Once known, they follow the rows.
_LAZY = ("ids", "hashes", "normalized_hashes", "groups")


@dataclass(frozen=True, eq=False)
class Examples:
    """Whatever a row carries stays with it through `take`, `+` and `replace`."""

    texts: list[str]
    labels: np.ndarray  # [rows] of class numbers: uint8, or uint16 for more than 256 classes
    # These two are for rows to score, and describe the file that they came from.
    unknown_classes: tuple[str, ...] = ()  # which training lacks; numbered after its classes
    unlisted: int = 0  # rows that were left out because `data.labels` does not list their class
    weights: np.ndarray | None = None  # float64 [rows], above 0
    times: np.ndarray | None = None  # float64 [rows]
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)  # each [rows, ...]
    extra_names: Mapping[str, list[str]] = field(default_factory=dict)  # of numbered extras
    id_count: int = 0  # the rows of the source, left out or not: all `ids` are below this
    own_strata: np.ndarray | None = None  # [rows] of numbers from 0, if the labels are no classes

    def __post_init__(self) -> None:
        if not self.id_count:
            object.__setattr__(self, "id_count", len(self))

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        """Keeps the extras that both have. Rows without weights get the others' mean."""
        lazy = {"ids", *self._known(), *other._known()}
        return self.replace(
            texts=self.texts + other.texts,
            labels=np.concatenate([self.labels, other.labels]),
            own_strata=None if self.own_strata is None else np.append(self.strata, other.strata),
            weights=self._weights_with(other),
            times=None
            if self.times is None or other.times is None
            else np.append(self.times, other.times),
            extras={
                name: np.concatenate([values, self._numbered_alike(other, name)])
                for name, values in self.extras.items()
                if name in other.extras
            },
            id_count=max(self.id_count, other.id_count),
            **{name: np.append(getattr(self, name), getattr(other, name)) for name in lazy},
        )

    def take(self, rows: np.ndarray) -> "Examples":
        """The rows with these numbers, or those that a mask marks."""
        return self.replace(
            texts=self.take_texts(rows),
            labels=self.labels[rows],
            own_strata=None if self.own_strata is None else self.own_strata[rows],
            weights=None if self.weights is None else self.weights[rows],
            times=None if self.times is None else self.times[rows],
            extras={name: values[rows] for name, values in self.extras.items()},
            **{name: getattr(self, name)[rows] for name in {"ids", *self._known()}},
        )

    def take_texts(self, rows: np.ndarray) -> list[str]:
        if rows.dtype == bool:
            return list(itertools.compress(self.texts, rows.tobytes()))
        return np.fromiter(self.texts, object, len(self))[rows].tolist()

    def replace(self, **changes: Any) -> "Examples":
        """A copy with other fields, other `ids` or `groups`, or hashes that are at hand."""
        lazy = {name: changes.pop(name) for name in _LAZY if name in changes}
        replaced = dataclasses.replace(self, **changes)
        vars(replaced).update(self._known() | lazy)
        return replaced

    def numbered_after(self, other: "Examples") -> "Examples":
        """For rows of another file or split, whose ids must not be taken for the other's."""
        return self.replace(ids=self.ids + other.id_count, id_count=self.id_count + other.id_count)

    def _known(self) -> dict[str, np.ndarray]:
        return {name: vars(self)[name] for name in _LAZY if name in vars(self)}

    def _numbered_alike(self, other: "Examples", extra: str) -> np.ndarray:
        """The other's extra. Each file numbers its own names, and new ones come after ours."""
        has_same_shape = self.extras[extra].shape[1:] == other.extras[extra].shape[1:]
        if not has_same_shape or (extra in self.extra_names) != (extra in other.extra_names):
            raise UserError(
                f"The extra {extra} differs between the training rows and the validation file. "
                "Both need names, or numbers, or lists of one length."
            )
        if extra not in other.extra_names:
            return other.extras[extra]
        ours, theirs = self.extra_names[extra], other.extra_names[extra]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(ours + theirs))}
        return np.array([numbers[name] for name in theirs], np.int32)[other.extras[extra]]

    def _weights_with(self, other: "Examples") -> np.ndarray | None:
        if self.weights is None:
            return None
        usual = np.full(len(other), self.weights.mean())
        return np.append(self.weights, usual if other.weights is None else other.weights)

    @cached_property
    def ids(self) -> np.ndarray:
        """Each row's number in its source, from 0."""
        return np.arange(len(self), dtype=np.int32)

    @property
    def strata(self) -> np.ndarray:
        """A number for each row, which splits keep in proportion. For classes, the labels."""
        return self.labels if self.own_strata is None else self.own_strata

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of rows in each stratum, up to the last that occurs."""
        return tuple(np.bincount(self.strata, minlength=2).tolist())

    @cached_property
    def hashes(self) -> np.ndarray:
        """A uint64 for each text, the same on every machine."""
        return hashing.exact(self.texts)

    @cached_property
    def normalized_hashes(self) -> np.ndarray:
        """The same, but blind to case, spacing and punctuation."""
        return hashing.normalized(self.texts)

    @cached_property
    def groups(self) -> np.ndarray:
        """A uint64 for each row, which related rows share."""
        return self.hashes

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the texts and labels, in order, and of any weights and extras."""
        plain = hashing.fingerprint(self.texts, self.labels)
        carried = [array for array in (self.weights, *self.extras.values()) if array is not None]
        if not carried:
            return plain
        return hashlib.sha256(
            b"".join([plain.encode(), *(a.tobytes() for a in carried)])
        ).hexdigest()


@dataclass(frozen=True, eq=False)
class Dataset:
    train: Examples
    validation: Examples
    test: Examples | None
    label_names: tuple[str, ...]  # of two, the first is negative and the second positive
    notes: tuple[str, ...] = ()  # what was read and from where, a line each, for the user
    # The training rows whose labels `data.label_noise` changed.
    flipped: np.ndarray = field(default_factory=lambda: np.arange(0))
    # By split: how many rows are not scored, because they copy or nearly copy training rows.
    left_out: dict[str, int] = field(default_factory=dict)
    whole_test: Examples | None = None  # `test` with the rows that are left out
    validates_on_test: bool = False  # some validation rows are test rows too
    class_sizes: tuple[int, ...] = ()  # before any row is held out, so the same in every fold
    unscored: Examples | None = None  # validation's rows that are left out
    task: str = "classes"  # what the labels are: a kind in `scoring.tasks`

    @property
    def splits(self) -> dict[str, Examples]:
        splits = {"train": self.train, "validation": self.validation, "test": self.test}
        return {name: split for name, split in splits.items() if split}

    @property
    def whole_validation(self) -> Examples:
        return self.validation + self.unscored if self.unscored else self.validation

    @property
    def untested_validation(self) -> Examples:
        """The validation rows that a refit may train on: of its classes, and no test rows."""
        rows, test = self.whole_validation, self.whole_test or self.test
        if rows.unknown_classes:
            rows = rows.take(rows.labels < len(self.label_names))
        if not (test and self.validates_on_test):
            return rows
        return rows.take(~np.isin(rows.normalized_hashes, test.normalized_hashes))

    @property
    def fingerprints(self) -> dict[str, str | None]:
        test = self.whole_test or self.test
        return {
            "train": self.train.fingerprint,
            "validation": self.validation.fingerprint,
            "test": test.fingerprint if test else None,
        }

    def free_training_texts(self) -> None:
        """For when they have become features. Only their hashes can be used afterwards."""
        _ = self.train.fingerprint, self.train.hashes, self.train.normalized_hashes
        # Python returns memory by the megabyte, so the texts that lie between these must move.
        for kept in filter(None, [self.validation, self.unscored]):
            kept.texts[:] = [(text + " ")[:-1] for text in kept.texts]
        self.train.texts[:] = [""] * len(self.train)
