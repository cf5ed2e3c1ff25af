"""The verb that trains one model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imdb_jax.cli import teaching
from imdb_jax.display import terminal

if TYPE_CHECKING:
    from imdb_jax.storage.run_folder import Run

CONFIG_HELP = (
    "a shipped config's name, FILE.py[:VARIANT] or a run's config.json (default: %(default)s); "
    "change it with --config.FIELD=VALUE"
)


def add_verbs(verbs: Any) -> None:
    train = verbs.add_parser("train", help="train one model (the default)")
    train.add_argument("--config", default="baseline", help=CONFIG_HELP)
    train.add_argument("--workdir", type=Path, help="the run's folder (default: one under runs/)")
    train.add_argument("--overwrite", action="store_true", help="replace the run in that folder")
    train.add_argument(
        "--fields", action="store_true", help="list the config's fields and values, and stop"
    )
    train.more_help = teaching.examples_and_configs
    train.set_defaults(run=_train)


def _train(arguments: argparse.Namespace) -> None:
    if arguments.fields:
        terminal.show(teaching.field_list(arguments.config, arguments.overrides))
        return
    from imdb_jax.runs.run import train

    run = train(
        arguments.config,
        arguments.workdir,
        overrides=arguments.overrides,
        overwrite=arguments.overwrite,
    )
    terminal.show(describe(run))


def describe(run: "Run") -> str:
    metrics, lines = run.metrics, []
    if metrics["status"] == "diverged":
        lines.append("Training diverged. The model is that of the best epoch before it did.")
    lines.append(f"Best epoch: {metrics['best_epoch']} of {metrics['epochs']}")
    for split, scores in run.scores.items():
        when = " (before refitting)" if metrics["refit"] and split == "validation" else ""
        lines.append(f"{split.capitalize()}{when}: {run.task.summary(scores)}")
    lines += run.task.details(scores, split)
    lines.append("Ranges are 95% intervals over the scored rows.")
    return "\n".join([*filter(None, lines), f"Run folder: {run.folder}"])
