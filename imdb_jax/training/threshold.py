"""Chooses where a two-class model draws the line, for `train.threshold`."""

import dataclasses

import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.scoring import metrics
from imdb_jax.scoring.tasks import Binary, Task
from imdb_jax.training import calibration

RARE = 0.2  # with a larger share, the best line for F1 is so near a half that tuning adds noise


def tuned(config: Config, task: Task, logits: np.ndarray, labels: np.ndarray) -> Task:
    """The task with the threshold that gives a rare class its best F1 on these held-out rows."""
    if config.train.threshold == "half" or not isinstance(task, Binary) or min(task.shares) >= RARE:
        return task
    rare = int(np.argmin(task.shares))
    if not (labels == rare).any():
        return task
    # A few dozen rare rows give a jagged F1, so it is the expected F1 under calibrated
    # probabilities. That is best where the probability is half of it (Lipton et al., 2014).
    correction, sign = calibration.fit(task, logits, labels), 2 * rare - 1
    chances = -np.sort(-metrics.sigmoid(sign * correction.of_logits(logits.astype(np.float64))))
    half_f1 = (chances.cumsum() / (np.arange(1, len(chances) + 1) + chances.sum())).max()
    line = sign * np.log(half_f1 / (1 - half_f1))
    return dataclasses.replace(task, threshold=float(line - correction.shift[0]) / correction.slope)
