"""The value that a term has in a row."""

import numpy as np

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.features.batches import in_parallel, spans
from imdb_jax.features.sparse import SparseRows


def has_scales(config: FeatureConfig) -> bool:
    return config.weighting in ("tfidf", "naive_bayes") or config.ngram_weight != 1


def fit(
    counts: SparseRows, labels: np.ndarray, sizes: np.ndarray, config: FeatureConfig
) -> np.ndarray:
    """A scale for each column, or none if all would be 1."""
    if not has_scales(config):
        return np.zeros(0, np.float32)
    scales = config.ngram_weight ** (sizes - 1)
    if config.weighting == "tfidf":  # scikit-learn's smoothed idf
        scales *= np.log((1 + len(labels)) / (1 + _documents(counts))) + 1
    elif config.weighting == "naive_bayes":
        scales *= _log_count_ratios(counts, labels)
    return scales.astype(np.float32)


def apply(rows: SparseRows, scales: np.ndarray, first_subword: int, config: FeatureConfig) -> None:
    """Turns counts into values, in place. Terms and subwords are normalized apart."""

    def weigh(span: tuple[int, int]) -> None:
        batch = rows.between(*span)
        values = batch.values
        if config.sublinear:
            np.add(1, np.log(values), out=values)
        elif config.weighting not in ("count", "tfidf"):
            values.fill(1)
        if len(scales):
            values *= scales.take(batch.columns)
        if config.normalize:
            blocks = batch if first_subword == rows.width else _cut_at(batch, first_subword)
            norms = np.sqrt(blocks.sum_rows(values * values))
            values /= np.repeat(np.where(norms > 0, norms, 1), blocks.lengths)

    list(in_parallel(weigh, spans(rows.starts, 2)))


def _cut_at(rows: SparseRows, column: int) -> SparseRows:
    """Two rows for each: its entries before the column, and the rest."""
    starts = np.repeat(rows.starts, 2)[:-1]
    starts[1::2] += rows.sum_rows((rows.columns < column).astype(np.int32))
    return SparseRows(starts, rows.columns, rows.values, rows.width)


def _documents(counts: SparseRows, chosen: np.ndarray | None = None) -> np.ndarray:
    """In how many rows each column occurs, or in how many of those marked as `chosen`."""
    documents = np.zeros(counts.width, np.int32)
    for first, last in spans(counts.starts):
        batch = counts.between(first, last)
        own = slice(None) if chosen is None else np.repeat(chosen[first:last], batch.lengths)
        np.add.at(documents, batch.columns[own], np.int32(1))
    return documents


def _log_count_ratios(counts: SparseRows, labels: np.ndarray) -> np.ndarray:
    """Of Wang and Manning (2012). With more than two classes, each is set against all others,
    and a column gets the ratio that is furthest from 0 among the classes that have it.
    """
    everywhere = _documents(counts)

    def ratios(own: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        total = own.sum() + counts.width
        rest = len(counts.columns) + 2 * counts.width - total
        return np.log((own + 1) / total / ((everywhere[columns] - own + 1) / rest))

    if labels.max() <= 1:
        return ratios(_documents(counts, labels == 1), slice(None))
    strongest = np.zeros(counts.width)
    for label in np.unique(labels):
        members = counts.take(np.flatnonzero(labels == label))
        columns, own = np.unique(members.columns, return_counts=True)
        strongest[columns] = np.maximum(strongest[columns], np.abs(ratios(own, columns)))
    return strongest
