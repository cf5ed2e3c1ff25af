"""`fusion.scan` against `jax.lax.scan`."""

import functools
import re
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from imdb_jax.native import elementwise, fusion, sparse_products

SHAPE = 67, 5  # no multiple of a vector's length
SPECIAL = np.array([0, -0.0, 1, -1, 0.5, -3, 1e-40, 3e38, np.inf, -np.inf, np.nan], np.float32)


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def compiled(scan, step, *arguments):
    return jax.jit(functools.partial(scan, step)).lower(*arguments).compile()


def check(step, state, inputs, tolerance=1e-5):
    """Returns the number of our loops in the program."""
    ours, plain = (compiled(scan, step, state, inputs) for scan in (fusion.scan, jax.lax.scan))
    close = functools.partial(
        np.testing.assert_allclose, rtol=tolerance, atol=tolerance, strict=True
    )
    jax.tree.map(close, *jax.device_get([ours(state, inputs), plain(state, inputs)]))
    return ours.as_text().count('custom_call_target="imdb_jax')


def as_optimizer(update):
    return fusion.built_in(fusion.OPTIMIZER, update)


def every_operation(x, y):
    gathered = jax.grad(lambda x: (x * y + x).sum())(x)
    return [x + y, x - y, x * y, x / y, x**2, jnp.sign(x), jnp.sqrt(x), jax.lax.rsqrt(x), gathered]


def test_every_operation_on_zeros_infinities_and_nan():
    x, y = (np.tile(axis.ravel(), 3) for axis in np.meshgrid(SPECIAL, SPECIAL))
    used = set(re.findall(r"= (\w+)", str(jax.make_jaxpr(every_operation)(x, y))))
    assert used >= elementwise.OPERATIONS.keys()

    def step(_, pair):
        return as_optimizer(every_operation)(*pair), None

    state = jax.tree.map(jnp.zeros_like, jax.eval_shape(every_operation, x, y))
    assert check(step, state, (x[None], y[None]), tolerance=1e-6) == 1


def test_every_operation_on_a_processor_without_wide_vectors(plain_processor):
    test_every_operation_on_zeros_infinities_and_nan()


def test_a_loop_rounds_each_operation_as_numpy_does():
    def update(x, y):
        return x * y + x / 10

    x, y = normal(0, 2, *SHAPE)
    found, _ = fusion.scan(lambda x, y: (as_optimizer(update)(x, y), None), x, y[None])
    np.testing.assert_array_equal(found, update(x, y))


def test_what_is_not_built_in_stays_with_xla():
    assert check(lambda x, y: (x * y + x / 10, None), normal(0, *SHAPE), normal(1, 3, *SHAPE)) == 0


MOVES = [
    lambda x, y: x + 0.5 * y,
    lambda x, y: x + as_optimizer(lambda x, y: 0.5 * y - x)(x, y),
    lambda x, y: x * y / (1 + y**2),
    lambda x, y: jnp.maximum(x, y),
    lambda x, y: x - y.mean(),
    lambda x, y: x * jnp.tanh(y),
    lambda x, y: x + y[:1],
    lambda x, y: x + y.T.reshape(SHAPE),
    lambda x, y: x + jax.lax.reshape(y, SHAPE, dimensions=(1, 0)),
    lambda x, y: (x.ravel() - y.ravel()).reshape(SHAPE),
    lambda x, y: x.astype(jnp.float16).astype(jnp.float32) * 0 + y,
    lambda x, y: x + y.astype(bool),
    lambda x, y: jnp.where(y[0, 0] > 0, x, -x),
    lambda x, y: jnp.full(SHAPE, y[0, 0]) + 1,
    lambda x, y: jax.nn.relu(x) + np.arange(np.prod(SHAPE), dtype=np.float32).reshape(SHAPE) / 300,
    lambda x, y: jax.lax.cond(y[0, 0] > 0, lambda: x, lambda: y),
]
picks = st.integers(0, 100)


@settings(max_examples=8)
@given(
    st.lists(st.tuples(st.sampled_from(MOVES), picks, picks), min_size=3, max_size=9),
    st.tuples(picks, picks, picks, picks),
)
def test_random_steps(moves, kept):
    """The state may be swapped, repeated, passed on or output, and XLA may cut in anywhere."""

    def step(state, x):
        arrays = [*state, x]
        for move, first, second in moves:
            move = as_optimizer(move) if (first + second) % 3 else move
            arrays.append(move(arrays[~first % len(arrays)], arrays[~second % len(arrays)]))
        *state, output = (arrays[~pick % len(arrays)] for pick in kept)
        return state, output

    check(step, list(normal(0, 3, *SHAPE)), normal(1, 3, *SHAPE), tolerance=1e-4)


