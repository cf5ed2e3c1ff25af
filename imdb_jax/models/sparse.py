"""The layer that multiplies a sparse batch. Stored models' code imports both from here."""

from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
from flax import nnx

from imdb_jax.models.sparse_batch import SparseBatch
from imdb_jax.models.sparse_pattern import Method

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix

__all__ = ["Method", "SparseBatch", "SparseLinear"]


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
        kernel_init: nnx.Initializer = jax.nn.initializers.glorot_uniform(),  # noqa: B008
    ) -> None:
        self.kernel = nnx.Param(
            kernel_init(rngs.params(), (in_features, out_features), jnp.float32)
        )
        self.bias = nnx.Param(jnp.zeros(out_features, jnp.float32))

    def __call__(self, x: "SparseBatch | jax.Array | sparray | spmatrix") -> jax.Array:
        x = SparseBatch.from_scipy(x) if hasattr(x, "tocsr") else x
        kernel = self.kernel[...]
        if x.shape[-1] != len(kernel):
            raise ValueError(f"The layer takes {len(kernel)} features, not {x.shape[-1]}.")
        output = x @ kernel
        output += jnp.broadcast_to(self.bias[...], output.shape)
        for hook in getattr(x, "hooks", ()):
            output = hook(x, output)
        return output
