"""The winner's model and the test scores. Trials keep no weights, so both train them again."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence

from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.display import terminal
from imdb_jax.runs import background, provenance, run, workdir
from imdb_jax.storage import run_folder
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ledger import Ledger, epoch_at
from imdb_jax.sweeps.runner import Replay, run_trials
from imdb_jax.training.tuning import Tuning


def save_winner(winner: Setting, ledger: Ledger, load: Callable[[DataConfig], Dataset]) -> dict:
    """Its first repeat, as an ordinary run."""
    config, folder = winner.config, ledger.folder / run_folder.BEST
    dataset = load(config.data)
    inputs = provenance.inputs(config, dataset)
    # An edit that left its trial valid leaves the run valid.
    if workdir.holds_finished(folder, config, inputs | ledger.sources_then(config)):
        best = run_folder.read_run(folder)
    else:
        workdir.set_aside_other_run(folder, config, inputs)
        best = background.in_thread(
            functools.partial(run.train_in_folder, config, dataset, folder, quiet=True)
        )
    return {"label": winner.label, "test": best.metrics["test"]}


def score_on_test(
    configs: Sequence[Config],
    ledger: Ledger,
    load: Callable[[DataConfig], Dataset],
    at: str,
    quiet: bool,
) -> None:
    """Adds `test` to each trial's record. The test rows have no say in the epoch or the ranking."""

    def with_test(data: DataConfig) -> Dataset:
        dataset = load(data)
        assert dataset.test
        return dataclasses.replace(dataset, validation=dataset.test)

    @functools.cache
    def fingerprint(data: DataConfig) -> str:
        return with_test(data).validation.fingerprint

    records, replays = {}, []
    for config in configs:
        if (record := ledger.get(config)) and record["status"] == "finished":
            if record.get("test", {}).get("rows") != fingerprint(config.data):
                record["test"] = {"rows": fingerprint(config.data)}
            if at not in record["test"]:
                records[config] = record
                tuning = Tuning(*record["scores"][at]["tuning"]) if "scores" in record else Tuning()
                replays.append(Replay(config, record["history"][: epoch_at(record, at)], tuning))
    progress = terminal.Progress(len(replays), "test", quiet=quiet or not replays, every=5)
    with progress, contextlib.closing(run_trials(replays, with_test)) as finishing:
        for trial, scores in finishing:
            records[trial.config]["test"][at] = scores["last"]
            ledger.add(trial.config, records[trial.config])
            progress.advance()
