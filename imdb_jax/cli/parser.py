"""Splits a command line into a verb, its flags and config overrides."""

import argparse
import re
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

from imdb_jax.errors import UserError, suggestion
from imdb_jax.version import VERSION

_OVERRIDE = "--config."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if field := re.search(r"unrecognized arguments: --(\w+\.\w+|seed\b|backend)", message):
            message += f". Write {_OVERRIDE}{field[1]}"
        raise UserError(f"{message}. See `{self.prog} --help`.")


def parse(argv: Sequence[str], groups: Sequence[ModuleType]) -> argparse.Namespace:
    parser = _Parser(
        prog="imdb-jax",
        description="Train and study sentiment classifiers. With no verb, it trains: "
        "imdb-jax --config baseline [--workdir DIR] [--config.model.dropout=0.5]",
    )
    parser.add_argument("--version", action="version", version=f"imdb_jax {VERSION}")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    for group in groups:
        group.add_verbs(verbs)

    words, overrides = _take_overrides(argv)
    first = words[0] if words else "--config" if overrides else "--help"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        words.insert(0, "train")
    elif not first.startswith("-") and first not in verbs.choices:
        parser.error(f"There is no verb {first}.{suggestion(first, verbs.choices)}".rstrip("."))
    return parser.parse_args(words or ["--help"], argparse.Namespace(overrides=overrides))


def _take_overrides(argv: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Takes out `--config.x=value`, `--config.x value` and a bare `--config.x`, which is true."""
    words, overrides, rest = [], {}, list(argv)
    while rest and rest[0] != "--":
        word = rest.pop(0)
        if not word.startswith(_OVERRIDE):
            words.append(word)
            continue
        name, equals, value = word.removeprefix(_OVERRIDE).partition("=")
        if not equals:
            value = rest.pop(0) if rest and not rest[0].startswith("--") else _bare_value(name)
        overrides[name] = value
    return words + rest, overrides


def _bare_value(name: str) -> str:
    from imdb_jax.config.fields import FIELDS

    if name in FIELDS and FIELDS[name].type is not bool:
        raise UserError(f"{_OVERRIDE}{name} needs a value.")
    return "true"
