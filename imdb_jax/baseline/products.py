"""`x @ matrix` and `x.T @ matrix`, where x may be sparse.

A review holds about one word in 75 of the vocabulary, so skipping the zeros saves most of the work.
"""

import itertools

import numpy as np

from imdb_jax.features.featurizer import Rows
from imdb_jax.features.sparse_rows import SparseRows


def times(x: Rows | np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Each sparse row adds up the matrix rows of its own words."""
    if not isinstance(x, SparseRows):
        return _dense(x) @ matrix
    product = np.empty((len(x), matrix.shape[1]), matrix.dtype)
    for row, (first, last) in enumerate(itertools.pairwise(x.starts.tolist())):
        product[row] = x.values[first:last].dot(matrix.take(x.columns[first:last], axis=0))
    return product


def transposed_times(x: Rows | np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Each word adds up the matrix rows of the texts that hold it."""
    if not isinstance(x, SparseRows):
        return _dense(x).T @ matrix
    columns, lengths = x.columns.astype(np.intp), x.lengths
    product = np.zeros((matrix.shape[1], x.width), matrix.dtype)
    for sums, per_text in zip(product, matrix.T, strict=True):
        np.add.at(sums, columns, np.repeat(per_text, lengths) * x.values)
    return np.ascontiguousarray(product.T)


def _dense(x: Rows | np.ndarray) -> np.ndarray:
    return x if isinstance(x, np.ndarray) else x.dense()
