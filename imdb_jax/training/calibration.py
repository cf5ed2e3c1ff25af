"""Corrects a model's confidence on held-out rows, for `train.calibrate`.

This is Platt scaling for two classes. With more, it is temperature scaling (Guo et al., 2017),
with a second number that says how much the classes' shares count. Priors pull both numbers
towards no correction, so that a few rows change little and many rows decide.
"""

from typing import NamedTuple

import numpy as np

from imdb_jax.scoring.classification import Classification, Multiclass
from imdb_jax.scoring.clusters import effective_count

_MOST_CELLS = 2**18  # of the logits; more would not change two numbers
_MOST_STEPS = 50
# Each weighs about as much as one rare row. The slope's also keeps it above 0, and finite
# even if every row is right.
_SLOPE_PRIOR, _SHIFT_PRIOR = 1.0, 0.5


class Correction(NamedTuple):
    slope: float = 1.0
    shift: np.ndarray = np.zeros(1, np.float32)  # [outputs]

    def of_logits(self, logits: np.ndarray) -> np.ndarray:
        return self.slope * logits + self.shift


def fit(
    task: Classification, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> Correction:
    """Minimizes the weighted cross-entropy by Newton's method. Weights must be above 0."""
    every = -(-logits.size // _MOST_CELLS)
    logits, labels = logits[::every].astype(np.float64), labels[::every]
    weights = weights[::every].astype(np.float64)
    weights *= effective_count(weights) / weights.sum()

    # The slope scales what the text adds to the prior, so a text that adds nothing stays there.
    prior = task.prior_logits()
    evidence = logits - prior
    direction = prior if isinstance(task, Multiclass) else np.ones(1)
    inputs = np.stack([evidence, np.broadcast_to(direction, logits.shape)])
    inputs = inputs.reshape(2, len(labels), -1)
    weighted_inputs = inputs * weights[:, None]
    targets = task.targets(labels).reshape(inputs[0].shape)

    def corrected(slope: float, shift: float) -> np.ndarray:
        return slope * evidence + (prior + shift * direction)

    def objective(slope: float, shift: float) -> float:
        if slope <= 0:
            return np.inf
        loss = np.sum(weights * task.row_losses(corrected(slope, shift), labels))
        return loss + _SLOPE_PRIOR * (slope - np.log(slope)) + _SHIFT_PRIOR * shift**2 / 2

    point = np.array([1.0, 0.0])
    for _ in range(_MOST_STEPS):
        slope, shift = point
        said = task.activate(corrected(slope, shift)).reshape(targets.shape)
        gradient = np.tensordot(weighted_inputs, said - targets)
        gradient += _SLOPE_PRIOR * (1 - 1 / slope), _SHIFT_PRIOR * shift
        expected = inputs * said
        means = expected.sum(axis=2)
        hessian = np.einsum("irc,jrc->ij", expected, weighted_inputs) - (means * weights) @ means.T
        hessian += np.diag([_SLOPE_PRIOR / slope**2, _SHIFT_PRIOR])
        step, now = np.linalg.lstsq(hessian, gradient)[0], objective(*point)
        if step @ gradient < 1e-6:
            break
        while objective(*(point - step)) > now:
            step /= 2
        point = point - step
    slope, shift = point
    return Correction(float(slope), ((1 - slope) * prior + shift * direction).astype(np.float32))
