"""The winner's model and the test scores. Trials keep no weights, so both train them again."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence

from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.display import terminal
from imdb_jax.report.sweep_summary import Winner
from imdb_jax.runs import background, provenance, run, workdir
from imdb_jax.storage import run_folder
from imdb_jax.storage.run_folder import Run
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ledger import Ledger
from imdb_jax.sweeps.runner import Load, Replay, run_trials
from imdb_jax.sweeps.trial_records import Record, Tested, epoch_at, has_diverged
from imdb_jax.training.tuning import Tuning


def save_winner(winner: Setting, ledger: Ledger, load: Load, *, earlier: bool = False) -> Winner:
    """Its first repeat, as an ordinary run. `earlier` says that an earlier release ranked it."""
    best = _stored_run(winner.config, ledger) if earlier else None
    best = best or _train_run(winner.config, ledger, load(winner.config.data))
    return Winner(label=winner.label, test=best.metrics["test"], refit=best.metrics["refit"])


def _stored_run(config: Config, ledger: Ledger) -> Run | None:
    folder = ledger.folder / run_folder.BEST
    if not run_folder.is_finished(folder):
        return None
    best = run_folder.read_run(folder)
    is_same = provenance.result_settings(best.config) == provenance.result_settings(config)
    return best if is_same else None


def _train_run(config: Config, ledger: Ledger, dataset: Dataset) -> Run:
    folder, inputs = ledger.folder / run_folder.BEST, provenance.inputs(config, dataset)
    if workdir.holds_finished(folder, config, inputs):
        return run_folder.read_run(folder)
    workdir.set_aside_other_run(folder, config, inputs)
    return background.in_thread(
        functools.partial(run.train_in_folder, config, dataset, folder, quiet=True)
    )


def score_on_test(
    configs: Sequence[Config], ledger: Ledger, load: Load, at: str, quiet: bool
) -> None:
    """Trains each trial's model again, and adds its test scores to the record.

    The test rows stand where the validation rows stood. Features come from training rows alone,
    and the epoch, rate cuts and tuning from the record, so the model is the one that was ranked.
    """

    def with_test(data: DataConfig) -> Dataset:
        dataset = load(data)
        assert dataset.test
        return dataclasses.replace(dataset, validation=dataset.test)

    @functools.cache
    def fingerprint(data: DataConfig) -> str:
        return with_test(data).validation.fingerprint

    untested: dict[Config, Record] = {}
    for config in configs:
        record = ledger.get(config)
        if not record or has_diverged(record):
            continue
        if "tested" not in record or record["tested"]["rows"] != fingerprint(config.data):
            record["tested"] = Tested(rows=fingerprint(config.data), at={})
        if at not in record["tested"]["at"]:
            untested[config] = record

    replays = [_replay(config, record, at) for config, record in untested.items()]
    progress = terminal.Progress(len(replays), "test", quiet=quiet or not replays, every=5)
    with progress, contextlib.closing(run_trials(replays, with_test)) as finishing:
        for trial, scores in finishing:
            untested[trial.config]["tested"]["at"][at] = scores["last"]
            ledger.add(trial.config, untested[trial.config])
            progress.advance()


def _replay(config: Config, record: Record, at: str) -> Replay:
    history = record["history"][: epoch_at(record, at)]
    return Replay(config, history, Tuning(*record["scores"][at]["tuning"]))
