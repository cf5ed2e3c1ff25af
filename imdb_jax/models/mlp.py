"""The built-in network.

`baseline/network.py` is the same network in NumPy, and is what scores a saved model. To try another
one, copy this class into a config file and name it in `model.factory`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
from flax import nnx

from imdb_jax import randomness
from imdb_jax.models.sparse import SparseLinear


@dataclass(frozen=True)
class Dropout:
    """Applies `model.dropout` in training. The rates are traced, so new ones compile nothing."""

    key: jax.Array | None = None  # None outside training
    rates: Sequence[float | jax.Array] = ()  # one for each hidden layer

    def __call__(self, hidden: jax.Array, layer: int) -> jax.Array:
        if self.key is None or not self.rates:
            return hidden
        bits = jax.random.key_data(self.key)[-1]
        return hidden * randomness.dropout_mask(bits, layer, hidden, self.rates[layer])


NO_DROPOUT = Dropout()


class MLP(nnx.Module):
    """A multilayer perceptron with ReLU layers, for dense rows or a `SparseBatch`.

    Args:
        features: The width of an input row.
        hidden: The width of each hidden layer. `()` gives a linear model.
        outputs: 1 for two classes, and otherwise the number of classes.
        rngs: Draws the initial weights, which are Glorot uniform.
        seed: Start from the weights that a run with this seed starts from, and not from `rngs`.

    >>> model = MLP(100, (16, 16), 1, rngs=nnx.Rngs(0))
    >>> model(jax.numpy.ones((4, 100))).shape
    (4, 1)
    """

    def __init__(
        self,
        features: int,
        hidden: Sequence[int],
        outputs: int,
        *,
        rngs: nnx.Rngs,
        seed: int | None = None,
    ) -> None:
        sizes, layers = [features, *hidden, outputs], []
        for index in range(len(sizes) - 1):
            linear = SparseLinear if index == 0 else nnx.Linear
            init = _glorot_uniform(seed, index)
            layers.append(linear(sizes[index], sizes[index + 1], kernel_init=init, rngs=rngs))
        self.hidden = nnx.List(layers[:-1])
        self.output = layers[-1]

    def __call__(self, x: Any, dropout: Dropout = NO_DROPOUT) -> jax.Array:
        """From [rows, features] to [rows, outputs]."""
        for index, layer in enumerate(self.hidden):
            x = dropout(jax.nn.relu(layer(x)), index)
        return self.output(x)


def _glorot_uniform(seed: int | None, layer: int) -> Any:
    if seed is None:
        return jax.nn.initializers.glorot_uniform()
    return lambda _, shape, dtype: jax.device_put(randomness.glorot_uniform(seed, layer, *shape))
