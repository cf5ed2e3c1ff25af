"""How far a term moves the logit of an ordinary text, from the model alone.

The empty text is a poor place to measure: it lies near the kinks of the ReLUs, which flatten the
strongest terms' effects. So terms are added to texts made up from the model's common terms.
"""

import numpy as np

from imdb_jax.features.featurizer import Featurizer
from imdb_jax.features.sparse import SparseRows
from imdb_jax.inference.attribution import solo_effects
from imdb_jax.inference.classifier import Classifier

_TEXTS = 16
_COMMON_TERMS = 10_000
_ZIPF = 20  # a text holds the term of rank r with a chance of 20 / r: some 130 terms in all
_SPARE_CANDIDATES = 100


def leading_effects(model: Classifier, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns that include about the `n` strongest in each direction, and their mean effects.

    One text picks the candidates from the vocabulary, and all the texts then measure those.
    """
    vocabulary = model.featurizer.vocabulary
    columns = np.arange(len(vocabulary.reserved), len(vocabulary))
    if model.custom_network:  # which has to be run on a row for each
        columns = columns[:_COMMON_TERMS]
    rows = _made_up_rows(model.featurizer, columns[:_COMMON_TERMS])
    kept = 2 * n + _SPARE_CANDIDATES
    if len(columns) > 2 * kept:
        (effects,), (is_new,) = _added(model, rows[:1], columns)
        order = np.argpartition(effects, [kept, -kept])
        columns = columns[np.union1d(np.r_[order[:kept], order[-kept:]], np.flatnonzero(~is_new))]
    effects, is_new = _added(model, rows, columns)
    return columns, (effects * is_new).sum(axis=0) / np.maximum(is_new.sum(axis=0), 1)


def _made_up_rows(featurizer: Featurizer, columns: np.ndarray) -> list[SparseRows]:
    """`columns` go from most to least frequent, as a learnt vocabulary does."""
    chances = np.minimum(_ZIPF / np.arange(1, len(columns) + 1), 0.5)
    held = np.random.default_rng(0).random((_TEXTS, len(columns))) < chances
    rows = featurizer.transform([" ".join(map(featurizer.name, columns[own])) for own in held])
    return [rows.take(np.array([index])) for index in range(_TEXTS)]


def _added(
    model: Classifier, rows: list[SparseRows], columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[row, column]: the effect of one occurrence, and whether the row lacked the column."""
    featurizer, scales = model.featurizer, model.featurizer.scales
    once = scales if len(scales) else np.ones(len(featurizer.vocabulary), np.float32)
    values = np.tile(once[columns], (len(rows), 1))
    if featurizer.config.normalize:  # one more term barely changes a row's norm
        for own, row in zip(values, rows, strict=True):
            own /= np.linalg.norm(once[row.columns[row.columns < len(once)]]) or 1
    is_new = np.array([~np.isin(columns, row.columns) for row in rows])
    return solo_effects(model, rows, columns, values), is_new
