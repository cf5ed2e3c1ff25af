"""The value that a term has in a row."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.features.sparse import SparseRows


def has_scales(config: FeatureConfig) -> bool:
    return config.weighting in ("tfidf", "naive_bayes") or config.ngram_weight != 1


def fit(
    batches: Sequence[SparseRows], labels: np.ndarray, sizes: np.ndarray, config: FeatureConfig
) -> np.ndarray:
    """A scale for each column, or none if all would be 1."""
    if not has_scales(config):
        return np.zeros(0, np.float32)
    scales = config.ngram_weight ** (sizes - 1)
    if config.weighting == "tfidf":  # scikit-learn's smoothed idf
        documents = _documents_by_class(batches, labels).sum(axis=0)
        scales *= np.log((1 + len(labels)) / (1 + documents)) + 1
    elif config.weighting == "naive_bayes":  # the log-count ratio of Wang and Manning (2012)
        smoothed = _documents_by_class(batches, labels) + 1
        negative, positive = smoothed / smoothed.sum(axis=1, keepdims=True)
        scales *= np.log(positive / negative)
    return scales.astype(np.float32)


def apply(counts: SparseRows, scales: np.ndarray, config: FeatureConfig) -> SparseRows:
    if config.sublinear:
        values = 1 + np.log(counts.values)
    elif config.weighting in ("count", "tfidf"):
        values = counts.values
    else:
        values = np.ones_like(counts.values)
    if len(scales):
        values = values * scales.take(counts.columns)
    if config.normalize:
        norms = np.sqrt(counts.sum_rows(values * values))
        values = values / np.repeat(np.where(norms > 0, norms, 1), counts.lengths)
    return dataclasses.replace(counts, values=values)


def _documents_by_class(batches: Sequence[SparseRows], labels: np.ndarray) -> np.ndarray:
    """[class, column]: in how many texts of the class the column occurs."""
    width, first = batches[0].width, 0
    documents = np.zeros(2 * width, np.int64)
    for rows in batches:
        offsets = labels[first : first + len(rows)].astype(np.int64) * width
        np.add.at(documents, np.repeat(offsets, rows.lengths) + rows.columns, 1)
        first += len(rows)
    return documents.reshape(2, width)
