"""Scores of one model on labelled texts, and a paired test of two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from imdb_jax.display import notebook, terminal
from imdb_jax.inference import scored_rows
from imdb_jax.inference.classifier import Classifier, require_model
from imdb_jax.inference.scored_rows import Source
from imdb_jax.scoring import metrics, paired, summaries, tasks
from imdb_jax.scoring.classification import Classification, require_classes
from imdb_jax.scoring.score_text import Table, figure
from imdb_jax.scoring.scores import Calibration, ClassScores, CommonScores, Interval, Scores
from imdb_jax.scoring.task import Task

_WIDEST_CONFUSION = 8  # classes; the table of classes names each one's commonest mistake


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Of classes. A score that is undefined for these rows is None. Intervals are at 95%."""

    label_names: tuple[str, ...]
    rows: int
    left_out: int  # rows not scored: those that training saw, and the `unlisted`
    unlisted: int  # rows of classes that `data.labels` does not list
    is_training_data: bool  # all texts were trained on, so these are no test scores
    loss: float | None
    loss_interval: Interval | None
    accuracy: float
    accuracy_interval: Interval
    majority_accuracy: float
    precision: float | None  # these three: of the positive class, or with more the macro average
    recall: float | None
    f1: float | None
    macro_f1: float
    macro_f1_interval: Interval | None
    roc_auc: float | None
    threshold: float | None  # the probability above which a row is positive
    classes: list[ClassScores]
    unknown_classes: list[ClassScores]  # which rows have and the model lacks
    unscored_classes: list[str]  # which the model has and no row has
    confusion: list[list[int]]  # [label][prediction]; the unknown classes are the last labels
    calibration: Calibration | None

    @property
    def scores(self) -> Scores:
        return cast(Scores, vars(self))

    def __repr__(self) -> str:
        return "\n\n".join(terminal.table(*table) for table in self._tables())

    def _repr_html_(self) -> str:
        return "".join(notebook.table(*table) for table in self._tables())

    def _tables(self) -> list[Table]:
        tables = [
            Classification.score_table({"score": self.scores}),
            summaries.class_table(self.scores),
        ]
        if len(self.label_names) <= _WIDEST_CONFUSION:
            rows = [
                [f"is {each['name']}", *(f"{count:,}" for count in counts)]
                for each, counts in zip(
                    summaries.every_class(self.scores), self.confusion, strict=True
                )
            ]
            tables.append((["", *(f"predicted {name}" for name in self.label_names)], rows))
        return tables


@dataclass(frozen=True, repr=False)
class TaskEvaluation:
    """Of any other task."""

    task: str
    scores: CommonScores

    def __repr__(self) -> str:
        return terminal.table(*self._table())

    def _repr_html_(self) -> str:
        return notebook.table(*self._table())

    def _table(self) -> Table:
        return tasks.named(self.task).score_table({"score": self.scores})


@dataclass(frozen=True, repr=False)
class Comparison:
    """Two models on the same rows. Differences are the second's score minus the first's."""

    first: Evaluation
    second: Evaluation
    only_first_right: int
    only_second_right: int
    accuracy_difference: float
    p_value: float  # of McNemar's test, that both are equally accurate
    loss_difference: float | None
    loss_difference_interval: Interval | None

    def __repr__(self) -> str:
        return "\n".join([terminal.table(*self._table()), "", *self._findings()])

    def _repr_html_(self) -> str:
        return notebook.table(*self._table(), " ".join(self._findings()))

    def _table(self) -> Table:
        return Classification.score_table(
            {"first": self.first.scores, "second": self.second.scores}
        )

    def _findings(self) -> list[str]:
        better = "second" if self.accuracy_difference > 0 else "first"
        verdict = f"The {better} model is more accurate"
        if self.p_value >= 0.05:
            verdict = "These rows cannot tell the two accuracies apart"
        p_value = f"p = {self.p_value:.2g}" if self.p_value >= 1e-10 else "p < 1e-10"
        loss = figure(self.loss_difference, self.loss_difference_interval, "+.4f")
        return [
            f"Rows that only one gets right: {self.only_first_right:,} for the first, "
            f"{self.only_second_right:,} for the second.",
            f"{verdict} (McNemar's test, {p_value}).",
            f"Loss, second minus first: {loss}.",
        ]


