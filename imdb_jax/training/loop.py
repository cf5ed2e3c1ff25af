"""The training loop, for every backend and any size of cohort, and `fit` around it."""

import itertools
import time
from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np

from imdb_jax import machine
from imdb_jax.config import factories
from imdb_jax.config.loading import ConfigLike
from imdb_jax.config.schema import Config
from imdb_jax.data.examples import Dataset
from imdb_jax.data.overlap import Seen
from imdb_jax.data.wording import counted
from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.features import shared_tokens
from imdb_jax.randomness import plan_epoch
from imdb_jax.storage.tensor_file import Arrays
from imdb_jax.training import fitted, limits
from imdb_jax.training.arrays import TrainingData, training_data
from imdb_jax.training.engine import Engine, EpochOutput, import_advice
from imdb_jax.training.history import Scorekeeper
from imdb_jax.training.inputs import Labels, Overrides, Texts, load_data, resolve_config
from imdb_jax.training.trial import Refit, Trial, schedule


def make_engine(configs: Sequence[Config], data: TrainingData, *, alone: bool = True) -> Engine:
    """An engine runs a step over an epoch's batches, for each of these configs' trials."""
    if configs[0].backend == "numpy":
        from imdb_jax.training.numpy_engine import NumpyEngine

        (config,) = configs
        return NumpyEngine(config, data)
    try:
        from imdb_jax.training.jax_engine import JaxEngine
        from imdb_jax.training.sparse_step import sparse_step
        from imdb_jax.training.step import train_step
    except (ImportError, AttributeError, TypeError) as error:
        raise UserError(import_advice(error)) from error
    step = sparse_step if configs[0].optimizer.sparse else train_step
    return JaxEngine(step, configs, data, alone=alone)


