"""Corrects a model's confidence on held-out rows, for `train.calibrate`.

This is Platt scaling for two classes. With more, it is temperature scaling (Guo et al., 2017),
with a second number that says how much the classes' shares count.
"""

from typing import NamedTuple

import numpy as np

from imdb_jax.scoring.tasks import Multiclass, Task

_MOST_CELLS = 2**18  # of the logits; more would not change two numbers
_MOST_STEPS = 50
# Weak priors. They keep the slope above 0, and finite even if every row is right.
_SLOPE_PRIOR, _SHIFT_PRIOR = 0.5, 0.01


class Correction(NamedTuple):
    slope: float = 1.0
    shift: np.ndarray = np.zeros(1, np.float32)  # [outputs]

    def of_logits(self, logits: np.ndarray) -> np.ndarray:
        return self.slope * logits + self.shift


def fit(task: Task, logits: np.ndarray, labels: np.ndarray) -> Correction:
    """Minimizes the cross-entropy by Newton's method."""
    every = -(-logits.size // _MOST_CELLS)
    logits, labels = logits[::every].astype(np.float64), labels[::every]
    direction = task.prior_logits() if isinstance(task, Multiclass) else np.ones(1)
    inputs = np.stack([logits, np.broadcast_to(direction, logits.shape)]).reshape(
        2, len(labels), -1
    )
    targets = task.targets(labels).reshape(inputs[0].shape)

    def objective(slope: float, shift: float) -> float:
        if slope <= 0:
            return np.inf
        losses = task.cross_entropies(slope * logits + shift * direction, labels)
        return losses.sum() + _SLOPE_PRIOR * (slope - np.log(slope)) + _SHIFT_PRIOR * shift**2 / 2

    point = np.array([1.0, 0.0])
    for _ in range(_MOST_STEPS):
        slope, shift = point
        said = task.activate(slope * logits + shift * direction).reshape(targets.shape)
        gradient = np.tensordot(inputs, said - targets)
        gradient += _SLOPE_PRIOR * (1 - 1 / slope), _SHIFT_PRIOR * shift
        means = (inputs * said).sum(axis=2)
        hessian = np.einsum("irc,jrc->ij", inputs * said, inputs) - means @ means.T
        hessian += np.diag([_SLOPE_PRIOR / slope**2, _SHIFT_PRIOR])
        step, now = np.linalg.lstsq(hessian, gradient)[0], objective(*point)
        if step @ gradient < 1e-6:
            break
        while objective(*(point - step)) > now:
            step /= 2
        point = point - step
    return Correction(float(point[0]), (point[1] * direction).astype(np.float32))
