"""A whole sweep: plan the trials, train what is missing, rank, and save the winner."""

import contextlib
import dataclasses
import functools
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from imdb_jax.config import fields
from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.report import sweep_page, tensorboard
from imdb_jax.runs import provenance, workdir
from imdb_jax.storage import files, run_folder
from imdb_jax.sweeps import final, grid, hosts, planning, tables
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ledger import RESULTS, Ledger, Record, trial_name
from imdb_jax.sweeps.ranking import Ranking, sample
from imdb_jax.sweeps.result import SweepResult, summarize
from imdb_jax.sweeps.runner import run_trials
from imdb_jax.sweeps.search import Search
from imdb_jax.training import limits
from imdb_jax.training.trial import Trial

_STALE_BATCHES = 5  # a search that proposes nothing new for this long has seen its whole space
_OTHER_ROWS = "These settings have different validation rows, which alone moves the score."


@dataclasses.dataclass
class Study:
    space: grid.Space
    seeds: int
    folder: Path
    ranking: Ranking
    load: Callable[[DataConfig], Dataset]
    test: bool
    question: str
    quiet: bool

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.folder)
        self.base = self.ledger.as_stored(self.space.base)
        self.trials: dict[Setting, list[Config]] = {}
        self._setting_of: dict[Config, Setting] = {}
        self._rows: dict[DataConfig, tuple[str, str]] = {}  # training and validation fingerprints
        self._say_once = functools.cache(terminal.silent if self.quiet else terminal.say)

    def run_grid(self, shard: tuple[int, int]) -> SweepResult:
        index, count = shard
        settings = self.space.settings(self.seeds)
        self.ranking.control(settings, self.space.base)  # fails now if there is none
        own = planning.shard(self._plan(settings), index, count)
        with workdir.locked(self.folder, f".lock-{index}-of-{count}"):
            self._train(own)
            if hosts.joined():
                for record in hosts.gather(self._records(own), index, count):
                    self.ledger.add(fields.from_dict(record["config"]), record)
                if index:
                    return SweepResult(self.folder, None, self._finished(), self.ranking)
            return self._finish()

    def run_search(self, most_settings: int | None, minutes: float | None) -> SweepResult:
        if not all(budget is None or budget > 0 for budget in (most_settings, minutes)):
            raise UserError("A search needs a budget above 0.")
        grid.require_room(most_settings or 1, self.seeds)
        most = most_settings or grid.MOST_TRIALS // self.seeds
        deadline = time.monotonic() + 60 * (minutes or math.inf)
        search, stale = Search(self.space), 0
        control = search.control(self.ranking.against)
        with workdir.locked(self.folder, ".lock-0-of-1"):
            if control:
                self._train(self._plan([control]))
                most += 1
            while len(self.trials) < most and stale < _STALE_BATCHES:
                proposals = {ticket: self._as_stored(s) for ticket, s in search.propose()}
                new = list(dict.fromkeys(s for s in proposals.values() if s not in self.trials))
                stale = 0 if new else stale + 1
                trained = self._train(self._plan(new[: most - len(self.trials)]))
                means = self._means()
                for ticket, setting in proposals.items():
                    search.tell(ticket, means.get(setting))
                if trained and time.monotonic() > deadline:
                    break
            if search.refusal and len(self.trials) == bool(control):
                raise search.refusal
            return self._finish()

    def _as_stored(self, setting: Setting) -> Setting:
        return dataclasses.replace(setting, config=self.ledger.as_stored(setting.config))

    def _plan(self, settings: Sequence[Setting]) -> list[Config]:
        """Checks everything that can be checked before training, and returns the new trials."""
        settings = list(map(self._as_stored, settings))
        inputs: dict[str, str | None] = {}
        for setting in settings:
            limits.require_memory(setting.config)
            self.ledger.note_code(setting.config)
            inputs |= provenance.data_files(setting.config)
            self.trials[setting] = setting.repeats(self.seeds, folds=self.ledger.has_folds)
            self._setting_of |= dict.fromkeys(self.trials[setting], setting)
        trials = list(dict.fromkeys(t for setting in settings for t in self.trials[setting]))
        usual = Config(data=self.ledger.as_stored(Config()).data)
        for data in dict.fromkeys(trial.data for trial in trials):
            changed = ", ".join(fields.differences(usual, Config(data=data)))
            inputs[f"rows of ({changed})" if changed else "rows"] = self._fingerprint(data)
        self.ledger.claim(self.base, self.space.varied, inputs)
        self.ledger.refresh()
        return trials

    def _fingerprint(self, data: DataConfig) -> str:
        """Trials never see the test split, so preparing it later leaves them valid."""
        if data not in self._rows:
            dataset = self.load(data)
            if self.test and not dataset.test:
                raise UserError("--test needs a test split. Give one with --config.data.test=FILE.")
            if data.fold == self.base.data.fold:  # the other folds' notes would say much the same
                for note in dataset.notes:
                    self._say_once(note)
            self._rows[data] = dataset.train.fingerprint, dataset.validation.fingerprint
        return " ".join(self._rows[data])

    def _train(self, configs: Sequence[Config]) -> int:
        """Returns how many were missing."""
        missing = [Trial(config) for config in configs if not self.ledger.get(config)]
        done, leader, next_write = len(configs) - len(missing), "", 0.0
        if done:
            self._say_once(f"{done} of {len(configs)} trials are finished already.")
        if outdated := sum(trial.config in self.ledger for trial in missing):
            self._say_once(f"{outdated} trials train again, because their factory has changed.")
        progress = terminal.Progress(len(configs), "trial", done=done, quiet=self.quiet, every=5)
        try:
            with progress, contextlib.closing(run_trials(missing, self.load)) as finishing:
                for count, (trial, scores) in enumerate(finishing, start=1):
                    self.ledger.add_trial(trial, scores)
                    self._write_events(trial)
                    if (started := time.monotonic()) >= next_write or count == len(missing):
                        self._write_results()
                        leader = self._leader()
                        # Both read every trial, so a large sweep does them less often.
                        next_write = started + 100 * (time.monotonic() - started)
                    progress.advance(status=leader)
        except KeyboardInterrupt:
            self._write_results()
            raise
        return len(missing)

    def _write_events(self, trial: Trial) -> None:
        config = trial.config
        shown = {n: v for n, v in self._setting_of[config].values.items() if v is not None}
        shown |= {"seed": config.seed, "data.fold": config.data.fold}
        events = self.folder / run_folder.TENSORBOARD / trial_name(config)
        tensorboard.write_events(events, trial.history, shown)

    def _records(self, configs: Sequence[Config]) -> list[Record]:
        return [record for record in map(self.ledger.get, configs) if record]

    def _finished(self) -> dict[Setting, list[Record]]:
        return {setting: self._records(configs) for setting, configs in self.trials.items()}

    def _means(self) -> dict[Setting, float]:
        """Lower is better. Folds differ, so only the settings that are furthest on are compared."""
        trials, ranking = self._finished(), self.ranking
        measure = ranking.measure([setting.config for setting in trials])
        most = max([1, *map(len, trials.values())])
        return {
            setting: ranking.sign * float(sample(records, measure, ranking.at)[:, 0].mean())
            for setting, records in trials.items()
            if [record["status"] for record in records] == ["finished"] * most
        }

    def _leader(self) -> str:
        means = self._means()
        best = min(means, key=means.__getitem__, default=None)
        return f"leader {abs(means[best]):.4f} {best.label}" if best else ""

    def _write_results(self) -> None:
        """The rows follow the plan, whatever order the trials finished in."""
        with workdir.locked(self.folder, ".writing", wait=True):
            self.ledger.refresh()
            rows = tables.trial_rows(self._finished(), self.ranking)
            try:
                tables.write_results(self.folder / RESULTS, rows, self.space.varied)
            except UserError as error:  # as when it is open in Excel
                self._say_once(f"{error} The sweep goes on, and running it again updates the file.")

    def _finish(self) -> SweepResult:
        self._write_results()
        if any(len(records) < self.seeds for records in self._finished().values()):
            return SweepResult(self.folder, None, self._finished(), self.ranking)
        configs = list(self._setting_of)
        if others := len(self.ledger) - len(configs):
            self._say_once(f"{others} earlier trials are not in this sweep. They stay in trials/.")
        with workdir.locked(self.folder, ".finishing", wait=True):
            if self.test:
                final.score_on_test(configs, self.ledger, self.load, self.ranking.at, self.quiet)
                self._write_results()
            records = self._finished()
            summary = summarize(self._about(), records, self.ranking)
            for setting, entry in zip(records, summary["settings"], strict=True):
                if entry["rank"] == 1:
                    summary["winner"] = final.save_winner(setting, self.ledger, self.load)
            files.write_json(self.folder / run_folder.SUMMARY, summary)
            sweep_page.write_sweep_page(self.folder)
        return SweepResult(self.folder, summary, records, self.ranking)

    def _about(self) -> dict:
        flat = [fields.flatten(setting.config) for setting in self.trials]
        base = fields.flatten(self.base)
        rows = {self._rows[setting.config.data][1] for setting in self.trials}
        kind = "Sweep" if self.space.varied else "Cross-validation"
        return {
            **run_folder.SWEEP_FORMAT.stamp(),
            "title": f"{kind} of {self.space.name}",
            "question": self.question,
            "fields": self.space.varied,
            "differing": [name for name in base if any(c.get(name) != base[name] for c in flat)],
            "seeds": [self.base.seed + index for index in range(self.seeds)],
            "base_config": fields.as_dict(self.base),
            "cautions": [_OTHER_ROWS] * (len(rows) > 1),
            "winner": None,
        }
