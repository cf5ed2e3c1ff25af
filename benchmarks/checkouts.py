"""This checkout against another, such as the last release, in runs that take turns."""

import argparse
import functools
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import epochs, measuring
from benchmarks.measuring import Row, call, ours, spread
from imdb_jax.paths import cache_folder

Job = Callable[[Path], float]  # takes an empty folder, and returns seconds


def _epoch(changes: dict, _: Path) -> float:
    return epochs.epoch_ms([call("epochs:time_epochs", "ours", changes)]) / 1e3


def _help(_: Path) -> float:
    return min(ours("--help").seconds for _ in range(5))


def _predict(folder: Path) -> float:
    _command("--config baseline --config.train.epochs=1", folder)
    return min(ours("predict", "--model", folder, "A gem.").seconds for _ in range(5))


def _command(line: str, folder: Path) -> float:
    return ours(*shlex.split(line), "--workdir", folder).seconds


def _cold(line: str, folder: Path) -> float:
    shutil.rmtree(cache_folder() / "features", ignore_errors=True)
    return _command(line, folder)


_PENALTY = {"penalty.l2": 0.001, "model.dropout": 0.3}
_CELLS = ("baseline", "batch_128", "width_64", "width_256")
_SWEEP = "sweep --seeds 1 --config.train.epochs=40"
_SWEEPS = {
    "grid_slice": "--vary train.batch_size=128,512 --vary model.hidden=(16,),(32,32),(64,64,64) "
    "--vary penalty.l2=0,.001 --vary model.dropout=0,.5",
    "adam_sweep": "--config.optimizer.name=adam --config.train.batch_size=64 "
    "--vary optimizer.weight_decay=0,.1,1 --vary optimizer.learning_rate=1e-4,1e-3",
    "width_sweep": "--vary model.hidden=(4,4),(16,16),(48,48),(128,128) --vary penalty.l1=0,1e-4",
}
JOBS: dict[str, Job] = {
    **{f"epoch_{cell}": functools.partial(_epoch, epochs.CELLS[cell]) for cell in _CELLS},
    **{f"epoch_{c}_l2": functools.partial(_epoch, epochs.CELLS[c] | _PENALTY) for c in _CELLS},
    "help": _help,
    "predict": _predict,
    "baseline": functools.partial(_command, "--config baseline"),
    **{name: functools.partial(_command, f"{_SWEEP} {line}") for name, line in _SWEEPS.items()},
    "best": functools.partial(_cold, "--config best"),
    "grid": functools.partial(_command, "experiment grid --seeds 1"),
}


def suite(options: argparse.Namespace) -> Iterator[Row]:
    """A job's first run fills the caches, and is given apart. The grid runs only when named."""
    if not options.checkout:
        return
    checkouts = Path.cwd(), options.checkout.resolve()
    with measuring.scratch() as here, measuring.scratch() as there:
        for name in options.jobs or [name for name in JOBS if name != "grid"]:
            new, old = seconds = [], []
            for _ in range(1 + options.rounds):
                for checkout, folder, own in zip(checkouts, (here, there), seconds, strict=True):
                    with measuring.inside(checkout, folder):
                        own.append(_run(JOBS[name], folder))
            row = {"job": name, "first run, x": old[0] / new[0]}
            new, old = new[1:] or new, old[1:] or old
            ratios = [theirs / mine for mine, theirs in zip(new, old, strict=True)]
            yield row | {"seconds": spread(new), "other's": spread(old), "x faster": spread(ratios)}


def folds(options: argparse.Namespace) -> Iterator[Row]:
    """Five folds of one config, against five trials on one split. No features are cached.

    A sweep gives each seed its own fold, so those trials differ by a decay too small to matter.
    """
    one_split = "--seeds 1 --vary optimizer.weight_decay=1e-9,2e-9,3e-9,4e-9,5e-9"
    for config in ("baseline", "bigram"):
        lines = [f"sweep --config {config} {repeats}" for repeats in ("--seeds 5", one_split)]
        with measuring.scratch() as folder:
            _, *rounds = (  # the first compiles
                [_run(functools.partial(_cold, line), folder) for line in lines]
                for _ in range(1 + options.rounds)
            )
        five_folds, one_fold = map(spread, zip(*rounds, strict=True))
        ratio = spread([one / other for one, other in rounds])
        yield {"config": config, "folds, s": five_folds, "one split, s": one_fold, "x": ratio}


def _run(job: Job, folder: Path) -> float:
    shutil.rmtree(folder / "run", ignore_errors=True)
    return job(folder / "run")
