"""A bag of terms with an encoder's vector beside it, in one row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.features.vectors import Vectors
from imdb_jax.storage.tensor_file import Arrays


@dataclass(frozen=True, eq=False)
class Combined:
    """The vector takes the last columns of a sparse row, so one first layer serves both."""

    bag: BagOfTerms
    vectors: Vectors

    @property
    def width(self) -> int:
        return self.bag.width + self.vectors.width

    @property
    def fingerprint(self) -> str:
        return self.bag.fingerprint + self.vectors.fingerprint

    def name(self, column: int) -> str:
        if column < self.bag.width:
            return self.bag.name(column)
        return self.vectors.name(column - self.bag.width)

    def transform(self, texts: Sequence[str]) -> SparseRows:
        return self.bag.transform(texts).with_last_columns(self.vectors.transform(texts).values)

    def is_blank(self, rows: SparseRows) -> np.ndarray:
        """Only an empty text is, since the encoder has something to say of any other."""
        return ~rows.sum_rows((rows.columns >= self.bag.width) & (rows.values != 0))

    def is_doubtful(self, rows: SparseRows) -> np.ndarray:
        return np.zeros(len(rows), bool)

    def to_arrays(self) -> Arrays:
        return self.bag.to_arrays() | self.vectors.to_arrays()
