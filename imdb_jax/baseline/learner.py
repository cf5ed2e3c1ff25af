"""One training step: forward, loss, backward, update."""

import dataclasses

import numpy as np

from imdb_jax.baseline import network, optimizers, penalties
from imdb_jax.baseline.losses import LOSSES
from imdb_jax.config.schema import Config
from imdb_jax.features.sparse import SparseRows
from imdb_jax.randomness import dropout_mask
from imdb_jax.tensor_file import Arrays


class Learner:
    def __init__(self, config: Config, weights: Arrays) -> None:
        self.config, self.weights, self.steps = config, weights, 0
        count = optimizers.slot_count(config.optimizer)
        self.slots = {name: [np.zeros_like(w) for _ in range(count)] for name, w in weights.items()}
        self.first_kernel = f"{network.layers_of(weights)[0]}.kernel"

    def step(
        self, rows: SparseRows, labels: np.ndarray, importance: np.ndarray, key: int, rate: float
    ) -> np.ndarray:
        """Learns from one batch, and returns the logits that it gave before."""
        config, weights = self.config, self.weights
        self.steps += 1
        if config.optimizer.sparse:  # pretend that the batch's terms are the whole vocabulary
            used, columns = np.unique(rows.columns, return_inverse=True)
            rows = dataclasses.replace(rows, columns=columns, width=len(used))
            weights = weights | {self.first_kernel: weights[self.first_kernel][used]}

        masks = self._masks(key, len(rows))
        logits, inputs = network.forward(weights, rows, masks)
        _, slopes = LOSSES[config.train.loss](logits, labels)
        gradients = network.backward(weights, inputs, slopes * importance / len(rows), masks)

        if config.optimizer.sparse:
            self.weights[self.first_kernel][used] -= rate * gradients.pop(self.first_kernel)
        penalties.add_gradients(gradients, weights, config.penalty)
        self._update(gradients, rate)
        return logits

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
            if config.weight_decay and name in penalties.kernels(gradients):
                self.weights[name] *= 1 - rate * config.weight_decay
            self.weights[name] -= rate * direction
