"""From labelled texts to a model, in memory: features, epochs, tuning and the refit."""

import contextlib

from imdb_jax import machine
from imdb_jax.config import factories
from imdb_jax.config.loading import ConfigLike
from imdb_jax.config.schema import Config
from imdb_jax.data.dataset import Loader
from imdb_jax.data.examples import Dataset
from imdb_jax.data.overlap import Seen
from imdb_jax.display import terminal
from imdb_jax.display.phrases import counted
from imdb_jax.encoders import watching
from imdb_jax.errors import UserError
from imdb_jax.features import kinds
from imdb_jax.training import fitted, limits
from imdb_jax.training.arrays import TrainingData, training_data
from imdb_jax.training.inputs import (
    Extras,
    Labels,
    Overrides,
    PerRow,
    Texts,
    given_rows,
    resolve_config,
)
from imdb_jax.training.loop import make_engine, train_epochs
from imdb_jax.training.stage import Stage, Watch
from imdb_jax.training.trial import Refit, Trial


def fit(
    config: ConfigLike = "baseline",
    *,
    overrides: Overrides = None,
    texts: Texts = None,
    labels: Labels = None,
    weights: PerRow = None,
    groups: PerRow = None,
    times: PerRow = None,
    extras: Extras = None,
    quiet: bool = True,
) -> fitted.Fitted:
    """Trains in memory, with no run folder. The result has `model`, `history` and `validation`.

    Args:
        config: A shipped config's name, a path, or a config from `load_config`.
        overrides: Fields to change, as in `{"model.dropout": 0.5}`.
        texts: Texts to train and validate on, in place of `data.source`.
        labels: A label for each of the texts.
        weights: Each text's weight in the loss, as in `data.weight_column`.
        groups: Texts with equal values stay on one side of a split, as in `data.group_column`.
        times: A date or a number for each text, as in `data.time_column`.
        extras: Arrays by name, with a row for each text, which reach a step as `batch.extras`.
        quiet: Whether to leave out the notes on the data and the progress.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("poor", "fine")]
    >>> fitted = imdb_jax.fit("custom", texts=texts, labels=["bad", "good"] * 50)
    >>> imdb_jax.predict(fitted.model, "A fine day")[0].label
    'good'
    """
    given = given_rows(texts, labels, weights, groups, times, extras)
    resolved = resolve_config(config, overrides, given)
    if resolved.train.continue_from:
        raise UserError("train.continue_from needs a run folder. Use imdb_jax.train.")
    limits.require_memory(resolved)
    dataset = Loader(given, quiet=quiet).load(resolved.data)
    for note in () if quiet else dataset.notes:
        terminal.say(note)
    with watching.shown(quiet=quiet):
        return fit_dataset(resolved, dataset, quiet=quiet)


def fit_dataset(
    config: Config,
    dataset: Dataset,
    *,
    quiet: bool,
    cache: bool = False,
    use_up: bool = False,
    watch: Watch = lambda stage: contextlib.nullcontext(lambda: None),
) -> fitted.Fitted:
    """A run folder passes a `watch` that restores and saves checkpoints.

    `use_up` says that no one else needs the dataset, so that its training texts may be freed.
    """
    seen = Seen.of(dataset)
    source = factories.source_to_store(config.model.factory)  # before it can be edited
    will_refit = refits(config, dataset)
    if will_refit and (lacking := dataset.train.extras.keys() - dataset.validation.extras.keys()):
        raise UserError(
            f"A refit trains on the validation rows too, and they lack the extra {min(lacking)}. "
            "Add that column to data.validation's file, or set train.refit=false."
        )

    data = training_data(config.features, dataset, cache=cache)
    on_features = kinds.notes(data.featurizer, dataset.train, data.train.rows)
    if not will_refit:
        if use_up and not config.train.extras:
            dataset.free_training_texts()
        kinds.forget()
    stage = train_stage(Trial(config), data, watch, quiet=quiet)
    machine.return_free_memory()  # which compiling took
    result = fitted.validated(stage, source, seen)
    result.notes.extend(on_features)
    for note in () if quiet else result.notes:
        terminal.say(note)
    if not will_refit:
        return result

    del stage, data  # their features and state would double the memory
    if not quiet:
        epochs = counted(result.best_epoch, "epoch")
        terminal.say(f"Refitting on training and validation rows for {epochs}.")
    data = training_data(config.features, dataset, refit=True, cache=cache)
    kinds.forget()
    stage = train_stage(Refit(result.trial), data, watch, quiet=quiet)
    return fitted.refitted(result, stage)


def train_stage(trial: Trial, data: TrainingData, watch: Watch, *, quiet: bool) -> Stage:
    """Runs the loop for a single trial, and keeps the weights of its best epoch."""
    trial.apply_row_budget(len(data.train.rows))
    stage = Stage(trial, data, make_engine([trial.config], data))
    score = data.task.measures[0].name
    shown = "loss", score, "val_loss", f"val_{score}"
    with (
        watch(stage) as after_epoch,
        terminal.Progress(trial.most_epochs, "epoch", done=len(trial.history), quiet=quiet) as bar,
    ):
        for validation_logits in train_epochs(stage.engine, [trial], data, stage.epochs_before):
            if trial.best_epoch == len(trial.history):
                stage.best_weights = stage.engine.weights()
                stage.validation_logits = validation_logits[0]
            row = trial.history[-1]
            bar.advance(
                status="  ".join(f"{name} {row[name]:.4f}" for name in shown if name in row)
            )
            after_epoch()
        if not trial.best_epoch:
            raise UserError(
                "Training diverged in its first epoch, so there is no model to keep. "
                "Lower optimizer.learning_rate."
            )
    return stage


def refits(config: Config, dataset: Dataset) -> bool:
    rows, limit = len(dataset.train) + len(dataset.validation), config.train.refit_below
    return config.train.refit and (not limit or rows < limit)
