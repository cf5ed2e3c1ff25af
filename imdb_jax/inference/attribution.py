"""How much each feature moves a model's outputs.

The built-in MLP is read from its weights. A custom network can only be called, and is called
seldom, since each call may compile.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from imdb_jax.baseline import network
from imdb_jax.features.sparse_rows import SparseRows, stack, starts_of
from imdb_jax.inference.classifier import Classifier
from imdb_jax.scoring.classification import require_classes

_ORDERS = 4  # each is also walked backwards
_MOST_STEPS = 128
_CELLS_PER_WALK = 250_000


class Change(NamedTuple):
    """From the empty text to another."""

    columns: np.ndarray  # those that either text has
    values: np.ndarray  # [2, columns]: the empty text's, then the other's
    changed: np.ndarray  # the places where the two differ


class Method(NamedTuple):
    # [changed]: splits the change in `outputs @ direction` among the columns that changed.
    split: Callable[[Classifier, Change, np.ndarray], np.ndarray]
    # [columns, outputs]: a single row's outputs, when each column alone is set to its value.
    vary: Callable[[Classifier, SparseRows, np.ndarray, np.ndarray], np.ndarray]
    most_terms: int | None  # that are worth varying


def method(model: Classifier) -> Method:
    if model.custom_network:
        return Method(_shapley, _vary_rows, 10_000)
    return Method(_deeplift, _vary_bias, None)


def contributions(
    model: Classifier, text: str, direction: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns in which the text differs from the empty one, and their parts of the change.

    What changes is `outputs @ direction`, such as one class's logit less another's.
    """
    rows = model.featurizer.transform(["", text]).sparse()
    columns, places = np.unique(rows.columns, return_inverse=True)
    values = np.zeros((2, len(columns)))
    values[rows.row_of_entry, places] = rows.values
    changed = np.flatnonzero(values[0] != values[1])
    if not len(changed):
        return columns[:0], np.zeros(0)
    return columns[changed], method(model).split(model, Change(columns, values, changed), direction)


def direction_of(model: Classifier, label: int) -> np.ndarray:
    """The direction in which a class's margin over the others is measured."""
    return require_classes(model.task, "explain").margins(np.eye(model.task.outputs))[:, label]


def _vary_bias(
    model: Classifier, row: SparseRows, columns: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Changing a column adds a row of the first kernel to the first layer, as a bias would."""
    weights, first = model.weights, network.layers_of(model.weights)[0]
    changes = values - row.dense()[0].take(columns)
    biases = weights[f"{first}.kernel"].take(columns, axis=0) * changes[:, None]
    return network.forward(weights | {f"{first}.bias": weights[f"{first}.bias"] + biases}, row)[0]


def _vary_rows(
    model: Classifier, row: SparseRows, columns: np.ndarray, values: np.ndarray
) -> np.ndarray:
    return model.outputs(_each_set(row, columns, values))


def _deeplift(model: Classifier, change: Change, direction: np.ndarray) -> np.ndarray:
    """DeepLIFT's rescale rule (Shrikumar et al. 2017).

    This is backpropagation with each ReLU's slope taken between the two texts, not at one of
    them, so that slopes times changes add up to the change in the outputs.
    """
    kernels = [f"{layer}.kernel" for layer in network.layers_of(model.weights)]
    weights = model.weights | {kernels[0]: model.weights[kernels[0]][change.columns]}
    _, inputs = network.forward(weights, change.values)
    steps = [np.diff(np.asarray(x), axis=0) for x in inputs]
    # `backward` skips units that are off. Here that means off for both texts.
    highest = [np.asarray(x).max(axis=0, keepdims=True) for x in inputs[1:]]
    slopes = []
    for kernel, step, next_step in zip(kernels, steps, steps[1:], strict=False):
        z_step = step @ weights[kernel]
        has_moved = (z_step != 0) & (next_step != 0)
        slopes.append(np.divide(next_step, z_step, out=np.ones_like(z_step), where=has_moved))
    first_step = _sparse(steps[0], np.arange(len(change.columns)), len(change.columns))
    gradients = network.backward(weights, [first_step, *highest], direction[None], slopes)
    return (gradients[kernels[0]] * weights[kernels[0]]).sum(axis=1)[change.changed]


def _shapley(model: Classifier, change: Change, direction: np.ndarray) -> np.ndarray:
    """Estimates Shapley values by walking from the empty text to this one in random orders.

    The changes along a walk add up to the whole. A long text gains many columns in a step: each
    of them is credited with its solo effect and an equal share of the rest.
    """
    columns, values, changed = change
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
    alone, along = np.split(model.outputs(stack(stops)) @ direction, [len(changed)])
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
