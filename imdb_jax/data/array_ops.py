"""Small operations on arrays that NumPy lacks, or does too slowly for a million rows."""

import numpy as np


def is_new(values: np.ndarray) -> np.ndarray:
    """Marks each value that differs from the one before it."""
    marks = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=marks[1:])
    return marks


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    return np.flatnonzero(is_new(values))


def ranges(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Joins `range(first, first + length)` for each pair."""
    shifts = np.repeat(firsts + lengths - np.cumsum(lengths, dtype=firsts.dtype), lengths)
    return shifts + np.arange(len(shifts), dtype=shifts.dtype)


def numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number from 0 for each different value, and the first place that has each number."""
    order = np.argsort(values)
    is_first = is_new(values[order])
    numbers = np.empty(len(values), np.int32)
    numbers[order] = is_first.cumsum() - 1
    return numbers, np.minimum.reduceat(order, np.flatnonzero(is_first)).astype(np.int32)
