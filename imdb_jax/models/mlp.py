"""The built-in network."""

import itertools
from dataclasses import dataclass

import jax
from flax import nnx

from imdb_jax import randomness
from imdb_jax.config.schema import Config
from imdb_jax.models.sparse import SparseBatch, SparseLinear


@dataclass(frozen=True)
class Dropout:
    """Applies `model.dropout` in training. The rates are traced, so new ones compile nothing."""

    key: jax.Array | None = None  # None outside training
    rates: tuple[float | jax.Array, ...] = ()

    def __call__(self, hidden: jax.Array, layer: int) -> jax.Array:
        if self.key is None:
            return hidden
        return hidden * randomness.dropout_mask(self.key, layer, hidden, self.rates[layer])


class MLP(nnx.Module):
    """ReLU layers of the widths in `model.hidden`, then one logit."""

    def __init__(self, config: Config, features: int, rngs: nnx.Rngs) -> None:
        def layer(index: int, shape: tuple[int, int]) -> nnx.Module:
            kind = SparseLinear if index == 0 else nnx.Linear
            # The NumPy baseline starts from these same weights.
            kernel = randomness.glorot_uniform(config.seed, index, *shape)
            return kind(*shape, kernel_init=lambda *_: kernel, rngs=rngs)

        shapes = itertools.pairwise([features, *config.model.hidden, 1])
        *hidden, self.output = itertools.starmap(layer, enumerate(shapes))
        self.hidden = nnx.List(hidden)

    def __call__(self, batch: SparseBatch, dropout: Dropout) -> jax.Array:
        x: SparseBatch | jax.Array = batch
        for index, layer in enumerate(self.hidden):
            x = dropout(jax.nn.relu(layer(x)), index)
        return self.output(x)