def train_epochs(
    engine: Engine, trials: Sequence[Trial], data: TrainingData, epochs_before: int = 0
) -> Iterator[EpochOutput]:
    """Trains until every trial has stopped, yielding after each epoch.

    `epochs_before` counts those of a run that this one continues, so that no order repeats.
    """
    shared, rows = trials[0].config, len(data.train.rows)
    steps = -(-rows // shared.train.batch_size)
    for trial in trials:
        trial.apply_row_budget(rows)
    schedules = [engine.vectorize(schedule(t.config, t.most_epochs * steps)) for t in trials]
    keepers = [Scorekeeper(engine, index, t.config, data) for index, t in enumerate(trials)]
    done = max(len(trial.history) for trial in trials)
    plans = (
        plan_epoch(shared.seed, epoch, rows, shared.train.batch_size)
        for epoch in itertools.count(epochs_before + done)
    )
    plan, held_out = next(plans), len(data.validation.rows) if data.validation else 0

    while running := [index for index, trial in enumerate(trials) if trial.running]:
        started = time.perf_counter()
        engine.keep(running)
        rates = np.zeros((len(trials), steps), np.float32)
        for i in running:
            rates[i] = trials[i].rate_scale * schedules[i](done * steps + np.arange(steps))

        finish = engine.start_epoch(plan, rates)  # a step for each batch
        labels = data.train.labels[plan.batches.ravel()[:rows]]
        plan, done = next(plans), done + 1  # while the device works
        output = finish()

        for i in running:
            row = {"epoch": done, **keepers[i].row(output, labels)}
            row["learning_rate"] = float(str(rates[i, 0]))  # 0.001, not 0.0010000000474
            trials[i].record(row | {"seconds": round(time.perf_counter() - started, 5)})
        yield output._replace(validation_logits=output.validation_logits[:, :held_out])


class Stage:
    """One trial from its first epoch to its last, with the weights of its best."""

    def __init__(self, trial: Trial, data: TrainingData, *, quiet: bool) -> None:
        self.trial, self.data, self.quiet = trial, data, quiet
        limits.require_memory(
            trial.config, len(data.train.rows), data.train.rows.width, data.task.outputs
        )
        self.engine = make_engine([trial.config], data)
        self.best_weights: Arrays = {}
        self.validation_logits = np.zeros(0, np.float32)  # at the best epoch
        self.epochs_before = 0
        trial.apply_row_budget(len(data.train.rows))

    def epochs(self) -> Generator[None, None, None]:
        trial, shown = self.trial, ("loss", "accuracy", "val_loss", "val_accuracy")
        done = len(trial.history)
        with terminal.Progress(trial.most_epochs, "epoch", done=done, quiet=self.quiet) as progress:
            for output in train_epochs(self.engine, [trial], self.data, self.epochs_before):
                if trial.best_epoch == len(trial.history):
                    self.best_weights = self.engine.weights()
                    self.validation_logits = output.validation_logits[0]
                row = trial.history[-1]
                progress.advance(status="  ".join(f"{n} {row[n]:.4f}" for n in shown if n in row))
                yield
        if not trial.best_epoch:
            raise UserError(
                "Training diverged in its first epoch, so there is no model to keep. "
                "Lower optimizer.learning_rate."
            )

    def run(self) -> None:
        for _ in self.epochs():
            pass


def fit_dataset(
    config: Config,
    dataset: Dataset,
    *,
    quiet: bool,
    cache: bool = False,
    use_up: bool = False,
    run: Callable[[Stage], None] = Stage.run,
) -> fitted.Fitted:
    """A run folder passes its own `run`, which saves and restores checkpoints around the epochs.

    `use_up` says that no one else needs the dataset, so that its training texts may be freed.
    """
    seen = Seen.of(dataset)
    source = factories.source_to_store(config.model.factory)  # before it can be edited

    def stage_of(trial: Trial, *, refit: bool) -> Stage:
        data = training_data(config.features, dataset, refit=refit, cache=cache)
        if refit or not refits(config, dataset):  # the last stage
            if use_up and not refit:
                dataset.free_training_texts()
            shared_tokens.forget()
        return Stage(trial, data, quiet=quiet)

    stage = stage_of(Trial(config), refit=False)
    run(stage)
    machine.return_free_memory()  # which compiling took
    result = fitted.validated(
        stage.trial, stage.data, stage.best_weights, stage.validation_logits, source, seen
    )
    if not refits(config, dataset):
        return result
    del stage  # its features and state would double the memory
    if not quiet:
        epochs = counted(result.best_epoch, "epoch")
        terminal.say(f"Refitting on training and validation rows for {epochs}.")
    stage = stage_of(Refit(result.trial), refit=True)
    run(stage)
    return fitted.refitted(result, stage.trial, stage.data, stage.best_weights)


def refits(config: Config, dataset: Dataset) -> bool:
    rows, limit = len(dataset.train) + len(dataset.validation), config.train.refit_below
    return config.train.refit and (not limit or rows < limit)


def fit(
    config: ConfigLike = "baseline",
    *,
    overrides: Overrides = None,
    texts: Texts = None,
    labels: Labels = None,
    quiet: bool = True,
) -> fitted.Fitted:
    """Trains in memory, with no run folder. The result has `model`, `history` and `validation`.

    Args:
        config: A shipped config's name, a path, or a config from `load_config`.
        overrides: Fields to change, as in `{"model.dropout": 0.5}`.
        texts: Texts to train and validate on, in place of `data.source`.
        labels: A label for each of the texts.
        quiet: Whether to leave out the notes on the data and the progress.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("poor", "fine")]
    >>> fitted = imdb_jax.fit("custom", texts=texts, labels=["bad", "good"] * 50)
    >>> imdb_jax.predict(fitted.model, "A fine day")[0].label
    'good'
    """
    resolved = resolve_config(config, overrides, texts, labels)
    if resolved.train.continue_from:
        raise UserError("train.continue_from needs a run folder. Use imdb_jax.train.")
    limits.require_memory(resolved)
    dataset = load_data(resolved.data, texts, labels, quiet=quiet)
    for note in () if quiet else dataset.notes:
        terminal.say(note)
    return fit_dataset(resolved, dataset, quiet=quiet)
