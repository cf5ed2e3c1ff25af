"""Does a one-cycle learning rate help? An example of a schedule and a metric of your own.

    python -m imdb_jax.main --config one_cycle

Expect a validation loss near 0.28 within four epochs.
"""

from collections.abc import Callable

import numpy as np
from ml_collections import ConfigDict

from imdb_jax import load_config
from imdb_jax.config.schema import Config


def schedule(config: Config, steps: int) -> Callable:
    import optax  # here, so that reading the config stays quick

    peak, warm_up = config.optimizer.learning_rate, config.option("warm_up")
    return optax.cosine_onecycle_schedule(max(steps, 4), peak, pct_start=warm_up)


def brier(config: Config) -> Callable[[np.ndarray, np.ndarray], float]:
    from scipy.special import expit, softmax

    def score(logits: np.ndarray, labels: np.ndarray) -> float:
        probabilities = expit(logits) if logits.ndim == 1 else softmax(logits, axis=1)
        return float(np.sum((probabilities - labels) ** 2) / len(labels))

    return score


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.optimizer.schedule = "one_cycle.py:schedule"
    config.optimizer.learning_rate = 2e-3  # the peak
    config.options.warm_up = 0.3
    config.train.metrics = ("one_cycle.py:brier",)
    config.train.epochs = 4
    return config
