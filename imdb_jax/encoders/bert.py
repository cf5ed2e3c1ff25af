"""BERT (Devlin et al., 2019), whose layers are those of Vaswani et al. (2017), section 3.

It is frozen, so it has no dropout. The tokens of all texts lie in one row, `x` [tokens, width],
and only attention and pooling need to know which text a token is from.
"""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from imdb_jax.encoders.card import Sizes
from imdb_jax.encoders.packing import Batch


class Linear(nnx.Module):
    """Multiplies numbers of the kernel's type, which may be bfloat16, and adds in float32."""

    def __init__(self, inputs: int, outputs: int, dtype: DTypeLike) -> None:
        self.kernel = nnx.Param(jnp.zeros((inputs, outputs), dtype))
        self.bias = nnx.Param(jnp.zeros(outputs, jnp.float32))

    def __call__(self, x: Array) -> Array:
        kernel = self.kernel[...]
        product = jnp.dot(x.astype(kernel.dtype), kernel, preferred_element_type=jnp.float32)
        return product + self.bias[None, :]


def layer_norm(sizes: Sizes, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(sizes.width, epsilon=sizes.epsilon, use_fast_variance=False, rngs=rngs)


def gelu(x: Array) -> Array:
    """x times the normal distribution function of x. `jax.nn.gelu` takes twice as long."""
    return x * (1 + jax.lax.erf(x / math.sqrt(2))) / 2


class Embeddings(nnx.Module):
    """A token starts as the sum of three vectors (Devlin et al., figure 2)."""

    def __init__(self, sizes: Sizes, rngs: nnx.Rngs) -> None:
        self.token = nnx.Embed(sizes.vocabulary, sizes.width, rngs=rngs)
        self.segment = nnx.Embed(sizes.segments, sizes.width, rngs=rngs)
        self.position = nnx.Embed(sizes.positions, sizes.width, rngs=rngs)
        self.norm = layer_norm(sizes, rngs)

    @jax.jit
    def __call__(self, ids: Array, positions: Array) -> Array:
        first_segment = jnp.zeros_like(ids)  # a second is for pairs of texts
        return self.norm(self.token(ids) + self.segment(first_segment) + self.position(positions))


class Attention(nnx.Module):
    """softmax(Q Kᵀ / √d) V, for each head and within each text (Vaswani et al., section 3.2)."""

    def __init__(self, sizes: Sizes, dtype: DTypeLike) -> None:
        self.heads = sizes.heads
        self.query = Linear(sizes.width, sizes.width, dtype)
        self.key = Linear(sizes.width, sizes.width, dtype)
        self.value = Linear(sizes.width, sizes.width, dtype)
        self.output = Linear(sizes.width, sizes.width, dtype)

    def __call__(self, x: Array, batch: Batch) -> Array:
        def by_text(y: Array) -> Array:  # [tokens, width] -> [texts, heads, length, d]
            return y.reshape(len(y), self.heads, -1)[batch.places].swapaxes(1, 2)

        q, k, v = by_text(self.query(x)), by_text(self.key(x)), by_text(self.value(x))
        scores = q @ k.mT / math.sqrt(q.shape[-1])  # [texts, heads, length, length]
        scores = jnp.where(batch.is_token[:, None, None, :], scores, -jnp.inf)
        mixed = jax.nn.softmax(scores) @ v
        return self.output(mixed[batch.texts, :, batch.positions].reshape(x.shape))


class Layer(nnx.Module):
    """The left half of figure 1 in Vaswani et al."""

    def __init__(self, sizes: Sizes, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.attention = Attention(sizes, dtype)
        self.attention_norm = layer_norm(sizes, rngs)
        self.up = Linear(sizes.width, sizes.inner_width, dtype)
        self.down = Linear(sizes.inner_width, sizes.width, dtype)
        self.norm = layer_norm(sizes, rngs)

    @jax.jit  # here and not around the whole model, so that one compilation serves every layer
    def __call__(self, x: Array, batch: Batch) -> Array:
        x = self.attention_norm(x + self.attention(x, batch))
        return self.norm(x + self.down(gelu(self.up(x))))


class Bert(nnx.Module):
    def __init__(self, sizes: Sizes, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.embeddings = Embeddings(sizes, rngs)
        self.layers = nnx.List(Layer(sizes, dtype, rngs) for _ in range(sizes.layers))

    def __call__(self, batch: Batch, layers: Sequence[int], pooling: str) -> list[Array]:
        """The texts' vectors [texts, width] after each of the `layers`, which count from 1."""
        states = [self.embeddings(batch.ids, batch.positions)]
        for layer in self.layers[: max(layers)]:
            states.append(layer(states[-1], batch))
        return [POOLINGS[pooling](states[number], batch) for number in layers]


@jax.jit
def mean_of_tokens(x: Array, batch: Batch) -> Array:
    is_token = batch.is_token[:, :, None]
    return jnp.where(is_token, x[batch.places], 0).sum(axis=1) / is_token.sum(axis=1)


@jax.jit
def first_token(x: Array, batch: Batch) -> Array:
    return x[batch.places[:, 0]]


POOLINGS = {"mean": mean_of_tokens, "cls": first_token}
