"""What a researcher might write."""

import itertools

import jax.numpy as jnp
import optax
from flax import nnx

import imdb_jax


class Stock(nnx.Module):
    """Only stock layers, with state and random keys, on dense rows."""

    def __init__(self, config, features, rngs):
        self.first = nnx.Linear(features, 8, rngs=rngs)
        self.norm = nnx.BatchNorm(8, momentum=0.5, rngs=rngs)
        self.drop = nnx.Dropout(config.model.dropout_rates[0], rngs=rngs)
        self.output = nnx.Linear(8, 1, rngs=rngs)

    def __call__(self, x):
        return self.output(self.drop(nnx.relu(self.norm(self.first(x)))))


def two_logits(config, features, rngs):
    return nnx.Linear(features, 2, rngs=rngs)


def own_rmsprop(config):
    return optax.rmsprop(config.optimizer.learning_rate, eps=1e-7)


def frozen_rate(config):
    return optax.inject_hyperparams(optax.adam)(learning_rate=config.optimizer.learning_rate)


def own_cross_entropy(config):
    return lambda logits, labels: jnp.logaddexp(0, logits) - labels * logits


def mean_loss(config):
    return lambda logits, labels: jnp.mean(logits)


def own_l2(config):
    return lambda params: (
        config.penalty.l2 * sum((params[f"hidden.{n}.kernel"] ** 2).sum() for n in (0, 1))
    )


def all_squares(config):
    return lambda params: 0.01 * sum((param**2).sum() for param in params.values())


def halving(config, steps):
    return optax.exponential_decay(config.optimizer.learning_rate, steps // 3, 0.5, staircase=True)


def margin(config):
    return lambda logits, labels: (logits * (2 * labels - 1)).mean()


def calls(config):
    counter = itertools.count()
    return lambda logits, labels: next(counter)


def twice(config):
    def step(state, batch, key):
        return imdb_jax.train_step(imdb_jax.train_step(state, batch, key)[0], batch, key)

    return step


def lengths(texts):
    return [[len(text), text.count(" ")] for text in texts]
