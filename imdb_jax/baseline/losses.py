"""Each row's loss and its derivative with respect to the last layer, and the penalty's."""

import numpy as np

from imdb_jax.baseline.penalties import regularized
from imdb_jax.config.schema import PenaltyConfig
from imdb_jax.scoring.classification import Classification
from imdb_jax.storage.tensor_file import Arrays

Losses = tuple[np.ndarray, np.ndarray]  # [rows] and [rows, outputs]


def cross_entropy(task: Classification, logits: np.ndarray, labels: np.ndarray) -> Losses:
    """The slope of the sigmoid or softmax cancels against the logarithm's, leaving `p - label`."""
    slopes = task.activate(logits) - task.targets(labels)
    return task.row_losses(logits, labels), slopes.reshape(len(labels), -1)


def squared_error(task: Classification, logits: np.ndarray, labels: np.ndarray) -> Losses:
    """The sigmoid is nearly flat at its ends, so this loss corrects a confident mistake slowly."""
    p = task.probabilities(logits)
    errors = p - (labels[:, None] == np.arange(p.shape[1]))
    d_p = 2 * errors / p.shape[1]
    slopes = p * (d_p - (p * d_p).sum(axis=1, keepdims=True))
    # A sigmoid is a softmax over two classes whose first logit is fixed at 0.
    return (errors**2).mean(axis=1), slopes[:, -task.outputs :]


LOSSES = {"cross_entropy": cross_entropy, "squared_error": squared_error}


def add_penalty_gradients(gradients: Arrays, weights: Arrays, config: PenaltyConfig) -> None:
    """The slope of `|w|` is the sign of w, and that of `w**2` is `2 * w`."""
    for name in gradients.keys() & regularized(weights).penalized:
        if config.l1:
            gradients[name] += config.l1 * np.sign(weights[name])
        if config.l2:
            gradients[name] += 2 * config.l2 * weights[name]
