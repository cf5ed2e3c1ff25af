"""A whole run, from labelled texts to a finished folder."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax import files, run_folder, tasks, terminal
from imdb_jax.config import factories, fields, loading
from imdb_jax.config.schema import Config
from imdb_jax.data.examples import Dataset
from imdb_jax.errors import UserError
from imdb_jax.features.cache import transform_cached
from imdb_jax.features.featurizer import Featurizer
from imdb_jax.inference.classifier import Classifier
from imdb_jax.report import diagnostics, pages, tensorboard
from imdb_jax.run_folder import Run
from imdb_jax.runs import continuation, provenance
from imdb_jax.runs.resuming import Best, fit
from imdb_jax.runs.workdir import claim, default_folder, remove
from imdb_jax.tensor_file import Arrays
from imdb_jax.training import limits, summary
from imdb_jax.training.arrays import featurize
from imdb_jax.training.inputs import load_data, resolve_config
from imdb_jax.training.loop import make_engine
from imdb_jax.training.trial import Refit, Trial


def train(
    config: loading.ConfigLike = "baseline",
    workdir: files.PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    texts: Sequence[str] | None = None,
    labels: Sequence[object] | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Run:
    """Trains on the config's data, or on `texts` and `labels`, and writes a run folder.

    Called again with the same arguments, it resumes the run or returns the finished one.
    """
    resolved = resolve_config(config, overrides, texts, labels)
    limits.require_memory(resolved)
    provenance.named_files(resolved)  # fails now if one is missing
    dataset = load_data(resolved.data, texts, labels, quiet=quiet)
    for note in () if quiet else dataset.notes:
        terminal.say(note)
    if workdir is None:
        workdir = default_folder(
            loading.name_of(config), resolved, provenance.inputs(resolved, dataset)
        )
    return train_in_folder(
        resolved, dataset, files.typed_path(workdir), overwrite=overwrite, quiet=quiet
    )


def train_in_folder(
    config: Config,
    dataset: Dataset,
    folder: Path,
    *,
    overwrite: bool = False,
    quiet: bool = False,
    report: bool = True,
) -> Run:
    """Starts the run, resumes it, or returns it if it is finished already."""
    limits.require_memory(config, len(dataset.train))
    with claim(folder, config, provenance.inputs(config, dataset), overwrite=overwrite):
        if not run_folder.is_finished(folder):
            _Job(config, dataset, folder, quiet, report).run()
        elif not quiet:
            terminal.say("This run is finished already. Add --overwrite to train it again.")
        remove(folder / run_folder.CHECKPOINTS)
        if report and not (folder / run_folder.REPORT).exists():
            pages.write_run_page(folder)
        return run_folder.read_run(folder)


class _Job:
    def __init__(
        self, config: Config, dataset: Dataset, folder: Path, quiet: bool, report: bool
    ) -> None:
        self.config, self.dataset, self.folder, self.quiet = config, dataset, folder, quiet
        self.say = terminal.silent if quiet else terminal.say
        self.meanwhile = pages.import_libraries if report else None
        self.started = time.monotonic()
        factory = config.model.factory
        self.source = factories.source(factory) if factories.is_file(factory) else ""

    def run(self) -> None:
        config, dataset, trial = self.config, self.dataset, Trial(self.config)
        validated, best, device = self._fit(trial)
        model = validated
        run_folder.write_history(self.folder, trial.history)
        if config.train.refit:
            self.say(f"Refitting on training and validation rows for {trial.best_epoch} epochs.")
            refit = Refit(trial)
            model, _, _ = self._fit(refit)
            trial.diverged |= refit.diverged
        model.save(self.folder / run_folder.MODEL)

        if dataset.test:
            logits = model.row_logits(transform_cached(model.featurizer, dataset.test))
            test = model.task.scores(logits, dataset.test.labels)
            details = diagnostics.collect(model, dataset.test, logits, "test")
        else:  # a refitted model has seen the validation rows, so its mistakes there would mislead
            test, logits = None, best.validation_logits
            details = diagnostics.collect(validated, dataset.validation, logits, "validation")
        files.write_json(self.folder / run_folder.DIAGNOSTICS, details)
        events = self.folder / run_folder.TENSORBOARD
        tensorboard.write_events(events, trial.history, fields.flatten(config))

        validation = validated.task.scores(best.validation_logits, dataset.validation.labels)
        scores = {"validation": validation, "test": test}
        files.write_json(
            self.folder / run_folder.METRICS, self._record(trial, model, scores, device)
        )

    def _fit(self, trial: Trial) -> tuple[Classifier, Best, str]:
        config, dataset, refitting = self.config, self.dataset, isinstance(trial, Refit)
        start = self._run_to_continue()
        if refitting:
            problem = featurize(config.features, dataset.train + dataset.validation, None)
        else:
            problem = featurize(config.features, dataset.train, dataset.validation)
        engine = make_engine([config], problem)
        before = continuation.restore(start, engine, trial, problem) if start else 0
        if not (refitting or self.quiet):
            self.say(f"{summary.layer_table(engine.weights())}\nTraining on {engine.device}.")

        checkpoints = self.folder / run_folder.CHECKPOINTS / ("refit" if refitting else "train")
        best = fit(
            engine,
            trial,
            problem,
            checkpoints,
            epochs_before=before,
            quiet=self.quiet,
            meanwhile=self.meanwhile,
        )
        if not trial.best_epoch:
            raise UserError(
                "Training diverged in its first epoch, so there is no model to keep. "
                "Lower optimizer.learning_rate."
            )
        if refitting == config.train.refit:  # the last stage
            continuation.save(self.folder, engine, trial, problem, before)

        return self._classifier(problem.featurizer, best.weights), best, engine.device

    def _classifier(self, featurizer: Featurizer, weights: Arrays) -> Classifier:
        task = tasks.for_classes(self.dataset.label_names, self.dataset.train.labels)
        model = Classifier(self.config, featurizer, weights, task)
        if self.config.model.factory == "mlp":
            return model
        from imdb_jax.models.scoring import rebuild

        network = rebuild(self.config, featurizer.width, task.outputs, weights, self.source)
        return dataclasses.replace(model, custom_network=network, source=self.source)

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

    def _record(self, trial: Trial, model: Classifier, scores: dict, device: str) -> dict[str, Any]:
        dataset = self.dataset
        return {
            **run_folder.FORMAT.stamp(),
            "status": trial.status,
            "best_epoch": trial.best_epoch,
            "epochs": len(trial.history),
            "rate_cuts": trial.rate_cuts,
            "refit": self.config.train.refit,
            "rows": {
                "train": len(dataset.train),
                "validation": len(dataset.validation),
                "test": len(dataset.test) if dataset.test else None,
            },
            **scores,
            "label_names": dataset.label_names,
            "features": model.featurizer.width,
            "layers": summary.layers(model.weights),
            "data": {"fingerprints": dataset.fingerprints, "notes": dataset.notes},
            "versions": provenance.versions(self.config),
            "device": device,
            "seconds": round(time.monotonic() - self.started, 2),
        }
