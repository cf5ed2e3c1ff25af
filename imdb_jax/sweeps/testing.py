"""Scores finished trials on the test split, which then has no say in anything."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence

from imdb_jax import terminal
from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.data.examples import Dataset
from imdb_jax.sweeps.ledger import Ledger, epoch_at
from imdb_jax.sweeps.runner import Replay, run_trials
from imdb_jax.sweeps.scorecard import Tuning


def score_on_test(
    configs: Sequence[Config],
    ledger: Ledger,
    load: Callable[[DataConfig], Dataset],
    at: str,
    *,
    quiet: bool,
) -> None:
    """Trials keep no weights, so each trains again up to its epoch. Its record gains `test`."""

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
