"""Scores of one model on labelled texts, and a paired test of two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from imdb_jax import metrics, terminal
from imdb_jax.inference import scored_rows
from imdb_jax.inference.classifier import Classifier, require_model
from imdb_jax.inference.scored_rows import Source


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
    rows = scored_rows.choose([model], examples, labels, overrides or {}, say).examples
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
    is_mirrored = scored_rows.class_order(first, second, say) == [1, 0]
    rows = scored_rows.choose([first, second], examples, labels, overrides or {}, say).examples
    logits = [first.logits(rows.texts), second.logits(rows.texts)]
    if is_mirrored:
        logits[1] = -logits[1]
    one, other = (
        Evaluation(first.label_names, **first.task.scores(x, rows.labels)) for x in logits
    )
    return Comparison(one, other, **metrics.paired_test(logits[0], logits[1], rows.labels))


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
