"""Figures of a sweep, from its summary."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from imdb_jax.report import drawing, forest
from imdb_jax.report.drawing import INK, LABEL_COLORS, MUTED, Chart
from imdb_jax.report.sweep_summary import Effect, Entry, Summary, by_rank, excludes_zero
from imdb_jax.report.sweep_wording import ranked_by, score_name
from imdb_jax.report.wording import decimal, shorten

MOST_PANELS = 24
_BLOWN_UP = 5  # times the usual highest loss
_CURVE_COLORS = {"loss": MUTED, "val_loss": LABEL_COLORS[0]}  # green is for the best settings
_PANELS_ACROSS = 4
_PANEL = (2.35, 1.45)  # inches, without the title
_TITLE_CHARACTERS, _TITLE_LINES = 32, 7


def draw(summary: Summary) -> list[Chart]:
    settings, charts = summary["settings"], []
    if len(settings) > 1 and any(setting["rank"] for setting in settings):
        charts.append(_settings(summary))
    if effects := [e for e in summary["effects"] if len(e["levels"]) <= MOST_PANELS]:
        charts.append(_effects(summary, effects))
    # A few keep the order given, which is usually that of their values.
    shown = settings if len(settings) <= MOST_PANELS else by_rank(settings)[:MOST_PANELS]
    which = ""
    if len(shown) < len(settings):
        which = f" Only the best {len(shown)} of {len(settings)} are drawn."
    if shown := [setting for setting in shown if (setting["curves"] or {}).get("val_loss")]:
        charts.append(_curves(shown, which, summary["at"]))
    return charts


def _settings(summary: Summary) -> Chart:
    rows = [
        forest.Row(s["label"], s["difference"], s["rank"] == 1 or bool(s["tied_with_best"]))
        for s in by_rank(summary["settings"])
    ]
    control = shorten(summary["against"], 40) if summary["against"] else "the best"
    caption = f"Every setting in order of rank, less {control}. "
    if len(summary["seeds"]) > 1:
        caption += "Bars are 95% intervals. A tied setting cannot be told apart from the best."
    figure = forest.draw(rows, f"difference in validation {score_name(summary)}", zero=True)
    return Chart("settings", "Each setting", caption, figure)


def _effects(summary: Summary, effects: Sequence[Effect]) -> Chart:
    """A dot for each level, under its factor's name, all on one scale."""
    rows, pick = [], min if ranked_by(summary).sign > 0 else max
    for effect in effects:
        scores = [level["score"] for level in effect["levels"]]
        best = pick(scores, key=lambda score: score["mean"])
        rows.append(forest.Row(effect["field"], None, heading=True))
        for level in effect["levels"]:
            tied = level["score"] is best or excludes_zero(level.get("difference")) is False
            rows.append(forest.Row(level["value"], level["score"], tied))
    caption = f"The {score_name(summary)} at each value"
    caption += ", averaged over the other factors." if len(summary["fields"]) > 1 else "."
    if len(summary["seeds"]) > 1:
        caption += " Bars are 95% intervals. Much of their noise is shared, so levels whose bars "
        caption += "overlap may still differ."
    figure = forest.draw(rows, f"validation {score_name(summary)}")
    return Chart("effects", "Effect of each factor", caption, figure)


def _curves(settings: Sequence[Entry], which: str, at: str) -> Chart:
    titles = [
        forest.wrap(setting["label"], _TITLE_CHARACTERS, _TITLE_LINES) for setting in settings
    ]
    down = math.ceil(len(settings) / _PANELS_ACROSS)
    across = math.ceil(len(settings) / down)
    width, height = (
        _PANEL[0],
        _PANEL[1] + 0.42 + forest.LINE * max(t.count("\n") + 1 for t in titles),
    )
    figure = drawing.new_figure((max(0.65 + across * width, 4.2), 0.6 + down * height))
    ceiling = _ceiling(settings)
    for index, (setting, title) in enumerate(zip(settings, titles, strict=True)):
        row, column = divmod(index, across)
        corner = 0.65 + column * width, 0.5 + (down - 1 - row) * height
        axes = drawing.add_axes(figure, *corner, width - 0.2, _PANEL[1])
        _panel(axes, setting, ceiling, at)
        axes.set_title(title, loc="left", size=8, weight="bold" if setting["rank"] == 1 else None)
        is_lowest = index + across >= len(settings)
        axes.set(ylim=(0, 1.15 * ceiling), xlabel="epoch" if is_lowest else "")
        axes.set_ylabel("loss" if column == 0 else "")
        axes.tick_params(labelleft=column == 0)
    handles = [axes.plot([], color=color)[0] for color in _CURVE_COLORS.values()]
    handles += axes.plot([], color=INK, linewidth=1, linestyle="--")
    figure.legend(
        handles, ["training", "validation", f"at the {at} epoch"], loc="upper center", ncols=3
    )
    caption = (
        "Means over repeats, without any penalty. Only the dashed line counts any calibration. "
        "The best setting's title is bold. A curve that would flatten the others runs along the "
        f"top, with triangles.{which}"
    )
    return Chart("curves", "Loss curves", caption, figure)


def _panel(axes: Any, setting: Entry, ceiling: float, at: str) -> None:
    for name, color in _CURVE_COLORS.items():
        values = np.array(drawing.drawable(setting["curves"][name]))
        epochs, marker = np.arange(1, len(values) + 1), "o" if len(values) == 1 else ""
        axes.plot(epochs, np.minimum(values, ceiling), color=color, linewidth=1.4, marker=marker)
        axes.plot(
            epochs[values > ceiling], [ceiling] * (values > ceiling).sum(), "^", c=color, ms=3
        )
    loss = setting["val_loss"]
    if loss:
        axes.axhline(loss["mean"], color=INK, linewidth=1, linestyle="--")
    note = f"{at} {decimal(loss['mean'])}" if loss else "diverged"
    axes.text(0.5, 0.99, note, transform=axes.transAxes, ha="center", va="top", size=8)
    axes.locator_params(axis="x", nbins=4, integer=True, min_n_ticks=1)
    axes.grid(axis="y")


def _ceiling(settings: Sequence[Entry]) -> float:
    """One scale for all panels. It holds every curve, but for one that would flatten the rest."""
    peaks = [
        np.nanmax([0.1, *drawing.drawable([*s["curves"]["loss"], *s["curves"]["val_loss"]])])
        for s in settings
    ]
    usual = sorted(peaks)[(len(peaks) - 1) // 2]
    return float(max(peak for peak in peaks if peak <= _BLOWN_UP * usual))
