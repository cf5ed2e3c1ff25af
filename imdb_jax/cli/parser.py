"""Splits a command line into a verb, its flags and config overrides."""

import argparse
import re
from collections.abc import Callable, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from imdb_jax.errors import UserError, suggestion
from imdb_jax.version import VERSION

_OVERRIDE, _NEGATION = "--config.", "--noconfig."
_QUESTIONS = {"-h", "--help", "--version"}


class _Parser(argparse.ArgumentParser):
    # Gives text to print as it is after the help. It is called only then, so it may be slow.
    more_help: Callable[[], str] | None = None

    def format_help(self) -> str:
        return super().format_help() + (f"\n{self.more_help()}\n" if self.more_help else "")

    def error(self, message: str) -> NoReturn:
        if field := re.search(r"unrecognized arguments: --(\w+\.\w+|seed\b|backend)", message):
            message += f". Write {_OVERRIDE}{field[1]}"
        raise UserError(f"{message}. See `{self.prog} --help`.")


def parse(argv: Sequence[str], groups: Sequence[ModuleType]) -> argparse.Namespace:
    # Importing absl would add a third to the time that help takes, and change none of its text.
    only_asks = not argv or (argv[-1] in _QUESTIONS and len(argv) <= 2)
    parser_class, argv = (_Parser, argv) if only_asks else _with_absl(argv)
    parser = parser_class(
        prog="imdb-jax",
        description="Train and study text classifiers. With no verb, it trains: "
        "imdb-jax --config baseline [--workdir DIR] [--config.model.dropout=0.5]",
        epilog="`imdb-jax VERB --help` explains a verb, and `imdb-jax train --help` has examples. "
        "Every verb takes --flagfile FILE, which reads more flags from a file, one on each line.",
    )
    parser.add_argument("--version", action="version", version=f"imdb_jax {VERSION}")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)

    def add_parser(name: str, *, help: str, **options: Any) -> _Parser:
        """`help` is a phrase for the list of verbs. As a sentence, it opens the verb's own help."""
        options.setdefault("description", f"{help[0].upper()}{help[1:]}.")
        return verbs.add_parser(name, help=help, **options)

    for group in groups:
        group.add_verbs(SimpleNamespace(add_parser=add_parser))

    words, overrides = _take_overrides(argv)
    first = words[0] if words else "--config" if overrides else "--help"
    if first.startswith("-") and first not in _QUESTIONS:
        words.insert(0, "train")
    elif not first.startswith("-") and first not in verbs.choices:
        parser.error(f"There is no verb {first}.{suggestion(first, verbs.choices)}".rstrip("."))
    return parser.parse_args(words or ["--help"], argparse.Namespace(overrides=overrides))


def _with_absl(argv: Sequence[str]) -> tuple[type[_Parser], list[str]]:
    """Returns absl's parser, and the words with every --flagfile replaced by its flags."""
    from absl import flags
    from absl.flags import argparse_flags

    known = flags.FlagValues()  # not the global FLAGS, which belong to a program that calls main

    class AbslParser(_Parser, argparse_flags.ArgumentParser):
        def __init__(self, **options: Any) -> None:
            super().__init__(inherited_absl_flags=known, **options)

    try:  # now, since a file may hold the verb or overrides
        return AbslParser, known.read_flags_from_files(list(argv))
    except (flags.Error, UnicodeError) as error:
        reason = error.__context__ if isinstance(error.__context__, OSError) else error
        raise UserError(f"Cannot read a --flagfile: {reason}.") from error


def _take_overrides(argv: Sequence[str]) -> tuple[list[str], dict[str, str | bool]]:
    """Takes out `--config.x=value`, `--config.x value`, `--config.x` and `--noconfig.x`."""
    words, rest = [], list(argv)
    overrides: dict[str, str | bool] = {}
    while rest and rest[0] != "--":
        word = rest.pop(0)
        if not word.startswith((_OVERRIDE, _NEGATION)):
            words.append(word)
            continue
        name, equals, text = word.partition(".")[2].partition("=")
        overrides.pop(name, None)  # they apply in order, which matters for fields that are linked
        if word.startswith(_NEGATION):
            if equals:
                raise UserError(f"{_NEGATION}{name} takes no value.")
            overrides[name] = _switch(name, False)
        elif equals:
            overrides[name] = text
        elif rest and not rest[0].startswith("--"):
            overrides[name] = rest.pop(0)
        else:
            overrides[name] = _switch(name, True)
    return words + rest, overrides


def _switch(name: str, value: bool) -> bool:
    from imdb_jax.config.fields import FIELDS

    if name in FIELDS and FIELDS[name].type is not bool:
        raise UserError(f"{_OVERRIDE}{name} needs a value: it is not just true or false.")
    return value
