"""One training step: forward, loss, backward, update."""

import dataclasses

import numpy as np

from imdb_jax.baseline import network, optimizers, penalties
from imdb_jax.baseline.losses import LOSSES, add_penalty_gradients
from imdb_jax.config.schema import Config
from imdb_jax.features.featurizer import Rows
from imdb_jax.randomness import dropout_mask
from imdb_jax.scoring.classification import Classification
from imdb_jax.storage.tensor_file import Arrays


class Learner:
    """Holds the weights, and what the optimizer remembers about each."""

    def __init__(self, config: Config, task: Classification, weights: Arrays) -> None:
        self.config, self.task, self.weights, self.steps = config, task, weights, 0
        count = optimizers.slot_count(config.optimizer)
        self.slots = {name: [np.zeros_like(w) for _ in range(count)] for name, w in weights.items()}
        self.first_kernel = f"{network.layers_of(weights)[0]}.kernel"
        self.regularized = penalties.regularized(weights)

    def step(
        self, rows: Rows, labels: np.ndarray, row_weights: np.ndarray, key: int, rate: float
    ) -> tuple[np.ndarray, Arrays]:
        """Learns from one batch. Returns the logits that it gave before, and the gradients."""
        config, weights = self.config, self.weights
        self.steps += 1
        if config.optimizer.sparse:  # work on only those rows of the kernel that the batch uses
            rows = rows.sparse()
            used, columns = np.unique(rows.columns, return_inverse=True)
            rows = dataclasses.replace(rows, columns=columns, width=len(used))
            weights = weights | {self.first_kernel: weights[self.first_kernel][used]}

        masks = self._masks(key, len(rows))
        outputs, inputs = network.forward(weights, rows, masks)
        logits = self.task.logits(outputs)
        _, slopes = LOSSES[config.train.loss](self.task, logits, labels)
        d_outputs = slopes * row_weights[:, None] / len(rows)
        gradients = network.backward(weights, inputs, d_outputs, masks)

        dense = dict(gradients)
        if config.optimizer.sparse:
            self.weights[self.first_kernel][used] -= rate * dense.pop(self.first_kernel)
        add_penalty_gradients(dense, weights, config.penalty)
        self._update(dense, rate)
        return logits, gradients

    def _masks(self, key: int, rows: int) -> list[np.ndarray]:
        model = self.config.model
        layers = enumerate(zip(model.hidden, model.dropout_rates, strict=True))
        return [
            dropout_mask(key, layer, np.empty((rows, width), np.float32), rate)
            for layer, (width, rate) in layers
            if model.dropout
        ]

    def _update(self, gradients: Arrays, rate: float) -> None:
        config = self.config.optimizer
        for name, gradient in gradients.items():
            direction = optimizers.RULES[config.name](
                gradient, self.slots[name], self.steps, config
            )
            if config.weight_decay and name in self.regularized.decayed:
                self.weights[name] *= 1 - rate * config.weight_decay
            scale = config.bias_rate if penalties.is_bias(name) else 1
            self.weights[name] -= rate * scale * direction
