"""Rows of features in compressed sparse row (CSR) form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imdb_jax.data.array_ops import ranges
from imdb_jax.errors import UserError

MOST_ENTRIES = 2**31 - 1  # positions are int32, on every device


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Row `r` holds `values[i]` at `columns[i]` for `i` from `starts[r]` to `starts[r + 1]`."""

    starts: np.ndarray  # int32 [rows + 1]
    columns: np.ndarray  # int32 [entries]
    values: np.ndarray  # float32 [entries]
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def row_of_entry(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def take(self, rows: np.ndarray) -> "SparseRows":
        lengths = self.starts[rows + 1] - self.starts[rows]
        entries = ranges(self.starts[rows], lengths)
        return SparseRows(
            starts_of(lengths), self.columns.take(entries), self.values.take(entries), self.width
        )

    def between(self, first: int, last: int) -> "SparseRows":
        """A run of rows, which shares this one's memory."""
        starts = self.starts[first : last + 1]
        entries = slice(starts[0], starts[-1])
        return SparseRows(
            starts - starts[0], self.columns[entries], self.values[entries], self.width
        )

    def followed_by(self, other: "SparseRows") -> "SparseRows":
        return stack([self, other])

    def with_values(self, values: np.ndarray) -> "SparseRows":
        return SparseRows(self.starts, self.columns, values, self.width)

    def with_last_columns(
        self, values: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> "SparseRows":
        """Adds the columns of a dense [rows, columns] after the others, in all rows or in some."""
        count, lengths = values.shape[1], self.lengths
        lengths[rows] += count
        starts = starts_of(lengths)
        is_new = np.zeros(starts[-1], bool)
        is_new[starts[1:][rows, None] - np.arange(1, count + 1, dtype=np.int32)] = True
        columns, merged = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        columns[is_new] = np.tile(np.arange(count, dtype=np.int32) + self.width, len(values))
        merged[is_new] = values.ravel()
        columns[~is_new], merged[~is_new] = self.columns, self.values
        return SparseRows(starts, columns, merged, self.width + count)

    def first_columns(self, width: int) -> "SparseRows":
        is_kept = self.columns < width
        starts = starts_of(self.sum_rows(is_kept.astype(np.int32)))
        return SparseRows(starts, self.columns[is_kept], self.values[is_kept], width)

    def times(self, vector: np.ndarray) -> np.ndarray:
        return self.sum_rows(self.values * vector.take(self.columns))

    def transposed_times(self, vector: np.ndarray) -> np.ndarray:
        """Each column adds up the items of the rows that hold it."""
        sums = np.zeros(self.width, vector.dtype)
        np.add.at(sums, self.columns, np.repeat(vector, self.lengths) * self.values)
        return sums

    def sparse(self) -> "SparseRows":
        return self

    def dense(self) -> np.ndarray:
        matrix = np.zeros((len(self), self.width), self.values.dtype)
        matrix[self.row_of_entry, self.columns] = self.values
        return matrix

    def sum_rows(self, per_entry: np.ndarray) -> np.ndarray:
        """Adds up, within each row, an array that has one item per entry."""
        filled = self.lengths > 0  # reduceat would give an empty row the next row's first item
        sums = np.zeros((len(self), *per_entry.shape[1:]), per_entry.dtype)
        sums[filled] = np.add.reduceat(per_entry, self.starts[:-1][filled])
        return sums


def stack(parts: Sequence[SparseRows]) -> SparseRows:
    return SparseRows(
        starts_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
        parts[0].width,
    )


def starts_of(lengths: np.ndarray) -> np.ndarray:
    starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    if starts[-1] > MOST_ENTRIES:
        raise UserError(
            f"The texts hold {starts[-1]:,} terms in all, and the limit is {MOST_ENTRIES:,}. "
            "Use fewer rows or a lower features.ngrams."
        )
    return starts.astype(np.int32)
