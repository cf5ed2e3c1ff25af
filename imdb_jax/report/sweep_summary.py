"""What a sweep's summary.json holds, and reading one."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict, cast

from imdb_jax.paths import read_json
from imdb_jax.storage import run_folder


class Estimate(TypedDict):
    """A mean over repeats, with its 95% interval. One repeat gives no interval."""

    mean: float
    low: float | None
    high: float | None


class TestScores(TypedDict):
    """Of the models that were ranked, on the test split."""

    score: Estimate  # the measure that ranked them
    difference: Estimate  # in that, from the control or else from the winner
    loss: Estimate
    # Each of the task's measures follows, by its name.


class Entry(TypedDict):
    """One setting. If one of its trials diverged, all from `rank` to `test` are None."""

    label: str
    values: dict[str, str]  # of the varied fields, as typed
    trials: int
    diverged: int
    best_epoch: float  # the mean over repeats
    rank: int | None  # from 1
    score: Estimate | None  # what it is ranked by
    difference: Estimate | None  # from the control, or else from the best
    from_best: Estimate | None
    tied_with_best: bool | None  # None with one repeat too
    val_loss: Estimate | None
    # Each of the task's measures follows, as in `val_accuracy`.
    gap: Estimate | None  # validation minus training loss
    test: TestScores | None  # only with --test
    curves: dict[str, list[float]]  # the mean `loss` and `val_loss` of each epoch


class Level(TypedDict):
    """One value of a varied field, averaged over the other fields."""

    value: str
    score: Estimate
    difference: NotRequired[Estimate]  # from the best level; format 1 has none


class Effect(TypedDict):
    field: str
    levels: list[Level]


class Winner(TypedDict):
    """The run in best/."""

    label: str
    test: dict[str, Any] | None  # as in its metrics.json
    refit: NotRequired[bool]  # whether it was then trained on its validation rows too


class About(TypedDict):
    """The part of a summary that does not depend on the trials."""

    kind: str
    format_version: int
    task: NotRequired[str]  # its kind, since format 3
    title: str
    question: str
    fields: list[str]  # those that are varied
    differing: list[str]  # those whose value is not the same in all settings
    seeds: list[int]
    base_config: dict[str, Any]  # as in a run's config.json
    cautions: list[str]  # sentences that end the verdict
    f1_of: NotRequired[str]  # of two classes, the one that each F1 is of


class Summary(About):
    score: str  # as asked for: loss, or one of the task's measures
    measure: str  # what was ranked: `score`, balanced_loss or objective
    at: str  # the epoch: best or last
    against: str | None  # the control's label
    covers: Literal["folds", "rows", "seeds"]  # the noise that the intervals allow for
    settings: list[Entry]  # in the order of the grid
    effects: list[Effect]
    verdict: str
    winner: Winner | None  # None if all diverged, or after `rerank`


def read_summary(folder: Path) -> Summary:
    summary = read_json(folder / run_folder.SUMMARY)
    run_folder.SWEEP_FORMAT.check(summary, folder / run_folder.SUMMARY)
    return cast(Summary, _from_format_1(summary) if summary["format_version"] == 1 else summary)


def _from_format_1(summary: dict[str, Any]) -> dict[str, Any]:
    """It ranked by the loss at the best epoch, and gave no differences between levels."""
    for setting in summary["settings"]:
        setting |= {"score": setting["val_loss"], "test": None}
    for level in (level for effect in summary["effects"] for level in effect["levels"]):
        level["score"] = level["val_loss"]
    ranking = {"score": "loss", "measure": "loss", "at": "best", "against": None}
    return summary | ranking | {"covers": "seeds", "differing": summary["fields"]}


def estimate_of(scores: Entry | TestScores, name: str) -> Estimate | None:
    """For a name that depends on the task."""
    return cast(Estimate | None, scores.get(name))


def by_rank(settings: Sequence[Entry]) -> list[Entry]:
    return sorted(settings, key=lambda setting: setting["rank"] or math.inf)


def is_reference(summary: Summary, setting: Entry) -> bool:
    """Whether the differences are from this setting."""
    return setting["label"] == summary["against"] if summary["against"] else setting["rank"] == 1


def excludes_zero(difference: Estimate | None) -> bool | None:
    """None if there is no interval."""
    if difference is None or difference["low"] is None or difference["high"] is None:
        return None
    return not difference["low"] <= 0 <= difference["high"]
