"""The check that a split is held to: which rows copy, or nearly copy, which others."""

from collections.abc import Iterator

import numpy as np

from imdb_jax.data.array_ops import numbered
from imdb_jax.data.examples import Examples
from imdb_jax.data.near_copies import CHANCE, Links, NearCopies


class Copies:
    """Compares the rows once, and then answers for any split of them."""

    def __init__(self, examples: Examples, by: str, chance: float = CHANCE) -> None:
        """With `by="exact"`, only identical texts are copies, and there are no near-copies."""
        same = examples.hashes if by == "exact" else examples.normalized_hashes
        # A text is known by the first row that has it.
        self.text_of_row, self.first_rows = numbered(same)
        self._near = None
        if by != "exact":
            self._near = NearCopies(examples.take_texts(self.first_rows), chance)

    def of(self, is_source: np.ndarray) -> np.ndarray:
        """Marks the marked rows and their copies."""
        return self._texts(is_source)[self.text_of_row]

    def near(self, is_source: np.ndarray) -> np.ndarray:
        """Marks the marked rows, their copies and their near-copies."""
        is_marked = self._texts(is_source)
        return (self._near.of(is_marked) if self._near else is_marked)[self.text_of_row]

    def highest_around(self, values: np.ndarray) -> np.ndarray:
        """For each row, the highest value among the rows that it has something in common with."""
        of_text = np.zeros(len(self.first_rows), values.dtype)
        np.maximum.at(of_text, self.text_of_row, values)
        return (self._near.highest_around(of_text) if self._near else of_text)[self.text_of_row]

    def links(self, is_exempt: np.ndarray | None = None) -> Iterator[Links]:
        """In batches, rows and what they copy, or nearly copy unless they are exempt."""
        yield np.arange(len(self.text_of_row)), self.first_rows[self.text_of_row]
        for copies, originals in self._near.links() if self._near else ():
            rows, other_rows = self.first_rows[copies], self.first_rows[originals]
            kept = slice(None) if is_exempt is None else ~is_exempt[rows]
            yield rows[kept], other_rows[kept]

    def _texts(self, is_source: np.ndarray) -> np.ndarray:
        is_marked = np.zeros(len(self.first_rows), bool)
        is_marked[self.text_of_row[is_source]] = True
        return is_marked
