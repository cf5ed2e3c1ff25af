"""A batch of dense rows on the device, which a first layer takes as it takes a sparse one."""

import dataclasses
from collections.abc import Callable
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class DenseBatch:
    """Some rows of a matrix that stays on the device. Its methods are those of `SparseBatch`."""

    values: jax.Array  # float32 [all rows, width]
    rows: jax.Array  # int32 [batch]; a negative one is an empty row
    hooks: tuple[Callable, ...] = dataclasses.field(default=(), metadata={"static": True})

    method: ClassVar[str] = "matmul"
    cores: ClassVar[int] = 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.values.shape[1]

    def __getitem__(self, rows: ArrayLike | slice) -> "DenseBatch":
        return dataclasses.replace(self, rows=jnp.atleast_1d(jnp.asarray(self.rows)[rows]))

    def with_hook(self, hook: Callable[["DenseBatch", jax.Array], jax.Array]) -> "DenseBatch":
        return dataclasses.replace(self, hooks=(*self.hooks, hook))

    def values_or_ones(self) -> jax.Array:
        return self.values

    def with_values(self, values: jax.Array) -> "DenseBatch":
        return dataclasses.replace(self, values=values)

    def dense(self) -> jax.Array:
        """float32 [batch, width]"""
        return jnp.where(self.rows[:, None] >= 0, jnp.asarray(self.values)[self.rows], 0)

    def __matmul__(self, table: jax.Array) -> jax.Array:
        return self.dense() @ table

    def add_transposed_times(self, table: jax.Array, per_row: jax.Array) -> jax.Array:
        """`table + self.T @ per_row`"""
        return table + self.dense().T @ per_row
