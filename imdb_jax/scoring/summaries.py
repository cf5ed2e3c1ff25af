"""The scores of classes in words and tables, for the terminal, notebooks and pages alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from imdb_jax.display.phrases import listed, quoted
from imdb_jax.scoring import metrics
from imdb_jax.scoring.score_text import Table, figure, row_count
from imdb_jax.scoring.scores import ClassScores, Interval, Scores


class Featured(NamedTuple):
    """A precision, recall and F1 to show beside the accuracy."""

    precision: float | None
    recall: float | None
    f1: float | None
    f1_interval: Interval | None
    before: str = ""  # the words around a score's name that say whose it is
    after: str = ""

    def title(self, score: str) -> str:
        return f"{self.before}{score}{self.after}"


def completed(scores: Mapping[str, Any], names: Sequence[str]) -> Mapping[str, Any]:
    """With the scores that older formats lack."""
    if "unknown_classes" in scores:
        return scores
    counted = metrics.confusion_scores(np.array(scores["confusion"]), names)
    return {"loss_interval": None, "threshold": 0.5, **counted, **scores}


def every_class(scores: Scores) -> list[ClassScores]:
    """One for each row of the confusion table."""
    return scores["classes"] + scores["unknown_classes"]


def featured(scores: Scores) -> list[Featured]:
    """Nothing tells which of two classes people look for, so both. Of more, their average."""
    if len(scores["classes"]) == 2:
        return [_of_class(each) for each in reversed(scores["classes"])]
    return [macro(scores)]


def macro(scores: Scores) -> Featured:
    classes = every_class(scores)
    counted = sum(each["f1"] is not None for each in classes)
    return Featured(
        metrics.macro(classes, "precision"),
        metrics.macro(classes, "recall"),
        scores["macro_f1"],
        scores["macro_f1_interval"],
        before="macro ",
        after=f" of {counted:,} of the {len(classes):,} classes" if counted < len(classes) else "",
    )


def uneven(scores: Scores) -> str:
    """A sentence on the rarest class, or nothing if no class has most of the rows."""
    if scores["majority_accuracy"] <= metrics.UNEVEN:
        return ""
    ordered = sorted(scores["classes"], key=lambda each: each["rows"])
    rarest = next((each for each in ordered[:-1] if each["rows"]), ordered[0])
    return f"With classes this uneven, accuracy says little: {_in_words(_of_class(rarest))}"


def _of_class(own: ClassScores) -> Featured:
    name = own["name"] if own["name"][:1].isalpha() else f"class {own['name']}"
    figures = own["precision"], own["recall"], own["f1"], own["f1_interval"]
    return Featured(*figures, after=f" of {name}")


def _in_words(shown: Featured) -> str:
    return (
        f"{shown.title('F1')} {figure(shown.f1, shown.f1_interval, '.3f')}, "
        f"precision {figure(shown.precision, form='.3f')}, "
        f"recall {figure(shown.recall, form='.3f')}"
    )


def moved_threshold(names: Sequence[str], threshold: float | None) -> str:
    """A sentence, or nothing if the likeliest class is the predicted one."""
    if threshold in (None, 0.5):
        return ""
    return f"A text is labelled {names[1]} when the probability of that is above {threshold:.4g}."


def summary(scores: Scores) -> str:
    """A few lines, which follow the name of a split."""
    overall = (
        f"loss {figure(scores['loss'], scores['loss_interval'])}, "
        f"accuracy {figure(scores['accuracy'], scores['accuracy_interval'], '.2%')}, "
        f"majority class {scores['majority_accuracy']:.2%}"
    )
    if scores["roc_auc"] is not None:
        overall += f", ROC AUC {scores['roc_auc']:.3f}"
    rare = uneven(scores)
    usual = [line for line in map(_in_words, featured(scores)) if not rare.endswith(line)]
    return "\n  ".join(filter(None, [overall, *usual, rare, *caveats(scores)]))


def caveats(scores: Scores) -> list[str]:
    """A sentence for each way in which the scored rows are not what one would take them for."""
    said = []
    if unknown := scores["unknown_classes"]:
        said.append(
            f"Rows of a class that the model lacks ({_names(each['name'] for each in unknown)}): "
            f"{sum(each['rows'] for each in unknown):,}. They count as mistakes, and have no loss."
        )
    if unscored := scores["unscored_classes"]:
        said.append(f"Classes with no scored row, and so untested: {_names(unscored)}.")
    for reason, count in _left_out(scores).items():
        if count:
            said.append(f"Rows left out because {reason}: {count:,}.")
    return said


def _names(names: Iterable[str]) -> str:
    return listed(map(quoted, names), 5)


def _left_out(scores: Scores) -> dict[str, int]:
    unlisted = scores.get("unlisted", 0)
    return {
        "training saw their texts or near-copies": scores.get("left_out", 0) - unlisted,
        "data.labels does not list their class": unlisted,
    }


def score_cells(scores: Scores) -> dict[str, str]:
    cells = row_count(scores) | {
        "loss": figure(scores["loss"], scores["loss_interval"]),
        "accuracy": figure(scores["accuracy"], scores["accuracy_interval"], ".2%"),
        "always the commonest label": figure(scores["majority_accuracy"], form=".2%"),
    }
    for shown in featured(scores):
        cells[shown.title("precision")] = figure(shown.precision)
        cells[shown.title("recall")] = figure(shown.recall)
        cells[shown.title("F1")] = figure(shown.f1, shown.f1_interval)
    cells[macro(scores).title("F1")] = figure(scores["macro_f1"], scores["macro_f1_interval"])
    calibration = scores["calibration"]
    cells["calibration error"] = figure(calibration["error"] if calibration else None)
    if scores["threshold"] is not None:
        cells["ROC AUC"] = figure(scores["roc_auc"])
        cells[f"threshold for {scores['classes'][1]['name']}"] = f"{scores['threshold']:.4g}"
    if unknown := sum(each["rows"] for each in scores["unknown_classes"]):
        cells["rows of a class that the model lacks"] = f"{unknown:,}"
    if scores["unscored_classes"]:
        cells["classes without a scored row"] = _names(scores["unscored_classes"])
    return cells | {f"left out: {why}": f"{n:,}" for why, n in _left_out(scores).items() if n}


def class_table(scores: Scores) -> Table:
    classes, rows = every_class(scores), []
    for each, (other, count) in zip(classes, commonest_mistakes(scores), strict=True):
        shares = [figure(each["precision"], form=".3f"), figure(each["recall"], form=".3f")]
        f1 = figure(each["f1"], each["f1_interval"], ".3f")
        mistake = f"{classes[other]['name']} ({count:,})" if count else ""
        rows.append([each["name"], f"{each['rows']:,}", *shares, f1, mistake])
    return ["class", "rows", "precision", "recall", "F1 (95% interval)", "most taken for"], rows


def commonest_mistakes(scores: Scores) -> list[tuple[int, int]]:
    """For `every_class`, the other one that its rows get most often, and how often."""
    counts = np.array(scores["confusion"])
    wrong = np.where(np.eye(*counts.shape), 0, counts)
    return list(zip(wrong.argmax(axis=1).tolist(), wrong.max(axis=1).tolist(), strict=True))
