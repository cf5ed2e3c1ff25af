"""A sweep's folder: a file for each finished trial, which any number of processes may add to.

A trial's file is named after its config and the code that trained it. So after an edit or an
upgrade the trial is missing and trains again, and the old file stays.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypedDict, cast

from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.paths import read_json
from imdb_jax.runs import provenance, workdir
from imdb_jax.runs.provenance import Inputs
from imdb_jax.storage import files, run_folder
from imdb_jax.storage.run_folder import SWEEP_FORMAT
from imdb_jax.sweeps.grid import CONFIG
from imdb_jax.sweeps.scorecard import BlockScores
from imdb_jax.sweeps.trial_records import Record
from imdb_jax.training.trial import Trial
from imdb_jax.version import VERSION

RESULTS, TRIALS = "results.csv", "trials"
ROWS = "rows"  # starts the name of each input that is a fingerprint of rows
_OWN = (
    *(run_folder.SWEEP, RESULTS, TRIALS, run_folder.SUMMARY, run_folder.REPORT),
    *(run_folder.CONFIG, run_folder.BEST, "figures"),
)


class Marker(TypedDict):
    """sweep.json, which binds a folder to one sweep."""

    kind: str
    format_version: int
    config: dict[str, Any]  # the base
    inputs: Inputs  # fingerprints of the rows, and of files that configs name


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._code: dict[Config, dict[str, str]] = {}
        self._names: dict[Config, str] = {}
        self._records: dict[str, Record] = {}  # by name

    def expect(self, repeats: Sequence[Config]) -> None:
        """Call for each setting before its trials are looked up or added."""
        code = provenance.code(repeats[0])
        suffix = provenance.digest(code)[:8]
        for config in repeats:
            self._code[config] = code
            self._names[config] = f"{_config_digest(config)}-{suffix}"

    def name(self, config: Config) -> str:
        return self._names[config]

    def get(self, config: Config) -> Record | None:
        return self._records.get(self.name(config))

    def refresh(self) -> None:
        """Reads the expected trials that other processes, or earlier runs, have finished."""
        missing = set(self._names.values()) - self._records.keys()
        for path in self.paths():
            if path.stem in missing and (record := read_record(path)):
                self._records[path.stem] = record

    def paths(self) -> list[Path]:
        """Of all stored trials, whatever trained them."""
        return list((self.folder / TRIALS).glob("*.json"))

    def count_outdated(self, configs: Iterable[Config]) -> int:
        """How many of these trials other code has trained."""
        expected = set(self._names.values())
        others = {path.stem.partition("-")[0] for path in self.paths() if path.stem not in expected}
        return sum(self.name(config).partition("-")[0] in others for config in configs)

    def add_trial(self, trial: Trial, scores: dict[str, BlockScores]) -> None:
        record = Record(
            kind=SWEEP_FORMAT.kind,
            format_version=SWEEP_FORMAT.version,
            release=VERSION,
            code=self._code[trial.config],
            config=fields.as_dict(trial.config),
            status=trial.status,
            best_epoch=trial.best_epoch,
            history=trial.history,
            scores=scores,
        )
        self.add(trial.config, record)

    def add(self, config: Config, record: Record) -> None:
        """The record may come from another host."""
        if changed := provenance.changed(record["code"], self._code[config]):
            raise UserError(
                f"Another process trained with other code ({', '.join(changed)}), so its trials "
                "cannot be ranked beside these. Install the same on every host."
            )
        path = self.folder / TRIALS / f"{self.name(config)}.json"
        files.write_text(path, json.dumps(record) + "\n", overwrite=True)  # its name is a hash
        self._records[path.stem] = record

    def marker(self) -> Marker | None:
        """None for a sweep that never began, which binds no other."""
        return self._read_marker() if (self.folder / TRIALS).exists() else None

    def claim(self, base: Config, varied: Sequence[str], inputs: Inputs) -> None:
        """Refuses a folder whose trials came from another config or other data."""
        with workdir.locked(self.folder, ".writing", wait=True):
            if not files.is_ours(self.folder / run_folder.SWEEP):
                workdir.refuse_taken(self.folder, _OWN, "sweep")
            marker = self.marker() or Marker(
                kind=SWEEP_FORMAT.kind,
                format_version=SWEEP_FORMAT.version,
                config=fields.as_dict(base),
                inputs={},
            )
            changes = _config_changes(fields.from_dict(marker["config"]), base, varied)
            changes += [f"{name}: changed" for name in provenance.changed(marker["inputs"], inputs)]
            if not changes and _lacks_these_rows(marker, inputs):
                changes.append(f"{ROWS}: changed")
            if changes:
                raise UserError(
                    f"{self.folder} holds another sweep ({'; '.join(changes)}).\n"
                    "Use another --workdir. "
                    f"For the settings that it began with, give --config {self.folder}."
                )
            marker["format_version"] = SWEEP_FORMAT.version
            marker["inputs"] = inputs | marker["inputs"]
            files.write_json(self.folder / run_folder.SWEEP, marker)

    def note_written_files(self, configs: Iterable[Config]) -> None:
        """An option may name a file that training writes, such as a log. That is no input."""
        with workdir.locked(self.folder, ".writing", wait=True):
            if marker := self._read_marker():
                for config in configs:
                    marker["inputs"] |= provenance.written_since(marker["inputs"], config)
                files.write_json(self.folder / run_folder.SWEEP, marker)

    def _read_marker(self) -> Marker | None:
        path = self.folder / run_folder.SWEEP
        if not (files.is_ours(path) and path.stat().st_size):
            return None
        marker = read_json(path)
        SWEEP_FORMAT.check(marker, path)
        return cast(Marker, marker)


def read_record(path: Path) -> Record | None:
    """None for a file that is not ours or is damaged, so that its trial runs again."""
    if not files.is_ours(path):
        return None
    try:
        record = read_json(path)
    except UserError:
        return None
    SWEEP_FORMAT.check(record, path)
    return cast(Record, record)


def _config_digest(config: Config) -> str:
    return provenance.digest(fields.identity(provenance.result_settings(config)))[:16]


def _config_changes(then: Config, now: Config, varied: Sequence[str]) -> list[str]:
    if CONFIG in varied:  # then the base is merely the first of several
        return []
    lines = fields.differences(provenance.result_settings(then), provenance.result_settings(now))
    return [line for line in lines if line.partition(":")[0] not in varied]


def _lacks_these_rows(marker: Marker, inputs: Inputs) -> bool:
    """Rows are named after their config, which earlier formats spelled otherwise."""
    if marker["format_version"] == SWEEP_FORMAT.version:
        return False
    rows = {fingerprint for name, fingerprint in inputs.items() if name.startswith(ROWS)}
    return bool(rows) and rows.isdisjoint(marker["inputs"].values())
