"""Chooses where a two-class model draws the line, for `train.threshold`."""

import dataclasses

import numpy as np

from imdb_jax import metrics
from imdb_jax.config.schema import Config
from imdb_jax.tasks import Binary, Task

RARE = 0.2  # with a larger share, the best line for F1 is so near a half that tuning adds noise
_CANDIDATES = 200


def tuned(config: Config, task: Task, logits: np.ndarray, labels: np.ndarray) -> Task:
    """The task with the threshold that gives a rare class its best F1 on these held-out rows."""
    if config.train.threshold == "half" or not isinstance(task, Binary) or min(task.shares) >= RARE:
        return task
    rare = int(np.argmin(task.shares))
    sign, is_rare = 2 * rare - 1, labels == rare
    scores = sign * logits.astype(np.float64)
    if not is_rare.any():
        return task
    # A few dozen rare rows give a jagged curve, so each row counts as a smooth step (a kernel
    # density estimate with Silverman's width, for a logistic kernel).
    width = 0.5 * scores[is_rare].std() * is_rare.sum() ** -0.2 + 1e-3
    lines = np.linspace(np.median(scores), max(scores.max(), 0), _CANDIDATES)
    f1 = []
    for line in lines:
        found = metrics.sigmoid((scores - line) / width)
        f1.append(2 * found[is_rare].sum() / (found.sum() + is_rare.sum()))
    return dataclasses.replace(task, threshold=float(sign * lines[np.argmax(f1)]))
