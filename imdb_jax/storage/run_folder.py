"""The files of a run, and reading a finished one."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.display import notebook
from imdb_jax.errors import UserError
from imdb_jax.paths import read_json
from imdb_jax.scoring import summaries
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

HISTORY_COLUMNS = (
    *("epoch", "loss", "accuracy", "val_loss", "val_accuracy"),
    *("penalty", "learning_rate", "seconds"),
)

History = list[dict[str, float]]


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    config: Config
    history: History
    metrics: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        scores = summaries.score_table(summaries.of_run(self.metrics))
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


def write_history(folder: Path, history: History) -> None:
    extra = [name for name in history[0] if name not in HISTORY_COLUMNS]
    files.write_csv(folder / HISTORY, [*HISTORY_COLUMNS, *extra], history)
