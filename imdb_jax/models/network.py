"""Any NNX module, built-in or not, as a pure function of flat dictionaries of arrays."""

import inspect
from dataclasses import dataclass
from typing import Any

import jax
from flax import nnx

from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.models.mlp import MLP, Dropout
from imdb_jax.models.sparse import SparseBatch, SparseLinear

Tree = dict[str, Any]  # arrays under dotted names, such as `hidden.0.kernel`


@dataclass(frozen=True)
class Network:
    """A module's structure without its numbers. Equal networks compile to the same program."""

    training: nnx.GraphDef
    scoring: nnx.GraphDef
    paths: tuple[tuple, ...]
    shapes: tuple[tuple[str, tuple[int, ...]], ...]  # of each parameter, by name
    key_names: frozenset[str]  # random keys, which are kept as plain integers
    sparse_kernels: tuple[str, ...]
    takes_dropout: bool

    @property
    def first_kernel(self) -> str:
        """The sparse layer's, if there is exactly one. Otherwise empty."""
        return self.sparse_kernels[0] if len(self.sparse_kernels) == 1 else ""

    def shaped(self, params: Tree) -> Tree:
        return {name: params[name].reshape(shape) for name, shape in self.shapes}

    def apply(
        self, params: Tree, extras: Tree, batch: SparseBatch, dropout: Dropout
    ) -> tuple[jax.Array, Tree]:
        """Returns a logit per row, and the new values of the variables that are not trained."""
        keys = {name: jax.random.wrap_key_data(extras[name]) for name in self.key_names}
        arrays = self.shaped(params) | extras | keys
        state = nnx.from_flat_state({path: arrays[_name(path)] for path in self.paths})
        module = nnx.merge(self.scoring if dropout.key is None else self.training, state)
        x = batch if self.sparse_kernels else batch.dense()
        logits = module(x, dropout=dropout) if self.takes_dropout else module(x)
        rows = len(batch.rows)
        if logits.shape not in ((rows,), (rows, 1)):
            raise UserError(f"The model must return one logit per row, not shape {logits.shape}.")
        return logits.reshape(rows), _arrays(nnx.state(module, nnx.Not(nnx.Param)))


def build(config: Config, features: int, source: str = "") -> tuple[Network, Tree, Tree]:
    """Returns the network, its initial parameters, and its other variables.

    `source` stands in for the file that `model.factory` names.
    """
    name = config.model.factory
    factory = (
        factories.find_in_source(name, source) if source else factories.find(name, {"mlp": MLP})
    )
    module = factory(config, features, nnx.Rngs(config.seed))
    if not isinstance(module, nnx.Module):
        raise UserError(f"{config.model.factory} must return a flax.nnx.Module.")
    layers: dict[tuple, nnx.Module] = dict(nnx.iter_modules(module))
    sparse = [
        (*path, "kernel") for path, layer in layers.items() if isinstance(layer, SparseLinear)
    ]
    takes_dropout = "dropout" in inspect.signature(module.__call__).parameters
    has_dropout = takes_dropout or any(isinstance(layer, nnx.Dropout) for layer in layers.values())
    if config.model.dropout and not has_dropout:
        raise UserError(f"model.dropout is set, but {config.model.factory} has no dropout.")
    if config.optimizer.sparse and len(sparse) != 1:
        raise UserError("optimizer.sparse needs a model with exactly one SparseLinear layer.")

    module.eval()
    scoring = nnx.graphdef(module)
    module.train()
    training = nnx.graphdef(module)
    params, extras = nnx.state(module, nnx.Param), nnx.state(module, nnx.Not(nnx.Param))
    variables = dict(nnx.to_flat_state(nnx.state(module)))
    network = Network(
        training,
        scoring,
        paths=tuple(variables),
        shapes=tuple((name, array.shape) for name, array in _arrays(params).items()),
        key_names=frozenset(_name(path) for path, v in variables.items() if _is_key(_value(v))),
        sparse_kernels=tuple(map(_name, sparse)),
        takes_dropout=takes_dropout,
    )
    return network, _arrays(params), _arrays(extras)


def _arrays(state: nnx.State) -> Tree:
    arrays = {_name(path): _value(variable) for path, variable in nnx.to_flat_state(state)}
    return {name: jax.random.key_data(a) if _is_key(a) else a for name, a in arrays.items()}


def _value(variable: Any) -> Any:
    return variable.get_value() if isinstance(variable, nnx.Variable) else variable


def _is_key(array: Any) -> bool:
    return jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)


def _name(path: tuple) -> str:
    return ".".join(map(str, path))
