"""One trial's epoch as a pure JAX function: a scan of the step, then validation."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike

from imdb_jax.config import factories, fields
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.models import objectives, optax_rules
from imdb_jax.models.device_rows import Features, select, with_dropout
from imdb_jax.models.functional import PureModule, Tree
from imdb_jax.models.mlp import Dropout
from imdb_jax.native import fusion
from imdb_jax.randomness import PADDING
from imdb_jax.scoring.task import Task
from imdb_jax.training import layer_stats, sparse_step
from imdb_jax.training.step import Batch, Step, TrainState


class Saved(NamedTuple):
    """The arrays of a `TrainState` that outlive a step."""

    params: Tree
    opt_state: optax.OptState
    batch_stats: Tree
    extra: Any


class PerRow(NamedTuple):
    """What a batch takes of each training row beside its features. Padding reads the last item."""

    labels: jax.Array
    weights: jax.Array | None  # None if all are 1
    ids: jax.Array
    extras: Tree


class EpochData(NamedTuple):
    """What a cohort's trials share. In both splits, `rows` is [steps, batch]."""

    train: Features
    per_row: PerRow
    scored: Features | None
    step_keys: ArrayLike  # uint32 [steps]
    input_key: ArrayLike
    input_dropout: ArrayLike | None


@dataclass(frozen=True)
class Trainer:
    """The static part of a trial. The rest arrives as `traced`: config values by dotted name."""

    config: Config
    model: PureModule
    task: Task
    built_in_step: Callable
    own_code: tuple[Callable, ...]  # so that an edited factory is compiled again
    source_rows: int  # for a step's factory that asks how many ids there are, and otherwise 0
    shrinks: bool  # whether sparse steps leave a penalty or a decay for the epoch's end

    def __hash__(self) -> int:
        return hash(self.config)  # the model takes far longer, and is looked up every epoch

    def epoch(self, data: EpochData, saved: Saved, traced: Tree, rates: jax.Array) -> Any:
        """Returns the new state, and the fields of `EpochOutput`."""
        train = data.train
        if data.input_dropout is not None:  # one mask serves the epoch, since each row comes once
            train = with_dropout(train, data.input_key, data.input_dropout)

        def step(saved: Saved, inputs: tuple) -> tuple[Saved, Tree]:
            rows, key, rate = inputs
            state = self.state(saved, traced, rate)
            state, metrics = self._step(state, self._batch(data, train, rows), key)
            return _saved(state), metrics

        def end_epoch(saved: Saved, rates: jax.Array) -> tuple[Saved, None]:
            return _saved(sparse_step.end_epoch(self.state(saved, traced, rates[-1]), rates)), None

        keys = jax.vmap(functools.partial(jax.random.key, impl="threefry2x32"))(data.step_keys)
        scan: Callable = jax.lax.scan
        if train.method == "native":  # on a CPU
            scan = functools.partial(fusion.scan, cores=train.cores)
        saved, metrics = scan(step, saved, (train.rows, keys, rates))
        if self.shrinks:  # as a scan of one step, so that it too is done in place
            saved, _ = scan(end_epoch, saved, rates[None])
        state = self.state(saved, traced, rates[-1])

        params, train_logits = self._step_of(state.config).eval_params(state), metrics.pop("logits")
        logits, scalars = self._evaluate(params, state.batch_stats, data.scored)
        scalars |= jax.tree.map(jnp.mean, metrics)
        return _saved(state), (_joined(train_logits), logits, state.penalty(params), scalars)

    def _step(self, state: TrainState, batch: Batch, key: jax.Array) -> tuple[TrainState, Tree]:
        own, name = self._step_of(state.config), self.config.train.step
        if own.train is None:
            state, metrics = self.built_in_step(state, batch, key, own.loss)
        elif self.config.optimizer.sparse:
            raise UserError(
                f"{name} replaces the whole step, and so does optimizer.sparse. "
                "Set optimizer.sparse=false, or replace only the loss, with Step(loss=...)."
            )
        else:
            state, metrics = _checked(own.train(state, batch, key), batch, name)
        if self.config.train.layer_stats:
            metrics |= layer_stats.norms("gradient", state.grads or {})
        return state, metrics

    def _step_of(self, config: Config) -> Step:
        if not config.train.step:
            return Step()
        factory = factories.find(config.train.step)
        factories.require_factory("train.step", factory)
        step = factory(config, **factories.asked_for(factory, rows=self.source_rows))
        if not (isinstance(step, Step) or callable(step)):
            raise UserError(f"{config.train.step} must return a function or an imdb_jax.Step.")
        return step if isinstance(step, Step) else Step(step)

    def _batch(self, data: EpochData, train: Features, rows: jax.Array) -> Batch:
        own, real = jax.tree.map(lambda column: column[rows], data.per_row), rows != PADDING
        weights = (real if own.weights is None else own.weights) / real.sum()
        return Batch(
            select(train, rows), self.task.targets(own.labels), weights, own.ids, own.extras
        )

    def _evaluate(self, params: Tree, batch_stats: Tree, scored: Features | None) -> Any:
        records = self.config.train.layer_stats
        scalars = layer_stats.norms("weight", params) if records else {}
        if scored is None:
            return jnp.zeros(0), scalars

        def score(rows: jax.Array) -> tuple[jax.Array, list[jax.Array]]:
            batch, watcher = select(scored, rows), _Watcher()
            outputs, _ = self.model.apply(params, batch_stats, batch, watcher)
            real = (rows != PADDING)[:, None]
            active = [((h != 0) & real).any(axis=0) for h in watcher.seen if records]
            return self.task.logits(outputs), active

        logits, active = jax.lax.map(score, scored.rows)
        return _joined(logits), scalars | layer_stats.dead_units(active)

    def state(self, saved: Saved, traced: Tree, rate: Any) -> TrainState:
        config = fields.substitute(self.config, {**traced, "optimizer.learning_rate": rate})
        tx = optax_rules.build(config, self.model.regularized)
        return TrainState(*saved, self.model, tx, self.task, config)

    def initial_state(self, params: Tree, batch_stats: Tree, traced: Tree, rate: Any) -> Saved:
        state = self.state(Saved(params, (), batch_stats, ()), traced, rate)
        skipped = self.model.sparse_kernels if self.config.optimizer.sparse else ()
        dense = {name: param for name, param in params.items() if name not in skipped}
        return Saved(
            params, state.tx.init(dense), batch_stats, self._step_of(state.config).init(params)
        )

    def eval_params(self, saved: Saved, traced: Tree, rate: Any) -> Tree:
        state = self.state(saved, traced, rate)
        return self._step_of(state.config).eval_params(state)

    def lost_gradient(self, data: EpochData, saved: Saved) -> jax.Array:
        rates = {"model.dropout": (0.0,) * len(self.config.model.hidden)}
        state = self.state(saved, rates, 0.0)
        batch = self._batch(data, data.train, data.train.rows[0])
        return sparse_step.lost_gradient(state, batch, self._step_of(state.config).loss)

    def row_losses(self, logits: jax.Array, labels: jax.Array) -> jax.Array:
        return objectives.row_losses(self.config, self.task, logits, self.task.targets(labels))


@dataclass(frozen=True)
class _Watcher(Dropout):
    """Stands where dropout does, to see each hidden layer's output."""

    seen: list[jax.Array] = dataclasses.field(default_factory=list)

    def __call__(self, hidden: jax.Array, layer: int) -> jax.Array:
        self.seen.append(hidden)
        return hidden


def _checked(result: Any, batch: Batch, name: str) -> tuple[TrainState, Tree]:
    match result:
        case (TrainState(), {"logits": logits, **others}):
            scalars: list[Any] = list(others.values())
            if logits.shape == batch.labels.shape and not any(map(jnp.ndim, scalars)):
                return result
    raise UserError(
        f"The step of {name} must return (state, metrics), where metrics holds `logits`, in the "
        "shape of the labels, and otherwise scalars."
    )


def _saved(state: TrainState) -> Saved:
    return Saved(state.params, state.opt_state, state.batch_stats, state.extra)


def _joined(batches: jax.Array) -> jax.Array:
    return batches.reshape(-1, *batches.shape[2:])