@pytest.mark.slow
def test_many_random_steps():
    inner = test_random_steps.hypothesis.inner_test
    for seed in range(60):
        random = np.random.default_rng(seed)
        moves = [(random.choice(MOVES), *random.integers(6, size=2)) for _ in range(9)]
        inner(moves, random.integers(6, size=4))


def training(optimizer):
    """A step on a sparse layer with a penalty, its first state, and its inputs."""
    rows = sparse.random_array((40, SHAPE[0]), density=0.2, format="csr", rng=0)

    def step(state, batch):
        (table, moments), x = state, (rows.indptr, rows.indices, None, batch)
        product = sparse_products.times(x, table)
        gradient = sparse_products.add_transposed_times(jnp.zeros(SHAPE), x, product - 1)
        updates, moments = as_optimizer(optimizer.update)(gradient, moments, table)
        return (optax.apply_updates(table, updates), moments), product

    table = normal(0, *SHAPE)
    return step, (table, optimizer.init(table)), np.arange(40, dtype=np.int32).reshape(5, 8)


QUICK = {
    "adamw": optax.adamw(0.01),
    "lamb": optax.lamb(0.01),
    "clipped": optax.chain(optax.clip_by_global_norm(1), optax.sgd(0.1, 0.9, nesterov=True)),
}
NAMES = (
    "adabelief adadelta adafactor adagrad adam adamax adan amsgrad fromage lars lion nadam "
    "novograd radam rmsprop rprop sgd sign_sgd sm3 yogi"
)
SLOW = {name: getattr(optax, name)(0.01) for name in NAMES.split()} | {
    "averaged": optax.chain(optax.sgd(0.1), optax.ema(0.9)),
    "accumulated": optax.MultiSteps(optax.adam(0.01), 2),
    "if_finite": optax.apply_if_finite(optax.adam(0.01), 2),
    "scheduled": optax.inject_hyperparams(optax.adam)(optax.cosine_decay_schedule(0.1, 5)),
}


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(n, marks=pytest.mark.slow) for n in SLOW)])
def test_optax_optimizers(name):
    """None of these is built in, but the cut must hold for whatever is marked."""
    with jax.numpy_rank_promotion("allow"):
        loops = check(*training((QUICK | SLOW)[name]))
    assert loops > 2 or name not in QUICK  # two are the sparse products


def test_an_update_is_the_only_pass_over_its_arrays():
    text = compiled(fusion.scan, *training(optax.adam(0.01))).as_text()
    (body,) = (part for part in text.split("\n\n") if "imdb_jax_update" in part)
    passes = re.findall(r"= \(?f32\[(?:335|67,5)\].*? (fusion|copy|broadcast|custom-call)\(", body)
    assert passes == ["custom-call"] * 2  # the sparse gradient, and the update


def test_threads_change_no_bit():
    def step(state, rate):
        return as_optimizer(lambda x, y: (x - rate * y, 0.5 * y))(*state), None

    start, rates = normal(0, 2**19 + 7), np.ones(140, np.float32)  # enough for subnormal numbers
    alone, shared = (
        jax.jit(functools.partial(fusion.scan, step, cores=cores))((start, start), rates)[0]
        for cores in (1, 4)
    )
    np.testing.assert_array_equal(shared, alone)
    assert not np.asarray(shared[1]).any()  # flushed to zero, as XLA does


def test_threads_may_compile_at_once():
    def scaled(factor):
        update = as_optimizer(lambda x: x * factor)
        return fusion.scan(lambda x, _: (update(x), None), np.ones(999, np.float32), np.ones(2))[0]

    with ThreadPoolExecutor(4) as pool:
        results = pool.map(on_cpu(scaled), [2.0, 3.0, 2.0, 3.0])
    assert [set(result.tolist()) for result in results] == [{4}, {9}, {4}, {9}]


def on_cpu(function):
    return jax.default_device(jax.devices("cpu")[0])(function)


def test_prints_and_errors_are_those_of_jax():
    seen, ones = [], np.ones(999, np.float32)

    def noisy(x, _):
        jax.debug.callback(lambda first: seen.append(float(first)), x[0], ordered=True)
        return x + 1, None

    jax.block_until_ready(fusion.scan(noisy, ones, np.ones(3)))
    assert seen == [1, 2, 3]
    with jax.disable_jit():
        fusion.scan(lambda x, _: (seen.append(x) or x, None), ones, np.ones(3))
    assert np.array_equal(seen[-1], ones)  # numbers, and no tracer
    with pytest.raises(TypeError, match="carry"):
        fusion.scan(lambda x, _: (x[1:], None), ones, np.ones(3))
