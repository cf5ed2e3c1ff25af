"""A sweep's folder: a file for each finished trial, which any number of processes may add to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from imdb_jax import files, run_folder
from imdb_jax.config import fields, values
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.runs import provenance, workdir
from imdb_jax.training.trial import Trial

Record = dict[str, Any]

RESULTS, TRIALS = "results.csv", "trials"
_COLUMNS = (
    *("seed", "status", "epochs", "best_epoch", "val_loss", "val_accuracy"),
    *("loss", "penalty", "seconds"),
)


def record_of(trial: Trial) -> Record:
    return {
        **run_folder.SWEEP_FORMAT.stamp(),
        "config": fields.as_dict(trial.config),
        "status": trial.status,
        "best_epoch": trial.best_epoch,
        "history": trial.history,
    }


def best_row(record: Record) -> dict[str, float]:
    """Empty for a trial that diverged in its first epoch."""
    return record["history"][record["best_epoch"] - 1] if record["best_epoch"] else {}


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._records: dict[Config, Record] = {}
        self._seen: set[str] = set()

    def claim(self, base: Config, varied: Sequence[str], inputs: dict[str, Any]) -> None:
        """Refuses a folder whose trials came from another config, other data or other code."""
        marker = self.folder / run_folder.SWEEP
        with workdir.locked(self.folder, ".writing", wait=True):
            stored = run_folder.SWEEP_FORMAT.stamp() | {"config": fields.as_dict(base)}
            if not marker.exists():
                taken = (RESULTS, TRIALS, run_folder.SUMMARY, run_folder.REPORT, run_folder.CONFIG)
                workdir.refuse_taken(self.folder, (*taken, run_folder.BEST, "figures"), "sweep")
            elif (self.folder / TRIALS).exists():  # a sweep that never began binds no other
                stored = files.read_json(marker)
            run_folder.SWEEP_FORMAT.check(stored, marker)
            known = stored.get("inputs", {})
            pair = map(provenance.result_settings, (fields.from_dict(stored["config"]), base))
            changes = [
                line for line in fields.differences(*pair) if line.split(":")[0] not in varied
            ]
            changes += [
                f"{name}: changed"
                for name in inputs
                if known.get(name, inputs[name]) != inputs[name]
            ]
            if changes:
                raise UserError(
                    f"{self.folder} holds another sweep ({'; '.join(changes)}).\n"
                    "Use another --workdir."
                )
            files.write_json(marker, stored | {"inputs": known | inputs})

    def __len__(self) -> int:
        return len(self._records)

    def get(self, config: Config) -> Record | None:
        return self._records.get(provenance.result_settings(config))

    def refresh(self) -> None:
        """Reads what other processes, or earlier runs, have finished."""
        for path in (self.folder / TRIALS).glob("*.json"):
            if path.name not in self._seen:
                try:
                    record = files.read_json(path)
                except UserError:
                    continue  # damaged, so its trial is missing and runs again
                run_folder.SWEEP_FORMAT.check(record, path)
                self._records[_key(record)] = record
                self._seen.add(path.name)

    def add(self, record: Record) -> None:
        path = self.folder / TRIALS / f"{trial_name(_key(record))}.json"
        files.write_json(path, record)
        self._records[_key(record)] = record
        self._seen.add(path.name)

    def write_results(self, trials: Sequence[Config], varied: Sequence[str]) -> None:
        """The rows follow the plan, whatever order the trials finished in."""
        with workdir.locked(self.folder, ".writing", wait=True):
            self.refresh()
            rows = [_row(record, varied) for record in map(self.get, trials) if record]
            extra = {name: None for row in rows for name in row if name.startswith("val_")}
            files.write_csv(
                self.folder / RESULTS, list({**dict.fromkeys((*varied, *_COLUMNS)), **extra}), rows
            )


def trial_name(config: Config) -> str:
    return provenance.digest(fields.identity(provenance.result_settings(config)))[:16]


def _key(record: Record) -> Config:
    return provenance.result_settings(fields.from_dict(record["config"]))


def _row(record: Record, varied: Sequence[str]) -> dict[str, Any]:
    flat, history = fields.flatten(record["config"]), record["history"]
    return {
        **(best_row(record) if record["status"] == "finished" else {}),
        **{name: values.spell(flat[name]) for name in varied},
        "seed": flat["seed"],
        "status": record["status"],
        "epochs": len(history),
        "best_epoch": record["best_epoch"] or None,
        "seconds": round(sum(row["seconds"] for row in history), 3),
    }
