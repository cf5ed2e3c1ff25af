"""One trial's step and epoch, as pure JAX functions."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike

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
    step_keys: ArrayLike  # [steps]
    input_key: ArrayLike
    input_dropout: ArrayLike | None


@dataclass(frozen=True)
class Program:
    """The static part of a trial. The rest arrives as `traced`: config values by dotted name."""

    config: Config
    network: Network
    own_code: tuple[Callable, ...]  # so that an edited factory makes a new program

    def __hash__(self) -> int:
        return hash(self.config)  # the network takes far longer, and is looked up every epoch

    def initial_state(self, params: Tree, extras: Tree, traced: Tree, rate: jax.Array) -> State:
        # On a CPU, XLA updates a vector four times as fast as a narrow matrix, and in place. The
        # network gives each parameter its shape back, but a researcher's own code may need it.
        shaped = custom_factories(self.config).keys() & {"optimizer.name", "penalty.factory"}
        params = params if shaped else {name: param.ravel() for name, param in params.items()}
        optimizer = optimizers.build(self._config(traced, rate))
        return State(params, extras, optimizer.init(self._dense(params)))

    def epoch(
        self, epoch: Epoch, state: State, traced: Tree, rates: jax.Array
    ) -> tuple[State, tuple[jax.Array, jax.Array, jax.Array]]:
        """Returns the new state, training and validation logits, and the penalty."""
        train, validation = epoch.train, epoch.validation
        if epoch.input_dropout is not None:
            values = jnp.ones(len(train.columns)) if train.values is None else train.values
            mask = dropout_mask(epoch.input_key, 0, values, epoch.input_dropout)
            train = dataclasses.replace(train, values=values * mask)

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
        dense, first = self._dense(state.params), self.network.first_kernel
        shape = dict(self.network.shapes).get(first)
        probe = jnp.zeros((len(labels), shape[1])) if shape else None
        dropout = Dropout(key, config.model.dropout_rates)

        def objective(dense: Tree, probe: jax.Array | None) -> tuple[jax.Array, Any]:
            params, probed = state.params | dense, dataclasses.replace(batch, probe=probe)
            logits, extras = self.network.apply(params, state.extras, probed, dropout)
            loss = (objectives.row_losses(config, logits, labels) * shares).sum()
            return loss + objectives.penalty(config, params), (logits, extras)

        differentiate = jax.grad(objective, argnums=(0, 1), has_aux=True)
        (gradients, d_probe), (logits, extras) = differentiate(dense, probe)
        rate, params = config.optimizer.learning_rate, dict(state.params)
        if config.optimizer.sparse:  # its penalty and decay take effect at the end of the epoch
            params[first] = batch.add_transposed_times(params[first], -rate * d_probe)
        elif first:  # adding the batch's gradient onto the penalty's saves a pass over the kernel
            gradients[first] = batch.add_transposed_times(gradients[first], d_probe)

        updates, optimizer = optimizers.build(config).update(gradients, state.optimizer, dense)
        kept = 1 - rate * config.optimizer.weight_decay
        decayed = dense | {name: dense[name] * kept for name in penalties.kernels(dense)}
        return State(params | optax.apply_updates(decayed, updates), extras, optimizer), logits

    def score(self, params: Tree, extras: Tree, batches: SparseBatch) -> jax.Array:
        def logits(rows: jax.Array) -> jax.Array:
            batch = dataclasses.replace(batches, rows=rows)
            return self.network.apply(params, extras, batch, Dropout())[0]

        return jax.lax.map(logits, batches.rows).ravel()

    def row_losses(self, logits: jax.Array, labels: jax.Array) -> jax.Array:
        return objectives.row_losses(self.config, logits, labels)

    def _config(self, traced: Tree, rate: jax.Array) -> Config:
        return fields.substitute(self.config, {**traced, "optimizer.learning_rate": rate})

    def _dense(self, params: Tree) -> Tree:
        """The parameters that the optimizer sees: all, unless the first kernel's step is sparse."""
        skipped = self.network.first_kernel if self.config.optimizer.sparse else None
        return {name: param for name, param in params.items() if name != skipped}
