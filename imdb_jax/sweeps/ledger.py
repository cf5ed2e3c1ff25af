"""A sweep's folder: a file for each finished trial, which any number of processes may add to."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.paths import read_json
from imdb_jax.runs import provenance, workdir
from imdb_jax.storage import files, run_folder
from imdb_jax.sweeps.grid import CONFIG
from imdb_jax.sweeps.scorecard import Scores
from imdb_jax.training.trial import Trial

Record = dict[str, Any]

RESULTS, TRIALS = "results.csv", "trials"
_OWN = (
    *(run_folder.SWEEP, RESULTS, TRIALS, run_folder.SUMMARY, run_folder.REPORT),
    *(run_folder.CONFIG, run_folder.BEST, "figures"),
)


def row_at(record: Record, at: str) -> dict[str, float]:
    """The history's row for the `best` or the `last` epoch."""
    return record["history"][epoch_at(record, at) - 1]


def epoch_at(record: Record, at: str) -> int:
    return record["best_epoch"] if at == "best" else len(record["history"])


def trial_name(config: Config) -> str:
    return provenance.digest(fields.identity(provenance.result_settings(config)))[:16]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder, self._marker = folder, folder / run_folder.SWEEP
        self._records: dict[Config, Record] = {}
        self._seen: set[str] = set()
        self._code: dict[str, list[str]] = {}  # of each factory, as it is now
        self._stored = self._read_marker()

    @property
    def has_folds(self) -> bool:
        """A sweep that format 1 began goes on as it was, with all repeats on the same rows."""
        return not self._stored or self._stored["format_version"] > 1

    def as_stored(self, config: Config) -> Config:
        return fields.as_stored(config, self._stored["config"]) if self._stored else config

    def claim(self, base: Config, varied: Sequence[str], inputs: Mapping[str, Any]) -> None:
        """Refuses a folder whose trials came from another config or other data."""
        with workdir.locked(self.folder, ".writing", wait=True):
            if not files.is_ours(self._marker):
                workdir.refuse_taken(self.folder, _OWN, "sweep")
            new = run_folder.SWEEP_FORMAT.stamp() | {"config": fields.as_dict(base), "inputs": {}}
            stored = self._read_marker() or new
            known = stored["inputs"]
            pair = map(provenance.result_settings, (fields.from_dict(stored["config"]), base))
            changes = [
                line
                for line in fields.differences(*pair)
                if CONFIG not in varied and line.split(":")[0] not in varied
            ]
            changes += [f"{n}: changed" for n in inputs if known.get(n, inputs[n]) != inputs[n]]
            if changes:
                raise UserError(
                    f"{self.folder} holds another sweep ({'; '.join(changes)}).\n"
                    "Use another --workdir. "
                    f"For the settings that it began with, give --config {self.folder}."
                )
            # Format 1 kept one hash of each factory's file here, for all trials.
            for name, now in self._code.items():
                if known.get(name) == now[0]:
                    known[name] = now
            self._stored = stored | {"inputs": known | dict(inputs)}
            files.write_json(self._marker, self._stored)

    def note_code(self, config: Config) -> None:
        """Call before `claim`, for each config to look up."""
        for reference in provenance.factories_of(config):
            if reference not in self._code:
                self._code[reference] = provenance.code_digests(reference)

    def __len__(self) -> int:
        return len(self._records)

    def __contains__(self, config: Config) -> bool:
        """Whether it has been trained, if only with code that has changed since."""
        return provenance.result_settings(config) in self._records

    def get(self, config: Config) -> Record | None:
        record = self._records.get(provenance.result_settings(config))
        if record is None:
            return None
        then = record.get("code", self._stored["inputs"])
        references = provenance.factories_of(config)
        same = all(provenance.same_code(r, then.get(r), self._code[r]) for r in references)
        return record if same else None

    def sources_then(self, config: Config) -> dict[str, str]:
        """The digest that each factory's file had when this finished trial was trained."""
        then = self._records[provenance.result_settings(config)].get("code", self._stored["inputs"])
        return {reference: then[reference][0] for reference in provenance.factories_of(config)}

    def refresh(self) -> None:
        """Reads what other processes, or earlier runs, have finished."""
        for path in (self.folder / TRIALS).glob("*.json"):
            if path.name not in self._seen and files.is_ours(path):
                try:
                    record = read_json(path)
                except UserError:
                    continue  # damaged, so its trial is missing and runs again
                run_folder.SWEEP_FORMAT.check(record, path)
                config = fields.from_dict(record["config"])
                self._records[provenance.result_settings(config)] = record
                if self._is_current(config):  # or else another shard may yet replace it
                    self._seen.add(path.name)

    def add_trial(self, trial: Trial, scores: dict[str, Scores]) -> None:
        record = {
            **run_folder.SWEEP_FORMAT.stamp(),
            "config": fields.as_dict(trial.config),
            "code": {name: self._code[name] for name in provenance.factories_of(trial.config)},
            "status": trial.status,
            "best_epoch": trial.best_epoch,
            "history": trial.history,
            "scores": scores,
        }
        self.add(trial.config, record)

    def add(self, config: Config, record: Record) -> None:
        path = self.folder / TRIALS / f"{trial_name(config)}.json"
        record = record | run_folder.SWEEP_FORMAT.stamp()
        files.write_text(path, json.dumps(record) + "\n", overwrite=True)  # its name is a hash
        self._records[provenance.result_settings(config)] = record
        self._seen.add(path.name)

    def _is_current(self, config: Config) -> bool:
        unused = set(provenance.factories_of(config)) - self._code.keys()
        return bool(unused or self.get(config))

    def _read_marker(self) -> dict[str, Any]:
        """Empty for a sweep that never began, which binds no other."""
        if not (files.is_ours(self._marker) and (self.folder / TRIALS).exists()):
            return {}
        stored = read_json(self._marker)
        run_folder.SWEEP_FORMAT.check(stored, self._marker)
        return stored
