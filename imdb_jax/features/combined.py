"""A bag of terms with an encoder's vector beside it, in one row."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Examples
from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.dense_rows import DenseRows
from imdb_jax.features.doubt import Doubt
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.features.vectors import Vectors
from imdb_jax.storage.tensor_file import Arrays


@dataclass(frozen=True, eq=False)
class Combined:
    """The vector takes the last columns of a sparse row, so one first layer serves both.

    With a `doubt`, a text that the terms are sure of is not encoded, and has no entries there.
    """

    bag: BagOfTerms
    vectors: Vectors
    doubt: Doubt | None

    @classmethod
    def fit(
        cls, bag: BagOfTerms, terms: SparseRows, train: Examples
    ) -> tuple["Combined", SparseRows]:
        """`terms` are the bag's training rows. Returns them with their vectors."""
        doubt, is_chosen = None, np.ones(len(train), bool)
        if bag.config.encoder_share < 1:
            doubt, in_doubt = Doubt.fit(bag, terms, train)
            is_chosen = in_doubt | _lacks_words(bag, terms)
        texts = train.take_texts(is_chosen)
        vectors = Vectors.fit(texts, bag.config)
        rows = terms.with_last_columns(vectors.transform_shared(texts).values, is_chosen)
        return cls(bag, vectors, doubt), rows

    @property
    def width(self) -> int:
        return self.bag.width + self.vectors.width

    @property
    def fingerprint(self) -> str:
        return "".join(part.fingerprint for part in (self.bag, self.vectors, self.doubt) if part)

    def name(self, column: int) -> str:
        if column < self.bag.width:
            return self.bag.name(column)
        return self.vectors.name(column - self.bag.width)

    def transform(self, texts: Sequence[str]) -> SparseRows:
        return self.completed(self.bag.transform(texts), texts, self.vectors.transform)

    def completed(
        self, terms: SparseRows, texts: Sequence[str], encode: Callable[[list[str]], DenseRows]
    ) -> SparseRows:
        """The bag's rows of texts that are not training rows, with the vectors that they need."""
        is_chosen = np.ones(len(terms), bool)
        if self.doubt:
            is_chosen = self.doubt.of(terms) | _lacks_words(self.bag, terms)
        vectors = encode(list(itertools.compress(texts, is_chosen)))
        return terms.with_last_columns(vectors.values, is_chosen)

    def has_vector(self, rows: SparseRows) -> np.ndarray:
        return rows.sum_rows((rows.columns >= self.bag.width) & (rows.values != 0))

    def is_blank(self, rows: SparseRows) -> np.ndarray:
        """Only an empty text is, since any other that lacks a known term is encoded."""
        return self.bag.is_blank(rows.first_columns(self.bag.width)) & ~self.has_vector(rows)

    def is_doubtful(self, rows: SparseRows) -> np.ndarray:
        return np.zeros(len(rows), bool)

    def notes(self, train: Examples, rows: SparseRows) -> list[str]:
        """What a run should say of its training texts, which became these rows."""
        texts = train.take_texts(self.has_vector(rows))
        chosen = (
            f"The encoder read the {len(texts):,} of {len(train):,} training texts that the terms "
            "left most in doubt (features.encoder_share)."
        )
        return ([chosen] if self.doubt else []) + self.vectors.notes(texts)

    def to_arrays(self) -> Arrays:
        of_doubt = self.doubt.to_arrays() if self.doubt else {}
        return self.bag.to_arrays() | self.vectors.to_arrays() | of_doubt

    @classmethod
    def from_file(cls, config: FeatureConfig, arrays: Arrays) -> "Combined":
        bag = BagOfTerms.from_file(config, arrays)
        doubt = Doubt.from_file(bag, arrays) if config.encoder_share < 1 else None
        return cls(bag, Vectors.from_file(config, arrays), doubt)


def _lacks_words(bag: BagOfTerms, terms: SparseRows) -> np.ndarray:
    """Where one class is much the largest, the judge is sure even of a text it cannot read."""
    return bag.is_blank(terms) | bag.is_doubtful(terms)
