"""The task of one class a row.

Labels are class numbers. Two classes share one logit, so their `logits` are [rows]. More classes
have a logit each, [rows, classes], under a softmax. Scored rows may have unknown classes, which the
model lacks. Those are numbered after its own, count as mistakes and have no loss.
"""

import itertools
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from imdb_jax.display import terminal
from imdb_jax.errors import UserError
from imdb_jax.scoring import clusters, intervals, metrics, summaries
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.score_text import Table
from imdb_jax.scoring.scores import CommonScores, Scores
from imdb_jax.scoring.task import Answers, Array, Column, Measure, Task

MOST_CLASSES = 1_000
_SURE = math.log(4)  # odds of four to one: a probability of 0.8
_MOST_CLASSES_LISTED = 12  # the report has them all


@dataclass(frozen=True)
class Classification(Task):
    shares: tuple[float, ...] = ()  # of each class among the training rows, where that is known

    kind, loss_title = "classes", "cross-entropy"
    measures = (
        Measure("accuracy", "accuracy", "The share of rows labelled correctly.", -1, is_share=True),
        Measure("f1", "F1", "The harmonic mean of precision and recall.", -1, is_share=True),
    )

    @classmethod
    def fit(cls, names: Sequence[str], labels: np.ndarray, weights: np.ndarray | None) -> Task:
        return for_classes(names, labels, weights)

    @classmethod
    def from_header(cls, stored: Mapping[str, Any]) -> Task:
        names, shares = stored.get("names", []), stored.get("shares", [])
        if not (_is_list_of(str, names) and 2 <= len(set(names)) == len(names) <= MOST_CLASSES):
            raise ValueError(f"Its header needs from two labels to {MOST_CLASSES:,}, each once.")
        is_distribution = (
            _is_list_of(float, shares) and len(shares) == len(names) and min(shares) >= 0
        )
        if shares != [] and not (is_distribution and abs(sum(shares) - 1) < 1e-3):
            raise ValueError("Its class shares do not fit its labels.")
        if len(names) > 2:
            return Multiclass(tuple(names), tuple(shares))
        threshold = stored.get("threshold", 0.0)
        if not (isinstance(threshold, int | float) and math.isfinite(threshold)):
            raise ValueError("Its threshold is not a finite number.")
        return Binary(tuple(names), tuple(shares), threshold)

    @property
    @abstractmethod
    def uncertain_band(self) -> tuple[float, float]:
        """A prediction is uncertain if its `log_odds` lie here, ends included."""

    @property
    def cutoff(self) -> float | None:
        """With two classes, the probability above which a row is positive."""
        return None

    @abstractmethod
    def activate(self, logits: np.ndarray) -> np.ndarray:
        """Sigmoid or softmax, in the shape of `logits`."""

    @abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """[rows, classes]"""

    @abstractmethod
    def decide(self, logits: np.ndarray) -> np.ndarray:
        """The predicted class of each row."""

    @abstractmethod
    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        """[rows]: of the `reported` class."""

    @abstractmethod
    def reported(self, predicted: np.ndarray) -> np.ndarray:
        """The class whose probability each prediction gives."""

    @abstractmethod
    def margins(self, outputs: np.ndarray) -> np.ndarray:
        """[rows, classes]: each class's logit above the mean of the other classes' logits."""

    @abstractmethod
    def f1_from_counts(
        self, hits: np.ndarray, said: np.ndarray, true: np.ndarray, sizes: Sequence[int]
    ) -> np.ndarray:
        """The one F1 to rank by: the positive or rare class's of two, the macro average of more.

        Takes `metrics.class_counts`, each [..., classes], and the class `sizes` of the whole data
        set, so that every fold scores the same class.
        """

    def static_part(self) -> Task:
        return for_classes([""] * len(self.names))

    def knows(self, labels: np.ndarray) -> np.ndarray:
        return labels < len(self.names)

    def row_weights(self, labels: np.ndarray, *, balanced: bool) -> np.ndarray:
        """`balanced` gives every class the same total weight."""
        if not balanced:
            return super().row_weights(labels, balanced=False)
        shares = np.array(self.shares, np.float32)
        present = shares > 0
        weights = np.divide(1 / int(present.sum()), shares, np.zeros_like(shares), where=present)
        return weights[self.with_known(labels)] * self.knows(labels)

    def score(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return int(np.count_nonzero(self.decide(logits) == labels)) / len(labels)

    def scores(
        self, logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None
    ) -> Scores:
        return self.summarize(self.outcomes(logits, labels), groups)

    def answers(self, logits: np.ndarray, blank: np.ndarray | None = None) -> Answers:
        """Nothing is known of a `blank` row, so it gets the shares and the commonest class."""
        logits = np.array(logits, np.float64)
        predicted = self.decide(logits)
        if blank is None or not self.shares:
            blank = np.zeros(len(logits), bool)
        else:
            logits[blank], predicted[blank] = self.prior_logits(), np.argmax(self.shares)
        log_odds, (low, high) = self.log_odds(logits), self.uncertain_band
        return Answers(logits, predicted, log_odds, blank | (low <= log_odds) & (log_odds <= high))

    def columns(self, answers: Answers) -> dict[str, Column]:
        return {
            "prediction": [self.names[label] for label in answers.predicted.tolist()],
            "probability": metrics.sigmoid(answers.confidence).tolist(),
            "uncertain": answers.uncertain.tolist(),
        }

    def block_sums(self, rows: Outcomes, block: np.ndarray, blocks: int) -> np.ndarray:
        """The `metrics.class_counts` of each block, side by side."""
        classes = max(len(self.names), int(rows.labels.max()) + 1)
        counted = (rows.labels, rows.right), (rows.predicted, None), (rows.labels, None)
        counts = [np.bincount(block * classes + of, only, blocks * classes) for of, only in counted]
        return np.hstack([each.reshape(blocks, classes) for each in counts])

    def scores_from_sums(self, sums: np.ndarray, sizes: Sequence[int]) -> dict[str, np.ndarray]:
        hits, said, true = np.hsplit(sums, 3)
        return {
            "accuracy": hits.sum(axis=1) / true.sum(axis=1),
            "f1": self.f1_from_counts(hits, said, true, sizes),
        }

    def summarize(
        self, rows: Outcomes, groups: np.ndarray | None = None, unknown: Sequence[str] = ()
    ) -> Scores:
        size, losses = len(self.names) + len(unknown), rows.losses[rows.known]
        finite = len(losses) > 0 and bool(np.isfinite(losses).all())
        effects = metrics.design_effects(rows, size, groups)
        confusion = metrics.confusion_table(rows, size)
        came_true = self.reported(rows.predicted) == rows.labels
        known_groups = clusters.of_rows(groups, rows.known)
        return {
            **metrics.confusion_scores(confusion, self.names, unknown, effects),
            "loss": float(losses.mean()) if finite else None,
            "loss_interval": intervals.loss(losses, known_groups) if finite else None,
            "threshold": self.cutoff,
            "roc_auc": self.roc_auc(rows),
            "calibration": metrics.calibration(rows.confidence, came_true) if finite else None,
        }

    def roc_auc(self, rows: Outcomes) -> float | None:
        """Only two classes have one."""
        return None

    def reordered(self, order: np.ndarray, rows: Outcomes) -> tuple["Classification", Outcomes]:
        """The same task and outcomes, with class `order[i]` as class `i`."""
        unknown = np.arange(len(order), int(rows.labels.max()) + 1)  # these keep their numbers
        renumber = np.append(np.argsort(order), unknown).take
        names = tuple(self.names[i] for i in order)
        shares = self.shares and tuple(self.shares[i] for i in order)
        rows = rows._replace(labels=renumber(rows.labels), predicted=renumber(rows.predicted))
        return replace(self, names=names, shares=shares), rows

    def table(self) -> Table:
        shares = [f"{share:.1%}" for share in self.shares]
        rows = itertools.zip_longest(self.names, shares, fillvalue="")
        return ["class", "share of training rows"], list(map(list, rows))

    @classmethod
    def score_cells(cls, scores: CommonScores) -> dict[str, str]:
        return summaries.score_cells(cast(Scores, scores))

    @classmethod
    def summary(cls, scores: CommonScores) -> str:
        return summaries.summary(cast(Scores, scores))

    @classmethod
    def details(cls, scores: CommonScores, split: str) -> list[str]:
        own, lines = cast(Scores, scores), []
        names = [each["name"] for each in own["classes"]]
        if 2 < len(names) <= _MOST_CLASSES_LISTED:
            header, rows = summaries.class_table(own)
            lines.append(terminal.table([f"{split} class", *header[1:]], rows))
        return [*lines, summaries.moved_threshold(names, own["threshold"])]


@dataclass(frozen=True)
class Binary(Classification):
    """`names` are the negative class and the positive."""

    threshold: float = 0.0  # a logit above this is positive

    activation, optax_loss = "sigmoid", "sigmoid_binary_cross_entropy"

    @property
    def outputs(self) -> int:
        return 1

    @property
    def uncertain_band(self) -> tuple[float, float]:
        # Near even odds, where the label may well be wrong, or near the threshold, where it flips.
        return min(self.threshold, 0) - _SURE, max(self.threshold, 0) + _SURE

    @property
    def cutoff(self) -> float:
        return float(metrics.sigmoid(np.array(self.threshold)))

    def logits(self, outputs: Array) -> Array:
        return outputs[:, 0]

    def targets(self, labels: Array) -> Array:
        return labels.astype(np.float32)

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return metrics.sigmoid(logits)

    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return metrics.cross_entropies(logits, labels.astype(logits.dtype))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return np.stack([self.activate(-logits), self.activate(logits)], axis=1)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return (logits > self.threshold).view(np.uint8)

    def prior_logits(self) -> np.ndarray:
        return np.diff(_log_shares(self.shares))

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def reported(self, predicted: np.ndarray) -> np.ndarray:
        return np.ones_like(predicted)

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        return np.hstack([-outputs, outputs])

    def f1_from_counts(
        self, hits: np.ndarray, said: np.ndarray, true: np.ndarray, sizes: Sequence[int]
    ) -> np.ndarray:
        wanted = metrics.class_to_find(sizes)
        return np.nan_to_num(metrics.f1_by_class(hits, said, true)[..., wanted])

    def roc_auc(self, rows: Outcomes) -> float | None:
        if not np.isfinite(rows.confidence).all():
            return None
        return metrics.roc_auc(rows.confidence[rows.known], rows.labels[rows.known])

    def reordered(self, order: np.ndarray, rows: Outcomes) -> tuple[Classification, Outcomes]:
        sign = -1 if order[0] else 1
        turned = replace(self, threshold=sign * self.threshold)
        return Classification.reordered(
            turned, order, rows._replace(confidence=sign * rows.confidence)
        )


@dataclass(frozen=True)
class Multiclass(Classification):
    activation, optax_loss = "softmax", "softmax_cross_entropy"

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def uncertain_band(self) -> tuple[float, float]:
        return -math.inf, _SURE

    def logits(self, outputs: Array) -> Array:
        return outputs

    def targets(self, labels: Array) -> Array:
        return (labels[:, None] == np.arange(self.outputs)[None]).astype(np.float32)

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return np.exp(_log_softmax(logits))

    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return -_log_softmax(logits)[np.arange(len(labels)), labels]

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return self.activate(logits)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        return logits.argmax(axis=1)

    def prior_logits(self) -> np.ndarray:
        logits = _log_shares(self.shares)
        return logits - logits.mean()

    @np.errstate(invalid="ignore")
    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        ordered = np.partition(logits, -2, axis=1)
        others, second, top = ordered[:, :-1], ordered[:, -2], ordered[:, -1]
        return top - second - np.log(np.exp(others - second[:, None]).sum(axis=1))

    def reported(self, predicted: np.ndarray) -> np.ndarray:
        return predicted

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        return outputs - (outputs.sum(axis=1, keepdims=True) - outputs) / (self.outputs - 1)

    def f1_from_counts(
        self, hits: np.ndarray, said: np.ndarray, true: np.ndarray, sizes: Sequence[int]
    ) -> np.ndarray:
        return np.nanmean(metrics.f1_by_class(hits, said, true), axis=-1)


def for_classes(
    names: Sequence[str],
    training_labels: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Classification:
    shares: tuple[float, ...] = ()
    if training_labels is not None:
        counts = np.bincount(training_labels, weights, minlength=len(names))
        shares = tuple((counts / counts.sum()).tolist())
    return (Binary if len(names) == 2 else Multiclass)(tuple(names), shares)


def require_classes(task: Task, use: str) -> Classification:
    """How everything that has a meaning only for classes refuses another task."""
    if not isinstance(task, Classification):
        raise UserError(f"{use} is only for classes, and the task here is {task.kind}.")
    return task


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _log_shares(shares: Sequence[float]) -> np.ndarray:
    return np.log(np.maximum(shares, 1e-6))  # a class may have no training row


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
