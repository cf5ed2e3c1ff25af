"""The arithmetic of a `Pattern`, in the form that every JAX transformation accepts.

The three products are the gradients of one number, `(per_row * (x @ table)).sum()`, with respect
to `per_row`, `table` and x's values. So the transposes of each are the other two.
"""

import jax

from imdb_jax.models import multilinear
from imdb_jax.models.sparse_pattern import Pattern, Values


def times(pattern: Pattern, values: Values, table: jax.Array) -> jax.Array:
    def for_values(pattern: Pattern, per_row: jax.Array, table: jax.Array) -> jax.Array:
        return _entry_products(pattern, table, per_row)

    transposes = for_values, _transposed_times
    return multilinear.apply(Pattern.times, transposes, pattern, values, table)


def _transposed_times(pattern: Pattern, values: Values, per_row: jax.Array) -> jax.Array:
    transposes = _entry_products, times
    return multilinear.apply(Pattern.transposed_times, transposes, pattern, values, per_row)


def _entry_products(pattern: Pattern, table: jax.Array, per_row: jax.Array) -> jax.Array:
    def for_per_row(pattern: Pattern, table: jax.Array, values: jax.Array) -> jax.Array:
        return times(pattern, values, table)

    transposes = _transposed_times, for_per_row
    return multilinear.apply(Pattern.entry_products, transposes, pattern, table, per_row)


def dense(pattern: Pattern, values: Values) -> jax.Array:
    return multilinear.apply(Pattern.dense, [_entries], pattern, values)


def _entries(pattern: Pattern, matrix: jax.Array) -> jax.Array:
    return multilinear.apply(Pattern.entries, [dense], pattern, matrix)


@jax.custom_jvp
def add_transposed_times(
    pattern: Pattern, values: Values, table: jax.Array, per_row: jax.Array
) -> jax.Array:
    """In the table's own memory, unless it is differentiated."""
    return jax.jit(Pattern.add_transposed_times)(pattern, values, table, per_row)


@add_transposed_times.defjvp
def _add_transposed_times_jvp(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    def plain_sum(values: Values, table: jax.Array, per_row: jax.Array) -> jax.Array:
        return table + _transposed_times(primals[0], values, per_row)

    return jax.jvp(plain_sum, primals[1:], tangents[1:])
