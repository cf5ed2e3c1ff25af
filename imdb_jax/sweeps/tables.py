"""A sweep as tidy rows: one for each trial, epoch or setting."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.report.sweep_summary import Entry
from imdb_jax.scoring import tasks
from imdb_jax.scoring.task import Task
from imdb_jax.storage import files
from imdb_jax.sweeps import trial_records
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ranking import Ranking
from imdb_jax.sweeps.trial_records import Record, Trials

Row = dict[str, Any]  # its names depend on the fields that are varied

_FIRST_COLUMNS = ("seed", "status", "epochs", "best_epoch", "val_loss")
_LATER_COLUMNS = ("loss", "penalty", "seconds", "data.fold", "score", "setting")


def trial_rows(trials: Trials, ranking: Ranking) -> list[Row]:
    """`score` is what the ranking averages. The other figures are the history's, at that epoch."""
    measure, rows = ranking.measure([setting.config for setting in trials]), []
    for setting, records in trials.items():
        for record in records:
            history = record["history"]
            row = _identity(setting, record) | {
                "status": record["status"],
                "epochs": len(history),
                "best_epoch": record["best_epoch"] or None,
            }
            if not trial_records.has_diverged(record):
                row |= trial_records.row_at(record, ranking.at)
                row["score"] = float(trial_records.sample([record], measure, ranking.at)[0, 0])
            if trial_records.is_tested(record, ranking.at):
                tested = record["tested"]["at"][ranking.at]
                row |= {f"test_{n}": float(tested[n][0]) for n in tasks.measures() if n in tested}
            rows.append(row | {"seconds": round(sum(epoch["seconds"] for epoch in history), 3)})
    return rows


def epoch_rows(trials: Trials) -> list[Row]:
    return [
        _identity(setting, record) | row
        for setting, records in trials.items()
        for record in records
        for row in record["history"]
    ]


def setting_rows(settings: Sequence[Setting], entries: Sequence[Entry]) -> list[Row]:
    rows = []
    for setting, entry in zip(settings, entries, strict=True):
        row = {"setting": setting.label, **setting.values}
        tests = {f"test_{name}": figure for name, figure in (entry["test"] or {}).items()}
        for name, figure in {**entry, **tests}.items():
            if isinstance(figure, Mapping) and "mean" in figure and name != "values":
                row |= {name: figure["mean"]} | {f"{name}_{e}": figure[e] for e in ("low", "high")}
            elif name not in ("label", "values", "curves", "test"):
                row[name] = figure
        rows.append(row)
    return rows


def write_results(path: Path, rows: Sequence[Row], varied: Sequence[str], task: type[Task]) -> None:
    extra = [name for row in rows for name in row if name.startswith(("val_", "test_"))]
    usual = *_FIRST_COLUMNS, f"val_{task.measures[0].name}", *_LATER_COLUMNS
    files.write_csv(path, list(dict.fromkeys((*varied, *usual, *extra))), rows)


def _identity(setting: Setting, record: Record) -> Row:
    repeat = {"seed": record["config"]["seed"], "data.fold": trial_records.fold_of(record)}
    return {"setting": setting.label, **setting.values, **repeat}
