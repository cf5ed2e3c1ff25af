"""A trained model, and the one file that holds all of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imdb_jax import run_folder, tensor_file
from imdb_jax.baseline import network
from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.features.featurizer import Featurizer
from imdb_jax.features.sparse import SparseRows
from imdb_jax.tensor_file import Arrays

FORMAT = tensor_file.Format("model", 1)

Network = Callable[[SparseRows], np.ndarray]
Rebuild = Callable[[Config, int, Arrays], Network]  # config, number of features, weights


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    config: Config
    featurizer: Featurizer
    weights: Arrays
    label_names: tuple[str, str]  # negative, positive
    custom_network: Network | None = None  # a researcher's Flax module; None is the built-in MLP

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return self.row_logits(self.featurizer.transform(texts))

    def row_logits(self, rows: SparseRows) -> np.ndarray:
        if self.custom_network:
            return self.custom_network(rows)
        return network.forward(self.weights, rows)[0]

    def save(self, path: Path) -> None:
        arrays = tensor_file.prefixed("weights", self.weights)
        arrays |= tensor_file.prefixed("features", self.featurizer.to_arrays())
        header = {"config": fields.as_dict(self.config), "label_names": self.label_names}
        tensor_file.save(path, FORMAT, arrays, header)

    @classmethod
    def load(cls, path: Path, rebuild: Rebuild | None = None) -> "Classifier":
        """Opens a model file or a run folder. Only `rebuild` can run code that the file names."""
        path = path / run_folder.MODEL if path.is_dir() else path
        arrays, header = tensor_file.load(path, FORMAT)
        config = fields.from_dict(header["config"])
        featurizer = Featurizer.from_arrays(config.features, tensor_file.under("features", arrays))
        weights, custom = tensor_file.under("weights", arrays), None
        if config.model.factory != "mlp":
            if rebuild is None:
                raise UserError(
                    f"{path} needs the code of {config.model.factory}. If you trust it, pass "
                    "--trust-code (in Python, trust_code=True)."
                )
            custom = rebuild(config, featurizer.width, weights)
        return cls(config, featurizer, weights, tuple(header["label_names"]), custom)
