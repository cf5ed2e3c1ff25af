"""The files of a run, and reading a finished one."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.display import notebook
from imdb_jax.errors import UserError
from imdb_jax.paths import read_json
from imdb_jax.scoring import summaries, tasks
from imdb_jax.scoring.scores import CommonScores
from imdb_jax.scoring.task import Task
from imdb_jax.storage import files
from imdb_jax.storage.tensor_file import Format

FORMAT = Format("run", 3)
SWEEP_FORMAT = Format("sweep", 3)

CONFIG = "config.json"
INPUTS = "inputs.json"  # fingerprints of rows and named files, written when the run starts
HISTORY = "history.csv"
METRICS = "metrics.json"  # written last of the results: a run that has it is finished
MODEL = "model.safetensors"
STATE = "state.safetensors"  # last weights and optimizer state, to continue from
DIAGNOSTICS = "diagnostics.json"  # what the report shows that would otherwise need the data
REPORT = "report.html"
TENSORBOARD = "tensorboard"
CHECKPOINTS = "checkpoints"
START = "start"  # the run that this one continues, if it had to be trained first
SWEEP = "sweep.json"  # marks a sweep's folder
BEST = "best"  # a sweep's winner, as an ordinary run
SUMMARY = "summary.json"  # of a finished sweep

History = list[dict[str, float]]


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    config: Config
    history: History
    metrics: dict[str, Any]

    @property
    def task(self) -> type[Task]:
        return tasks.of_record(self.metrics)

    @property
    def scores(self) -> dict[str, CommonScores]:
        """Of each split that was scored."""
        return {name: self._scores(name) for name in ("validation", "test") if self.metrics[name]}

    def _scores(self, split: str) -> CommonScores:
        record, scores = self.metrics, self.metrics[split]
        if "task" not in record:
            scores = summaries.completed(scores, record["label_names"])
        counts = {name: record.get(name, {}).get(split, 0) for name in ("left_out", "unlisted")}
        return cast(CommonScores, {**counts, **scores})

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        scores = self.task.score_table(self.scores)
        epochs = f"best epoch {self.metrics['best_epoch']} of {self.metrics['epochs']}"
        return notebook.table(*scores, f"{self.folder.name}: {epochs}")


def is_finished(folder: Path) -> bool:
    return (folder / METRICS).is_file()


def read_run(folder: Path) -> Run:
    if not is_finished(folder):
        raise UserError(f"{folder} is not a finished run: it has no {METRICS}.")
    metrics = read_json(folder / METRICS)
    FORMAT.check(metrics, folder / METRICS)
    config = fields.from_dict(read_json(folder / CONFIG))
    try:
        with (folder / HISTORY).open(encoding="utf-8", newline="") as file:
            history = [
                {name: int(cell) if name == "epoch" else float(cell) for name, cell in row.items()}
                for row in csv.DictReader(file)
            ]
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"Cannot read {folder / HISTORY}: {error}") from error
    return Run(folder, config, history, metrics)


def history_columns(task: Task) -> list[str]:
    """Those that every run of this task has."""
    scores = ["loss", task.measures[0].name]
    return ["epoch", *scores, *(f"val_{s}" for s in scores), "penalty", "learning_rate", "seconds"]


def write_history(folder: Path, history: History, task: Task) -> None:
    columns = dict.fromkeys([*history_columns(task), *history[0]])
    files.write_csv(folder / HISTORY, list(columns), history)
