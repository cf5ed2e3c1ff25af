"""A whole sweep: plan the trials, train what is missing, rank, and save the winner."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from imdb_jax import files, run_folder, terminal
from imdb_jax.config import fields
from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.errors import UserError
from imdb_jax.report import sweep_page, tensorboard
from imdb_jax.runs import provenance, run, workdir
from imdb_jax.sweeps import grid, hosts, statistics
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ledger import Ledger, Record, best_row, record_of, trial_name
from imdb_jax.sweeps.result import SweepResult
from imdb_jax.sweeps.runner import run_trials
from imdb_jax.sweeps.search import Search
from imdb_jax.training import limits
from imdb_jax.training.trial import Trial

_STALE_BATCHES = 5  # a search that proposes nothing new for this long has seen its whole space


class Study:
    def __init__(
        self,
        base: Config,
        grids: Sequence[grid.Grid],
        seeds: int,
        folder: Path,
        *,
        load: Callable[[DataConfig], Dataset],
        title: str,
        question: str,
        quiet: bool,
    ) -> None:
        grid.check(grids)
        self.base, self.grids, self.seeds, self.folder = base, grids, seeds, folder
        self.title, self.question, self.quiet = title, question, quiet
        self.varied = list(dict.fromkeys(itertools.chain(*grids)))
        self.load = functools.lru_cache(maxsize=1)(load)
        self.ledger = Ledger(folder)
        self.trials: dict[Setting, list[Config]] = {}
        self._rows: dict[DataConfig, tuple[str, str]] = {}  # training and validation fingerprints
        self._said: set[str] = set()

    def run_grid(self, shard: tuple[int, int]) -> SweepResult:
        index, count = shard
        trials = self._plan(grid.expand(self.base, self.grids, self.seeds))
        with workdir.locked(self.folder, f".lock-{index}-of-{count}"):
            self._train(trials[index::count])
            if hosts.joined():
                for record in hosts.gather(self._records(trials[index::count]), index, count):
                    self.ledger.add(record)
                if index:
                    return SweepResult(self.folder, None)
            return self._finish()

    def run_search(self, most_settings: int | None, minutes: float | None) -> SweepResult:
        if not all(budget is None or budget > 0 for budget in (most_settings, minutes)):
            raise UserError("A search needs a budget above 0.")
        grid.require_room(most_settings or 1, self.seeds)
        most = most_settings or grid.MOST_TRIALS // self.seeds
        deadline = time.monotonic() + 60 * (minutes or np.inf)
        search, stale = Search(self.base, self.grids), 0
        with workdir.locked(self.folder, ".lock-0-of-1"):
            while len(self.trials) < most and stale < _STALE_BATCHES:
                proposals = list(search.propose())
                new = list(dict.fromkeys(s for _, s in proposals if s not in self.trials))
                stale = 0 if new else stale + 1
                trained = self._train(self._plan(new[: most - len(self.trials)]))
                for ticket, setting in proposals:
                    search.tell(ticket, self._mean_loss(setting))
                if trained and time.monotonic() > deadline:
                    break
            if search.refusal and not self.trials:
                raise search.refusal
            return self._finish()

    def _plan(self, settings: Sequence[Setting]) -> list[Config]:
        """Checks everything that can be checked before training, and returns the new trials."""
        inputs: dict[str, str | None] = {}
        for setting in settings:
            limits.require_memory(setting.config)
        for setting in settings:
            inputs |= provenance.named_files(setting.config) | self._row_inputs(setting.config.data)
            self.trials[setting] = setting.trials(self.seeds)
        self.ledger.claim(self.base, self.varied, inputs)
        self.ledger.refresh()
        return [trial for setting in settings for trial in self.trials[setting]]

    def _row_inputs(self, data: DataConfig) -> dict[str, str]:
        """Trials never see the test split, so preparing it later leaves them valid."""
        if data not in self._rows:
            dataset = self.load(data)
            for note in dataset.notes:
                self._say_once(note)
            self._rows[data] = dataset.train.fingerprint, dataset.validation.fingerprint
        changed = ", ".join(fields.differences(Config(), Config(data=data)))
        return {f"rows of ({changed})" if changed else "rows": " ".join(self._rows[data])}

    def _say_once(self, note: str) -> None:
        if not self.quiet and note not in self._said:
            self._said.add(note)
            terminal.say(note)

    def _train(self, trials: Sequence[Config]) -> int:
        """Returns how many were missing."""
        missing = [trial for trial in trials if not self.ledger.get(trial)]
        done, leader, next_write = len(trials) - len(missing), "", 0.0
        if done:
            self._say_once(f"{done} of {len(trials)} trials are finished already.")
        progress = terminal.Progress(len(trials), "trial", done=done, quiet=self.quiet, every=5)
        with progress, contextlib.closing(run_trials(missing, self.load)) as finishing:
            for count, trial in enumerate(finishing, start=1):
                self._keep(trial)
                if (started := time.monotonic()) >= next_write or count == len(missing):
                    self._write_results()
                    leader = self._leader()
                    # Both read every trial, so a large sweep does them less often.
                    next_write = started + 50 * (time.monotonic() - started)
                progress.advance(status=leader)
        return len(missing)

    def _keep(self, trial: Trial) -> None:
        flat = fields.flatten(trial.config)
        events = self.folder / run_folder.TENSORBOARD / trial_name(trial.config)
        varied = {name: flat[name] for name in (*self.varied, "seed")}
        tensorboard.write_events(events, trial.history, varied)
        self.ledger.add(record_of(trial))

    def _records(self, trials: Sequence[Config]) -> list[Record]:
        return [record for record in map(self.ledger.get, trials) if record]

    def _mean_loss(self, setting: Setting) -> float | None:
        records = self._records(self.trials.get(setting, []))
        if not records or any(record["status"] == "diverged" for record in records):
            return None
        return float(np.mean([best_row(record)["val_loss"] for record in records]))

    def _leader(self) -> str:
        losses = {s.label: loss for s in self.trials if (loss := self._mean_loss(s)) is not None}
        if not losses:
            return ""
        label = min(losses, key=losses.__getitem__)
        return f"leader {losses[label]:.4f} {label}"

    def _write_results(self) -> None:
        self.ledger.write_results(list(itertools.chain(*self.trials.values())), self.varied)

    def _finish(self) -> SweepResult:
        self._write_results()
        records = [self._records(trials) for trials in self.trials.values()]
        if any(len(own) < self.seeds for own in records):
            return SweepResult(self.folder, None)
        analysis = statistics.analyse(list(self.trials), records, self.varied)
        if len({validation for _, validation in self._rows.values()}) > 1:
            analysis["verdict"] += (
                " These settings have different validation rows, which alone moves the loss."
            )
        if others := len(self.ledger) - len(records) * self.seeds:
            self._say_once(f"{others} earlier trials are not in this sweep. They stay in trials/.")
        ranks = [entry["rank"] for entry in analysis["settings"]]
        with workdir.locked(self.folder, ".finishing", wait=True):
            summary = {
                **run_folder.SWEEP_FORMAT.stamp(),
                "title": self.title,
                "question": self.question,
                "fields": self.varied,
                "seeds": [self.base.seed + index for index in range(self.seeds)],
                "base_config": fields.as_dict(self.base),
                "winner": self._save(list(self.trials)[ranks.index(1)]) if 1 in ranks else None,
                **analysis,
            }
            files.write_json(self.folder / run_folder.SUMMARY, summary)
            sweep_page.write_sweep_page(self.folder)
        return SweepResult(self.folder, summary)

    def _save(self, winner: Setting) -> dict:
        """Trials keep no weights, so the winner's first seed trains again, as an ordinary run."""
        config, folder = winner.config, self.folder / run_folder.BEST
        dataset = self.load(config.data)
        workdir.set_aside_other_run(folder, config, provenance.inputs(config, dataset))
        best = run.train_in_folder(config, dataset, folder, quiet=True)
        return {"label": winner.label, "test": best.metrics["test"]}
