"""How far a term moves the logits of an ordinary text, from the model alone.

The empty text is a poor place to measure: it lies near the kinks of the ReLUs, which flatten the
strongest terms' effects. So terms are added to texts made up from the model's common terms.
"""

import dataclasses

import numpy as np

from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.inference import attribution
from imdb_jax.inference.classifier import Classifier
from imdb_jax.scoring.classification import require_classes

_TEXTS = 16
_COMMON_TERMS = 10_000
_ZIPF = 20  # a text holds the term of rank r with a chance of 20 / r: some 130 terms in all
_SPARE_CANDIDATES = 200  # shared among the classes
_TERMS_AT_ONCE = 4096  # their activations stay in cache


def leading_effects(model: Classifier, bag: BagOfTerms, n: int) -> tuple[np.ndarray, np.ndarray]:
    """[n or fewer, classes]: the columns that most raise each class's margin, and by how much.

    One text picks the candidates from the vocabulary, and all the texts then measure those.
    """
    vocabulary, classes = bag.vocabulary, len(model.label_names)
    columns = np.arange(len(vocabulary.reserved), len(vocabulary))
    columns = columns[: attribution.method(model).most_terms]
    common = columns[columns < vocabulary.first_subword][:_COMMON_TERMS]
    rows = _made_up_rows(bag, common, model.featurizer.width)
    kept = 2 * n + _SPARE_CANDIDATES // classes
    if len(columns) > 2 * kept:
        candidates, _ = _largest(model, bag, rows[:1], columns, kept)
        # The first text could not measure the terms that it already has.
        columns = np.union1d(
            candidates, rows[0].columns[np.isin(rows[0].columns, columns, kind="table")]
        )
    return _largest(model, bag, rows, columns, n)


def _made_up_rows(bag: BagOfTerms, columns: np.ndarray, width: int) -> list[SparseRows]:
    """`columns` go from most to least frequent, as a learnt vocabulary does.

    Any columns after the bag's stay at 0, which is their mean.
    """
    chances = np.minimum(_ZIPF / np.arange(1, len(columns) + 1), 0.5)
    held = np.random.default_rng(0).random((_TEXTS, len(columns))) < chances
    rows = bag.transform([" ".join(map(bag.name, columns[own])) for own in held])
    rows = dataclasses.replace(rows, width=width)
    return [rows.take(np.array([index])) for index in range(_TEXTS)]


def _largest(
    model: Classifier, bag: BagOfTerms, rows: list[SparseRows], columns: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """[count, classes]: columns and their effects, in no order. Holds few terms at a time."""
    task = require_classes(model.task, "strongest_terms")
    effects = np.zeros((0, len(model.label_names)), np.float32)
    leaders = np.zeros(effects.shape, columns.dtype)
    for first in range(0, len(columns), _TERMS_AT_ONCE):
        part = columns[first : first + _TERMS_AT_ONCE]
        found = task.margins(_mean_effects(model, bag, rows, part))
        contends = (found > (effects.min(axis=0) if len(effects) == count else -np.inf)).any(axis=1)
        effects = np.vstack([effects, found[contends]])
        leaders = np.vstack([leaders, np.broadcast_to(part[:, None], found.shape)[contends]])
        if len(effects) > count:
            top = np.argpartition(effects, -count, axis=0)[-count:]
            leaders, effects = (np.take_along_axis(x, top, axis=0) for x in (leaders, effects))
    return leaders, effects


def _mean_effects(
    model: Classifier, bag: BagOfTerms, rows: list[SparseRows], columns: np.ndarray
) -> np.ndarray:
    """[columns, outputs]: the effect of one occurrence, over the rows that lack the column."""
    total = np.zeros((len(columns), model.task.outputs), np.float32)
    times = np.zeros((len(columns), 1), np.float32)
    for row in rows:
        values = _added_values(bag, row, columns)
        is_new = ~np.isin(columns, row.columns)[:, None]
        varied = attribution.method(model).vary(model, row, columns, values)
        total += (varied - model.outputs(row)) * is_new
        times += is_new
    return total / np.maximum(times, 1)


def _added_values(bag: BagOfTerms, row: SparseRows, columns: np.ndarray) -> np.ndarray:
    """One more term barely changes a row's norm. Subwords have a norm of their own."""
    values, vocabulary = _value_of_one(bag, columns), bag.vocabulary
    if bag.config.normalize:
        blocks = np.searchsorted(row.columns, [vocabulary.first_subword, len(vocabulary)])
        terms, subwords, _ = np.split(row.columns, blocks)
        norms = [np.linalg.norm(_value_of_one(bag, own)) or 1 for own in (terms, subwords)]
        values /= np.where(columns < vocabulary.first_subword, *norms)
    return values


def _value_of_one(bag: BagOfTerms, columns: np.ndarray) -> np.ndarray:
    return bag.scales[columns] if len(bag.scales) else np.ones(len(columns), np.float32)
