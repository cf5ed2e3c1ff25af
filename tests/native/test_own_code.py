"""Whatever a user writes gives, through `fit`, what it gives under `jax.lax.scan`."""

from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import imdb_jax
from imdb_jax.native import fusion
from tests.reviews import reviews

pytestmark = pytest.mark.cpu

KERNEL = "hidden.0.kernel"
TEXTS, LABELS = reviews(rows=120)
SETTINGS = {"train.epochs": 1, "train.batch_size": 8, "optimizer.name": "sgd"}


def plain_scan(step, state, inputs, cores):
    return jax.lax.scan(step, state, inputs)


def assert_as_under_lax_scan(factories):
    def fitted():
        # New functions, or the first program would be used again.
        own = {name: lambda config, make=make: make(config) for name, make in factories.items()}
        overrides = SETTINGS | {"optimizer.learning_rate": 0.05} | own
        return imdb_jax.fit("baseline", overrides=overrides, texts=TEXTS, labels=LABELS)

    ours = fitted()
    with mock.patch.object(fusion, "scan", side_effect=plain_scan) as scan:
        plain = fitted()
    assert scan.called
    np.testing.assert_allclose(ours.model.weights[KERNEL], plain.model.weights[KERNEL], atol=1e-5)


def largest(w):
    return 5 * abs(w / 10).max()


def top_five(w):
    sizes = abs(w / 10)
    return jnp.where(sizes >= jax.lax.top_k(sizes.ravel(), 5)[0][-1], sizes, 0).sum()


@pytest.mark.parametrize("penalty", [largest, pytest.param(top_five, marks=pytest.mark.slow)])
def test_a_penalty_on_the_largest_weights_keeps_its_gradient(penalty):
    assert_as_under_lax_scan({"penalty.factory": lambda _: lambda params: penalty(params[KERNEL])})


# XLA rounds most of these otherwise than their operations one by one would.
MOVES = {
    "tenth": lambda y, w: y / 10,
    "blend": lambda y, w: 0.3 * y + 0.7 * w,
    "product": lambda y, w: y * w + w,
    "constants": lambda y, w: y * 0.3 * 1.7,
    "root": lambda y, w: y * jax.lax.rsqrt(w**2 + 0.3),
    "size": lambda y, w: abs(y) / 3,
    "centred": lambda y, w: y - y.mean() / 7,
}
# Each is given `y` twice, computed apart, and has exact ties for a second rounding to break.
DECISIONS = {
    "max": lambda y, again: y.max(),
    "row minima": lambda y, again: y.min(axis=1).sum() / 10,
    "equal": lambda y, again: jnp.where(y == again.max(), y, 0).sum(),
    "top": lambda y, again: jnp.where(y >= jax.lax.top_k(again.ravel(), 3)[0][-1], y, 0).sum(),
    "sign": lambda y, again: (y * (1 + jnp.sign(y - again.max()))).sum(),
    "floor": lambda y, again: (y * (1 + jnp.floor((y - again.max()) / 100))).sum(),
}
terms = st.tuples(
    st.sampled_from(list(DECISIONS)), st.lists(st.sampled_from(list(MOVES)), min_size=1, max_size=3)
)
programs = st.lists(terms, min_size=3, max_size=5)


def value_of(program, w):
    def moved(moves):
        y = w
        for move in moves:
            y = MOVES[move](y, w)
        return y

    return sum(DECISIONS[decision](moved(moves), moved(moves)) for decision, moves in program)


def check_program(program, place):
    slope = jax.grad(lambda w: value_of(program, w))

    def step(state, batch, key):
        """Reads what the built-in optimizer has just made."""
        state, metrics = imdb_jax.train_step(state, batch, key)
        pulled = state.params[KERNEL] - 0.05 * slope(state.params[KERNEL])
        return state.replace(params=state.params | {KERNEL: pulled}), metrics

    def optimizer(config):
        pull = optax.stateless(lambda g, params: g | {KERNEL: g[KERNEL] + slope(params[KERNEL])})
        return optax.chain(pull, optax.sgd(config.optimizer.learning_rate, 0.5))

    factories = {
        "penalty.factory": lambda _: lambda params: value_of(program, params[KERNEL]),
        "train.step": lambda _: step,
        "optimizer.name": optimizer,
    }
    assert_as_under_lax_scan({place: factories[place]})


@pytest.mark.parametrize(
    "place",
    [
        "penalty.factory",
        pytest.param("train.step", marks=pytest.mark.slow),
        pytest.param("optimizer.name", marks=pytest.mark.slow),
    ],
)
@settings(max_examples=3, phases=[Phase.generate])  # each example compiles twice
@given(program=programs)
def test_random_programs(place, program):
    check_program(program, place)