def evaluate(
    model: Classifier,
    examples: Source = None,
    labels: Sequence[object] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    say: terminal.Say = terminal.say,
) -> Evaluation | TaskEvaluation:
    """Scores a model on labelled texts.

    Args:
        model: From `load_model` or `fit`.
        examples: A list of texts, or the path of a labelled file. By default, the test split.
        labels: With a list of texts, the label of each.
        overrides: For a file, may set `data.text_column`, `data.label_column`, `data.labels`,
            `data.group_column`, `data.group_by` and `data.encoding`.
        say: Is called with each note on how the rows were read.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("dull", "fine")]
    >>> model = imdb_jax.fit("custom", texts=texts, labels=["bad", "good"] * 50).model
    >>> imdb_jax.evaluate(model, ["fine acting", "so dull"], ["good", "bad"]).accuracy
    1.0
    """
    require_model(model)
    chosen = scored_rows.choose([model], examples, labels, overrides or {}, say)
    rows = model.featurizer.transform(chosen.examples.texts)
    task, outcomes = model.task, model.outcomes(rows, chosen.examples.labels)
    if isinstance(task, Classification):
        return _evaluation(task, outcomes, chosen)
    return TaskEvaluation(task.kind, _scores(task, outcomes, chosen))


def compare(
    first: Classifier,
    second: Classifier,
    examples: Source = None,
    labels: Sequence[object] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    say: terminal.Say = terminal.say,
) -> Comparison:
    """Scores two models on the same rows, and tests whether they differ.

    Args:
        first: From `load_model` or `fit`. Its classes give the order of all results.
        second: Another model with the same classes, in any order.
        examples: A list of texts, or the path of a labelled file. By default, the test split,
            which the two must share.
        labels: With a list of texts, the label of each.
        overrides: For a file, as in `evaluate`.
        say: Is called with each note on how the rows were read.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("dull", "fine")]
    >>> model = imdb_jax.fit("custom", texts=texts, labels=["bad", "good"] * 50).model
    >>> imdb_jax.compare(model, model, ["fine acting", "so dull"], ["good", "bad"]).p_value
    1.0
    """
    require_model(first)
    require_model(second)
    task, other_task = (require_classes(model.task, "compare") for model in (first, second))
    order = np.array(scored_rows.class_order(first, second, say))
    chosen = scored_rows.choose([first, second], examples, labels, overrides or {}, say)
    texts, truth = chosen.examples.texts, chosen.examples.labels
    one = first.outcomes(first.featurizer.transform(texts), truth)
    unknown = len(order) + np.arange(len(chosen.examples.unknown_classes))
    renumbered = np.append(order, unknown)
    other = second.outcomes(second.featurizer.transform(texts), renumbered[truth])
    other_task, other = other_task.reordered(order, other)
    return Comparison(
        _evaluation(task, one, chosen),
        _evaluation(replace(other_task, names=first.label_names), other, chosen),
        **paired.differences(one, other, chosen.examples.groups),
    )


def _evaluation(
    task: Classification, outcomes: metrics.Outcomes, chosen: scored_rows.ScoredRows
) -> Evaluation:
    return Evaluation(task.names, **cast(Scores, _scores(task, outcomes, chosen)))


def _scores(task: Task, outcomes: metrics.Outcomes, chosen: scored_rows.ScoredRows) -> CommonScores:
    rows = chosen.examples
    scores = task.summarize(outcomes, rows.groups, rows.unknown_classes)
    scores["left_out"], scores["unlisted"] = chosen.left_out, rows.unlisted
    scores["is_training_data"] = chosen.is_training_data
    return scores
