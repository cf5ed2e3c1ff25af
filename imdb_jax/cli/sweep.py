"""The verbs that compare settings: sweep and experiment."""

import argparse
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from imdb_jax.cli.train import CONFIG_HELP
from imdb_jax.display import terminal
from imdb_jax.errors import UserError


def add_verbs(verbs: Any) -> None:
    sweep = verbs.add_parser("sweep", help="compare settings over several folds and seeds")
    sweep.add_argument("--config", default="baseline", help=CONFIG_HELP)
    sweep.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="FIELD=A,B",
        help="a field and its values, such as model.hidden=(16,16),(64); whole configs, as in "
        "config=baseline,mine.py; or a JSON file of those. Without it, cross-validate the config",
    )
    sweep.add_argument("--workdir", type=Path, required=True, help="the sweep's folder")
    sweep.add_argument("--trials", type=int, help="let Optuna propose this many settings")
    sweep.add_argument("--minutes", type=float, help="let Optuna propose settings for this long")
    sweep.set_defaults(run=_sweep)

    experiment = verbs.add_parser("experiment", help="run a ready-made study, or list them")
    experiment.add_argument("name", nargs="?", help="a shipped experiment, or a .py file")
    experiment.add_argument("--workdir", type=Path, help="its folder (default: runs/NAME)")
    experiment.set_defaults(run=_experiment)

    for study in (sweep, experiment):
        study.add_argument("--seeds", type=int, help="repeats, each on its own fold (default: 5)")
        study.add_argument(
            "--against", metavar="SETTING", help="give differences from this control"
        )
        study.add_argument("--score", help="what to rank by: loss, accuracy or f1")
        study.add_argument("--at", choices=("best", "last"), help="the epoch to take the score at")
        study.add_argument(
            "--test",
            action="store_true",
            default=None,
            help="once the ranking is fixed, score every setting on the test split",
        )
        study.add_argument("--shard", metavar="I/N", help="do part I of N only, counting from 0")
        study.add_argument(
            "--distributed",
            nargs="?",
            const="",
            metavar="HOST:PORT",
            help="join other processes through jax.distributed. Slurm and TPU pods need no "
            "address; elsewhere give process 0's, and --shard",
        )


@contextlib.contextmanager
def _stopping_at_once() -> Iterator[None]:
    """Finished trials are on disk, so an interrupted command waits for no epoch and no peer."""
    from imdb_jax.runs import background, interruption
    from imdb_jax.sweeps import hosts

    try:
        with interruption.prompt():
            yield
    except interruption.Interrupted as interrupt:
        background.leave_at_exit(128 + interrupt.signal_number, always=hosts.joined())
        raise


def _sweep(arguments: argparse.Namespace) -> None:
    from imdb_jax.sweeps import api
    from imdb_jax.sweeps.grid import parse_grids

    grids = parse_grids(arguments.vary)
    budget = {"trials": arguments.trials, "minutes": arguments.minutes}
    with _stopping_at_once():
        result = api.sweep(
            arguments.config, grids, arguments.workdir, **budget, **_options(arguments)
        )
    terminal.show(str(result))


def _experiment(arguments: argparse.Namespace) -> None:
    from imdb_jax.config import factories, names

    if arguments.name is None:
        for name, path in names.shipped("experiments").items():
            terminal.show(f"{name:18}{names.question(path)}")
        return
    path = names.find_file(arguments.name, "experiments")
    workdir = arguments.workdir or Path("runs", path.stem)
    with _stopping_at_once():
        result = factories.find(f"{path}:run")(workdir, **_options(arguments))
    terminal.show(str(result))


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords that `sweep` and an experiment's `run` take from the command line."""
    shard = (0, 1)
    if arguments.shard:
        match = re.fullmatch(r"(\d+)/(\d+)", arguments.shard)
        if not match or int(match[1]) >= int(match[2]):
            raise UserError(f"--shard takes I/N with I from 0 to N-1, not {arguments.shard!r}.")
        shard = int(match[1]), int(match[2])
    if arguments.distributed is not None:
        from imdb_jax.sweeps import hosts

        shard = hosts.join(arguments.distributed, shard if arguments.shard else None)
    flags = {name: getattr(arguments, name) for name in ("seeds", "against", "score", "at", "test")}
    given = {name: value for name, value in flags.items() if value is not None}
    return {"overrides": arguments.overrides, "shard": shard, **given}
