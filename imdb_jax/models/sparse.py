"""A batch of sparse rows on the device, and the layer that multiplies it."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
from flax import nnx

from imdb_jax.native import sparse_products

# native: Numba, on CPU. matmul: dense rows, so a cohort is one wide product. gather: plain XLA
# for vocabularies too large for that.
Method = Literal["native", "matmul", "gather"]

_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class SparseBatch:
    """Some rows of a CSR matrix that stays on the device. Build one with `from_scipy`.

    `batch[rows]` chooses rows and copies nothing, also inside `jit`.

    >>> from scipy.sparse import csr_array
    >>> batch = SparseBatch.from_scipy(csr_array([[0, 2, 0], [1, 0, 1]]))
    >>> (batch[jnp.array([1, 0])] @ jnp.array([[1.0], [10.0], [100.0]])).tolist()
    [[101.0], [20.0]]
    """

    starts: jax.Array  # int32 [all rows + 1]
    columns: jax.Array  # int32 [all entries]
    values: jax.Array | None  # float32 [all entries]; None if all are 1
    rows: jax.Array  # int32 [batch]; a negative one is an empty row
    width: int = dataclasses.field(metadata=_STATIC)
    method: Method = dataclasses.field(metadata=_STATIC)
    # XLA needs fixed shapes, so it takes a batch's entries this many at a time.
    capacity: int = dataclasses.field(metadata=_STATIC)
    # If set, no row is longer, and `dense` saves work by padding each row to this.
    longest: int = dataclasses.field(default=0, metadata=_STATIC)
    cores: int = dataclasses.field(default=1, metadata=_STATIC)  # that the native loops may use
    # `SparseLinear` passes its output through each of these, as `hook(batch, output)`.
    hooks: tuple[Callable, ...] = dataclasses.field(default=(), metadata=_STATIC)

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseBatch":
        """All the rows of a matrix.

        Args:
            matrix: Any SciPy sparse matrix or array, [rows, features].
        """
        csr = matrix.tocsr()
        starts, rows = jnp.asarray(csr.indptr, jnp.int32), jnp.arange(csr.shape[0], dtype=jnp.int32)
        columns = jnp.asarray(csr.indices if csr.nnz else [0], jnp.int32)
        values = None if (csr.data == 1).all() else jnp.asarray(csr.data, jnp.float32)
        method: Method = "native" if jax.default_backend() == "cpu" else "gather"
        return cls(starts, columns, values, rows, csr.shape[1], method, capacity=2**16)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.width

    def __getitem__(self, rows: Any) -> "SparseBatch":
        return dataclasses.replace(self, rows=jnp.atleast_1d(jnp.asarray(self.rows)[rows]))

    def with_hook(self, hook: Callable[["SparseBatch", jax.Array], jax.Array]) -> "SparseBatch":
        return dataclasses.replace(self, hooks=(*self.hooks, hook))

    def dense(self) -> jax.Array:
        """float32 [batch, width]"""

        def put(matrix: jax.Array, row: Any, position: Any) -> jax.Array:
            column, value = self._at(position)
            return matrix.at[row, column].add(value, mode="drop")

        matrix = jnp.zeros(self.shape, jnp.float32)
        if self.longest:
            firsts, lengths = (array[:, None] for array in self._spans())
            slots, row = jnp.arange(self.longest)[None], jnp.arange(len(self.rows))[:, None]
            matrix = put(matrix, row, jnp.where(slots < lengths, firsts + slots, len(self.columns)))
        else:
            matrix = self._reduce_entries(put, matrix)
        # Without the barrier, XLA builds a second matrix for the transpose.
        return jax.lax.optimization_barrier(matrix)

    def __matmul__(self, table: jax.Array) -> jax.Array:
        return _times(dataclasses.replace(self, hooks=()), table)

    def add_transposed_times(self, table: jax.Array, per_row: jax.Array) -> jax.Array:
        """`table + self.T @ per_row`"""
        if self.method == "native":
            parts = sparse_products.parts_for(self.capacity, per_row.shape[1], self.cores)
            return sparse_products.add_transposed_times(table, self._arrays, per_row, parts)
        if self.method == "matmul":
            return table + self.dense().T @ per_row

        def add(table: jax.Array, row: jax.Array, position: jax.Array) -> jax.Array:
            column, value = self._at(position)
            return table.at[column].add(value[:, None] * _rows_of(per_row, row), mode="drop")

        return self._reduce_entries(add, table)

    @property
    def _arrays(self) -> tuple:
        return self.starts, self.columns, self.values, self.rows

    def _reduce_entries(self, add: Callable, total: jax.Array) -> jax.Array:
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

    def _at(self, position: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Column and value. Past the last entry, the column is out of bounds."""
        column = self.columns.at[position].get(mode="fill", fill_value=self.width)
        if self.values is None:
            return column, jnp.ones(position.shape, jnp.float32)
        return column, _rows_of(self.values, position)


