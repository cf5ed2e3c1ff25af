"""Sweeps: the published grid against Keras, and one core against two."""

import argparse
import collections
import csv
import json
import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks import epochs, measuring
from benchmarks.measuring import Row, call, ours, spread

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
        counts: collections.Counter = collections.Counter()
        for trial in trials:
            counts[trial["train.batch_size"], trial["model.hidden"]] += int(trial["epochs"])
        row = {"seconds": sweep.seconds, "peak MB": sweep.peak_mb, "epochs": counts.total()}
        yield {"job": "experiment grid --seeds 1", **row}
        for name in ("keras_tensorflow", "keras_sparse"):
            function, _, variables = epochs.CONTENDERS[name]
            seconds = 0.0
            for (batch, hidden), count in counts.items():
                shape = {"train.batch_size": batch, "model.hidden": hidden}
                timed = call("epochs:time_epochs", function, shape, 0.0, **variables).result
                seconds += count * timed["epoch ms"]["median"] / 1e3
            yield {
                "job": f"{name}, estimated",
                "seconds": seconds,
                "x ours": seconds / sweep.seconds,
            }
    if options.published:
        yield {
            "job": "against the published losses",
            "Spearman": _spearman(trials, options.published),
        }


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
    """Whole commands, with start-up, the winner's run and the report."""
    allowed, medians = sorted(os.sched_getaffinity(0)), []
    words = ("sweep", "--vary", "model.dropout=0,.2,.4,.6", "--vary", "penalty.l2=0,.001,.01")
    with measuring.scratch() as folder:
        ours(*words, "--seeds", 1, "--workdir", folder / "warm-up")
        for count in (1, 2):
            os.sched_setaffinity(0, allowed[:count])
            workdirs = (folder / f"{count}-{repeat}" for repeat in range(2))
            seconds = spread(
                [ours(*words, "--seeds", 12, "--workdir", w).seconds for w in workdirs]
            )
            os.sched_setaffinity(0, allowed)
            medians.append(seconds["median"])
            yield {
                "job": "144 trials",
                "cores": count,
                "seconds": seconds,
                "x": medians[0] / medians[-1],
            }


def _read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
