"""A text as a bag of weighted terms: words, n-grams and subwords."""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imdb_jax.config.fields import identity
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.features import subwords, weighting
from imdb_jax.features.key_table import ABSENT
from imdb_jax.features.selection import learn_vocabulary, read_vocabulary
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.features.tokenizers import tokenize
from imdb_jax.features.tokens import Tokens
from imdb_jax.features.vocabulary import RESERVED, Vocabulary
from imdb_jax.storage.array_checks import expect
from imdb_jax.storage.tensor_file import Arrays

LENGTH = "<length>"


@dataclass(frozen=True, eq=False)
class BagOfTerms:
    config: FeatureConfig
    vocabulary: Vocabulary
    scales: np.ndarray  # float32 [terms]: idf, log-count ratio or n-gram weight; empty if all are 1
    length_moments: np.ndarray  # float64: mean and deviation of the byte length, or empty

    @property
    def width(self) -> int:
        return len(self.vocabulary) + self.config.length

    @property
    def bag(self) -> "BagOfTerms":
        return self

    @cached_property
    def fingerprint(self) -> str:
        """Equal for featurizers that have the same columns and weigh them in the same way."""
        settings = dataclasses.replace(
            self.config,
            vocab_size=0,
            min_documents=0,
            vocabulary_file="",
            html_tags="known",
            fold_dotless_i=False,
        )
        # Stored training states hold this hash, so the text must stay as it is.
        listed = ", ".join(f"{name}={value!r}" for name, value in identity(settings).items())
        digest = hashlib.sha256(f"FeatureConfig({listed})".encode())
        for array in self.to_arrays().values():
            digest.update(array.tobytes())
        return digest.hexdigest()

    def name(self, column: int) -> str:
        return self.vocabulary.name(column) if column < len(self.vocabulary) else LENGTH

    def transform(self, texts: Sequence[str], tokens: Tokens | None = None) -> SparseRows:
        """`tokens` are those of the texts, if they are at hand."""
        return self.weigh(self.vocabulary.count(tokens or tokenize(texts, self.config)), texts)

    def weigh(self, counts: SparseRows, texts: Sequence[str]) -> SparseRows:
        """Uses up `counts`."""
        weighting.apply(counts, self.scales, self.vocabulary.first_subword, self.config)
        if not self.config.length:
            return counts
        mean, deviation = self.length_moments
        return counts.with_last_columns((_byte_lengths(texts)[:, None] - mean) / deviation)

    def is_blank(self, rows: SparseRows) -> np.ndarray:
        """Whether each row lacks a known term. `<unknown>` and the length are not terms."""
        return self._lacks(rows, len(self.vocabulary))

    def is_doubtful(self, rows: SparseRows) -> np.ndarray:
        """Subwords alone may be a misspelt word, or a chance match in nonsense."""
        if not self.vocabulary.subwords:
            return np.zeros(len(rows), bool)
        return self._lacks(rows, self.vocabulary.first_subword)

    def _lacks(self, rows: SparseRows, end: int) -> np.ndarray:
        """Whether each row has no telling column before `end`."""
        # Unlike `take`, indexing makes no 64-bit copy of the columns.
        is_telling = np.append(self.vocabulary.telling, False)[rows.columns]
        return ~rows.sum_rows(is_telling & (rows.columns < end))

    def to_arrays(self) -> Arrays:
        vocabulary = self.vocabulary
        return {
            "words": _joined(vocabulary.words),
            "terms": vocabulary.terms,
            "scales": self.scales,
            "length_moments": self.length_moments,
        } | ({"subwords": _joined(vocabulary.subwords)} if vocabulary.subwords else {})

    @classmethod
    def from_arrays(cls, config: FeatureConfig, arrays: Mapping[str, np.ndarray]) -> "BagOfTerms":
        """For arrays that `to_arrays` is known to have given. `from_file` checks them."""
        words, runs = (
            arrays[name].tobytes().decode().split("\n") if name in arrays else []
            for name in ("words", "subwords")
        )
        reserved = RESERVED.get(config.tokenizer, ())
        vocabulary = Vocabulary(reserved, words, arrays["terms"], runs)
        return cls(config, vocabulary, arrays["scales"], arrays["length_moments"])

    @classmethod
    def from_file(cls, config: FeatureConfig, arrays: Arrays) -> "BagOfTerms":
        """A fault is a ValueError that names it."""
        expect(arrays, "words", np.uint8, (None,))
        if "subwords" in arrays:
            expect(arrays, "subwords", np.uint8, (None,))
        expect(arrays, "terms", np.int32, (None, config.ngrams))
        expect(arrays, "scales", np.float32, (None,))
        expect(arrays, "length_moments", np.float64, (2 if config.length else 0,))
        try:
            bag = cls.from_arrays(config, arrays)
        except UnicodeError:
            raise ValueError("Its words are not UTF-8.") from None
        terms, words = bag.vocabulary.terms, bag.vocabulary.words
        are_words = (terms >= ABSENT) & (terms < len(words))
        if not len(terms) or not are_words.all() or ABSENT in terms[:, 0]:
            raise ValueError("Its terms do not match its words.")
        scales = len(bag.vocabulary) if weighting.has_scales(config) else 0
        expect(arrays, "scales", np.float32, (scales,))
        if config.length and bag.length_moments[1] <= 0:
            raise ValueError("Its deviation of text lengths is not above 0.")
        return bag


def fit(
    texts: Sequence[str], labels: np.ndarray, config: FeatureConfig, tokens: Tokens | None = None
) -> tuple[BagOfTerms, SparseRows]:
    """Returns the featurizer and the training rows. `tokens` come from `training_tokens`."""
    tokens = tokens or training_tokens(texts, config)
    supplied = config.vocabulary_file
    vocabulary = read_vocabulary(config) if supplied else learn_vocabulary(tokens, config)
    counts = vocabulary.count(tokens)
    moments = []
    if config.length:
        lengths = _byte_lengths(texts)
        moments = [lengths.mean(), lengths.std() or 1.0]
    scales = weighting.fit(counts, labels, vocabulary.sizes, config)
    bag = BagOfTerms(config, vocabulary, scales, np.array(moments, np.float64))
    return bag, bag.weigh(counts, texts)


def training_tokens(texts: Sequence[str], config: FeatureConfig) -> Tokens:
    """With subwords, if the config asks for them with this much text."""
    tokens = tokenize(texts, config)
    wanted = subwords.are_wanted(config.subwords_below, tokens, np.arange(len(tokens)))
    return subwords.added(tokens) if wanted else tokens


def _joined(words: Sequence[str]) -> np.ndarray:
    return np.frombuffer("\n".join(words).encode(), np.uint8)


def _byte_lengths(texts: Sequence[str]) -> np.ndarray:
    return np.array([len(text.encode(errors="replace")) for text in texts], np.float64)
