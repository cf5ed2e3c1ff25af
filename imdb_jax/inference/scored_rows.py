"""The rows and labels that `evaluate` and `compare` score."""

import contextlib
import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from imdb_jax.data import dataset, matching, splits
from imdb_jax.data.examples import Examples
from imdb_jax.data.imdb import corpus
from imdb_jax.data.overlap import Seen, is_imdb_split
from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.inference.classifier import Classifier
from imdb_jax.inference.new_files import data_config, label_rules
from imdb_jax.paths import typed_path
from imdb_jax.scoring.classification import require_classes

Source = Examples | Sequence[str] | str | Path | None


@dataclass(frozen=True)
class ScoredRows:
    examples: Examples  # labelled with the first model's classes
    left_out: int = 0  # rows that are not among them: those that were seen, and `examples.unlisted`
    is_training_data: bool = False  # every text was seen, so these are no test scores


def choose(
    models: Sequence[Classifier],
    source: Source,
    labels: Sequence[object] | None,
    overrides: Mapping[str, Any],
    say: terminal.Say,
) -> ScoredRows:
    """The rows of `source`, or else of the test split, whose texts none of the models has seen."""
    if overrides and (labels is not None or not isinstance(source, str | os.PathLike)):
        raise UserError(f"{min(overrides)} has no effect without an --input file. Leave it out.")
    if labels is not None and (source is None or isinstance(source, Examples | os.PathLike)):
        raise UserError("Labels go with a list of texts. Give both, or neither.")
    if not isinstance(source, Examples):
        require_classes(models[0].task, "Reading labels")
    if source is None:
        examples, is_seen = _test_split(models, say)
    else:
        examples = _read(models[0], source, labels, overrides, say)
        if any(model.config.data.labels for model in models):
            examples = _listed_rows(models[0], examples)
        is_seen = np.any([_seen_rows(model, examples) for model in models], axis=0)
        if not is_seen.all() and overrides.get("data.group_by") != "exact":
            is_seen |= _near_copies(models, examples, say)
    # Training leaves out a slip in a label, so such a row was not seen even in the training file.
    is_known = models[0].task.knows(examples.labels)
    if is_seen[is_known].all():
        say(
            "Training saw all of these texts or near-copies, which flatters the scores: they are "
            "no test scores."
        )
        return ScoredRows(examples, examples.unlisted, is_training_data=True)
    if count := int(is_seen.sum()):
        say(f"Left out {count:,} of {len(examples):,} rows, which copy or nearly copy seen texts.")
    return ScoredRows(examples.take(~is_seen), count + examples.unlisted)


def class_order(first: Classifier, second: Classifier, say: terminal.Say) -> list[int]:
    """For each class of the first model, the second's number for it. Equal names match."""
    names, own = first.label_names, second.label_names
    order = matching.class_order(names, own) if len(names) == len(own) else None
    if (ours := matching.by_polarity(names)) and (theirs := matching.by_polarity(own)):
        order = [theirs[side] for side in ours]
    if order is None:
        raise UserError(
            f"The first model has {len(names)} classes and the second {len(own)}, so they cannot "
            "be compared. Evaluate each alone."
        )
    for note in matching.taking([own[label] for label in order], names, "the second model's "):
        say(note)
    return order


def _listed_rows(model: Classifier, examples: Examples) -> Examples:
    """A model whose classes `data.labels` picked is scored on those classes."""
    is_known = model.task.knows(examples.labels)
    if is_known.all():
        return examples
    unlisted = examples.unlisted + int(np.count_nonzero(~is_known))
    listed = dataclasses.replace(examples, unknown_classes=(), unlisted=unlisted)
    return listed.replace(groups=examples.groups).take(is_known)


def _test_split(models: Sequence[Classifier], say: terminal.Say) -> tuple[Examples, np.ndarray]:
    """All of the models' test split, and the rows of it that any of their runs left out."""
    datasets = [dataset.load_with_test(m.config.data, m.seen) for m in models]
    examples = cast(Examples, datasets[0].whole_test)
    is_seen = np.zeros(len(examples), bool)
    for data in datasets:
        if data.whole_test is None or data.test is None or data.whole_test.texts != examples.texts:
            raise UserError(
                "The two models have different test splits. Give rows that neither was trained "
                "on with --input FILE."
            )
        is_seen |= ~np.isin(examples.hashes, data.test.hashes)
    if not matching.are_the_same(datasets[0].label_names, models[0].label_names):
        raise UserError("The classes of data.source have changed since training. Use --input FILE.")
    if any(data.validates_on_test for data in datasets):
        say(splits.OPTIMISTIC)
    return examples, is_seen


def _read(
    model: Classifier,
    source: Examples | Sequence[str] | str | Path,
    labels: Sequence[object] | None,
    overrides: Mapping[str, Any],
    say: terminal.Say,
) -> Examples:
    if isinstance(source, Examples):
        if not source:
            raise UserError("There are no rows to evaluate on.")
        return source
    if isinstance(source, Path) or (isinstance(source, str | os.PathLike) and labels is None):
        path = typed_path(source)
        config = data_config(path, model.config.data, overrides, labelled=True)
        examples, notes = dataset.load_labelled(path, config, model.label_names)
        for note in notes:
            say(note)
        return examples
    if labels is None:
        raise UserError("A list of texts needs a list of labels: evaluate(model, texts, labels).")
    return dataset.examples_from_texts(
        source, labels, model.label_names, label_rules(model.config.data)
    )


def _near_copies(models: Sequence[Classifier], examples: Examples, say: terminal.Say) -> np.ndarray:
    """Hashes show only copies, so this reads the training texts again."""
    is_near = np.zeros(len(examples), bool)
    for model in models:
        config = model.config.data
        if config.group_by == "exact" or (config.source == "imdb" and is_imdb_split(examples)):
            continue
        if training := dataset.training_rows(config, model.seen):
            is_near |= splits.seen_in_test(examples, training, config)
        else:
            say("The training texts are not at hand, so only copies of them were looked for.")
    return is_near


def _seen_rows(model: Classifier, examples: Examples) -> np.ndarray:
    if model.seen.hashes is not None:
        return model.seen.among(examples)
    # Format 1 stored no hashes. Its data may still be where it was, or these rows may be all of it.
    config = model.config.data
    with contextlib.suppress(UserError):
        if config.source != "imdb" or corpus.is_prepared():
            return Seen.of(dataset.load_dataset(config)).among(examples)
    with contextlib.suppress(UserError):
        rows = dataset.split_again(examples, model.label_names, config)
        if rows.train.fingerprint == model.seen.fingerprints.get("train"):
            return np.ones(len(examples), bool)
    return np.zeros(len(examples), bool)
