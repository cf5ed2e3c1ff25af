"""Scores of one model on labelled texts, and a paired test of two."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imdb_jax import metrics, terminal
from imdb_jax.data import dataset
from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError
from imdb_jax.files import typed_path
from imdb_jax.inference.classifier import Classifier, require_model
from imdb_jax.inference.new_files import data_config

Source = Examples | Sequence[str] | str | Path | None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A score that is undefined for these rows is None. Intervals are at 95%."""

    label_names: tuple[str, str]
    rows: int
    loss: float | None
    loss_interval: list[float] | None
    accuracy: float
    accuracy_interval: list[float]
    majority_accuracy: float
    precision: float | None
    recall: float | None
    f1: float | None
    macro_f1: float
    threshold: float | None
    classes: list[dict[str, Any]]
    roc_auc: float | None
    confusion: list[list[int]]  # [label][prediction]
    calibration: dict[str, Any] | None

    def __repr__(self) -> str:
        header = ["", *(f"predicted {name}" for name in self.label_names)]
        rows = [
            [f"is {name}", *(f"{count:,}" for count in counts)]
            for name, counts in zip(self.label_names, self.confusion, strict=True)
        ]
        return _score_table({"score": self}) + "\n\n" + terminal.table(header, rows)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Two models on the same rows. Differences are the second's score minus the first's."""

    first: Evaluation
    second: Evaluation
    only_first_right: int
    only_second_right: int
    accuracy_difference: float
    p_value: float  # of McNemar's exact test, that both are equally accurate
    loss_difference: float
    loss_difference_interval: list[float] | None

    def __repr__(self) -> str:
        better = "second" if self.accuracy_difference > 0 else "first"
        verdict = f"The {better} model is more accurate"
        if self.p_value >= 0.05:
            verdict = "These rows cannot tell the two accuracies apart"
        p_value = f"p = {self.p_value:.2g}" if self.p_value >= 1e-10 else "p < 1e-10"
        loss = f"Loss, second minus first: {self.loss_difference:+.4f}"
        if self.loss_difference_interval:
            loss += " (95% interval {:+.4f} to {:+.4f})".format(*self.loss_difference_interval)
        return (
            f"{_score_table({'first': self.first, 'second': self.second})}\n\n"
            f"Rows that only one gets right: {self.only_first_right:,} for the first, "
            f"{self.only_second_right:,} for the second.\n"
            f"{verdict} (exact McNemar test, {p_value}).\n{loss}."
        )


def evaluate(
    model: Classifier,
    examples: Source = None,
    labels: Sequence[object] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    say: terminal.Say = terminal.say,
) -> Evaluation:
    """Scores the model on texts with their `labels`, a labelled file, or else its test split.

    For a file, `overrides` may set `data.text_column`, `data.label_column`, `data.labels` and
    `data.encoding`.
    """
    require_model(model)
    rows = _examples([model], examples, labels, overrides or {}, say)
    return Evaluation(model.label_names, **model.task.scores(model.logits(rows.texts), rows.labels))


def compare(
    first: Classifier,
    second: Classifier,
    examples: Source = None,
    labels: Sequence[object] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    say: terminal.Say = terminal.say,
) -> Comparison:
    """A paired test on rows given as for `evaluate`, with the first model's labels."""
    require_model(first)
    require_model(second)
    rows = _examples([first, second], examples, labels, overrides or {}, say)
    # One model's test rows could be among the other's training rows.
    if examples is None and first.config.data != second.config.data:
        other_rows = dataset.load_test_split(second.config.data)
        if other_rows.texts != rows.texts:
            raise UserError(
                "The two models have different test splits. Give rows that neither was trained "
                "on with --input FILE."
            )
    logits = [first.logits(rows.texts), second.logits(rows.texts)]
    if second.label_names == first.label_names[::-1]:
        logits[1] = -logits[1]
    elif second.label_names != first.label_names:
        own, taken = (" and ".join(model.label_names) for model in (second, first))
        say(f"Taking the second model's {own} as {taken}.")
    one, other = (
        Evaluation(first.label_names, **first.task.scores(x, rows.labels)) for x in logits
    )
    return Comparison(one, other, **metrics.paired_test(logits[0], logits[1], rows.labels))


def _examples(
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


def _score_table(evaluations: Mapping[str, Evaluation]) -> str:
    columns = [_spelled(evaluation) for evaluation in evaluations.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return terminal.table(["", *evaluations], rows)


def _spelled(scores: Evaluation) -> dict[str, str]:
    def decimal(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.4f}"

    positive = scores.label_names[1]
    return {
        "rows": f"{scores.rows:,}",
        "loss": decimal(scores.loss),
        "accuracy": f"{scores.accuracy:.2%}",
        "  95% interval": "{:.2%} to {:.2%}".format(*scores.accuracy_interval),
        "  always the commoner label": f"{scores.majority_accuracy:.2%}",
        f"precision of {positive}": decimal(scores.precision),
        f"recall of {positive}": decimal(scores.recall),
        f"F1 of {positive}": decimal(scores.f1),
        "ROC AUC": decimal(scores.roc_auc),
        "calibration error": decimal(scores.calibration["error"] if scores.calibration else None),
    }
