"""What a label is. Training, sweeps, saved models and pages know a kind of label only by this.

`tasks.py` lists the kinds.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from imdb_jax.scoring import score_text
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.scores import CommonScores, score_of

_CELLS_AT_ONCE = 2**18

Array = TypeVar("Array", bound=Any)  # of NumPy or of JAX, which this layer does not import
Column = list[str] | list[float] | list[bool]


class Measure(NamedTuple):
    """A score that settings can be ranked by."""

    name: str  # in histories, stored scores and `--score`
    title: str
    meaning: str
    sign: Literal[1, -1] = 1  # times this, lower is better
    is_share: bool = False  # and so shown as a percentage

    @property
    def form(self) -> str:
        return ".2%" if self.is_share else ".4f"


class Answers(NamedTuple):
    """What a model says of each row."""

    logits: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray  # on the task's own scale: for classes, `log_odds`
    uncertain: np.ndarray


@dataclass(frozen=True)
class Task(ABC):
    """Its fields are plain values, which a model file's header holds."""

    names: tuple[str, ...]  # the data's `label_names`

    kind: ClassVar[str]
    loss_title: ClassVar[str]
    measures: ClassVar[tuple[Measure, ...]]  # beside the loss; the history follows the first
    # Names in `jax.nn` and `optax`.
    activation: ClassVar[str]
    optax_loss: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(cls, names: Sequence[str], labels: np.ndarray, weights: np.ndarray | None) -> "Task":
        """From the labels and weights of the training rows."""

    @classmethod
    @abstractmethod
    def from_header(cls, stored: Mapping[str, Any]) -> "Task":
        """The inverse of `to_header`. A fault is a ValueError that names it."""

    def to_header(self) -> dict[str, Any]:
        return {"kind": self.kind, **dataclasses.asdict(self)}

    # Training

    @property
    @abstractmethod
    def outputs(self) -> int:
        """The width of the last layer."""

    @abstractmethod
    def logits(self, outputs: Array) -> Array:
        """From the last layer's [rows, outputs]."""

    @abstractmethod
    def targets(self, labels: Array) -> Array:
        """What a batch has as `labels`: float32, in the shape of the logits."""

    @abstractmethod
    def prior_logits(self) -> np.ndarray:
        """[outputs]: the bias of a model that knows the training labels and nothing else."""

    @abstractmethod
    def row_losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """`optax_loss`, in NumPy."""

    @abstractmethod
    def score(self, logits: np.ndarray, labels: np.ndarray) -> float:
        """The first of the `measures`. Every epoch takes it, so it must be quick."""

    def static_part(self) -> "Task":
        """Without what no step reads. Equal ones share their compiled code."""
        return self

    def knows(self, labels: np.ndarray) -> np.ndarray:
        """Whether each row's label is one that the model could give. The others have no loss."""
        return np.ones(len(labels), bool)

    def row_weights(self, labels: np.ndarray, *, balanced: bool) -> np.ndarray:
        """The weight in the loss that each row has from its label."""
        return self.knows(labels).astype(np.float32)

    def with_known(self, labels: np.ndarray) -> np.ndarray:
        """With 0 for each label that is not known, so that a loss can be taken of all rows."""
        usable = labels.copy()
        usable[~self.knows(labels)] = 0
        return usable

    def loss(self, logits: np.ndarray, labels: np.ndarray) -> float:
        known = self.knows(labels)
        if not known.all():
            logits, labels = logits[known], labels[known]
        return float(self.row_losses(logits, labels).mean(dtype=np.float64))

    def epoch_scores(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        return {
            "loss": self.loss(logits, labels),
            self.measures[0].name: self.score(logits, labels),
        }

    # Predicting

    @abstractmethod
    def answers(self, logits: np.ndarray, blank: np.ndarray | None = None) -> Answers:
        """Nothing is known of a `blank` row, so the prior answers for it."""

    @abstractmethod
    def columns(self, answers: Answers) -> dict[str, Column]:
        """What `predict` writes, by name. The first is `prediction`."""

    def batches(self, rows: int) -> Iterator[slice]:
        """Runs of rows whose logits take a few megabytes."""
        size = _CELLS_AT_ONCE // self.outputs
        return (slice(first, min(first + size, rows)) for first in range(0, rows, size))

    # Scoring

    def judged(self, answers: Answers, labels: np.ndarray) -> Outcomes:
        known = self.knows(labels)
        with np.errstate(invalid="ignore"):  # the logits of a model that diverged
            losses = np.where(known, self.row_losses(answers.logits, self.with_known(labels)), 0)
        return Outcomes(
            labels, losses, answers.predicted, answers.confidence, answers.uncertain, known
        )

    def outcomes(
        self, logits: np.ndarray, labels: np.ndarray, blank: np.ndarray | None = None
    ) -> Outcomes:
        return Outcomes.join(
            self.judged(self.answers(logits[at], None if blank is None else blank[at]), labels[at])
            for at in self.batches(len(labels))
        )

    @abstractmethod
    def summarize(
        self, rows: Outcomes, groups: np.ndarray | None = None, unknown: Sequence[str] = ()
    ) -> CommonScores:
        """Rows with the same id in `groups` are related. `unknown` names the labels not known."""

    @abstractmethod
    def block_sums(self, rows: Outcomes, block: np.ndarray, blocks: int) -> np.ndarray:
        """[blocks, sums]: what the `measures` need, summed over the rows of each `block`."""

    @abstractmethod
    def scores_from_sums(self, sums: np.ndarray, sizes: Sequence[int]) -> dict[str, np.ndarray]:
        """Each of the `measures`, for each row of `sums`, which adds up some `block_sums`.

        `sizes` are those of the whole data set's strata, and so the same in every fold.
        """

    # Words. A stored run has scores and a kind but no task, so most of these need no instance.

    def table(self) -> score_text.Table:
        """What a notebook shows of a model's labels."""
        return ["label"], [[name] for name in self.names]

    @classmethod
    def score_cells(cls, scores: CommonScores) -> dict[str, str]:
        """A column of `score_table`, by the titles of its rows."""
        return score_text.row_count(scores) | cls._figures(scores)

    @classmethod
    def score_table(cls, columns: Mapping[str, CommonScores]) -> score_text.Table:
        return score_text.side_by_side({name: cls.score_cells(columns[name]) for name in columns})

    @classmethod
    def summary(cls, scores: CommonScores) -> str:
        """A few lines, which follow the name of a split."""
        return ", ".join(f"{title} {figure}" for title, figure in cls._figures(scores).items())

    @classmethod
    def details(cls, scores: CommonScores, split: str) -> list[str]:
        """What a finished run prints of its last split, after the summaries."""
        return []

    @classmethod
    def _figures(cls, scores: CommonScores) -> dict[str, str]:
        return {"loss": score_text.figure(scores["loss"], scores["loss_interval"])} | {
            each.title: score_text.figure(*score_of(scores, each.name), each.form)
            for each in cls.measures
        }
