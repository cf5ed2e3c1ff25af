"""Update rules, with Keras's constants.

A rule turns a gradient into a direction, and the weight moves by `-rate * direction`. What a rule
remembers of earlier steps is in `slots`, which start at zero and have the weight's shape.
"""

import math
from collections.abc import Callable

import numpy as np

from imdb_jax.config.schema import OptimizerConfig

EPSILON = 1e-7
RMSPROP_DECAY = 0.9
ADAM_MEAN_DECAY, ADAM_SQUARE_DECAY = 0.9, 0.999

Rule = Callable[[np.ndarray, list[np.ndarray], int, OptimizerConfig], np.ndarray]


def sgd(gradient: np.ndarray, slots: list, step: int, config: OptimizerConfig) -> np.ndarray:
    """Follows the gradient, or with momentum a fading sum of gradients."""
    if not config.momentum:
        return gradient
    (velocity,) = slots
    velocity *= config.momentum
    velocity += gradient
    return velocity


def rmsprop(gradient: np.ndarray, slots: list, step: int, config: OptimizerConfig) -> np.ndarray:
    """Divides by the gradient's recent size, so that rare words learn as fast as common ones."""
    (square,) = slots
    _move_average(square, gradient * gradient, RMSPROP_DECAY)
    return gradient / np.sqrt(square + EPSILON)


def adam(gradient: np.ndarray, slots: list, step: int, config: OptimizerConfig) -> np.ndarray:
    """RMSprop on an average of gradients, corrected for both averages having started at zero."""
    mean, square = slots
    _move_average(mean, gradient, ADAM_MEAN_DECAY)
    _move_average(square, gradient * gradient, ADAM_SQUARE_DECAY)
    correction = math.sqrt(1 - ADAM_SQUARE_DECAY**step) / (1 - ADAM_MEAN_DECAY**step)
    return correction * mean / (np.sqrt(square) + EPSILON)


def _move_average(average: np.ndarray, value: np.ndarray, decay: float) -> None:
    average *= decay
    average += (1 - decay) * value


RULES: dict[str, Rule] = {"sgd": sgd, "rmsprop": rmsprop, "adam": adam}


def slot_count(config: OptimizerConfig) -> int:
    return {"sgd": int(config.momentum > 0), "rmsprop": 1}.get(config.name, 2)
