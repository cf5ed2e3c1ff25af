"""What a label is: how many outputs a model has, and what they mean.

Labels are class numbers. Two classes share one logit, so their `logits` are [rows]. More classes
have a logit each, [rows, classes], under a softmax.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imdb_jax import metrics

MOST_CLASSES = 1_000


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

    def loss(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return float(self.cross_entropies(logits, labels).mean(dtype=np.float64))

    def accuracy(self, logits: np.ndarray, labels: np.ndarray) -> float:
        return int(np.count_nonzero(self.decide(logits) == labels)) / len(labels)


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


def for_classes(names: Sequence[str], training_labels: np.ndarray | None = None) -> Task:
    shares: tuple[float, ...] = ()
    if training_labels is not None:
        counts = np.bincount(training_labels, minlength=len(names))
        shares = tuple((counts / counts.sum()).tolist())
    return (Binary if len(names) == 2 else Multiclass)(tuple(names), shares)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
