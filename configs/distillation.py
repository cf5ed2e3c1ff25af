"""Does a teacher's doubt help a student? Distillation (Hinton, Vinyals and Dean, 2015).

    python -m imdb_jax.main --config distillation

Expect a validation loss near 0.28. Each fold trains its own teacher, on its training rows alone.
"""

import jax
import numpy as np
from ml_collections import ConfigDict

from imdb_jax import Batch, Split, Step, TrainState, fit, load_config
from imdb_jax.config.schema import Config


def teach(config: Config, train: Split, outputs: int) -> dict:
    seen = np.unique(train.labels)
    overrides = {"seed": config.seed, "data.labels": list(map(str, seen)), "data.test": ""}
    rows = {"texts": train.texts, "labels": train.labels, "weights": train.weights}
    logits = fit(config.option("teacher"), overrides=overrides, **rows).model.logits(train.texts)
    if len(seen) < outputs:  # in a split by time, the earlier rows may lack a class
        known, logits = logits, np.full((len(logits), outputs), -np.inf, np.float32)
        logits[:, seen] = known if len(seen) > 2 else np.outer(known, [0, 1])
    return {"teacher": logits}


def distill(config: Config) -> Step:
    share, heat = config.option("share"), config.option("temperature")

    def loss_fn(params: dict, state: TrainState, batch: Batch, key: jax.Array) -> tuple:
        logits, batch_stats = state.apply_fn(params, batch.features, key)
        squash = jax.nn.sigmoid if logits.ndim == 1 else jax.nn.softmax
        soft = state.row_losses(logits / heat, squash(batch.extras["teacher"] / heat))
        losses = share * heat**2 * soft + (1 - share) * state.row_losses(logits, batch.labels)
        return (batch.weights * losses).sum() + state.penalty(params), (logits, batch_stats)

    return Step(loss=loss_fn)


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.train.extras, config.train.step = teach, distill
    config.options.update(teacher="custom", share=0.9, temperature=2.0)
    return config
