"""What a sweep keeps of each trial, and reading figures from that."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from imdb_jax.errors import UserError
from imdb_jax.storage.run_folder import History
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.scorecard import BlockScores


class Tested(TypedDict):
    """A trial's scores on the test split, at each epoch that has been asked for."""

    rows: str  # the split's fingerprint
    at: dict[str, BlockScores]


class Record(TypedDict):
    """A file in trials/."""

    kind: str
    format_version: int
    release: NotRequired[str]  # of imdb_jax, since format 3
    code: NotRequired[dict[str, Any]]  # `provenance.code`; for older forms see `earlier`
    config: dict[str, Any]  # as in a run's config.json
    status: str  # finished or diverged
    best_epoch: int  # from 1
    history: History
    scores: NotRequired[dict[str, BlockScores]]  # at the best and the last epoch; format 1 has none
    tested: NotRequired[Tested]


Trials = Mapping[Setting, Sequence[Record]]  # in the same order of repeats for all


def epoch_at(record: Record, at: str) -> int:
    return record["best_epoch"] if at == "best" else len(record["history"])


def row_at(record: Record, at: str) -> dict[str, float]:
    """The history's row for the `best` or the `last` epoch."""
    return record["history"][epoch_at(record, at) - 1]


def fold_of(record: Record) -> int:
    return record["config"]["data"].get("fold", 0)


def has_diverged(record: Record) -> bool:
    return record["status"] == "diverged"


def is_tested(record: Record, at: str) -> bool:
    return "tested" in record and at in record["tested"]["at"]


def sample(records: Sequence[Record], measure: str, at: str) -> np.ndarray:
    """For `estimates`. Format 1 kept only histories, which say nothing of single rows."""
    if all("scores" in record for record in records):
        return np.array([record["scores"][at][measure] for record in records])
    if measure == "f1":
        raise UserError("This sweep is from an earlier release, which kept no F1. Start a new one.")
    rows = [row_at(record, at) for record in records]
    column = f"val_{measure}" if measure in ("loss", "accuracy") else "val_objective"
    return np.array([[row.get(column, row["val_loss"])] for row in rows])


def sample_on_test(records: Sequence[Record], measure: str, at: str) -> np.ndarray:
    return np.array([record["tested"]["at"][at][measure] for record in records])