def _rows_of(array: jax.Array, rows: jax.Array) -> jax.Array:
    return jnp.asarray(array).at[rows].get(mode="fill", fill_value=0)


@jax.custom_vjp
def _times(batch: SparseBatch, table: jax.Array) -> jax.Array:
    if batch.method == "native":
        parts = sparse_products.parts_for(batch.capacity, table.shape[1], batch.cores)
        return sparse_products.times(batch._arrays, table, parts)
    if batch.method == "matmul":
        return batch.dense() @ table

    def add(product: jax.Array, row: jax.Array, position: jax.Array) -> jax.Array:
        column, value = batch._at(position)
        terms = value[:, None] * _rows_of(table, column)
        return product.at[row].add(terms, mode="drop", indices_are_sorted=True)

    return batch._reduce_entries(add, jnp.zeros((len(batch.rows), table.shape[1]), table.dtype))


def _times_forward(batch: Any, table: Any) -> tuple[jax.Array, tuple]:
    learns_values = batch.values is not None and batch.values.perturbed
    batch, table = jax.custom_derivatives.custom_vjp_primal_tree_values((batch, table))
    return _times(batch, table), (batch, table if learns_values else None)


def _times_backward(saved: tuple, per_row: jax.Array) -> tuple[Any, jax.Array]:
    batch, table = saved
    zeros = jnp.zeros((batch.width, per_row.shape[1]), per_row.dtype)
    d_table = batch.add_transposed_times(zeros, per_row)
    if table is None:
        return None, d_table

    def add(d_values: jax.Array, row: jax.Array, position: jax.Array) -> jax.Array:
        slopes = (_rows_of(table, batch._at(position)[0]) * _rows_of(per_row, row)).sum(axis=1)
        return d_values.at[position].add(slopes, mode="drop")

    d_values = batch._reduce_entries(add, jnp.zeros_like(batch.values))
    return dataclasses.replace(
        batch, starts=None, columns=None, rows=None, values=d_values
    ), d_table


_times.defvjp(_times_forward, _times_backward, symbolic_zeros=True)


class SparseLinear(nnx.Module):
    """`nnx.Linear` for a `SparseBatch`, or for dense rows. A model that holds one gets the former.

    Args:
        in_features: The width of an input row.
        out_features: The width of an output row.
        rngs: Draws the kernel.
        kernel_init: An initializer, as for `nnx.Linear`.

    >>> from scipy.sparse import eye_array
    >>> SparseLinear(100, 16, rngs=nnx.Rngs(0))(SparseBatch.from_scipy(eye_array(4, 100))).shape
    (4, 16)
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        rngs: nnx.Rngs,
        kernel_init: Callable = jax.nn.initializers.glorot_uniform(),  # noqa: B008
    ) -> None:
        self.kernel = nnx.Param(
            kernel_init(rngs.params(), (in_features, out_features), jnp.float32)
        )
        self.bias = nnx.Param(jnp.zeros(out_features, jnp.float32))

    def __call__(self, x: Any) -> jax.Array:
        x = SparseBatch.from_scipy(x) if hasattr(x, "tocsr") else x
        kernel = self.kernel[...]
        if x.shape[-1] != len(kernel):
            raise ValueError(f"The layer takes {len(kernel)} features, not {x.shape[-1]}.")
        output = x @ kernel
        output += jnp.broadcast_to(self.bias[...], output.shape)
        for hook in getattr(x, "hooks", ()):
            output = hook(x, output)
        return output
