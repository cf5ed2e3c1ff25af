"""A whole run, from labelled texts to a finished folder: `fit_dataset` with files around it."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.config import fields, loading
from imdb_jax.config.schema import Config
from imdb_jax.data.dataset import Loader
from imdb_jax.data.examples import Dataset
from imdb_jax.display import terminal
from imdb_jax.encoders import watching
from imdb_jax.errors import UserError
from imdb_jax.inference.classifier import Classifier
from imdb_jax.paths import PathLike, typed_path
from imdb_jax.report import pages
from imdb_jax.runs import continuation, origin, provenance
from imdb_jax.runs.results import write_results
from imdb_jax.runs.resuming import checkpointing
from imdb_jax.runs.workdir import claim, remove_checkpoints
from imdb_jax.storage import run_folder
from imdb_jax.storage.run_folder import Run
from imdb_jax.training import limits, summary
from imdb_jax.training.fit import fit_dataset, refits
from imdb_jax.training.fitted import require_current_mlp
from imdb_jax.training.inputs import Extras, PerRow, given_rows, resolve_config
from imdb_jax.training.stage import Stage
from imdb_jax.training.trial import Refit

# With more, importing the report's libraries during the epochs would only raise the peak memory.
_MANY_ROWS = 200_000


def train(
    config: loading.ConfigLike = "baseline",
    workdir: PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    texts: Sequence[str] | None = None,
    labels: Sequence[object] | None = None,
    weights: PerRow = None,
    groups: PerRow = None,
    times: PerRow = None,
    extras: Extras = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Run:
    """Trains on the config's data, or on `texts` and `labels`, and writes a run folder.

    Called again with the same arguments, it resumes the run or returns the finished one.

    Args:
        config: A shipped config's name, a path, or a config from `load_config`.
        workdir: The run's folder. The default is under `runs/`, named after the config and data.
        overrides: Fields to change, as in `{"model.dropout": 0.5}`.
        texts: Texts to train and validate on, in place of `data.source`.
        labels: A label for each of the texts.
        weights: Each text's weight in the loss, as in `data.weight_column`.
        groups: Texts with equal values stay on one side of a split, as in `data.group_column`.
        times: A date or a number for each text, as in `data.time_column`.
        extras: Arrays by name, with a row for each text, which reach a step as `batch.extras`.
        overwrite: Whether to replace the run that the folder holds.
        quiet: Whether to leave out the notes on the data and the progress.

    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("poor", "fine")]
    >>> run = train("custom", "runs/films", texts=texts, labels=["bad", "good"] * 50, quiet=True)
    >>> run.metrics["validation"]["accuracy"]
    1.0
    """
    given = given_rows(texts, labels, weights, groups, times, extras)
    resolved = resolve_config(config, overrides, given)
    limits.require_memory(resolved)
    provenance.named_files(resolved)  # fails now if one is missing
    dataset = Loader(given, quiet=quiet).load(resolved.data)
    if workdir is None:
        inputs = provenance.inputs(resolved, dataset)
        workdir = origin.default_folder(loading.name_of(config), resolved, inputs)
    folder = typed_path(workdir)
    for note in () if quiet else dataset.notes:
        terminal.say(note)
    return train_in_folder(resolved, dataset, folder, overwrite=overwrite, quiet=quiet, use_up=True)


def train_in_folder(
    config: Config,
    dataset: Dataset,
    folder: Path,
    *,
    overwrite: bool = False,
    quiet: bool = False,
    report: bool = True,
    use_up: bool = False,
) -> Run:
    """Starts the run, resumes it, or returns it if it is finished already."""
    with (
        watching.shown(quiet=quiet),
        claim(folder, config, provenance.inputs(config, dataset), overwrite=overwrite),
    ):
        if not run_folder.is_finished(folder):
            started, say = time.monotonic(), terminal.silent if quiet else terminal.say
            watch = functools.partial(
                _watch,
                folder=folder,
                start=_run_to_continue(config, dataset, folder, say),
                will_refit=refits(config, dataset),
                say=say,
                report=report,
            )
            fitted = fit_dataset(
                config, dataset, quiet=quiet, cache=True, use_up=use_up, watch=watch
            )
            write_results(folder, fitted, dataset, started)
        elif not quiet:
            if config.backend == "jax" and config.model.is_built_in:
                require_current_mlp(Classifier.load(folder), dataset.validation.texts)
            terminal.say("This run is finished already. Add --overwrite to train it again.")
        remove_checkpoints(folder)
        if report and not (folder / run_folder.REPORT).exists():
            pages.write_run_page(folder)
        return run_folder.read_run(folder)


def _run_to_continue(
    config: Config, dataset: Dataset, folder: Path, say: terminal.Say
) -> Path | None:
    """Trains it first if the config names a shipped config and not a folder."""
    start = config.train.continue_from
    if start not in loading.shipped("configs"):
        return Path(start) if start else None
    if run_folder.is_finished(Path(start)):
        raise UserError(f"{start} is a shipped config and a run. For the run, write ./{start}.")
    same = {name: getattr(config, name) for name in ("seed", "backend", "data", "features")}
    first = fields.substitute(loading.resolve(start), same)
    say(f"First training {start}, to continue from it.")
    return train_in_folder(
        first, dataset, folder / run_folder.START, quiet=True, report=False
    ).folder


@contextlib.contextmanager
def _watch(
    stage: Stage,
    *,
    folder: Path,
    start: Path | None,
    will_refit: bool,
    say: terminal.Say,
    report: bool,
) -> Iterator[Callable[[], None]]:
    """What a folder adds to a stage: a state to start from, checkpoints, and its last state."""
    is_refit = isinstance(stage.trial, Refit)
    if start:
        continuation.restore(start, stage)
    if not is_refit and say is not terminal.silent:
        say(f"{summary.layer_table(stage.engine.weights())}\nTraining on {stage.engine.device}.")
    checkpoints = folder / run_folder.CHECKPOINTS / ("refit" if is_refit else "train")
    is_small = len(stage.data.train.rows) < _MANY_ROWS
    meanwhile = pages.import_libraries if report and is_small else None
    with checkpointing(stage, checkpoints, say, meanwhile) as after_epoch:
        yield after_epoch
    if is_refit or not will_refit:
        continuation.save(folder, stage)
