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
        taken = Examples([self.texts[row] for row in rows.tolist()], self.labels[rows])
        return taken.knowing(self.hashes[rows] if "hashes" in vars(self) else None)

    def knowing(self, hashes: np.ndarray | None) -> "Examples":
        """Takes over hashes that are at hand, since hashing is most of the cost of a split."""
        if hashes is not None:
            vars(self)["hashes"] = hashes
        return self

    @property
    def counts(self) -> tuple[int, int]:
        """The numbers of negative and of positive rows."""
        positives = int(np.count_nonzero(self.labels))
        return len(self) - positives, positives

    @cached_property
    def hashes(self) -> np.ndarray:
        """A uint64 for each text, the same on every machine."""
        digests = (hashlib.sha256(text.encode(errors="surrogatepass")) for text in self.texts)
        starts = np.fromiter((digest.digest()[:8] for digest in digests), "S8", len(self))
        return starts.view("<u8")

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
