"""The scores of one model on some rows, as they stand in `metrics.json`.

A score that is undefined for the rows is None. An unknown class is one that rows have and the
model lacks.
"""

from typing import Any, NotRequired, TypedDict, cast

Interval = list[float]  # the low end and the high end, at 95%


class CommonScores(TypedDict):
    """Every task has these. It adds each of its measures, as `NAME` and `NAME_interval`."""

    rows: int
    loss: float | None  # over the rows whose labels the model knows
    loss_interval: Interval | None
    # Whoever chose the rows adds these.
    left_out: NotRequired[int]
    unlisted: NotRequired[int]  # those of `left_out` whose class `data.labels` does not list
    is_training_data: NotRequired[bool]


def score_of(scores: CommonScores, measure: str) -> tuple[float | None, Interval | None]:
    by_name = cast(dict[str, Any], scores)
    return by_name[measure], by_name.get(f"{measure}_interval")


class ClassScores(TypedDict):
    name: str
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None
    f1_interval: Interval | None


class CalibrationBin(TypedDict):
    rows: int
    probability: float
    positive_rate: float


class Calibration(TypedDict):
    error: float
    bins: list[CalibrationBin]


class CountedScores(TypedDict):
    """Those that follow from the confusion table."""

    rows: int
    accuracy: float
    accuracy_interval: Interval
    majority_accuracy: float
    precision: float | None  # these three: of the positive class, or with more the macro average
    recall: float | None
    f1: float | None
    macro_f1: float
    macro_f1_interval: Interval | None
    classes: list[ClassScores]  # the model's
    unknown_classes: list[ClassScores]
    unscored_classes: list[str]  # the model's classes that no row has
    confusion: list[list[int]]  # [label][prediction]; the unknown classes are the last labels


class Scores(CommonScores, CountedScores):
    """Those of classes."""

    roc_auc: float | None  # over the rows of the model's classes
    threshold: float | None  # the probability above which a row is positive
    calibration: Calibration | None


class Differences(TypedDict):
    """Two models on the same rows: the second's score minus the first's."""

    only_first_right: int
    only_second_right: int
    accuracy_difference: float
    p_value: float
    loss_difference: float | None
    loss_difference_interval: Interval | None
