"""Labelled texts in memory."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from imdb_jax.data import hashing

# These are costly, so they follow the rows once they are known.
_PER_ROW = ("hashes", "normalized_hashes", "groups")


@dataclass(frozen=True, eq=False)
class Examples:
    texts: list[str]
    labels: np.ndarray  # [rows] of class numbers: uint8, or uint16 for more than 256 classes
    # These two are for rows to score, and describe the file that they came from.
    unknown_classes: tuple[str, ...] = ()  # which training lacks; numbered after its classes
    unlisted: int = 0  # rows that were left out because `data.labels` does not list their class

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        joined = self._with_rows(self.texts + other.texts, np.append(self.labels, other.labels))
        known = self._known().keys() | other._known().keys()
        return joined.replace(
            **{name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in known}
        )

    def take(self, rows: np.ndarray) -> "Examples":
        """The rows with these numbers, or those that a mask marks."""
        known = {name: values[rows] for name, values in self._known().items()}
        return self._with_rows(self.take_texts(rows), self.labels[rows]).replace(**known)

    def take_texts(self, rows: np.ndarray) -> list[str]:
        if rows.dtype == bool:
            return list(itertools.compress(self.texts, rows.tobytes()))
        return np.fromiter(self.texts, object, len(self))[rows].tolist()

    def replace(self, **columns: np.ndarray) -> "Examples":
        """The same texts with other `labels` or `groups`, or with hashes that are at hand."""
        replaced = self._with_rows(self.texts, self.labels)
        vars(replaced).update(self._known() | columns)
        return replaced

    def _with_rows(self, texts: list[str], labels: np.ndarray) -> "Examples":
        return Examples(texts, labels, self.unknown_classes, self.unlisted)

    def _known(self) -> dict[str, np.ndarray]:
        return {name: vars(self)[name] for name in _PER_ROW if name in vars(self)}

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of rows in each class, up to the last that occurs."""
        return tuple(np.bincount(self.labels, minlength=2).tolist())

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
        """A hash of the texts and labels, in order."""
        return hashing.fingerprint(self.texts, self.labels)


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
