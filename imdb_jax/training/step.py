"""One trial's step and epoch, as pure JAX functions."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from imdb_jax.baseline import penalties
from imdb_jax.config import fields
from imdb_jax.config.conflicts import custom_factories
from imdb_jax.config.schema import Config
from imdb_jax.models import objectives, optimizers
from imdb_jax.models.mlp import Dropout
from imdb_jax.models.network import Network, Tree
from imdb_jax.models.sparse import SparseBatch
from imdb_jax.randomness import PADDING, dropout_mask


class State(NamedTuple):
    params: Tree
    extras: Tree  # variables that are not trained, such as batch statistics
    optimizer: optax.OptState


class Epoch(NamedTuple):
    """What a cohort's trials share. In both splits, `rows` is [steps, batch]."""

    train: SparseBatch
    labels: jax.Array  # [training rows]
    importance: jax.Array  # [2]: the weight of each class
    validation: SparseBatch | None
    step_keys: jax.Array  # [steps]
    input_key: jax.Array
    input_dropout: jax.Array | None


@dataclass(frozen=True)
class Program:
    """The static part of a trial. The rest arrives as `traced`: config values by dotted name."""

    config: Config
    network: Network

    def initial_state(self, params: Tree, extras: Tree, traced: Tree, rate: jax.Array) -> State:
        dense = self._dense(params)
        if not custom_factories(self.config).keys() & {"optimizer.name", "penalty.factory"}:
            # The built-in ones ignore shapes, and on a CPU XLA updates a vector four times as
            # fast as a narrow matrix. The network gives each parameter its shape back.
            dense = {name: param.ravel() for name, param in dense.items()}
        optimizer = optimizers.build(self._config(traced, rate))
        return State(params | dense, extras, optimizer.init(dense))

    def epoch(
        self, state: State, traced: Tree, rates: jax.Array, epoch: Epoch
    ) -> tuple[State, tuple[jax.Array, jax.Array, jax.Array]]:
        """Returns the new state, training and validation logits, and the penalty."""
        train, validation = epoch.train, epoch.validation
        if epoch.input_dropout is not None:
            mask = dropout_mask(epoch.input_key, 0, train.values, epoch.input_dropout)
            train = dataclasses.replace(train, values=train.values * mask)

        labels, real = epoch.labels[train.rows], train.rows != PADDING
        shares = epoch.importance[labels.astype(int)] * real / real.sum(axis=1, keepdims=True)

        def step(state: State, inputs: tuple) -> tuple[State, jax.Array]:
            rows, labels, shares, key, rate = inputs
            batch = dataclasses.replace(train, rows=rows)
            return self.step(state, self._config(traced, rate), batch, labels, shares, key)

        state, logits = jax.lax.scan(
            step, state, (train.rows, labels, shares, epoch.step_keys, rates)
        )

        config = self._config(traced, rates[-1])
        for name in state.params.keys() - self._dense(state.params):
            shrunk = penalties.shrink_for_epoch(state.params[name], rates.sum(), config)
            state = state._replace(params=state.params | {name: shrunk})
        scores = self.score(state.params, state.extras, validation) if validation else jnp.zeros(0)
        return state, (logits.ravel(), scores, objectives.penalty(config, state.params))

    def step(
        self,
        state: State,
        config: Config,
        batch: SparseBatch,
        labels: jax.Array,
        shares: jax.Array,
        key: jax.Array,
    ) -> tuple[State, jax.Array]:
        """`shares` is each row's weight in the mean loss: zero for padding."""
        dense = self._dense(state.params)
        sparse = {name: param for name, param in state.params.items() if name not in dense}
        probe = next((jnp.zeros((len(labels), k.shape[1])) for k in sparse.values()), None)
        dropout = Dropout(key, config.model.dropout_rates)

        def objective(dense: Tree, probe: jax.Array | None) -> tuple[jax.Array, Any]:
            probed = dataclasses.replace(batch, probe=probe)
            logits, extras = self.network.apply(dense | sparse, state.extras, probed, dropout)
            loss = (objectives.row_losses(config, logits, labels) * shares).sum()
            # `sparse` is a constant here: its penalty takes effect at the end of the epoch.
            return loss + objectives.penalty(config, dense | sparse), (logits, extras)

        differentiate = jax.grad(objective, argnums=(0, 1), has_aux=True)
        (gradients, d_probe), (logits, extras) = differentiate(dense, probe)
        updates, optimizer = optimizers.build(config).update(gradients, state.optimizer, dense)

        rate = config.optimizer.learning_rate
        kept = 1 - rate * config.optimizer.weight_decay
        decayed = dense | {name: dense[name] * kept for name in penalties.kernels(dense)}
        params = optax.apply_updates(decayed, updates)
        params |= {
            name: batch.add_transposed_times(k, -rate * d_probe) for name, k in sparse.items()
        }
        return State(params, extras, optimizer), logits

    def score(self, params: Tree, extras: Tree, batches: SparseBatch) -> jax.Array:
        def logits(rows: jax.Array) -> jax.Array:
            batch = dataclasses.replace(batches, rows=rows)
            return self.network.apply(params, extras, batch, Dropout())[0]

        return jax.lax.map(logits, batches.rows).ravel()

    def _config(self, traced: Tree, rate: jax.Array) -> Config:
        return fields.substitute(self.config, {**traced, "optimizer.learning_rate": rate})

    def _dense(self, params: Tree) -> Tree:
        """The parameters that the optimizer sees: all, unless the first kernel's step is sparse."""
        skipped = self.network.sparse_kernels if self.config.optimizer.sparse else ()
        return {name: param for name, param in params.items() if name not in skipped}
