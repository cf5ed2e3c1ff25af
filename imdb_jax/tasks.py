"""What a label is: how many outputs a model has, and what they mean.

Labels are class numbers. Two classes share one logit, so their `logits` are [rows]. More classes
have a logit each, [rows, classes], under a softmax.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from imdb_jax import intervals, metrics

MOST_CLASSES = 1_000
UNEVEN = 0.7  # with more than this share in one class, accuracy says little
_CELLS_AT_ONCE = 2**20


class Outcomes(NamedTuple):
    """All that scores need of each row, in memory that does not grow with the classes."""

    labels: np.ndarray
    predicted: np.ndarray
    losses: np.ndarray
    log_odds: np.ndarray  # of the positive class, or with more classes of the predicted one

    @classmethod
    def join(cls, parts: Iterable["Outcomes"]) -> "Outcomes":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Task(ABC):
    names: tuple[str, ...]
    shares: tuple[float, ...] = ()  # of each class among the training rows, where that is known

    @property
    @abstractmethod
    def outputs(self) -> int:
        """The width of the last layer."""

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
        """[rows]: of the class whose probability a prediction gives."""

    @abstractmethod
    def f1_from_counts(self, hits: np.ndarray, said: np.ndarray, true: np.ndarray) -> np.ndarray:
        """The one F1 to rank by: the positive or rare class's of two, the macro average of more.

        Takes `metrics.class_counts`, each [..., classes].
        """

    @abstractmethod
    def _own_scores(self, rows: Outcomes, classes: list[dict[str, Any]]) -> dict[str, Any]:
        """The scores whose meaning depends on the number of classes."""

    def loss(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return float(self.cross_entropies(logits, labels).mean(dtype=np.float64))

    def accuracy(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return int(np.count_nonzero(self.decide(logits) == labels)) / len(labels)

    def f1(self, logits: np.ndarray, labels: np.ndarray) -> float:
        counts = metrics.class_counts(self.decide(logits), labels, len(self.names))
        return float(self.f1_from_counts(*counts))

    def batches(self, rows: int) -> Iterator[slice]:
        """Runs of rows whose logits take a few megabytes."""
        size = _CELLS_AT_ONCE // self.outputs
        return (slice(first, min(first + size, rows)) for first in range(0, rows, size))

    def outcomes(self, logits: np.ndarray, labels: np.ndarray) -> Outcomes:
        exact = np.asarray(logits, np.float64)
        with np.errstate(invalid="ignore"):  # the logits of a model that diverged
            losses, log_odds = self.cross_entropies(exact, labels), self.log_odds(exact)
        return Outcomes(labels, self.decide(exact), losses, log_odds)

    def scores(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        """Every score, ready for JSON. One that is undefined for these rows is None."""
        parts = (self.outcomes(logits[part], labels[part]) for part in self.batches(len(labels)))
        return self.summarize(Outcomes.join(parts))

    def summarize(self, rows: Outcomes) -> dict[str, Any]:
        count, size = len(rows.labels), len(self.names)
        cells = rows.labels.astype(np.intp) * size + rows.predicted
        confusion = np.bincount(cells, minlength=size * size).reshape(size, size)
        classes, right = metrics.by_class(confusion, self.names), int(confusion.trace())
        finite = bool(np.isfinite(rows.losses).all())
        if not finite:
            rows = rows._replace(log_odds=np.zeros(count))
        scores = {
            "rows": count,
            "loss": float(rows.losses.mean()) if finite else None,
            "loss_interval": intervals.mean(rows.losses) if finite else None,
            "accuracy": right / count,
            "accuracy_interval": intervals.share(right, count),
            "majority_accuracy": max(each["rows"] for each in classes) / count,
            "macro_f1": metrics.macro_average(classes, "f1"),
            **self._own_scores(rows, classes),
            "classes": classes,
            "confusion": confusion.tolist(),  # [label][prediction]
        }
        return scores if finite else scores | {"roc_auc": None, "calibration": None}


@dataclass(frozen=True)
class Binary(Task):
    """`names` are the negative class and the positive."""

    threshold: float = 0.0  # a logit above this is positive

    @property
    def outputs(self) -> int:
        return 1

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
        return np.diff(np.log(self.shares))

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def f1_from_counts(self, hits: np.ndarray, said: np.ndarray, true: np.ndarray) -> np.ndarray:
        sizes = self.shares or true.reshape(-1, 2).sum(axis=0)
        return np.nan_to_num(metrics.f1_by_class(hits, said, true)[..., class_to_find(sizes)])

    def _own_scores(self, rows: Outcomes, classes: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            **{name: classes[1][name] for name in ("precision", "recall", "f1")},
            "threshold": float(metrics.sigmoid(np.array(self.threshold))),
            "roc_auc": metrics.roc_auc(rows.log_odds, rows.labels),
            "calibration": metrics.calibration(rows.log_odds, rows.labels),
        }


@dataclass(frozen=True)
class Multiclass(Task):
    @property
    def outputs(self) -> int:
        return len(self.names)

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
        logits = np.log(np.maximum(self.shares, 1e-6))  # a class may have no training row
        return logits - logits.mean()

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        others = np.partition(logits, -2, axis=1)
        top, second = others[:, -1], others[:, -2]
        return top - second - np.log(np.exp(others[:, :-1] - second[:, None]).sum(axis=1))

    def f1_from_counts(self, hits: np.ndarray, said: np.ndarray, true: np.ndarray) -> np.ndarray:
        return np.nanmean(metrics.f1_by_class(hits, said, true), axis=-1)

    def _own_scores(self, rows: Outcomes, classes: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            **{
                name: metrics.macro_average(classes, name) for name in ("precision", "recall", "f1")
            },
            "threshold": None,
            "roc_auc": None,
            "calibration": metrics.calibration(rows.log_odds, rows.predicted == rows.labels),
        }


def for_classes(names: Sequence[str], training_labels: np.ndarray | None = None) -> Task:
    shares: tuple[float, ...] = ()
    if training_labels is not None:
        counts = np.bincount(training_labels, minlength=len(names))
        shares = tuple((counts / counts.sum()).tolist())
    return (Binary if len(names) == 2 else Multiclass)(tuple(names), shares)


def class_to_find(sizes: Sequence[float]) -> int:
    """Of two classes the positive one, unless the negative one is rare."""
    return int(sizes[1] <= UNEVEN * sum(sizes))


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
