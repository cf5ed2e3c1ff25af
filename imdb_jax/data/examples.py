"""Labelled texts in memory."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Examples:
    texts: list[str]
    labels: np.ndarray  # uint8 [rows]; 1 is the positive class

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(self.texts + other.texts, np.concatenate([self.labels, other.labels]))

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples([self.texts[row] for row in rows.tolist()], self.labels[rows])

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the texts and labels, in order."""
        digest = hashlib.sha256(self.labels.tobytes())
        for text in self.texts:
            encoded = text.encode(errors="surrogatepass")
            digest.update(len(encoded).to_bytes(8, "little") + encoded)
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Dataset:
    train: Examples
    validation: Examples
    test: Examples | None
    label_names: tuple[str, str]  # negative, positive
    notes: tuple[str, ...] = ()  # what was read and from where, a line each, for the user

    @property
    def fingerprints(self) -> dict[str, str | None]:
        return {
            "train": self.train.fingerprint,
            "validation": self.validation.fingerprint,
            "test": self.test.fingerprint if self.test else None,
        }
