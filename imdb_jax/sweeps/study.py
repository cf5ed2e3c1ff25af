"""A whole sweep: plan the trials, train what is missing, rank, and save the winner."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from imdb_jax.config import fields
from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.report import sweep_page, tensorboard
from imdb_jax.report.sweep_summary import About
from imdb_jax.runs import provenance, workdir
from imdb_jax.scoring import tasks
from imdb_jax.scoring.classification import Binary, Classification
from imdb_jax.scoring.metrics import class_to_find
from imdb_jax.scoring.task import Task
from imdb_jax.storage import files, run_folder
from imdb_jax.sweeps import analysis, earlier, final, grid, hosts, planning, tables
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ledger import RESULTS, ROWS, Ledger
from imdb_jax.sweeps.ranking import Ranking
from imdb_jax.sweeps.result import SweepResult
from imdb_jax.sweeps.runner import Load, run_trials
from imdb_jax.sweeps.trial_records import Record, Trials
from imdb_jax.training import limits
from imdb_jax.training.arrays import task_of
from imdb_jax.training.trial import Trial

# Writing results.csv reads every trial, so the next write waits this many times as long as it took.
_WRITING_PAUSE = 100
_OTHER_ROWS = "These settings have different validation rows, which alone moves the score."
_EARLIER = "An earlier release trained these trials. To train them with this one, use a new folder."
_ROWS_CHANGED = (
    "Their rows are not today's: the data has changed, or this release divides it otherwise."
)


class _Rows(NamedTuple):
    """Fingerprints. Trials never see the test split, so preparing it later leaves them valid."""

    train: str
    validation: str

    def __str__(self) -> str:
        return f"{self.train} {self.validation}"


@dataclasses.dataclass
class Study:
    space: grid.Space
    seeds: int
    folder: Path
    ranking: Ranking
    load: Load
    test: bool | Literal["auto"]
    question: str
    quiet: bool

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.folder)
        self.repeats: dict[Setting, list[Config]] = {}  # of each setting that has been added
        self._setting_of: dict[Config, Setting] = {}
        self._rows: dict[DataConfig, _Rows] = {}
        self._task = tasks.named(Classification.kind)  # until the data is read
        self._say_once = functools.cache(terminal.silent if self.quiet else terminal.say)

    def run_grid(self, shard: tuple[int, int]) -> SweepResult:
        index, count = shard
        settings = self.space.settings(self.seeds)
        self.ranking.control(settings, self.space.base)  # fails now if there is none
        trials = self.add(settings)
        if stored := self._finished_earlier():
            return self._rank_earlier(stored)
        self.claim(trials)
        own = planning.shard(trials, index, count)
        with self.working(index, count):
            self.train(own)
            if hosts.joined():
                for record in hosts.gather(self._records(own), index, count):
                    self.ledger.add(fields.from_dict(record["config"]), record)
                if index > 0:
                    return SweepResult(self.folder, None, self.finished(), self.ranking)
            return self.finish()

    # The steps, which a search also takes, a batch of settings at a time.

    def working(self, index: int = 0, count: int = 1) -> contextlib.AbstractContextManager[None]:
        """Keeps a second process from doing the same shard."""
        return workdir.locked(self.folder, f".lock-{index}-of-{count}")

    def add(self, settings: Sequence[Setting]) -> list[Config]:
        """Returns their trials."""
        for setting in settings:
            limits.require_memory(setting.config)
            self.repeats[setting] = setting.repeats(self.seeds)
            self.ledger.expect(self.repeats[setting])
            self._setting_of |= dict.fromkeys(self.repeats[setting], setting)
        self.ledger.refresh()
        return list(dict.fromkeys(trial for setting in settings for trial in self.repeats[setting]))

    def claim(self, trials: Sequence[Config]) -> None:
        """Reads the trials' data, and refuses a folder that holds another sweep."""
        inputs: provenance.Inputs = {}
        for setting in dict.fromkeys(self._setting_of[trial] for trial in trials):
            inputs |= provenance.data_files(setting.config)
        for data in dict.fromkeys(trial.data for trial in trials):
            changed = ", ".join(fields.differences(Config(), Config(data=data)))
            inputs[f"{ROWS} of ({changed})" if changed else ROWS] = str(self._rows_of(data))
        self.ledger.claim(self.space.base, self.space.varied, inputs)

    def train(self, trials: Sequence[Config]) -> int:
        """Trains those that are missing, and returns how many they were."""
        self.ledger.refresh()
        missing = [config for config in trials if not self.ledger.get(config)]
        done = len(trials) - len(missing)
        if done:
            self._say_once(f"{done} of {len(trials)} trials are finished already.")
        if outdated := self.ledger.count_outdated(missing):
            self._say_once(f"{outdated} trials train again, because other code trained them.")
        progress = terminal.Progress(len(trials), "trial", done=done, quiet=self.quiet, every=5)
        try:
            with progress, contextlib.closing(self._training(missing)) as leaders:
                for leader in leaders:
                    progress.advance(status=leader)
        except KeyboardInterrupt:
            self._write_results()
            raise
        finally:
            self.ledger.note_written_files({self._setting_of[trial].config for trial in missing})
        return len(missing)

    def finished(self) -> dict[Setting, list[Record]]:
        return {setting: self._records(configs) for setting, configs in self.repeats.items()}

    def finish(self) -> SweepResult:
        """Ranks the trials, unless other shards have some left."""
        self._write_results()
        if not self._is_complete():
            return SweepResult(self.folder, None, self.finished(), self.ranking)
        configs = list(self._setting_of)
        if (others := len(self.ledger.paths()) - len(configs)) > 0:
            self._say_once(f"{others} earlier trials are not in this sweep. They stay in trials/.")
        with workdir.locked(self.folder, ".finishing", wait=True):
            if self.test:
                final.score_on_test(configs, self.ledger, self.load, self.ranking.at, self.quiet)
                self._write_results()
            about = self._about(self.space.base, list(self.repeats))
            if name := self._class_of_f1():
                about["f1_of"] = name
            return self._rank(self.finished(), about)

    # Training

    def _rows_of(self, data: DataConfig) -> _Rows:
        if data not in self._rows:
            dataset = self.load(data)
            self._take_task(tasks.named(dataset.task))
            if self.test == "auto":
                self.test = dataset.test is not None
            if self.test and not dataset.test:
                raise UserError("--test needs a test split. Give one with --config.data.test=FILE.")
            if data.fold == self.space.base.data.fold:  # other folds' notes say much the same
                for note in dataset.notes:
                    self._say_once(note)
            self._rows[data] = _Rows(dataset.train.fingerprint, dataset.validation.fingerprint)
        return self._rows[data]

    def _take_task(self, task: type[Task]) -> None:
        if self._rows and task is not self._task:
            raise UserError(f"A sweep ranks one task, not both {self._task.kind} and {task.kind}.")
        self.ranking.require_score_of(task)
        self._task = task

    def _training(self, configs: Sequence[Config]) -> Generator[str, None, None]:
        """Stores each trial as it ends, and then yields a few words on the leader."""
        leader, next_write = "", 0.0
        with contextlib.closing(run_trials(list(map(Trial, configs)), self.load)) as finishing:
            for count, (trial, scores) in enumerate(finishing, start=1):
                self.ledger.add_trial(trial, scores)
                self._write_events(trial)
                now = time.monotonic()
                if now >= next_write or count == len(configs):
                    self._write_results()
                    leader = self._leader()
                    next_write = now + _WRITING_PAUSE * (time.monotonic() - now)
                yield leader

    def _leader(self) -> str:
        means = self.ranking.standings(self.finished())
        best = min(means, key=means.__getitem__, default=None)
        return f"leader {abs(means[best]):.4f} {best.label}" if best else ""

    def _write_events(self, trial: Trial) -> None:
        config = trial.config
        shown = {n: v for n, v in self._setting_of[config].values.items() if v is not None}
        shown |= {"seed": config.seed, "data.fold": config.data.fold}
        events = self.folder / run_folder.TENSORBOARD / self.ledger.name(config)
        tensorboard.write_events(events, trial.history, shown)

    def _write_results(self, trials: Trials | None = None) -> None:
        """The rows follow the plan, whatever order the trials finished in."""
        with workdir.locked(self.folder, ".writing", wait=True):
            self.ledger.refresh()
            rows = tables.trial_rows(trials or self.finished(), self.ranking)
            try:
                tables.write_results(self.folder / RESULTS, rows, self.space.varied, self._task)
            except UserError as error:  # as when it is open in Excel
                self._say_once(f"{error} The sweep goes on, and running it again updates the file.")

    def _records(self, configs: Sequence[Config]) -> list[Record]:
        return [record for record in map(self.ledger.get, configs) if record]

    def _is_complete(self) -> bool:
        return all(map(self.ledger.get, self._setting_of))

    # Ranking

    def _finished_earlier(self) -> Trials | None:
        """A test trains the ranked models again, which today's code cannot do for those."""
        if self.test or self._is_complete() or hosts.joined():
            return None
        return earlier.finished(self.ledger, self.repeats)

    def _rank_earlier(self, trials: Trials) -> SweepResult:
        marker = self.ledger.marker()
        assert marker
        about = self._about(fields.from_dict(marker["config"]), list(trials))
        about["cautions"].append(_EARLIER)
        then = marker["inputs"].values()
        if any(str(self._rows_of(setting.config.data)) not in then for setting in trials):
            about["cautions"].append(_ROWS_CHANGED)
        with workdir.locked(self.folder, ".finishing", wait=True):
            self._write_results(trials)
            return self._rank(trials, about, earlier=True)

    def _rank(self, trials: Trials, about: About, *, earlier: bool = False) -> SweepResult:
        summary = analysis.summarize(about, trials, list(trials), self.ranking)
        for setting, entry in zip(trials, summary["settings"], strict=True):
            if entry["rank"] == 1:
                winner = final.save_winner(setting, self.ledger, self.load, earlier=earlier)
                summary["winner"] = winner
        files.write_json(self.folder / run_folder.SUMMARY, summary)
        sweep_page.write_sweep_page(self.folder)
        return SweepResult(self.folder, summary, trials, self.ranking)

    def _class_of_f1(self) -> str | None:
        """None for a macro average, and where settings have data of their own that differ in it."""
        names = set()
        for dataset in map(self.load, {setting.config.data for setting in self.repeats}):
            if not isinstance(task_of(dataset, dataset.train), Binary):
                return None
            names.add(dataset.label_names[class_to_find(dataset.class_sizes)])
        return names.pop() if len(names) == 1 else None

    def _about(self, base: Config, settings: Sequence[Setting]) -> About:
        configs = [setting.config for setting in settings]
        flat = list(map(fields.flatten, configs))
        differing = [
            name
            for name, value in fields.flatten(base).items()
            if any(own.get(name) != value for own in flat)
        ]
        validation_rows = {self._rows_of(config.data).validation for config in configs}
        kind = "Sweep" if self.space.varied else "Cross-validation"
        return About(
            kind=run_folder.SWEEP_FORMAT.kind,
            format_version=run_folder.SWEEP_FORMAT.version,
            task=self._task.kind,
            title=f"{kind} of {self.space.name}",
            question=self.question,
            fields=self.space.varied,
            differing=differing,
            seeds=[base.seed + index for index in range(self.seeds)],
            base_config=fields.as_dict(base),
            cautions=[_OTHER_ROWS] if len(validation_rows) > 1 else [],
        )
