"""A whole run, from labelled texts to a finished folder: `fit_dataset` with files around it."""

import functools
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.config import fields, loading
from imdb_jax.config.schema import Config
from imdb_jax.data.examples import Dataset
from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.features.cache import transform_cached
from imdb_jax.inference.classifier import Classifier
from imdb_jax.paths import PathLike
from imdb_jax.report import diagnostics, pages, tensorboard
from imdb_jax.runs import continuation, provenance
from imdb_jax.runs.locating import locate
from imdb_jax.runs.resuming import run_stage
from imdb_jax.runs.workdir import claim, remove_checkpoints
from imdb_jax.storage import files, run_folder
from imdb_jax.storage.run_folder import Run
from imdb_jax.training import limits, summary
from imdb_jax.training.fitted import Fitted, require_current_mlp
from imdb_jax.training.inputs import load_data, resolve_config
from imdb_jax.training.loop import Stage, fit_dataset, refits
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
        overwrite: Whether to replace the run that the folder holds.
        quiet: Whether to leave out the notes on the data and the progress.

    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("poor", "fine")]
    >>> run = train("custom", "runs/films", texts=texts, labels=["bad", "good"] * 50, quiet=True)
    >>> run.metrics["validation"]["accuracy"]
    1.0
    """
    resolved = resolve_config(config, overrides, texts, labels)
    limits.require_memory(resolved)
    provenance.named_files(resolved)  # fails now if one is missing
    # They may be read twice.
    texts = list(texts) if isinstance(texts, Iterator) else texts
    labels = list(labels) if isinstance(labels, Iterator) else labels
    load = functools.partial(load_data, texts=texts, labels=labels, quiet=quiet)
    name = loading.name_of(config)
    resolved, dataset, folder = locate(resolved, name, workdir, load, overwrite=overwrite)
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
    with claim(folder, config, provenance.inputs(config, dataset), overwrite=overwrite):
        if not run_folder.is_finished(folder):
            _Job(config, dataset, folder, quiet, report, use_up).run()
        elif not quiet:
            if config.backend == "jax" and config.model.is_built_in:
                require_current_mlp(Classifier.load(folder), dataset.validation.texts)
            terminal.say("This run is finished already. Add --overwrite to train it again.")
        remove_checkpoints(folder)
        if report and not (folder / run_folder.REPORT).exists():
            pages.write_run_page(folder)
        return run_folder.read_run(folder)


class _Job:
    def __init__(
        self,
        config: Config,
        dataset: Dataset,
        folder: Path,
        quiet: bool,
        report: bool,
        use_up: bool,
    ) -> None:
        self.config, self.dataset, self.folder, self.quiet = config, dataset, folder, quiet
        self.say = terminal.silent if quiet else terminal.say
        self.meanwhile = pages.import_libraries if report else None
        self.started = time.monotonic()
        self.device, self.use_up = "", use_up

    def run(self) -> None:
        config, dataset = self.config, self.dataset
        self.start = self._run_to_continue()
        fitted = fit_dataset(
            config, dataset, quiet=self.quiet, cache=True, use_up=self.use_up, run=self._run_stage
        )
        model, test = fitted.model, None
        run_folder.write_history(self.folder, fitted.history)
        model.save(self.folder / run_folder.MODEL)

        if dataset.test:
            rows = transform_cached(model.featurizer, dataset.test)
            outcomes = model.outcomes(rows, dataset.test.labels)
            test = model.task.summarize(outcomes, dataset.test.groups)
            details = diagnostics.collect(model, dataset.test, outcomes, "test")
        else:  # a refitted model has seen the validation rows, so its mistakes there would mislead
            validated, outcomes = fitted.validated_model, fitted.validation_outcomes
            details = diagnostics.collect(validated, dataset.validation, outcomes, "validation")
        files.write_json(self.folder / run_folder.DIAGNOSTICS, details)
        events = self.folder / run_folder.TENSORBOARD
        tensorboard.write_events(events, fitted.history, fields.flatten(config))
        files.write_json(self.folder / run_folder.METRICS, self._record(fitted, test))

    def _run_stage(self, stage: Stage) -> None:
        refitting, self.device = isinstance(stage.trial, Refit), stage.engine.device
        if self.start:
            continuation.restore(self.start, stage)
        if not (refitting or self.quiet):
            self.say(f"{summary.layer_table(stage.engine.weights())}\nTraining on {self.device}.")
        checkpoints = self.folder / run_folder.CHECKPOINTS / ("refit" if refitting else "train")
        is_small = len(stage.data.train.rows) < _MANY_ROWS
        run_stage(stage, checkpoints, self.meanwhile if is_small else None)
        if refitting == refits(self.config, self.dataset):  # the last stage
            continuation.save(self.folder, stage)

    def _run_to_continue(self) -> Path | None:
        """Trains it first if the config names a shipped config and not a folder."""
        start = self.config.train.continue_from
        if start not in loading.shipped("configs"):
            return Path(start) if start else None
        if run_folder.is_finished(Path(start)):
            raise UserError(f"{start} is a shipped config and a run. For the run, write ./{start}.")
        same = {
            name: getattr(self.config, name) for name in ("seed", "backend", "data", "features")
        }
        first = fields.substitute(loading.resolve(start), same)
        self.say(f"First training {start}, to continue from it.")
        folder = self.folder / run_folder.START
        return train_in_folder(first, self.dataset, folder, quiet=True, report=False).folder

    def _record(self, fitted: Fitted, test: dict[str, Any] | None) -> dict[str, Any]:
        dataset, trial, model = self.dataset, fitted.trial, fitted.model
        return {
            **run_folder.FORMAT.stamp(),
            "status": trial.status,
            "best_epoch": trial.best_epoch,
            "epochs": len(trial.history),
            "rate_cuts": trial.rate_cuts,
            "refit": refits(self.config, dataset),
            "rows": {
                "train": len(dataset.train),
                "validation": len(dataset.validation),
                "test": len(dataset.test) if dataset.test else None,
            },
            "left_out": dataset.left_out,
            "validation": fitted.validation,
            "test": test,
            "label_names": dataset.label_names,
            "features": model.featurizer.width,
            "layers": summary.layers(model.weights),
            "data": {"fingerprints": dataset.fingerprints, "notes": dataset.notes},
            "versions": provenance.versions(self.config),
            "device": self.device,
            "seconds": round(time.monotonic() - self.started, 2),
        }
