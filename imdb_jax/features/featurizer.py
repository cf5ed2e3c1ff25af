"""What a text becomes. Training, sweeps and saved models know a kind of input only by these.

`kinds.py` says which kind a config asks for.
"""

from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np

from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.storage.tensor_file import Arrays


class Rows(Protocol):
    """The features of some texts, on the host. `models/device_rows.py` takes them to a device."""

    @property
    def width(self) -> int: ...

    @property
    def values(self) -> np.ndarray:
        """The stored numbers, on which input dropout acts."""

    def __len__(self) -> int: ...

    def take(self, rows: np.ndarray) -> Self: ...

    def between(self, first: int, last: int) -> Self:
        """A run of rows, which shares this one's memory."""

    def followed_by(self, other: Self) -> Self: ...

    def with_values(self, values: np.ndarray) -> Self: ...

    def sparse(self) -> SparseRows:
        """The form in which an explanation varies them."""

    def dense(self) -> np.ndarray: ...


class Featurizer(Protocol):
    """Turns texts into rows. Whatever it has learnt comes from training rows alone."""

    @property
    def width(self) -> int: ...

    @property
    def bag(self) -> BagOfTerms | None:
        """The terms, if there are any. They take the first columns."""

    @property
    def fingerprint(self) -> str:
        """Equal for featurizers that give the same rows."""

    def transform(self, texts: Sequence[str]) -> Rows:
        """A text's row never depends on the other texts."""

    def name(self, column: int) -> str: ...

    def is_blank(self, rows: Any) -> np.ndarray:
        """Whether each row says nothing of its text, so that the prior must answer for it."""

    def is_doubtful(self, rows: Any) -> np.ndarray:
        """Whether each row says so little that its answer is uncertain, whatever the logits."""

    def to_arrays(self) -> Arrays:
        """All that a model file needs beside the config."""
