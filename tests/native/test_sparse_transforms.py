"""The sparse layer under JAX's transformations, against the same rows as a dense matrix."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

import imdb_jax
from imdb_jax import SparseBatch, Step

ROWS = np.array([3, 0, 7, 3, 5, -1], np.int32)  # with a repeat, and padding
CSR = sparse.random_array((8, 9), density=0.4, format="csr", dtype=np.float32, rng=0)
TABLE = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)


def as_sparse(method, values, rows=ROWS):
    """A batch takes several rounds of five entries."""
    longest = 16 if method == "matmul" else 0
    return SparseBatch(CSR.indptr, CSR.indices, values, rows, 9, method, 5, longest)


def as_dense(values, rows=ROWS):
    matrix = jnp.zeros(CSR.shape).at[CSR.tocoo().coords].set(1 if values is None else values)
    return matrix[rows] * (rows >= 0)[:, None]


def loss(x, table):
    return (jnp.sin(x @ table) ** 2).sum()


def both_gradients(make):
    return jax.grad(lambda values, table: loss(make(values), table), (0, 1))


def gradient_of_gradient(make, values, table):
    def norm(values, table):
        return sum((slope**2).sum() for slope in both_gradients(make)(values, table))

    return jax.grad(norm, (0, 1))(values, table)


def forward_over_reverse(make, values, table):
    return jax.jvp(both_gradients(make), (values, table), (1 - values, table**2))


def hessian_without_values(make, _, table):
    return jax.hessian(loss, 1)(make(None), table)


def jacobians(make, values, table):
    product = lambda values, table: make(values) @ table  # noqa: E731
    return [jacobian(product, (0, 1))(values, table) for jacobian in (jax.jacfwd, jax.jacrev)]


def per_example_gradients(make, values, table):
    return jax.vmap(lambda row: jax.grad(loss, 1)(make(values)[row], table))(jnp.arange(6))


def gradient_of_vmap(make, values, table):
    def total(values, table):
        tables, many = jnp.stack([table, table**2], axis=2), jnp.stack([values, 1 - values])
        over_tables = jax.vmap(loss, (None, 2))(make(values), tables)
        over_values = jax.vmap(lambda values: loss(make(values), table))(many)
        over_rows = jax.vmap(lambda rows: loss(make(values, rows), table))(ROWS.reshape(2, 3))
        return (over_tables * over_values * over_rows).mean() / 100

    return jax.grad(total, (0, 1))(values, table)


def through_dense_and_transposed(make, values, table):
    def total(values, table):
        x = make(values)
        if isinstance(x, SparseBatch):
            return loss(x.dense(), x.add_transposed_times(table, x @ table / 9))
        return loss(x, table + x.T @ (x @ table / 9))

    return jax.jvp(jax.grad(total, (0, 1)), (values, table), (values, table))


def in_a_scan_and_recomputed(make, values, table):
    def final_loss(values, table):
        def step(table, rows):
            return table - 0.1 * jax.grad(jax.checkpoint(loss), 1)(make(values, rows), table), None

        return loss(make(values), jax.lax.scan(step, table, ROWS.reshape(2, 3))[0])

    return jax.grad(final_loss, (0, 1))(values, table)


TRANSFORMS = [
    *(gradient_of_gradient, forward_over_reverse, per_example_gradients, gradient_of_vmap),
    *(hessian_without_values, jacobians, through_dense_and_transposed, in_a_scan_and_recomputed),
]
# The methods share their rules, so XLA's two need only reach each product of their own.
QUICK = [("native", transform) for transform in TRANSFORMS[:4]]
SLOW = [("native", transform) for transform in TRANSFORMS[4:]] + [
    (method, transform)
    for method in ("matmul", "gather")
    for transform in (gradient_of_gradient, gradient_of_vmap, through_dense_and_transposed)
]
CASES = QUICK + [pytest.param(*case, marks=pytest.mark.slow) for case in SLOW]


@pytest.mark.parametrize(("method", "transform"), CASES)
def test_a_transform_gives_what_it_does_for_dense_rows(method, transform):
    found, expected = (
        jax.jit(functools.partial(transform, make))(CSR.data, TABLE)
        for make in (functools.partial(as_sparse, method), as_dense)
    )
    close = functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-4, strict=True)
    jax.tree.map(close, found, expected)


def test_transforms_need_no_jit():
    found = forward_over_reverse(functools.partial(as_sparse, "native"), CSR.data, TABLE)[1][1]
    expected = jax.jit(functools.partial(forward_over_reverse, as_dense))(CSR.data, TABLE)[1][1]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.slow
def test_a_penalty_on_the_inputs_gradient_trains_as_with_dense_rows(small):
    def trained(is_sparse):
        def penalized(params, state, batch, key):
            def loss_at(x):
                return imdb_jax.loss_fn(params, state, batch._replace(features=x), key)

            x, grad_fn = batch.features, functools.partial(jax.value_and_grad, has_aux=True)
            if is_sparse:
                at_values = grad_fn(lambda values: loss_at(x.with_values(values)))
                (value, aux), slopes = at_values(x.values_or_ones())
            else:
                (value, aux), slopes = grad_fn(loss_at)(x.dense())
                slopes *= x.dense() != 0
            return value + 100 * (slopes**2).sum(), aux

        own = {"backend": "jax", "train.step": lambda config: Step(loss=penalized)}
        return imdb_jax.fit("baseline", overrides=small | own).model.weights["hidden.0.kernel"]

    np.testing.assert_allclose(trained(True), trained(False), atol=1e-5)


@pytest.mark.parametrize("method", ["native", "gather", "matmul"])
def test_a_vector_multiplies_as_it_does_dense_rows_and_a_short_table_is_refused(method):
    x = as_sparse(method, CSR.data)
    gradient = jax.jit(jax.grad(loss, 1))
    expected = gradient(as_dense(CSR.data), TABLE[:, 0])
    np.testing.assert_allclose(gradient(x, TABLE[:, 0]), expected, atol=1e-5)
    with pytest.raises(TypeError, match=r"\(6, 9\) by \(8, 3\)"):
        x @ TABLE[:8]
