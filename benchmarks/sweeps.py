"""Sweeps: the published grid against Keras, one core against two, and folds against seeds."""

import argparse
import collections
import csv
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import epochs, measuring
from benchmarks.measuring import Row, call, ours

_PUBLISHED_FIELDS = {
    "batch_size": "train.batch_size",
    "learning_rate": "optimizer.learning_rate",
    "dropout": "model.dropout",
    "l2": "penalty.l2",
}


def grid(options: argparse.Namespace) -> Iterator[Row]:
    """Keras's time is an estimate: its epoch for each shape, times the epochs that we ran."""
    with measuring.scratch() as folder:
        sweep = ours("experiment", "grid", "--seeds", 1, "--workdir", folder / "grid")
        trials = _read(folder / "grid" / "results.csv")
        shutil.copytree(folder / "grid", options.output / "grid", dirs_exist_ok=True)
        counts: collections.Counter = collections.Counter()
        for trial in trials:
            counts[trial["train.batch_size"], trial["model.hidden"]] += int(trial["epochs"])
        row = {"seconds": sweep.seconds, "peak MB": sweep.peak_mb, "epochs": counts.total()}
        yield {"job": "experiment grid --seeds 1", **row}
        if "keras_tensorflow" in epochs.installed(options):
            seconds = sum(count * _keras_epoch(*shape) for shape, count in counts.items())
            yield {"job": "Keras, estimated", "seconds": seconds, "x ours": seconds / sweep.seconds}
    if options.published:
        yield {
            "job": "against the published losses",
            "Spearman": _spearman(trials, options.published),
        }


def _keras_epoch(batch: str, hidden: str) -> float:
    function, _, variables = epochs.CONTENDERS["keras_tensorflow"]  # the fastest Keras
    shape = {"train.batch_size": batch, "model.hidden": hidden}
    return epochs.epoch_ms([call("epochs:time_epochs", function, shape, 0.0, **variables)]) / 1e3


def _spearman(trials: list[dict[str, str]], published: Path) -> float:
    from scipy.stats import spearmanr

    measured = {}
    for trial in trials:
        hidden = json.loads(f"[{trial['model.hidden'].strip('()')}]")
        key = len(hidden), hidden[0], *(float(trial[name]) for name in _PUBLISHED_FIELDS.values())
        measured[key] = float(trial["val_loss"]) + float(trial["penalty"])
    rows = _read(published)
    keys = [
        tuple(float(row[name]) for name in ("layers", "units", *_PUBLISHED_FIELDS)) for row in rows
    ]
    theirs = [float(row["penalized_val_loss"]) for row in rows]
    return float(spearmanr([measured[key] for key in keys], theirs).statistic)


def cores(_: argparse.Namespace) -> Iterator[Row]:
    """Throughput is from the difference of two sweeps, which leaves out start-up and the report."""
    allowed, rates = sorted(os.sched_getaffinity(0)), []
    words = ("sweep", "--vary", "model.dropout=0,.2,.4,.6", "--vary", "penalty.l2=0,.001,.01")
    with measuring.scratch() as folder:
        for count in (1, 2):
            os.sched_setaffinity(0, allowed[:count])
            _, short, long = (
                ours(*words, "--seeds", seeds, "--workdir", folder / f"{count}-{run}").seconds
                for run, seeds in enumerate((1, 1, 12))  # the first fills the caches
            )
            os.sched_setaffinity(0, allowed)
            rates.append(132 / (long - short))
            row = {"cores": count, "144 trials, s": long, "trials per s": rates[-1]}
            yield row | {"x": rates[-1] / rates[0]}


def _read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
