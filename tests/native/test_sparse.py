import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from imdb_jax.models.sparse import SparseBatch
from imdb_jax.native import sparse_products

ROWS = np.array([3, 0, 7, 3, 11, 5, -1, -1], np.int32)  # a repeat, two empty rows, and padding


def example(seed=0):
    random = np.random.default_rng(seed)
    dense = (random.normal(size=(12, 20)) * (random.random((12, 20)) < 0.3)).astype(np.float32)
    dense[[0, 11]] = 0
    csr = sparse.csr_array(dense)
    return (csr.indptr, csr.indices, csr.data, ROWS), dense[ROWS] * (ROWS >= 0)[:, None]


@jax.jit
def product_and_gradient(batch, table, cotangent):
    product, pull_back = jax.vjp(lambda table: batch @ table, table)
    return product, pull_back(cotangent)[0]


def check(method, width, seed=0):
    arrays, dense = example(seed)
    random = np.random.default_rng(width)
    table, cotangent = (random.normal(size=(n, width)).astype(np.float32) for n in (20, len(ROWS)))
    product, gradient = product_and_gradient(
        SparseBatch(*arrays, 20, method, 80, 20), table, cotangent
    )
    np.testing.assert_allclose(product, dense @ table, atol=1e-5)
    np.testing.assert_allclose(gradient, dense.T @ cotangent, atol=1e-5)


@pytest.mark.parametrize("width", [1, 3, 16, 17, 31, 64, 100, 300])
def test_the_loop_matches_a_dense_product(width):
    check("native", width)


@pytest.mark.slow
def test_the_loop_at_every_width():
    for width in range(1, 301):
        check("native", width)


@settings(max_examples=20)
@given(st.sampled_from(["native", "matmul", "gather"]), st.integers(0, 1000))
def test_every_method_on_random_rows(method, seed):
    check(method, 17, seed)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("parts", [2, 3, 16])
def test_threads_change_no_bit_of_the_result(parts, weighted):
    random = np.random.default_rng(parts)
    dense = (random.random((90, 300)) < 0.2) * random.normal(size=(90, 300)).astype(np.float32)
    dense[7] = 1  # the longest row there can be
    csr, rows = sparse.csr_array(dense), np.append(random.permutation(90), -1).astype(np.int32)
    x = csr.indptr, csr.indices, csr.data if weighted else None, rows
    table, per_row = (random.normal(size=(n, 100)).astype(np.float32) for n in (300, 91))

    @functools.partial(jax.jit, static_argnums=0)
    def many_steps(parts):
        def step(table, _):
            product = sparse_products.times(x, table, parts)
            return sparse_products.add_transposed_times(table, x, per_row, parts), product

        return jax.lax.scan(step, table, length=200)

    for shared, alone in zip(many_steps(parts), many_steps(1), strict=True):
        np.testing.assert_array_equal(shared, alone)


def test_only_large_products_take_threads():
    assert sparse_products.parts_for(70_000, 16, cores=64) == 1
    assert sparse_products.parts_for(500, 256, cores=64) == 1
    assert sparse_products.parts_for(70_000, 256, cores=2) == 2


indices = st.integers(-3, 9) | st.sampled_from([-(2**31), 2**31 - 1])


def int32s(size):
    return st.lists(indices, min_size=size, max_size=size).map(lambda x: np.array(x, np.int32))


@settings(max_examples=200)
@given(int32s(5), int32s(8), int32s(4))
def test_wild_indices_count_as_empty(starts, columns, rows):
    dense = np.zeros((4, 6), np.float32)
    for at, row in enumerate(rows):
        if 0 <= row < 4:
            for column in columns[max(starts[row], 0) : max(starts[row + 1], 0)]:
                if 0 <= column < 6:
                    dense[at, column] += 1
    table, cotangent = np.arange(102, dtype=np.float32).reshape(6, 17), np.ones((4, 17), np.float32)
    batch = SparseBatch(starts, columns, np.ones(8, np.float32), rows, 6, "native", 0, 0)
    product, gradient = product_and_gradient(batch, table, cotangent)
    np.testing.assert_array_equal(product, dense @ table)
    np.testing.assert_array_equal(gradient, dense.T @ cotangent)
    x = starts, columns, None, rows
    np.testing.assert_array_equal(sparse_products.times(x, table, parts=2), dense @ table)
    shared = sparse_products.add_transposed_times(np.zeros_like(table), x, cotangent, parts=2)
    assert (shared <= dense.T @ cotangent).all()  # less, if a row is longer than the vocabulary


def test_rows_of_ones_need_no_values():
    (starts, columns, _, rows), dense = example()
    table, cotangent = np.ones((20, 17), np.float32), np.ones((len(rows), 17), np.float32)
    for method in ("native", "matmul", "gather"):
        batch = SparseBatch(starts, columns, None, rows, 20, method, 80, 20)
        product, gradient = product_and_gradient(batch, table, cotangent)
        np.testing.assert_array_equal(product, (dense != 0) @ table)
        np.testing.assert_array_equal(gradient, (dense != 0).T @ cotangent)


def test_the_loop_on_a_processor_without_wide_vectors(plain_processor):
    check("native", 301)


def test_buffers_of_the_wrong_type_or_size_never_reach_the_loop():
    (starts, columns, values, rows), _ = example()
    table = jnp.zeros((20, 4))
    with pytest.raises(TypeError):
        sparse_products.times((starts, columns, values[:-1], rows), table)
    with pytest.raises(TypeError):
        sparse_products.times((starts, columns, values, rows), table.astype(jnp.float16))
    with pytest.raises(ValueError, match="one row"):
        sparse_products.add_transposed_times(
            table, (starts, columns, values, rows), jnp.zeros((9, 4))
        )
