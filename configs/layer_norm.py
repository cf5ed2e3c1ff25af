"""Does layer normalization help? An example of a Flax module of your own, on the sparse layer.

    python -m imdb_jax.main --config layer_norm

Expect a validation loss near 0.30 within three epochs.
"""

import itertools

import jax
from flax import nnx
from ml_collections import ConfigDict

from imdb_jax import UserError, load_config
from imdb_jax.config.schema import Config
from imdb_jax.models.mlp import Dropout
from imdb_jax.models.sparse import SparseBatch, SparseLinear


class NormalizedMLP(nnx.Module):
    def __init__(self, config: Config, features: int, rngs: nnx.Rngs, outputs: int) -> None:
        widths = config.model.hidden
        if not widths:
            raise UserError("layer_norm needs at least one width in model.hidden.")
        first = SparseLinear(features, widths[0], rngs=rngs)
        rest = [nnx.Linear(*shape, rngs=rngs) for shape in itertools.pairwise(widths)]
        self.hidden = nnx.List([first, *rest])
        self.norms = nnx.List([nnx.LayerNorm(width, rngs=rngs) for width in widths])
        self.output = nnx.Linear(widths[-1], outputs, rngs=rngs)

    def __call__(self, x: SparseBatch, dropout: Dropout) -> jax.Array:
        for index, (layer, norm) in enumerate(zip(self.hidden, self.norms, strict=True)):
            x = dropout(jax.nn.relu(norm(layer(x))), index)
        return self.output(x)


def get_config() -> ConfigDict:
    config = load_config("baseline")
    config.model.factory = "layer_norm.py:NormalizedMLP"
    config.train.early_stop = 3
    return config
