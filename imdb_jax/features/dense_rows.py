"""Rows of features in which nearly every column has a value."""

from dataclasses import dataclass

import numpy as np

from imdb_jax.features.sparse_rows import SparseRows, starts_of


@dataclass(frozen=True, eq=False)
class DenseRows:
    values: np.ndarray  # float32 [rows, width]

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> "DenseRows":
        return DenseRows(self.values[rows])

    def between(self, first: int, last: int) -> "DenseRows":
        return DenseRows(self.values[first:last])

    def followed_by(self, other: "DenseRows") -> "DenseRows":
        return DenseRows(np.concatenate([self.values, other.values]))

    def with_values(self, values: np.ndarray) -> "DenseRows":
        return DenseRows(values)

    def sparse(self) -> SparseRows:
        rows, columns = np.nonzero(self.values)
        starts = starts_of(np.bincount(rows, minlength=len(self)))
        return SparseRows(starts, columns.astype(np.int32), self.values[rows, columns], self.width)

    def dense(self) -> np.ndarray:
        return self.values
