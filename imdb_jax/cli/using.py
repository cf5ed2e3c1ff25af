"""The verbs that use a trained model: predict, evaluate, explain and report.

Each imports what it needs when it runs, so that `--help` and one prediction stay quick.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.paths import typed_path

if TYPE_CHECKING:
    from imdb_jax.inference.classifier import Classifier

_MODEL_HELP = "a run folder, a sweep folder or a model.safetensors"
_STANDARD_STREAM = Path("-")


def add_verbs(verbs: Any) -> None:
    """Adds the four verbs to an argparse subparsers object."""
    parser = _add_verb(verbs, _predict, "label sentences, a file, or the lines of standard input")
    _add_model_flags(parser, _MODEL_HELP)
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="a text to label")
    parser.add_argument("--input", type=typed_path, metavar="FILE", help="a file of texts to label")
    parser.add_argument(
        "--output", type=typed_path, metavar="FILE", help="a .csv, .tsv or .jsonl file to write"
    )
    parser.add_argument(
        "--all-probabilities", action="store_true", help="add a column for each class"
    )
    parser.epilog = "Name the file's text column with --config.data.text_column=NAME."

    parser = _add_verb(verbs, _evaluate, "score a model on labelled texts, or compare two")
    _add_model_flags(parser, _MODEL_HELP + "; give two for a paired test")
    parser.add_argument(
        "--input", type=typed_path, metavar="FILE", help="labelled texts (default: the test split)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.epilog = (
        "Describe the file with --config.data.text_column=NAME, --config.data.label_column=NAME "
        "and --config.data.labels=FIRST,SECOND,... in the model's order."
    )

    parser = _add_verb(verbs, _explain, "show which terms push a text which way")
    _add_model_flags(parser, _MODEL_HELP)
    parser.add_argument(
        "texts", nargs="*", metavar="TEXT", help="with none, list the model's strongest terms"
    )
    parser.add_argument(
        "--top", type=int, default=15, metavar="N", help="terms to list (default: %(default)s)"
    )
    parser.add_argument(
        "--label", metavar="NAME", help="the class to explain (default: the positive or predicted)"
    )

    parser = _add_verb(verbs, _report, "write the page of a run or a sweep, or compare runs")
    parser.add_argument(
        "folders", nargs="+", type=typed_path, metavar="DIR", help="a run or a sweep"
    )
    parser.add_argument(
        "--output",
        type=typed_path,
        metavar="FILE",
        help="the page (default: DIR/report.html, or comparison.html for several)",
    )
    parser.add_argument(
        "--figures", choices=("svg", "png", "pdf"), help="also write each figure as a file"
    )


def _add_verb(verbs: Any, run: Any, purpose: str) -> argparse.ArgumentParser:
    parser = verbs.add_parser(run.__name__.lstrip("_"), help=purpose)
    parser.set_defaults(run=run)
    return parser


def _add_model_flags(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--model",
        action="append",
        required=True,
        type=typed_path,
        metavar="RUN_OR_FILE",
        help=meaning,
    )
    parser.add_argument(
        "--trust-code", action="store_true", help="run the code that a custom model's file names"
    )
    parser.add_argument(
        "--encoder", metavar="FOLDER", help="where to find the model's pretrained encoder"
    )


def _predict(arguments: argparse.Namespace) -> None:
    from imdb_jax.inference import streaming

    if arguments.texts and arguments.input:
        raise UserError("Give either TEXT or --input, not both.")
    output = None if arguments.output == _STANDARD_STREAM else arguments.output
    wanted = {"all_probabilities": arguments.all_probabilities}
    if arguments.input not in (None, _STANDARD_STREAM):
        (model,) = _load_models(arguments)
        streaming.predict_file(
            model, arguments.input, output, overrides=arguments.overrides, **wanted
        )
        return
    _refuse_overrides(arguments, "predict without an --input file")
    if not arguments.texts and (not sys.stdin or (sys.stdin.isatty() and not arguments.input)):
        raise UserError("There is nothing to label. Give TEXT or --input FILE, or pipe lines in.")
    if output and not arguments.texts and _is_standard_input(output):
        raise UserError(f"Writing {output} would change the input. Choose another --output.")
    (model,) = _load_models(arguments)
    batches = [arguments.texts] if arguments.texts else streaming.arriving_lines(sys.stdin.buffer)
    streaming.predict_batches(model, batches, output, **wanted)


def _is_standard_input(path: Path) -> bool:
    return path.is_file() and os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))


def _evaluate(arguments: argparse.Namespace) -> None:
    import dataclasses

    from imdb_jax.inference import evaluation

    models = _load_models(arguments, most=2)
    score: Any = evaluation.evaluate if len(models) == 1 else evaluation.compare
    result = score(*models, arguments.input, overrides=arguments.overrides)
    terminal.show(
        json.dumps(dataclasses.asdict(result), indent=2) if arguments.json else repr(result)
    )


def _explain(arguments: argparse.Namespace) -> None:
    from imdb_jax.inference.explanation import explain, strongest_terms

    _refuse_overrides(arguments, "explain")
    if arguments.top < 1:
        raise UserError(f"--top must be 1 or more, not {arguments.top}.")
    (model,) = _load_models(arguments)
    label = arguments.label
    tables = [explain(model, text, label).describe(arguments.top) for text in arguments.texts]
    terminal.show("\n\n".join(tables) or repr(strongest_terms(model, arguments.top, label)))


def _report(arguments: argparse.Namespace) -> None:
    from imdb_jax.report import pages
    from imdb_jax.storage import streams

    _refuse_overrides(arguments, "report")
    page = pages.write_page(arguments.folders, arguments.output, arguments.figures)
    if not streams.is_stream(page):
        terminal.show(str(page))


def _load_models(arguments: argparse.Namespace, most: int = 1) -> "list[Classifier]":
    from imdb_jax.models.opening import load_model

    if len(arguments.model) > most:
        raise UserError(f"--model was given {len(arguments.model)} times, and the limit is {most}.")
    return [
        load_model(path, trust_code=arguments.trust_code, encoder=arguments.encoder)
        for path in arguments.model
    ]


def _refuse_overrides(arguments: argparse.Namespace, use: str) -> None:
    if arguments.overrides:
        raise UserError(
            f"--config.{min(arguments.overrides)} has no effect on {use}. Leave it out."
        )
