"""Figures of what a model predicts, from a run's diagnostics."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from imdb_jax.inference.prediction import UNCERTAIN
from imdb_jax.report import drawing
from imdb_jax.report.drawing import ACCENT, FAINT, INK, LABEL_COLORS, MUTED, Chart
from imdb_jax.report.wording import decimal, percent, shorten

Diagnostics = Mapping[str, Any]


def draw(diagnostics: Diagnostics, label_names: list[str]) -> list[Chart]:
    names = drawing.short_labels(label_names)
    return [
        _probabilities(diagnostics, names),
        _calibration(diagnostics["scores"]["calibration"], names),
        _confusion(diagnostics["scores"]["confusion"], names),
        _first_predictions(diagnostics["first"], names),
        _terms(diagnostics["terms"], names),
    ]


def _probabilities(diagnostics: Diagnostics, names: list[str]) -> Chart:
    axes = drawing.plot(f"probability of {names[1]}", "rows")
    handles = {}
    for name, counts, color in zip(names, diagnostics["histograms"], LABEL_COLORS, strict=True):
        edges = np.linspace(0, 1, len(counts) + 1)
        look = {"facecolor": (color, 0.3), "edgecolor": color, "linewidth": 1.2}
        handles[f"is {name}"] = axes.stairs(counts, edges, fill=True, **look)
    axes.axvspan(*UNCERTAIN, color=FAINT, alpha=0.5, linewidth=0, zorder=0)
    axes.set_xlim(0, 1)
    axes.locator_params(axis="y", integer=True)
    axes.yaxis.set_major_formatter(
        lambda rows, _: f"{rows / 1e3:g}k" if rows >= 1e3 else f"{rows:g}"
    )
    drawing.legend(axes, handles)
    caption = (
        f"{percent(diagnostics['uncertain'])} of the rows are uncertain: they fall in the grey "
        f"band, from {UNCERTAIN[0]} to {UNCERTAIN[1]}."
    )
    return Chart("probabilities", "Probabilities", caption, axes.figure)


def _calibration(calibration: Mapping[str, Any], names: list[str]) -> Chart:
    axes = drawing.plot(f"probability of {names[1]}", f"share that is {names[1]}")
    said, seen, rows = (
        np.array([group[key] for group in calibration["bins"]])
        for key in ("probability", "positive_rate", "rows")
    )
    (ideal,) = axes.plot([0, 1], [0, 1], color=MUTED, linewidth=1, linestyle="--")
    (model,) = axes.plot(said, seen, color=ACCENT)
    axes.scatter(said, seen, 10 + 90 * rows / rows.max(), color=ACCENT)
    drawing.legend(axes, {"this model": model, "perfectly calibrated": ideal})
    caption = (
        f"Probabilities are off by {decimal(calibration['error'])} on average. "
        "A larger dot holds more rows."
    )
    return Chart("calibration", "Calibration", caption, axes.figure)


def _confusion(confusion: Sequence[Sequence[int]], names: list[str]) -> Chart:
    axes, centred = drawing.sketch(), {"ha": "center", "va": "center"}
    xs, ys = (0.31, 0.75), (0.66, 0.24)
    for label, predicted in itertools.product((0, 1), repeat=2):
        count, x, y = confusion[label][predicted], xs[predicted], ys[label]
        share = count / max(sum(confusion[label]), 1)
        corners = [x - 0.215, x + 0.215, x + 0.215, x - 0.215], [y - 0.203] * 2 + [y + 0.203] * 2
        axes.fill(*corners, color=LABEL_COLORS[label], alpha=0.08 + 0.42 * share, linewidth=0)
        axes.text(x, y + 0.04, f"{count:,}", size=16, **centred)
        axes.text(x, y - 0.07, percent(share), **centred)
    for name, x, y in zip(names, xs, ys, strict=True):
        axes.text(x, 0.92, f"predicted {name}", color=MUTED, **centred)
        axes.text(0.05, y, f"is {name}", color=MUTED, rotation=90, **centred)
    wrong, rows = confusion[0][1] + confusion[1][0], sum(map(sum, confusion))
    caption = f"{wrong:,} of {rows:,} rows are misjudged. Percentages are of each true label."
    return Chart("confusion", "Confusion", caption, axes.figure)


def _first_predictions(first: Mapping[str, Any], names: list[str]) -> Chart:
    axes = drawing.plot("row", f"probability of {names[1]}")
    probabilities, labels = np.array(first["probabilities"]), np.array(first["labels"])
    handles = {}
    for label, marker in enumerate("v^"):
        rows = np.flatnonzero(labels == label)
        look = {"color": LABEL_COLORS[label], "markersize": 4}
        (handles[f"is {names[label]}"],) = axes.plot(rows + 1, probabilities[rows], marker, **look)
    axes.axhspan(*UNCERTAIN, color=FAINT, alpha=0.5, linewidth=0, zorder=0)
    axes.axhline(0.5, color=INK, linewidth=0.8, linestyle="--")
    axes.set_ylim(-0.04, 1.04)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    drawing.legend(axes, handles)
    caption = "Orange above the dashed line, or blue below it, is a mistake."
    return Chart("first_predictions", f"The first {len(labels)} predictions", caption, axes.figure)


def _terms(sides: Sequence[Sequence[Mapping[str, Any]]], names: list[str]) -> Chart:
    axes = drawing.sketch()
    largest = max((abs(term["effect"]) for side in sides for term in side), default=0)
    step = 0.9 / max(*map(len, sides), 10)
    for left, terms, name, color in zip((0.02, 0.52), sides, names, LABEL_COLORS, strict=True):
        axes.text(left, 0.955, f"towards {name}", va="center", color=color, weight="bold")
        heights = 0.91 - step * (np.arange(len(terms)) + 0.5)
        ends = [left + 0.36 * abs(term["effect"]) / largest for term in terms]
        axes.hlines(heights, left, ends, color=color, alpha=0.25, linewidth=step * 190)
        for y, term in zip(heights, terms, strict=True):
            axes.text(left + 0.008, y, shorten(term["name"], 23), va="center", size=8)
            effect = decimal(term["effect"], 2, "+")
            axes.text(left + 0.46, y, effect, ha="right", va="center", size=8, color=MUTED)
    caption = "How far each term moves the logit when it is added to an ordinary text."
    return Chart("strongest_terms", "Strongest terms", caption, axes.figure)
