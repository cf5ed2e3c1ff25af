"""A batch of sparse rows on the device, and the layer that multiplies it."""

import dataclasses
from collections.abc import Callable
from typing import Literal

import jax
import jax.numpy as jnp
from flax import nnx

from imdb_jax.kernels import sparse_products

# kernel: Numba, on CPU. matmul: dense rows, so a cohort is one wide product. gather: plain XLA
# for vocabularies too large for that.
Method = Literal["kernel", "matmul", "gather"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class SparseBatch:
    """Some rows of a CSR matrix that stays on the device. A negative row is an empty one."""

    starts: jax.Array  # int32 [all rows + 1]
    columns: jax.Array  # int32 [all entries]
    values: jax.Array | None  # float32 [all entries]; None if all are 1
    rows: jax.Array  # int32 [batch]
    width: int = dataclasses.field(metadata={"static": True})
    method: Method = dataclasses.field(metadata={"static": True})
    # Plain XLA needs fixed shapes. For `gather`, these rows have no more than `capacity` entries.
    capacity: int = dataclasses.field(metadata={"static": True})
    longest: int = dataclasses.field(metadata={"static": True})  # no row has more entries
    # Zeros that `SparseLinear` adds to its product. With them, the step works out the kernel's
    # gradient itself, from theirs, and adds it wherever that is cheapest.
    probe: jax.Array | None = None
    cores: int = dataclasses.field(default=1, metadata={"static": True})  # that the kernel may use

    def dense(self) -> jax.Array:
        """float32 [batch, width]"""
        firsts, lengths = self._spans()
        slots, row = jnp.arange(self.longest)[None], jnp.arange(len(self.rows))[:, None]
        column, value = self._at(firsts[:, None] + slots, slots < lengths[:, None])
        matrix = jnp.zeros((len(self.rows), self.width)).at[row, column].set(value, mode="drop")
        # Without the barrier, XLA builds a second matrix for the transpose.
        return jax.lax.optimization_barrier(matrix)

    def __matmul__(self, table: jax.Array) -> jax.Array:
        return self.dense() @ table if self.method == "matmul" else _times(self, table)

    def add_transposed_times(self, table: jax.Array, per_row: jax.Array) -> jax.Array:
        """`table + self.T @ per_row`. The table may be flat, and keeps its shape."""
        matrix = table.reshape(self.width, per_row.shape[1])
        if self.method == "kernel":
            parts = sparse_products.parts_for(self.capacity, per_row.shape[1], self.cores)
            matrix = sparse_products.add_transposed_times(matrix, self._arrays, per_row, parts)
        elif self.method == "matmul":
            matrix += self.dense().T @ per_row
        else:
            row, column, value = self._entries()
            addends = value[:, None] * per_row.at[row].get(mode="fill", fill_value=0)
            matrix = matrix.at[column].add(addends, mode="drop")
        return matrix.reshape(table.shape)

    @property
    def _arrays(self) -> tuple:
        return self.starts, self.columns, self.values, self.rows

    def _entries(self) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Row, column and value in each of `capacity` slots."""
        firsts, lengths = self._spans()
        ends, slots = jnp.cumsum(lengths), jnp.arange(self.capacity)
        row = jnp.cumsum(jnp.zeros_like(slots).at[ends].add(1, mode="drop"))
        position = slots + (firsts - ends + lengths).at[row].get(mode="clip")
        return row, *self._at(position, slots < ends[-1])

    def _spans(self) -> tuple[jax.Array, jax.Array]:
        firsts = self.starts[self.rows]
        return firsts, jnp.where(self.rows >= 0, self.starts[self.rows + 1] - firsts, 0)

    def _at(self, position: jax.Array, used: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Column and value. Where not `used`, the column is out of bounds."""
        position = jnp.where(used, position, len(self.columns))
        column = self.columns.at[position].get(mode="fill", fill_value=self.width)
        if self.values is None:
            return column, jnp.ones(position.shape)
        return column, self.values.at[position].get(mode="fill", fill_value=0)


@jax.custom_vjp
def _times(batch: SparseBatch, table: jax.Array) -> jax.Array:
    if batch.method == "kernel":
        parts = sparse_products.parts_for(batch.capacity, table.shape[1], batch.cores)
        return sparse_products.times(batch._arrays, table, parts)
    row, column, value = batch._entries()
    terms = value[:, None] * table.at[column].get(mode="fill", fill_value=0)
    return jax.ops.segment_sum(terms, row, len(batch.rows), indices_are_sorted=True)


def _times_gradient(batch: SparseBatch, per_row: jax.Array) -> tuple[None, jax.Array]:
    return None, batch.add_transposed_times(jnp.zeros((batch.width, per_row.shape[1])), per_row)


_times.defvjp(lambda batch, table: (_times(batch, table), batch), _times_gradient)


class SparseLinear(nnx.Module):
    """`nnx.Linear` for a `SparseBatch`. A model that holds one is given sparse batches."""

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
        self.bias = nnx.Param(jnp.zeros(out_features))

    def __call__(self, batch: SparseBatch) -> jax.Array:
        kernel, bias = self.kernel[...], self.bias[...][None]
        if batch.probe is None:
            return batch @ kernel + bias
        return batch @ jax.lax.stop_gradient(kernel) + batch.probe + bias
