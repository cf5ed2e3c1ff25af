"""A trained model, and the one file that holds all of it."""

import contextlib
import dataclasses
import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imdb_jax.baseline import network
from imdb_jax.config import fields
from imdb_jax.config.schema import Config
from imdb_jax.data.overlap import Seen
from imdb_jax.display import notebook
from imdb_jax.errors import UserError
from imdb_jax.features import kinds
from imdb_jax.features.featurizer import Featurizer, Rows
from imdb_jax.inference import consistency
from imdb_jax.paths import PathLike, typed_path
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.task import Answers, Task
from imdb_jax.storage import run_folder, tensor_file
from imdb_jax.storage.tensor_file import Arrays

FORMAT = tensor_file.Format("model", 3)


Scorer = Callable[[Rows], np.ndarray]
Rebuild = Callable[
    [Config, int, int, Arrays, str], Scorer
]  # config, inputs, outputs, weights, source


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    config: Config
    featurizer: Featurizer
    weights: Arrays
    task: Task
    custom_network: Scorer | None = None  # a researcher's Flax module; None is the built-in MLP
    source: str = ""  # of that module's file, so that editing or moving the file changes nothing
    seen: Seen = dataclasses.field(default_factory=lambda: Seen({}))

    @property
    def label_names(self) -> tuple[str, ...]:
        return self.task.names

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return self.row_logits(self.featurizer.transform(texts))

    def row_logits(self, rows: Rows) -> np.ndarray:
        return self.task.logits(self.outputs(rows))

    def outputs(self, rows: Rows) -> np.ndarray:
        """[rows, outputs]: the network's own, also for a row that has no known term."""
        if self.custom_network:
            return self.custom_network(rows).reshape(-1, self.task.outputs)
        return network.forward(self.weights, rows)[0]

    def answers(self, texts: Sequence[str]) -> Answers:
        return self._row_answers(self.featurizer.transform(texts))

    def outcomes(self, rows: Rows, labels: np.ndarray) -> Outcomes:
        """How `answers` fares on these rows, with only one batch's logits in memory."""
        parts = []
        for part in self.task.batches(len(rows)):
            own = rows.between(part.start, part.stop)
            parts.append(self.task.judged(self._row_answers(own), labels[part]))
        return Outcomes.join(parts)

    def _row_answers(self, rows: Rows) -> Answers:
        answers = self.task.answers(self.row_logits(rows), self.featurizer.is_blank(rows))
        answers.uncertain[self.featurizer.is_doubtful(rows)] = True
        return answers

    def save(self, path: PathLike) -> None:
        arrays = tensor_file.prefixed("weights", self.weights)
        arrays |= tensor_file.prefixed("features", self.featurizer.to_arrays())
        if self.seen.hashes is not None:
            arrays["seen"] = self.seen.hashes
        header = {
            "config": fields.as_dict(self.config),
            "task": self.task.to_header(),
            "source": self.source,
            "fingerprints": self.seen.fingerprints,
        }
        tensor_file.save(typed_path(path), FORMAT, arrays, header)

    @classmethod
    def load(
        cls, path: Path, rebuild: Rebuild | None = None, encoder: PathLike | None = None
    ) -> "Classifier":
        """Opens a model file, a run or a sweep. Without `rebuild`, it runs no code of theirs."""
        path = typed_path(path)
        path = run_of(path) / run_folder.MODEL if path.is_dir() else path
        arrays, header = tensor_file.load(path, FORMAT)
        features, weights = (tensor_file.under(part, arrays) for part in ("features", "weights"))
        with _naming(path):
            config, task = consistency.read_header(header)
            seen = consistency.read_seen(header, arrays, path)
        if encoder and config.features.pretrained_encoder:
            config = fields.substitute(
                config, {"features.encoder": str(typed_path(encoder).absolute())}
            )
        if rebuild is None and (code := _own_code(config)):
            raise UserError(
                f"{path} needs the code of {' and '.join(code)}. If you trust it, pass "
                "--trust-code (in Python, trust_code=True)."
            )
        with _naming(path, unless=UserError):  # as when the encoder is missing: the file is sound
            featurizer = kinds.from_file(config.features, features)
            sizes = featurizer.width, task.outputs
            if config.model.is_built_in:
                consistency.check_weights(weights, sizes[0], config.model.hidden, sizes[1])
                return cls(config, featurizer, weights, task, seen=seen)
        assert rebuild
        source = str(header.get("source", ""))
        return cls(
            config,
            featurizer,
            weights,
            task,
            rebuild(config, *sizes, weights, source),
            source,
            seen,
        )

    @property
    def parameters(self) -> int:
        return sum(array.size for array in self.weights.values())

    def __repr__(self) -> str:
        return (
            f"Classifier(label_names={reprlib.repr(self.label_names)}, "
            f"features={self.featurizer.width:_}, parameters={self.parameters:_})"
        )

    def _repr_html_(self) -> str:
        sizes = f"{self.featurizer.width:,} features, {self.parameters:,} parameters"
        return notebook.table(*self.task.table(), sizes)


@contextlib.contextmanager
def _naming(path: Path, unless: type[Exception] | tuple[()] = ()) -> Iterator[None]:
    try:
        yield
    except unless:
        raise
    except ValueError as fault:
        raise UserError(f"{path} is not a usable model. {fault}") from fault


def _own_code(config: Config) -> list[str]:
    """What of a user's code runs when this model predicts."""
    return [
        name for name in (config.model.factory, config.features.encoder_function) if ":" in name
    ]


def require_model(model: object) -> None:
    if not isinstance(model, Classifier):
        raise UserError(
            f"Expected a model, not {type(model).__name__}. Open one with imdb_jax.load_model(run)."
        )


def run_of(folder: Path) -> Path:
    """A run's folder itself, or a sweep's best run."""
    if (folder / run_folder.BEST).is_dir() and not (folder / run_folder.MODEL).exists():
        return folder / run_folder.BEST
    if (folder / run_folder.SUMMARY).is_file():
        raise UserError(f"The sweep in {folder} has no best run. Did every setting diverge?")
    if (folder / run_folder.SWEEP).is_file():
        raise UserError(f"The sweep in {folder} is unfinished. Run its command again.")
    return folder
