"""What a finished run leaves in its folder: the model, its history and its scores."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

from imdb_jax.config import fields
from imdb_jax.data.examples import Dataset
from imdb_jax.features.kinds import transform_cached
from imdb_jax.report import task_pages, tensorboard
from imdb_jax.runs import provenance
from imdb_jax.scoring.scores import CommonScores
from imdb_jax.storage import files, run_folder
from imdb_jax.training import summary
from imdb_jax.training.fit import refits
from imdb_jax.training.fitted import Fitted


def write_results(folder: Path, fitted: Fitted, dataset: Dataset, started: float) -> None:
    """Scores the test split. `started` is the `time.monotonic` at which training began."""
    model, test = fitted.model, None
    collect = task_pages.of(model.task.kind).collect
    run_folder.write_history(folder, fitted.history, model.task)
    model.save(folder / run_folder.MODEL)

    if dataset.test:
        rows = transform_cached(model.featurizer, dataset.test)
        outcomes = model.outcomes(rows, dataset.test.labels)
        test = model.task.summarize(outcomes, dataset.test.groups, dataset.test.unknown_classes)
        details = collect(model, dataset.test, outcomes, "test")
    else:  # a refitted model has seen the validation rows, so its mistakes there would mislead
        validated, outcomes = fitted.validated_model, fitted.validation_outcomes
        details = collect(validated, dataset.validation, outcomes, "validation")
    files.write_json(folder / run_folder.DIAGNOSTICS, details)
    events = folder / run_folder.TENSORBOARD
    tensorboard.write_events(events, fitted.history, fields.flatten(model.config))
    files.write_json(folder / run_folder.METRICS, _record(fitted, dataset, test, started))


def _record(
    fitted: Fitted, dataset: Dataset, test: CommonScores | None, started: float
) -> dict[str, Any]:
    trial, model, config = fitted.trial, fitted.model, fitted.model.config
    unlisted = Counter(
        {name: rows.unlisted for name, rows in dataset.splits.items() if rows.unlisted}
    )
    return {
        **run_folder.FORMAT.stamp(),
        "status": trial.status,
        "best_epoch": trial.best_epoch,
        "epochs": len(trial.history),
        "rate_cuts": trial.rate_cuts,
        "refit": refits(config, dataset),
        "rows": {
            "train": len(dataset.train),
            "validation": len(dataset.validation),
            "test": len(dataset.test) if dataset.test else None,
        },
        "left_out": Counter(dataset.left_out) + unlisted,
        "unlisted": unlisted,
        "validation": fitted.validation,
        "test": test,
        "task": model.task.kind,
        "label_names": dataset.label_names,
        "features": model.featurizer.width,
        "layers": summary.layers(model.weights),
        "data": {"fingerprints": dataset.fingerprints, "notes": [*dataset.notes, *fitted.notes]},
        "versions": provenance.versions(config),
        "device": fitted.device,
        "seconds": round(time.monotonic() - started, 2),
    }
