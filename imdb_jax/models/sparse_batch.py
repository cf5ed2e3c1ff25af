"""A batch of sparse rows on the device."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from imdb_jax.models import sparse_derivatives
from imdb_jax.models.sparse_pattern import STATIC, Method, Pattern

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class SparseBatch:
    """Some rows of a CSR matrix that stays on the device. Build one with `from_scipy`.

    `batch[rows]` chooses rows and copies nothing, also inside `jit`. Its products work under
    `grad`, `jvp` and `vmap`, nested to any depth, as those of the dense rows do.

    >>> from scipy.sparse import csr_array
    >>> batch = SparseBatch.from_scipy(csr_array([[0, 2, 0], [1, 0, 1]]))
    >>> (batch[jnp.array([1, 0])] @ jnp.array([[1.0], [10.0], [100.0]])).tolist()
    [[101.0], [20.0]]
    """

    starts: jax.Array  # int32 [all rows + 1]
    columns: jax.Array  # int32 [all entries]
    values: jax.Array | None  # float32 [all entries]; None if all are 1
    rows: jax.Array  # int32 [batch]; a negative one is an empty row
    width: int = dataclasses.field(metadata=STATIC)
    method: Method = dataclasses.field(metadata=STATIC)
    # XLA needs fixed shapes, so it takes a batch's entries this many at a time.
    capacity: int = dataclasses.field(metadata=STATIC)
    # If set, no row is longer, and `dense` saves work by padding each row to this.
    longest: int = dataclasses.field(default=0, metadata=STATIC)
    cores: int = dataclasses.field(default=1, metadata=STATIC)  # that the native loops may use
    # `SparseLinear` passes its output through each of these, as `hook(batch, output)`.
    hooks: tuple[Callable, ...] = dataclasses.field(default=(), metadata=STATIC)

    @classmethod
    def from_scipy(cls, matrix: "sparray | spmatrix") -> "SparseBatch":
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

    def __getitem__(self, rows: ArrayLike | slice | list[int]) -> "SparseBatch":
        return dataclasses.replace(self, rows=jnp.atleast_1d(jnp.asarray(self.rows)[rows]))

    def with_hook(self, hook: Callable[["SparseBatch", jax.Array], jax.Array]) -> "SparseBatch":
        return dataclasses.replace(self, hooks=(*self.hooks, hook))

    def values_or_ones(self) -> jax.Array:
        """float32 [all entries]: `values`, also where that is None."""
        return jnp.ones(len(self.columns), jnp.float32) if self.values is None else self.values

    def with_values(self, values: jax.Array) -> "SparseBatch":
        """The same rows with other values, in the shape of `values_or_ones()`."""
        return dataclasses.replace(self, values=values)

    def dense(self) -> jax.Array:
        """float32 [batch, width]"""
        return sparse_derivatives.dense(self._pattern, self.values)

    def __matmul__(self, table: jax.Array) -> jax.Array:
        if table.ndim not in (1, 2) or len(table) < self.width:  # which would lose features
            raise TypeError(f"Cannot multiply a batch of shape {self.shape} by {table.shape}.")
        if table.ndim == 1:
            return (self @ table[:, None])[:, 0]
        return sparse_derivatives.times(self._pattern, self.values, table)

    def add_transposed_times(self, table: jax.Array, per_row: jax.Array) -> jax.Array:
        """`table + self.T @ per_row`"""
        return sparse_derivatives.add_transposed_times(self._pattern, self.values, table, per_row)

    @property
    def _pattern(self) -> Pattern:
        return Pattern(**{f.name: getattr(self, f.name) for f in dataclasses.fields(Pattern)})
