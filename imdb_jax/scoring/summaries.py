"""Scores in words and tables, for the terminal, notebooks and pages alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from imdb_jax.scoring import metrics

Scores = Mapping[str, Any]
Table = tuple[list[str], list[list[str]]]  # the header and the rows


def of_run(record: Mapping[str, Any]) -> dict[str, Scores]:
    """The scores of each split in a run's `metrics.json`, with those that format 1 lacks."""
    left_out, names = record.get("left_out", {}), record["label_names"]
    return {
        split: {"left_out": left_out.get(split, 0), **_completed(record[split], names)}
        for split in ("validation", "test")
        if record[split]
    }


def _completed(scores: Scores, names: Sequence[str]) -> Scores:
    if "classes" in scores:
        return scores
    counted = metrics.confusion_scores(np.array(scores["confusion"]), names)
    return {"loss_interval": None, "threshold": 0.5, **counted, **scores}


def featured(scores: Scores, wanted: int | None = None) -> dict[str, Any]:
    """The precision, recall and F1 to show beside accuracy, and a `title` that says whose they are.

    Of two classes that is number `wanted`, by default the rare or else the positive one.
    """
    if len(scores["classes"]) > 2:
        averages = {score: scores[score] for score in ("precision", "recall", "f1")}
        return averages | {"title": "macro {}".format, "f1_interval": scores["macro_f1_interval"]}
    return _titled(scores["classes"][class_to_find(scores) if wanted is None else wanted])


def class_to_find(scores: Scores) -> int:
    return metrics.class_to_find([each["rows"] for each in scores["classes"]])


def uneven(scores: Scores) -> str:
    """A sentence on the rarest class, or nothing if no class has most of the rows."""
    if scores["majority_accuracy"] <= metrics.UNEVEN:
        return ""
    ordered = sorted(scores["classes"], key=lambda each: each["rows"])
    rarest = next((each for each in ordered[:-1] if each["rows"]), ordered[0])
    return f"With classes this uneven, accuracy says little: {_in_words(_titled(rarest))}"


def _titled(own: Scores) -> dict[str, Any]:
    name = own["name"] if own["name"][:1].isalpha() else f"class {own['name']}"
    return {**own, "title": lambda score: f"{score} of {name}"}


def _in_words(shown: Scores) -> str:
    f1 = f"{shown['title']('F1')} {figure(shown['f1'], shown['f1_interval'], '.3f')}"
    others = [f"{name} {figure(shown[name], form='.3f')}" for name in ("precision", "recall")]
    return ", ".join([f1, *others])


def moved_threshold(names: Sequence[str], threshold: float | None) -> str:
    """A sentence, or nothing if the likeliest class is the predicted one."""
    if threshold in (None, 0.5):
        return ""
    return f"A text is labelled {names[1]} when the probability of that is above {threshold:.4g}."


def figure(value: float | None, interval: Sequence[float] | None = None, form: str = ".4f") -> str:
    """A score, followed by its interval if it has one.

    >>> figure(0.875, [0.85, 0.9], ".1%")
    '87.5% (85.0% to 90.0%)'
    """
    if value is None:
        return "undefined"
    ends = f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    return f"{value:{form}}{ends}"


def summary(scores: Scores) -> str:
    """A few lines, which follow the name of a split."""
    overall = (
        f"loss {figure(scores['loss'], scores['loss_interval'])}, "
        f"accuracy {figure(scores['accuracy'], scores['accuracy_interval'], '.2%')}, "
        f"majority class {scores['majority_accuracy']:.2%}"
    )
    usual, rare = _in_words(featured(scores)), uneven(scores)
    lines = [rare] if rare.endswith(usual) else [usual, rare]
    if scores["roc_auc"] is not None:
        lines[0] += f", ROC AUC {scores['roc_auc']:.3f}"
    return "\n  ".join(filter(None, [overall, *lines, left_out(scores)]))


def left_out(scores: Scores) -> str:
    count = scores["left_out"]
    return (
        f"Rows left out because the model was trained on their texts: {count:,}." if count else ""
    )


def score_table(columns: Mapping[str, Scores]) -> Table:
    """A column for each set of scores, which all have the same classes."""
    wanted = class_to_find(list(columns.values())[-1])
    cells = [_score_cells(scores, wanted) for scores in columns.values()]
    rows = [[name, *(column[name] for column in cells)] for name in cells[0]]
    if any(counts := [scores.get("left_out", 0) for scores in columns.values()]):
        rows.insert(1, ["left out: texts that were trained on", *(f"{n:,}" for n in counts)])
    if any(scores.get("is_training_data") for scores in columns.values()):
        rows[0][0] = "rows, all seen in training"
    return ["", *(f"{name} (95% interval)" for name in columns)], rows


def _score_cells(scores: Scores, wanted: int) -> dict[str, str]:
    shown, calibration = featured(scores, wanted), scores["calibration"]
    cells = {
        "rows": f"{scores['rows']:,}",
        "loss": figure(scores["loss"], scores["loss_interval"]),
        "accuracy": figure(scores["accuracy"], scores["accuracy_interval"], ".2%"),
        "always the commonest label": figure(scores["majority_accuracy"], form=".2%"),
        shown["title"]("precision"): figure(shown["precision"]),
        shown["title"]("recall"): figure(shown["recall"]),
        shown["title"]("F1"): figure(shown["f1"], shown["f1_interval"]),
        "macro F1": figure(scores["macro_f1"], scores["macro_f1_interval"]),
        "calibration error": figure(calibration and calibration["error"]),
    }
    if scores["threshold"] is not None:
        cells["ROC AUC"] = figure(scores["roc_auc"])
        cells[f"threshold for {scores['classes'][1]['name']}"] = f"{scores['threshold']:.4g}"
    return cells


def class_table(scores: Scores) -> Table:
    classes, rows = scores["classes"], []
    for each, (other, count) in zip(classes, commonest_mistakes(scores), strict=True):
        shares = [figure(each[score], form=".3f") for score in ("precision", "recall")]
        f1 = figure(each["f1"], each["f1_interval"], ".3f")
        mistake = f"{classes[other]['name']} ({count:,})" if count else ""
        rows.append([each["name"], f"{each['rows']:,}", *shares, f1, mistake])
    return ["class", "rows", "precision", "recall", "F1 (95% interval)", "most taken for"], rows


def commonest_mistakes(scores: Scores) -> list[tuple[int, int]]:
    """For each class, the other one that its rows get most often, and how often."""
    wrong = np.array(scores["confusion"])
    np.fill_diagonal(wrong, 0)
    return list(zip(wrong.argmax(axis=1).tolist(), wrong.max(axis=1).tolist(), strict=True))
