"""Figures of what a model predicts, from a run's diagnostics."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from imdb_jax.report import drawing
from imdb_jax.report.drawing import ACCENT, FAINT, INK, LABEL_COLORS, MUTED, Chart
from imdb_jax.report.wording import decimal, percent, shorten
from imdb_jax.scoring.scores import Calibration, Scores

Diagnostics = Mapping[str, Any]

_BAND_OF_FORMAT_1 = (0.2, 0.8)
_MOST_TERM_PANELS = 6
_THRESHOLD = {"color": INK, "linewidth": 0.8, "linestyle": "--"}


class _Subject(NamedTuple):
    """What the probabilities are of, in the words of the axes and legends."""

    probability: str
    groups: list[str]  # of the rows where it did not come true, and where it did
    band: Sequence[float]
    threshold: float | None


def draw(diagnostics: Diagnostics, scores: Scores) -> list[Chart]:
    names = drawing.short_labels([each["name"] for each in scores["classes"]])
    words = "the predicted class", ["is wrong", "is right"]
    if len(names) == 2:
        words = names[1], [f"is {name}" for name in names]
    band = diagnostics.get("uncertain_band", _BAND_OF_FORMAT_1)
    subject = _Subject(f"probability of {words[0]}", words[1], band, scores["threshold"])
    return [
        _probabilities(diagnostics, subject),
        _calibration(scores["calibration"], subject),
        _first_predictions(diagnostics["first"], subject),
    ]


def _probabilities(diagnostics: Diagnostics, subject: _Subject) -> Chart:
    axes = drawing.plot(subject.probability, "rows")
    handles = {}
    for name, counts, color in zip(
        subject.groups, diagnostics["histograms"], LABEL_COLORS, strict=True
    ):
        edges = np.linspace(0, 1, len(counts) + 1)
        look = {"facecolor": (color, 0.3), "edgecolor": color, "linewidth": 1.2}
        handles[name] = axes.stairs(counts, edges, fill=True, **look)
    axes.axvspan(*subject.band, color=FAINT, alpha=0.5, linewidth=0, zorder=0)
    if subject.threshold not in (None, 0.5):
        handles["threshold"] = axes.axvline(subject.threshold, **_THRESHOLD)
    axes.set_xlim(0, 1)
    axes.locator_params(axis="y", integer=True)
    axes.yaxis.set_major_formatter(
        lambda rows, _: f"{rows / 1e3:g}k" if rows >= 1e3 else f"{rows:g}"
    )
    drawing.legend(axes, handles)
    caption = (
        f"{percent(diagnostics['uncertain'])} of the rows are uncertain. The grey band, from "
        f"{subject.band[0]:.3g} to {subject.band[1]:.3g}, marks uncertain probabilities."
    )
    return Chart("probabilities", "Probabilities", caption, axes.figure)


def _calibration(calibration: Calibration | None, subject: _Subject) -> Chart:
    axes = drawing.plot(subject.probability, f"share that {subject.groups[1]}")
    assert calibration, "a model without finite losses has no diagnostics"
    bins = [
        (each["probability"], each["positive_rate"], each["rows"]) for each in calibration["bins"]
    ]
    said, seen, rows = np.transpose(bins)
    (ideal,) = axes.plot([0, 1], [0, 1], color=MUTED, linewidth=1, linestyle="--")
    (model,) = axes.plot(said, seen, color=ACCENT)
    axes.scatter(said, seen, 10 + 90 * rows / rows.max(), color=ACCENT)
    drawing.legend(axes, {"this model": model, "perfectly calibrated": ideal})
    caption = (
        f"Probabilities are off by {decimal(calibration['error'])} on average. "
        "A larger dot holds more rows."
    )
    return Chart("calibration", "Calibration", caption, axes.figure)


def _first_predictions(first: Mapping[str, Any], subject: _Subject) -> Chart:
    axes = drawing.plot("row", subject.probability)
    probabilities, labels = np.array(first["probabilities"]), np.array(first["labels"])
    handles = {}
    for label, marker in enumerate("v^"):
        rows = np.flatnonzero(labels == label)
        look = {"color": LABEL_COLORS[label], "markersize": 4}
        (handles[subject.groups[label]],) = axes.plot(rows + 1, probabilities[rows], marker, **look)
    axes.axhspan(*subject.band, color=FAINT, alpha=0.5, linewidth=0, zorder=0)
    caption = "Orange above the grey band is a confident mistake."
    if subject.threshold is not None:
        axes.axhline(subject.threshold, **_THRESHOLD)
        caption = "The dashed line is the threshold. Orange above it, or blue below, is a mistake."
    axes.set_ylim(-0.04, 1.04)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    drawing.legend(axes, handles)
    return Chart("first_predictions", f"The first {len(labels)} predictions", caption, axes.figure)


def terms(diagnostics: Diagnostics, scores: Scores) -> Chart:
    """A panel for each class, or for the largest of many."""
    classes, axes = scores["classes"], drawing.sketch()
    shown = sorted(
        np.argsort([-each["rows"] for each in classes], kind="stable")[:_MOST_TERM_PANELS]
    )
    sides = [diagnostics["terms"][label] for label in shown]
    largest = max((abs(term["effect"]) for side in sides for term in side), default=0)
    tiers = -(-len(shown) // 2)
    lines = max(*map(len, sides), 10 // tiers) + 1.5  # in each panel, with its heading
    step = 0.99 / (tiers * lines)
    colors = LABEL_COLORS if len(classes) == 2 else [ACCENT] * len(shown)
    for place, (label, side, color) in enumerate(zip(shown, sides, colors, strict=True)):
        left, top = 0.02 + 0.5 * (place % 2), 1 - step * (0.8 + lines * (place // 2))
        title = shorten(f"towards {classes[label]['name']}", 26)
        axes.text(left, top, title, va="center", color=color, weight="bold")
        heights = top - step * (np.arange(len(side)) + 1.1)
        ends = [left + 0.36 * abs(term["effect"]) / largest for term in side]
        axes.hlines(heights, left, ends, color=color, alpha=0.25, linewidth=step * 190)
        for y, term in zip(heights, side, strict=True):
            axes.text(left + 0.008, y, shorten(term["name"], 23), va="center", size=8)
            effect = decimal(term["effect"], 2, "+")
            axes.text(left + 0.46, y, effect, ha="right", va="center", size=8, color=MUTED)
    caption = "How far each term moves the logit when it is added to an ordinary text."
    if len(shown) < len(classes):
        caption += (
            f" These are the {len(shown)} largest classes. The table of classes has them all."
        )
    return Chart("strongest_terms", "Strongest terms", caption, axes.figure)
