"""What a label is: how many outputs a model has, and what they mean.

Labels are class numbers. Two classes share one logit, so their `logits` are [rows]. More classes
have a logit each, [rows, classes], under a softmax. Scored rows may have unknown classes, which the
model lacks. Those are numbered after its own, count as mistakes and have no loss.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from imdb_jax.scoring import clusters, intervals, metrics
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.scores import Scores

MOST_CLASSES = 1_000
_SURE = math.log(4)  # odds of four to one: a probability of 0.8
_CELLS_AT_ONCE = 2**18


class Answers(NamedTuple):
    """What a model says of each row."""

    logits: np.ndarray
    predicted: np.ndarray
    log_odds: np.ndarray  # of the positive class, or with more classes of the predicted one
    uncertain: np.ndarray


@dataclass(frozen=True)
class Task(ABC):
    names: tuple[str, ...]
    shares: tuple[float, ...] = ()  # of each class among the training rows, where that is known

    # Names in `jax.nn` and `optax`, which this layer does not import.
    activation: ClassVar[str]
    optax_loss: ClassVar[str]

    @property
    @abstractmethod
    def outputs(self) -> int:
        """The width of the last layer."""

    @property
    @abstractmethod
    def uncertain_band(self) -> tuple[float, float]:
        """A prediction is uncertain if its `log_odds` lie here, ends included."""

    @property
    def cutoff(self) -> float | None:
        """With two classes, the probability above which a row is positive."""
        return None

    @abstractmethod
    def logits(self, outputs: Any) -> Any:
        """From the last layer's [rows, outputs]. Takes NumPy or JAX arrays."""

    @abstractmethod
    def targets(self, labels: Any) -> Any:
        """What `activate` would give if it were sure and right. Takes NumPy or JAX arrays."""

    @abstractmethod
    def activate(self, logits: Any) -> Any:
        """Sigmoid or softmax, in the shape of `logits`."""

    @abstractmethod
    def cross_entropies(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """`-log` of the probability given to each row's label."""

    @abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """[rows, classes]"""

    @abstractmethod
    def decide(self, logits: np.ndarray) -> np.ndarray:
        """The predicted class of each row."""

    @abstractmethod
    def prior_logits(self) -> np.ndarray:
        """[outputs]: the bias with which a model that knows nothing else predicts `shares`."""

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

    def knows(self, labels: np.ndarray) -> np.ndarray:
        """Whether the model has each row's class."""
        return labels < len(self.names)

    def loss(self, logits: np.ndarray, labels: np.ndarray) -> float:
        known = self.knows(labels)
        if not known.all():
            logits, labels = logits[known], labels[known]
        return float(self.cross_entropies(logits, labels).mean(dtype=np.float64))

    def accuracy(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return int(np.count_nonzero(self.decide(logits) == labels)) / len(labels)

    def scores(
        self, logits: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None
    ) -> Scores:
        return self.summarize(self.outcomes(logits, labels), groups)

    def batches(self, rows: int) -> Iterator[slice]:
        """Runs of rows whose logits take a few megabytes."""
        size = _CELLS_AT_ONCE // self.outputs
        return (slice(first, min(first + size, rows)) for first in range(0, rows, size))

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

    def judged(self, answers: Answers, labels: np.ndarray) -> Outcomes:
        known = self.knows(labels)
        with np.errstate(invalid="ignore"):  # the logits of a model that diverged
            losses = np.where(known, self.cross_entropies(answers.logits, labels * known), 0)
        return Outcomes(
            labels, losses, answers.predicted, answers.log_odds, answers.uncertain, known
        )

    def outcomes(
        self, logits: np.ndarray, labels: np.ndarray, blank: np.ndarray | None = None
    ) -> Outcomes:
        return Outcomes.join(
            self.judged(self.answers(logits[at], None if blank is None else blank[at]), labels[at])
            for at in self.batches(len(labels))
        )

    def summarize(
        self, rows: Outcomes, groups: np.ndarray | None = None, unknown: Sequence[str] = ()
    ) -> Scores:
        """Rows with the same id in `groups` are related. `unknown` names the unknown classes."""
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
            "calibration": metrics.calibration(rows.log_odds, came_true) if finite else None,
        }

    def roc_auc(self, rows: Outcomes) -> float | None:
        """Only two classes have one."""
        return None

    def reordered(self, order: np.ndarray, rows: Outcomes) -> tuple["Task", Outcomes]:
        """The same task and outcomes, with class `order[i]` as class `i`."""
        unknown = np.arange(len(order), int(rows.labels.max()) + 1)  # these keep their numbers
        renumber = np.append(np.argsort(order), unknown).take
        names = tuple(self.names[i] for i in order)
        shares = self.shares and tuple(self.shares[i] for i in order)
        rows = rows._replace(labels=renumber(rows.labels), predicted=renumber(rows.predicted))
        return replace(self, names=names, shares=shares), rows


@dataclass(frozen=True)
class Binary(Task):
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

    def logits(self, outputs: Any) -> Any:
        return outputs[:, 0]

    def targets(self, labels: Any) -> Any:
        return labels.astype(np.float32)

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return metrics.sigmoid(logits)

    def cross_entropies(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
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
        if not np.isfinite(rows.log_odds).all():
            return None
        return metrics.roc_auc(rows.log_odds[rows.known], rows.labels[rows.known])

    def reordered(self, order: np.ndarray, rows: Outcomes) -> tuple[Task, Outcomes]:
        sign = -1 if order[0] else 1
        turned = replace(self, threshold=sign * self.threshold)
        return Task.reordered(turned, order, rows._replace(log_odds=sign * rows.log_odds))


@dataclass(frozen=True)
class Multiclass(Task):
    activation, optax_loss = "softmax", "softmax_cross_entropy"

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def uncertain_band(self) -> tuple[float, float]:
        return -math.inf, _SURE

    def logits(self, outputs: Any) -> Any:
        return outputs

    def targets(self, labels: Any) -> Any:
        return (labels[:, None] == np.arange(self.outputs)[None]).astype(np.float32)

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return np.exp(_log_softmax(logits))

    def cross_entropies(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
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
) -> Task:
    shares: tuple[float, ...] = ()
    if training_labels is not None:
        counts = np.bincount(training_labels, weights, minlength=len(names))
        shares = tuple((counts / counts.sum()).tolist())
    return (Binary if len(names) == 2 else Multiclass)(tuple(names), shares)


def _log_shares(shares: Sequence[float]) -> np.ndarray:
    return np.log(np.maximum(shares, 1e-6))  # a class may have no training row


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
