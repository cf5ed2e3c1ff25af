"""Where a sparse batch's entries lie, and the arithmetic on them, by each method.

x is the matrix that has `values` at those places, or ones if `values` is None. JAX cannot
differentiate these loops: `sparse_derivatives` tells it how.
"""

import dataclasses
from collections.abc import Callable
from typing import Literal

import jax
import jax.numpy as jnp

from imdb_jax.native import sparse_products

# native: Numba, on CPU. matmul: dense rows, so a cohort is one wide product. gather: plain XLA
# for vocabularies too large for that.
Method = Literal["native", "matmul", "gather"]
Values = jax.Array | None

STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Pattern:
    """The fields are those of `SparseBatch`."""

    starts: jax.Array
    columns: jax.Array
    rows: jax.Array
    width: int = dataclasses.field(metadata=STATIC)
    method: Method = dataclasses.field(metadata=STATIC)
    capacity: int = dataclasses.field(metadata=STATIC)
    longest: int = dataclasses.field(metadata=STATIC)
    cores: int = dataclasses.field(metadata=STATIC)

    def times(self, values: Values, table: jax.Array) -> jax.Array:
        """`x @ table`"""
        if self.method == "native":
            return sparse_products.times(self._csr(values), table, self._parts(table))
        if self.method == "matmul":
            return self.dense(values) @ table

        def add(product: jax.Array, row: jax.Array, position: jax.Array) -> jax.Array:
            terms = _value_at(values, position)[:, None] * _take(table, self._column_at(position))
            return product.at[row].add(terms, mode="drop", indices_are_sorted=True)

        return self._reduce_entries(add, jnp.zeros((len(self.rows), table.shape[1]), table.dtype))

    def transposed_times(self, values: Values, per_row: jax.Array) -> jax.Array:
        """`x.T @ per_row`"""
        zeros = jnp.zeros((self.width, per_row.shape[1]), per_row.dtype)
        return self.add_transposed_times(values, zeros, per_row)

    def add_transposed_times(
        self, values: Values, table: jax.Array, per_row: jax.Array
    ) -> jax.Array:
        """`table + x.T @ per_row`"""
        if self.method == "native":
            x, parts = self._csr(values), self._parts(per_row)
            return sparse_products.add_transposed_times(table, x, per_row, parts)
        if self.method == "matmul":
            return table + self.dense(values).T @ per_row

        def add(table: jax.Array, row: jax.Array, position: jax.Array) -> jax.Array:
            terms = _value_at(values, position)[:, None] * _take(per_row, row)
            return table.at[self._column_at(position)].add(terms, mode="drop")

        return self._reduce_entries(add, table)

    def entry_products(self, table: jax.Array, per_row: jax.Array) -> jax.Array:
        """`self.entries(per_row @ table.T)`, without the dense matrix."""

        def add(products: jax.Array, row: jax.Array, position: jax.Array) -> jax.Array:
            terms = _take(table, self._column_at(position)) * _take(per_row, row)
            return products.at[position].add(terms.sum(axis=1), mode="drop")

        return self._reduce_entries(add, jnp.zeros(len(self.columns), table.dtype))

    def dense(self, values: Values) -> jax.Array:
        """x itself: float32 [batch, width]"""

        def put(matrix: jax.Array, row: jax.Array, position: jax.Array) -> jax.Array:
            cells = matrix.at[row, self._column_at(position)]
            return cells.add(_value_at(values, position), mode="drop")

        matrix = jnp.zeros((len(self.rows), self.width), jnp.float32)
        if self.longest:
            firsts, lengths = (array[:, None] for array in self._spans())
            slots, row = jnp.arange(self.longest)[None], jnp.arange(len(self.rows))[:, None]
            matrix = put(matrix, row, jnp.where(slots < lengths, firsts + slots, len(self.columns)))
        else:
            matrix = self._reduce_entries(put, matrix)
        # Without the barrier, XLA builds a second matrix for the transpose.
        return jax.lax.optimization_barrier(matrix)

    def entries(self, matrix: jax.Array) -> jax.Array:
        """The cells of a [batch, width] matrix where x has entries, laid out as `values` are."""

        def add(found: jax.Array, row: jax.Array, position: jax.Array) -> jax.Array:
            cells = matrix.at[row, self._column_at(position)].get(mode="fill", fill_value=0)
            return found.at[position].add(cells, mode="drop")

        return self._reduce_entries(add, jnp.zeros(len(self.columns), matrix.dtype))

    def _csr(self, values: Values) -> sparse_products.Csr:
        return self.starts, self.columns, values, self.rows

    def _parts(self, matrix: jax.Array) -> int:
        return sparse_products.parts_for(self.capacity, matrix.shape[1], self.cores)

    def _reduce_entries(self, add: Callable[..., jax.Array], total: jax.Array) -> jax.Array:
        """Repeats `total = add(total, row, position)` for `capacity` entries at a time.

        Most batches take one round, so one enormous text slows only its own.
        """
        firsts, lengths = self._spans()
        ends = jnp.cumsum(lengths)

        def one_round(index: jax.Array, total: jax.Array) -> jax.Array:
            slots = index * self.capacity + jnp.arange(self.capacity)
            row_ends = jnp.zeros_like(slots).at[jnp.maximum(ends - slots[0], 0)].add(1, mode="drop")
            row = jnp.cumsum(row_ends)
            position = slots + (firsts - ends + lengths).at[row].get(mode="clip")
            return add(total, row, jnp.where(slots < ends[-1], position, len(self.columns)))

        return jax.lax.fori_loop(0, -(-ends[-1] // self.capacity), one_round, total)

    def _spans(self) -> tuple[jax.Array, jax.Array]:
        firsts = self.starts[self.rows]
        return firsts, jnp.where(self.rows >= 0, self.starts[self.rows + 1] - firsts, 0)

    def _column_at(self, position: jax.Array) -> jax.Array:
        """Past the last entry, the column is out of bounds."""
        return self.columns.at[position].get(mode="fill", fill_value=self.width)


def _value_at(values: Values, position: jax.Array) -> jax.Array:
    return jnp.ones(position.shape, jnp.float32) if values is None else _take(values, position)


def _take(array: jax.Array, rows: jax.Array) -> jax.Array:
    return array.at[rows].get(mode="fill", fill_value=0)
