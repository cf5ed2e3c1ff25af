"""Backpropagation through a multilayer perceptron, by hand.

A layer computes `z = x @ kernel + bias`. A hidden layer passes on `relu(z) * mask`, where the
mask is dropout. The last layer's `z` holds the logits: one for two classes, or one for each class.

`d_name` is the derivative of the batch's loss with respect to `name`, and has its shape.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from imdb_jax.baseline import products
from imdb_jax.features.featurizer import Rows
from imdb_jax.randomness import glorot_uniform
from imdb_jax.storage.tensor_file import Arrays

Activations = Rows | np.ndarray


def layer_names(hidden_layers: int) -> list[str]:
    return [*(f"hidden.{index}" for index in range(hidden_layers)), "output"]


def layers_of(weights: Arrays) -> list[str]:
    return layer_names(len(weights) // 2 - 1)


def initial_weights(seed: int, features: int, hidden: Sequence[int], outputs: int = 1) -> Arrays:
    weights = {}
    shapes = itertools.pairwise([features, *hidden, outputs])
    for index, (layer, shape) in enumerate(zip(layer_names(len(hidden)), shapes, strict=True)):
        weights[f"{layer}.kernel"] = glorot_uniform(seed, index, *shape)
        weights[f"{layer}.bias"] = np.zeros(shape[1], np.float32)
    return weights


def forward(
    weights: Arrays, rows: Activations, masks: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, list[Activations]]:
    """Returns the last layer's `z`, and each layer's input, which `backward` needs."""
    inputs: list[Activations] = [rows]
    for index, layer in enumerate(layers_of(weights)):
        z = products.times(inputs[index], weights[f"{layer}.kernel"]) + weights[f"{layer}.bias"]
        if layer != "output":
            inputs.append(np.maximum(z, 0) * (masks[index] if masks else 1))
    return z, inputs


def backward(
    weights: Arrays,
    inputs: Sequence[Activations],
    d_z: np.ndarray,
    masks: Sequence[np.ndarray] = (),
) -> Arrays:
    """Carries the derivative from the logits back through each layer, last to first."""
    gradients = {}
    for index, layer in reversed(list(enumerate(layers_of(weights)))):
        x = inputs[index]
        # kernel[i, j] adds x[row, i] to z[row, j] in every row, and bias[j] adds 1.
        gradients[f"{layer}.kernel"] = products.transposed_times(x, d_z)
        gradients[f"{layer}.bias"] = d_z.sum(axis=0)
        if index > 0 and isinstance(x, np.ndarray):  # a hidden layer's output, not the features
            d_x = d_z @ weights[f"{layer}.kernel"].T
            # ReLU has slope 1 where it let a value through and 0 elsewhere.
            d_z = d_x * (x > 0) * (masks[index - 1] if masks else 1)
    return gradients
