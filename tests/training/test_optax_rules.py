"""Optax's less usual optimizers: each trains as in a plain loop, or is refused with advice."""

import jax
import numpy as np
import optax
import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.baseline.network import initial_weights
from imdb_jax.randomness import plan_epoch
from tests.reviews import problem_for, small_config, train_cohort
from tests.training.test_methods import loss

RATE, BATCH, EPOCHS = 0.5, 64, 2


def noisy(config):
    return optax.noisy_sgd(config.optimizer.learning_rate, key=0)


def accumulating(config):
    return optax.MultiSteps(optax.sgd(config.optimizer.learning_rate), 3)


def prodigy(config):
    rule = optax.contrib.prodigy(estim_lr0=0.01)
    return optax.chain(rule, optax.scale(config.optimizer.learning_rate))


def polyak(config):
    return optax.polyak_sgd(config.optimizer.learning_rate)


def lookahead(config):
    return optax.lookahead(optax.sgd(config.optimizer.learning_rate), 5, 0.5)


def rateless(config):
    return optax.contrib.prodigy()


def with_value(config):
    def step(state, batch, key):
        grad_fn = jax.value_and_grad(imdb_jax.loss_fn, has_aux=True)
        (value, (logits, _)), grads = grad_fn(state.params, state, batch, key)
        updates, opt_state = state.tx.update(grads, state.opt_state, state.params, value=value)
        params = optax.apply_updates(state.params, updates)
        return state.replace(params=params, opt_state=opt_state), {"logits": logits}

    return step


def config_of(rule, step=None):
    changes = {"optimizer.name": f"{__file__}:{rule.__name__}", "optimizer.learning_rate": RATE}
    changes |= {"model.hidden": (8,), "train.epochs": EPOCHS, "train.batch_size": BATCH}
    return small_config(changes | {"train.step": f"{__file__}:{step.__name__}" if step else ""})


@pytest.mark.parametrize(
    ("rule", "step"),
    [
        (noisy, None),
        pytest.param(accumulating, None, marks=pytest.mark.slow),
        pytest.param(prodigy, None, marks=pytest.mark.slow),
        pytest.param(polyak, with_value, marks=pytest.mark.slow),
    ],
)
def test_it_trains_as_in_a_plain_loop(rule, step):
    config = config_of(rule, step)
    train, tx = problem_for(config).train, rule(config)
    x, y = train.rows.dense(), train.labels.astype(np.float32)

    @jax.jit
    def descend(params, state, x, y):
        value, grads = jax.value_and_grad(loss)(params, x, y)
        updates, state = tx.update(grads, state, params, value=value)
        return optax.apply_updates(params, updates), state

    params = jax.device_put(initial_weights(0, x.shape[1], (8,)))
    state = tx.init(params)
    for epoch in range(EPOCHS):
        for padded in plan_epoch(0, epoch, len(x), BATCH).batches:
            rows = padded[padded >= 0]
            params, state = descend(params, state, x[rows], y[rows])
    engine, _ = train_cohort([config])
    engine.restore(engine.state())  # as a checkpoint does
    for name, array in engine.weights().items():
        np.testing.assert_allclose(array, params[name], atol=1e-4)


@pytest.mark.parametrize(
    ("rule", "advice"),
    [(lookahead, "state.extra"), (polyak, "value=loss"), (rateless, "optax.chain")],
)
def test_a_refusal_says_what_to_write(rule, advice):
    with pytest.raises(UserError, match=advice):
        train_cohort([config_of(rule)])
