"""The verbs about data: prepare and inspect."""

import argparse
from pathlib import Path
from typing import Any

from imdb_jax.cli.train import CONFIG_HELP
from imdb_jax.display import terminal
from imdb_jax.errors import UserError


def add_verbs(verbs: Any) -> None:
    prepare = verbs.add_parser("prepare", help="download and check the IMDB corpus")
    prepare.add_argument("--archive", type=Path, help="a local aclImdb archive or unpacked folder")
    prepare.set_defaults(run=_prepare)

    inspect = verbs.add_parser("inspect", help="describe a config's data and features")
    inspect.add_argument("--config", default="baseline", help=CONFIG_HELP)
    inspect.add_argument("--row", type=int, default=0, help="the training row to show, from 0")
    inspect.set_defaults(run=_inspect)


def _prepare(arguments: argparse.Namespace) -> None:
    from imdb_jax.data.imdb import corpus

    if arguments.overrides:
        raise UserError("prepare takes no --config fields.")
    terminal.show(f"IMDB is prepared in {corpus.prepare(arguments.archive)}")


def _inspect(arguments: argparse.Namespace) -> None:
    from imdb_jax.config.loading import resolve
    from imdb_jax.data.dataset import load_dataset
    from imdb_jax.features.inspection import describe

    config = resolve(arguments.config, arguments.overrides)
    terminal.show(describe(load_dataset(config.data), config.features, arguments.row))
