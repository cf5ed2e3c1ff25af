"""Scores of logits against labels of 0 and 1."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    small = np.exp(-np.abs(logits))  # never overflows
    return np.where(logits >= 0, 1, small) / (1 + small)


def cross_entropies(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`-log` of the probability given to each row's label."""
    return np.maximum(logits, 0) - logits * labels + np.log1p(np.exp(-np.abs(logits)))


def cross_entropy(logits: np.ndarray, labels: np.ndarray) -> float:
    return float(cross_entropies(logits, labels).mean(dtype=np.float64))


def accuracy(logits: np.ndarray, labels: np.ndarray) -> float:
    return int(np.count_nonzero((logits > 0) == (labels > 0))) / len(labels)


def summarize(logits: np.ndarray, labels: np.ndarray) -> dict:
    return {"loss": cross_entropy(logits, labels), "accuracy": accuracy(logits, labels)}
