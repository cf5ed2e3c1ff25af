"""Any NNX module, built-in or not, as a pure function of flat dictionaries of arrays."""

import inspect
from dataclasses import dataclass
from typing import Any

import jax
from flax import nnx

from imdb_jax import forks
from imdb_jax.baseline.penalties import Regularized
from imdb_jax.config import factories
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.models import objectives
from imdb_jax.models.device_rows import Features
from imdb_jax.models.mlp import MLP, NO_DROPOUT, Dropout
from imdb_jax.models.sparse import SparseLinear

Tree = dict[str, Any]  # arrays under dotted names, such as `hidden.0.kernel`


@dataclass(frozen=True)
class PureModule:
    """A module's structure without its numbers. Equal ones compile to the same program."""

    training: nnx.GraphDef
    scoring: nnx.GraphDef
    paths: tuple[tuple, ...]
    outputs: int
    key_names: frozenset[str]  # random keys, which are kept as plain integers
    sparse_kernels: tuple[str, ...]
    takes_dropout: bool
    regularized: Regularized

    def merge(self, params: Tree, batch_stats: Tree, *, training: bool) -> nnx.Module:
        keys = {name: jax.random.wrap_key_data(batch_stats[name]) for name in self.key_names}
        arrays = params | batch_stats | keys
        state = nnx.from_flat_state({path: arrays[_name(path)] for path in self.paths})
        return nnx.merge(self.training if training else self.scoring, state)

    def apply(
        self, params: Tree, batch_stats: Tree, x: Any, dropout: Dropout = NO_DROPOUT
    ) -> tuple[jax.Array, Tree]:
        """Returns [rows, outputs], and the new values of the variables that are not trained."""
        module, rows = self.merge(params, batch_stats, training=dropout.key is not None), x.shape[0]
        if isinstance(x, Features) and not self.sparse_kernels:
            if x.hooks:
                raise UserError("This step changes the first layer, so that must be SparseLinear.")
            x = x.dense()
        outputs = module(x, dropout=dropout) if self.takes_dropout else module(x)
        if outputs.shape[:1] != (rows,) or outputs.size != rows * self.outputs:
            wanted = "one logit" if self.outputs == 1 else f"{self.outputs} logits"
            raise UserError(
                f"The model must return {wanted} per row, not shape {outputs.shape}. A factory "
                "with a parameter named `outputs` is told how many."
            )
        return outputs.reshape(rows, -1), _arrays(nnx.state(module, nnx.Not(nnx.Param)))


def mlp(config: Config, features: int, rngs: nnx.Rngs, outputs: int) -> MLP:
    return MLP(features, config.model.hidden, outputs, rngs=rngs, seed=config.seed)


def build(
    config: Config, features: int, outputs: int, source: str = ""
) -> tuple[PureModule, Tree, Tree]:
    """Returns the config's module, its initial parameters, and its other variables.

    `source` stands in for the file that `model.factory` names.
    """
    forks.require_threads()
    name = config.model.factory
    factory = (
        factories.find_in_source(name, source) if source else factories.find(name, {"mlp": mlp})
    )
    module = factory(
        config, features, nnx.Rngs(config.seed), **factories.asked_for(factory, outputs=outputs)
    )
    if not isinstance(module, nnx.Module):
        raise UserError(f"{name} must return a flax.nnx.Module.")
    layers: dict[tuple, nnx.Module] = dict(nnx.iter_modules(module))
    sparse = [
        (*path, "kernel") for path, layer in layers.items() if isinstance(layer, SparseLinear)
    ]
    takes_dropout = "dropout" in inspect.signature(module.__call__).parameters
    has_dropout = takes_dropout or any(isinstance(layer, nnx.Dropout) for layer in layers.values())
    if config.model.dropout and not has_dropout:
        raise UserError(f"model.dropout is set, but {name} has no dropout.")
    if config.optimizer.sparse and len(sparse) != 1:
        raise UserError("optimizer.sparse needs a model with exactly one SparseLinear layer.")

    module.eval()
    scoring = nnx.graphdef(module)
    module.train()
    variables = dict(nnx.to_flat_state(nnx.state(module)))
    params = _arrays(nnx.state(module, nnx.Param))
    pure = PureModule(
        nnx.graphdef(module),
        scoring,
        paths=tuple(variables),
        outputs=outputs,
        key_names=frozenset(_name(path) for path, v in variables.items() if is_key(_value(v))),
        sparse_kernels=tuple(map(_name, sparse)),
        takes_dropout=takes_dropout,
        regularized=objectives.regularized(module, params),
    )
    return pure, params, _arrays(nnx.state(module, nnx.Not(nnx.Param)))


def _arrays(state: nnx.State) -> Tree:
    arrays = {_name(path): _value(variable) for path, variable in nnx.to_flat_state(state)}
    return {name: jax.random.key_data(a) if is_key(a) else a for name, a in arrays.items()}


def _value(variable: Any) -> Any:
    return variable.get_value() if isinstance(variable, nnx.Variable) else variable


def is_key(array: Any) -> bool:
    return hasattr(array, "dtype") and jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)


def _name(path: tuple) -> str:
    return ".".join(map(str, path))
