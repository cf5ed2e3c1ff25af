"""The value that a term has in a row."""

import numpy as np

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.batches import in_parallel, spans
from imdb_jax.features.sparse_rows import SparseRows

_ADDED_TEXTS = 4  # that every term is taken to occur in, shared out as the classes are


def has_scales(config: FeatureConfig) -> bool:
    return config.weighting not in ("binary", "count") or config.ngram_weight != 1


def fit(
    counts: SparseRows, labels: np.ndarray, sizes: np.ndarray, config: FeatureConfig
) -> np.ndarray:
    """A scale for each column, or none if all would be 1."""
    if not has_scales(config):
        return np.zeros(0, np.float32)
    scales = config.ngram_weight ** (sizes - 1)
    documents = _documents(counts)
    if config.weighting in ("tfidf", "tfidf_bayes"):  # scikit-learn's smoothed idf
        scales *= np.log((1 + len(labels)) / (1 + documents)) + 1
    if config.weighting == "tfidf_bayes":
        scales *= np.sqrt(np.abs(_log_count_ratios(counts, labels, documents, by_share=True)))
    if config.weighting == "naive_bayes":
        scales *= _log_count_ratios(counts, labels, documents, by_share=False)
    return scales.astype(np.float32)


def apply(rows: SparseRows, scales: np.ndarray, first_subword: int, config: FeatureConfig) -> None:
    """Turns counts into values, in place. Terms and subwords are normalized apart."""

    def weigh(span: tuple[int, int]) -> None:
        batch = rows.between(*span)
        values = batch.values
        if config.sublinear:
            np.add(1, np.log(values), out=values)
        elif config.weighting in ("binary", "naive_bayes"):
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


def _log_count_ratios(
    counts: SparseRows, labels: np.ndarray, everywhere: np.ndarray, *, by_share: bool
) -> np.ndarray:
    """Of Wang and Manning (2012): how much likelier a column is in a class than outside it.

    With more than two classes, a column gets the ratio furthest from 0 among those that have it.
    Their smoothing, one text on each side, would swamp a rare class. `by_share` would not.
    """
    width = counts.width

    def ratios(own: np.ndarray, columns: np.ndarray | slice, share: float) -> np.ndarray:
        added = (_ADDED_TEXTS * share, _ADDED_TEXTS * (1 - share)) if by_share else (1, 1)
        inside = (own + added[0]) / (own.sum() + added[0] * width)
        others = len(counts.columns) - own.sum() + added[1] * width
        return np.log(inside / ((everywhere[columns] - own + added[1]) / others))

    classes, sizes = np.unique(labels, return_counts=True)
    if len(classes) == 1:
        return np.ones(width)
    if len(classes) == 2:
        return ratios(_documents(counts, labels == classes[1]), slice(None), sizes[1] / len(labels))
    strongest = np.zeros(width)
    for label, share in zip(classes, sizes / len(labels), strict=True):
        members = counts.take(np.flatnonzero(labels == label))
        columns, own = np.unique(members.columns, return_counts=True)
        strongest[columns] = np.maximum(strongest[columns], np.abs(ratios(own, columns, share)))
    return strongest
