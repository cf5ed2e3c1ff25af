"""How much each feature moves the logit away from that of the empty text.

The built-in MLP is read from its weights. A custom network can only be called, and is called
seldom, since each call may compile.
"""

from collections.abc import Sequence

import numpy as np

from imdb_jax.baseline import network
from imdb_jax.features.sparse import SparseRows, stack, starts_of
from imdb_jax.inference.classifier import Classifier
from imdb_jax.tensor_file import Arrays

_TERMS_AT_ONCE = 4096  # their activations stay in cache
_ORDERS = 4  # each is also walked backwards
_MOST_STEPS = 128
_CELLS_PER_WALK = 250_000


def contributions(model: Classifier, text: str) -> tuple[np.ndarray, np.ndarray]:
    """The columns in which the text differs from the empty one, and their parts of the change."""
    rows = model.featurizer.transform(["", text])
    columns, places = np.unique(rows.columns, return_inverse=True)
    values = np.zeros((2, len(columns)))  # the empty text, then this one
    values[rows.row_of_entry, places] = rows.values
    changed = np.flatnonzero(values[0] != values[1])
    if not len(changed):
        return columns[:0], np.zeros(0)
    if model.custom_network:
        return columns[changed], _walked(model, columns, values, changed)
    return columns[changed], _rescaled(model.weights, columns, values)[changed]


def solo_effects(
    model: Classifier, rows: Sequence[SparseRows], columns: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """[row, column]: the change in a single row's logit when that column alone gets its value."""
    if not model.custom_network:
        pairs = zip(rows, values, strict=True)
        return np.array([_solo_from_weights(model, row, columns, own) for row, own in pairs])
    tried = [_each_set(row, columns, own) for row, own in zip(rows, values, strict=True)]
    logits = model.row_logits(stack([*rows, *tried]))
    return logits[len(rows) :].reshape(values.shape) - logits[: len(rows), None]


def _solo_from_weights(
    model: Classifier, row: SparseRows, columns: np.ndarray, values: np.ndarray
) -> np.ndarray:
    (kernel, bias), *later = _layers(model.weights)
    row_z = row.values @ kernel[row.columns] + bias
    changes = values - row.dense()[0].take(columns)
    logits = np.empty(len(columns), np.float32)
    for first in range(0, len(columns), _TERMS_AT_ONCE):
        part = slice(first, first + _TERMS_AT_ONCE)
        z = kernel.take(columns[part], axis=0) * changes[part, None] + row_z
        for next_kernel, next_bias in later:
            z = np.maximum(z, 0) @ next_kernel + next_bias
        logits[part] = z[:, 0]
    return logits - model.row_logits(row)


def _layers(weights: Arrays) -> list[tuple[np.ndarray, np.ndarray]]:
    names = network.layers_of(weights)
    return [(weights[f"{name}.kernel"], weights[f"{name}.bias"]) for name in names]


def _rescaled(weights: Arrays, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """DeepLIFT's rescale rule (Shrikumar et al. 2017).

    This is backpropagation with each ReLU's slope taken between the two texts, not at one of
    them, so that slopes times changes add up to the change in logit.
    """
    (kernel, bias), *later = _layers(weights)
    kernel = kernel[columns]
    z = values @ kernel + bias
    links = []
    for next_kernel, next_bias in later:
        x = np.maximum(z, 0)
        slopes = np.divide(x[1] - x[0], z[1] - z[0], out=np.sign(x[0]), where=z[1] != z[0])
        links.append((slopes, next_kernel))
        z = x @ next_kernel + next_bias
    multipliers = np.ones(1)
    for slopes, next_kernel in reversed(links):
        multipliers = slopes * (next_kernel @ multipliers)
    return (values[1] - values[0]) * (kernel @ multipliers)


def _walked(
    model: Classifier, columns: np.ndarray, values: np.ndarray, changed: np.ndarray
) -> np.ndarray:
    """Estimates Shapley values by walking from the empty text to this one in random orders.

    The changes along a walk add up to the whole. A long text gains many columns in a step: each
    of them is credited with its solo effect and an equal share of the rest.
    """
    width = model.featurizer.width
    steps = min(len(changed), _MOST_STEPS, max(_CELLS_PER_WALK // len(columns), 1))
    random = np.random.default_rng(0)
    forwards = [random.permutation(len(changed)) % steps for _ in range(_ORDERS)]
    walks = forwards + [steps - 1 - step_of_change for step_of_change in forwards]
    stops = [_each_set(_sparse(values[:1], columns, width), columns[changed], values[1, changed])]
    for step_of_change in walks:
        reached = np.ones((steps + 1, len(columns)), bool)
        reached[:, changed] = step_of_change < np.arange(steps + 1)[:, None]
        stops.append(_sparse(np.where(reached, values[1], values[0]), columns, width))
    alone, along = np.split(model.row_logits(stack(stops)).astype(np.float64), [len(changed)])
    solo = alone - along[0]
    shares = [
        ((gains - np.bincount(step_of_change, solo)) / np.bincount(step_of_change))[step_of_change]
        for step_of_change, gains in zip(walks, np.diff(along.reshape(len(walks), -1)), strict=True)
    ]
    return solo + np.mean(shares, axis=0)


def _each_set(row: SparseRows, columns: np.ndarray, values: np.ndarray) -> SparseRows:
    """A copy of the row for each column, with that column set to its value."""
    untouched = np.where(row.columns == columns[:, None], 0, row.values)
    all_columns = np.column_stack([np.broadcast_to(row.columns, untouched.shape), columns])
    all_values = np.column_stack([untouched, values])
    order = np.argsort(all_columns, axis=1)
    return _sparse(np.take_along_axis(all_values, order, 1), np.sort(all_columns, 1), row.width)


def _sparse(values: np.ndarray, columns: np.ndarray, width: int) -> SparseRows:
    """Rows in which `columns` hold `values`. Zeros are left out, as absent terms are."""
    kept = values != 0
    return SparseRows(
        starts_of(kept.sum(axis=1)),
        np.broadcast_to(columns, values.shape)[kept].astype(np.int32),
        values[kept].astype(np.float32),
        width,
    )
