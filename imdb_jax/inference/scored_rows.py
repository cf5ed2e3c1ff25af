"""The rows and labels that `evaluate` and `compare` score."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imdb_jax import terminal
from imdb_jax.data import dataset, matching
from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError
from imdb_jax.files import typed_path
from imdb_jax.inference.classifier import Classifier
from imdb_jax.inference.new_files import data_config

Source = Examples | Sequence[str] | str | Path | None


@dataclass(frozen=True)
class ScoredRows:
    examples: Examples  # labelled with the first model's classes
    left_out: int = 0  # rows that are not among them, because a model was trained on their texts


def choose(
    models: Sequence[Classifier],
    source: Source,
    labels: Sequence[object] | None,
    overrides: Mapping[str, Any],
    say: terminal.Say,
) -> ScoredRows:
    examples = _read(models, source, labels, overrides, say)
    # One model's test rows could be among the other's training rows.
    for other in models[1:] if source is None else ():
        if dataset.load_test_split(other.config.data).texts != examples.texts:
            raise UserError(
                "The two models have different test splits. Give rows that neither was trained "
                "on with --input FILE."
            )
    return ScoredRows(examples)


def class_order(first: Classifier, second: Classifier, say: terminal.Say) -> list[int]:
    """For each class of the first model, the second's number for it. Equal names match."""
    names, own = first.label_names, second.label_names
    order = matching.class_order(names, own) if len(names) == len(own) else None
    if order is None:
        raise UserError(
            f"The first model has {len(names)} classes and the second {len(own)}, so they cannot "
            "be compared. Evaluate each alone."
        )
    for note in matching.reading([own[label] for label in order], names, "the second model's "):
        say(note)
    return order


def _read(
    models: Sequence[Classifier],
    source: Source,
    labels: Sequence[object] | None,
    overrides: Mapping[str, Any],
    say: terminal.Say,
) -> Examples:
    model = models[0]
    if isinstance(source, str | os.PathLike) and labels is None:
        path = typed_path(source)
        config = data_config(path, model.config.data, overrides, labelled=True)
        examples, notes = dataset.load_labelled(path, config, model.label_names)
        for note in notes:
            say(note)
        if path.resolve() in [Path(each.config.data.source).resolve() for each in models]:
            say(f"Training took its rows from {path}, which flatters these scores.")
        return examples
    if overrides:
        raise UserError(f"{min(overrides)} has no effect without an --input file. Leave it out.")
    if source is None or isinstance(source, Examples | os.PathLike):
        if labels is not None:
            raise UserError("Labels go with a list of texts. Give both, or neither.")
        if not isinstance(source, Examples):
            return dataset.load_test_split(model.config.data)
        if not source:
            raise UserError("There are no rows to evaluate on.")
        return source
    if labels is None:
        raise UserError("A list of texts needs a list of labels: evaluate(model, texts, labels).")
    return dataset.examples_from_texts(source, labels, model.label_names)
