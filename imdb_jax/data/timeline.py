"""Holding out the latest rows, so that a score says how a model does on what comes after it."""

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError


def latest(times: np.ndarray, size: float, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """Marks the training rows and the held-out rows. Rows of one time stay together.

    Fold 0 holds out the latest rows. Each further fold does the same within the training rows of
    the one before, so it is the split that one would have made at an earlier time.
    """
    is_train = np.ones(len(times), bool)
    for done in range(fold + 1):
        moments, counts = np.unique(times[is_train], return_counts=True)
        rows = int(counts.sum())
        wanted = size * rows if size < 1 else size
        if len(moments) < 2 or wanted >= rows:
            raise UserError(_too_few(done))
        held_after = rows - counts.cumsum()[:-1]  # each moment but the last
        last_trained = moments[np.abs(held_after - wanted).argmin()]
        is_held, is_train = is_train & (times > last_trained), times <= last_trained
    return is_train, is_held


def require_usable(examples: Examples, is_train: np.ndarray, has_score: bool) -> None:
    if len(np.unique(examples.strata[is_train])) < 2:
        raise UserError(
            "The earlier rows all have one class, so there is nothing to learn from them. Check "
            "data.time_column, or lower data.validation_size."
        )
    if not has_score:
        raise UserError(
            "The latest rows copy earlier rows, nearly copy them or share their groups, so too "
            "few can be scored. To let groups go on over time, leave data.group_column out. "
            "Give a text's variants the time of their original."
        )


def _too_few(folds: int) -> str:
    if folds:
        return (
            f"The rows' times allow only {folds} folds. Lower data.validation_size, or the "
            "number of repeats."
        )
    return (
        "There are no earlier rows to train on: all rows have the same time, or "
        "data.validation_size takes them all."
    )
