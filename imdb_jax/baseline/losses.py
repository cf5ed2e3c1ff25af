"""Each loss gives, for every row, its value and its derivative with respect to the logit."""

import numpy as np

from imdb_jax.metrics import cross_entropies, sigmoid


def cross_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sigmoid's slope `p * (1 - p)` cancels against the logarithm's, leaving `p - label`."""
    return cross_entropies(logits, labels), sigmoid(logits) - labels


def squared_error(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Here the sigmoid's slope stays, so a confident mistake is slow to mend."""
    p = sigmoid(logits)
    return (p - labels) ** 2, 2 * (p - labels) * p * (1 - p)


LOSSES = {"cross_entropy": cross_entropy, "squared_error": squared_error}
