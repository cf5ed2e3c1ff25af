"""Figures of a sweep, from its summary."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from imdb_jax.report import drawing
from imdb_jax.report.drawing import ACCENT, INK, MUTED, Chart
from imdb_jax.report.wording import decimal, shorten

MOST_SETTINGS = 24
_PANELS_ACROSS = 4
_PANEL = (2.35, 1.45)  # inches, without the title
_TITLE_CHARACTERS, _TITLE_LINES = 32, 7
_LINE = 0.155  # inches

Entry = Mapping[str, Any]


def draw(summary: Entry) -> list[Chart]:
    settings = summary["settings"]
    shown = _best(settings)
    which = f" Only the best {len(shown)} of {len(settings)} are drawn." * (shown != settings)
    charts = []
    if any(setting["rank"] for setting in settings):
        charts.append(_effects(summary, shown, which))
    if shown := [setting for setting in shown if (setting["curves"] or {}).get("val_loss")]:
        charts.append(_curves(shown, which))
    return charts


def by_rank(settings: Sequence[Entry]) -> list[Entry]:
    return sorted(settings, key=lambda setting: setting["rank"] or math.inf)


def _best(settings: list[Entry]) -> list[Entry]:
    """A few keep the order given, which is usually that of their values."""
    return settings if len(settings) <= MOST_SETTINGS else by_rank(settings)[:MOST_SETTINGS]


def _curves(settings: Sequence[Entry], which: str) -> Chart:
    titles = [_wrap(setting["label"], _TITLE_CHARACTERS, _TITLE_LINES) for setting in settings]
    down = math.ceil(len(settings) / _PANELS_ACROSS)
    across = math.ceil(len(settings) / down)
    width, height = _PANEL[0], _PANEL[1] + 0.42 + _LINE * max(t.count("\n") + 1 for t in titles)
    figure = drawing.new_figure((max(0.65 + across * width, 4.2), 0.6 + down * height))
    ceiling = _ceiling(settings)
    for index, (setting, title) in enumerate(zip(settings, titles, strict=True)):
        row, column = divmod(index, across)
        corner = 0.65 + column * width, 0.5 + (down - 1 - row) * height
        axes = drawing.add_axes(figure, *corner, width - 0.2, _PANEL[1])
        _panel(axes, setting)
        axes.set_title(title, loc="left", size=8, weight="bold" if setting["rank"] == 1 else None)
        axes.set(ylim=(0, ceiling), xlabel="epoch" * (index + across >= len(settings)))
        axes.set_ylabel("loss" * (column == 0))
        axes.tick_params(labelleft=column == 0)
    handles = [axes.plot([], color=color)[0] for color in (MUTED, ACCENT)]
    handles += axes.plot([], color=INK, linewidth=1, linestyle="--")
    figure.legend(handles, ["training", "validation", "best loss"], loc="upper center", ncols=3)
    caption = "Means over seeds, without any penalty. The best setting's title is bold." + which
    return Chart("curves", "Loss curves", caption, figure)


def _panel(axes: Any, setting: Entry) -> None:
    for name, color in (("loss", MUTED), ("val_loss", ACCENT)):
        values = drawing.drawable(setting["curves"][name])
        marker = "o" if len(values) == 1 else ""
        axes.plot(range(1, len(values) + 1), values, color=color, linewidth=1.4, marker=marker)
    best = setting["val_loss"]
    if best:
        axes.axhline(best["mean"], color=INK, linewidth=1, linestyle="--")
    note = f"best {decimal(best['mean'])}" if best else "diverged"
    axes.text(0.5, 0.98, note, transform=axes.transAxes, ha="center", va="top", size=8)
    axes.locator_params(axis="x", nbins=4, integer=True, min_n_ticks=1)
    axes.grid(axis="y")


def _ceiling(settings: Sequence[Entry]) -> float:
    """One scale for all panels."""
    losses = [
        v for s in settings for curve in s["curves"].values() for v in drawing.drawable(curve)
    ]
    return 1.15 * min(float(np.nanmax([*losses, 0.1])), _loss_limit(settings))


def _loss_limit(settings: Sequence[Entry]) -> float:
    """Where a scale stops, so that a setting that blew up flattens no other."""
    bests = [setting["val_loss"]["mean"] for setting in settings if setting["val_loss"]]
    return max(1.0, 2 * min(bests, default=0))


def _effects(summary: Entry, shown: Sequence[Entry], which: str) -> Chart:
    """A dot and a bar for each level, under its factor's name, all on one scale."""
    groups = {
        effect["field"]: [(level["value"], level["val_loss"]) for level in effect["levels"]]
        for effect in summary["effects"]
    }
    title, caption = "Effect of each factor", "Best validation loss at each value."
    if len(groups) > 1:
        caption = "Best validation loss at each value, averaged over the other factors."
    if not groups or max(map(len, groups.values())) > MOST_SETTINGS:
        groups = {"setting": [(setting["label"], setting["val_loss"]) for setting in shown]}
        title, caption = "Each setting", "Best validation loss." + which
    if len(summary["seeds"]) > 1:
        caption += " Bars are 95% intervals over seeds."
    names = [_wrap(name, 44, 4) for levels in groups.values() for name, _ in levels]
    row_height = 0.1 + _LINE * max(name.count("\n") + 1 for name in names)
    lines = [line for name in names for line in name.split("\n")]
    margin = 0.3 + max(0.075 * max(map(len, lines), default=0), 0.085 * max(map(len, groups)))
    rows = len(names) + len(groups)
    figure = drawing.new_figure((margin + 4.2, rows * row_height + 0.62))
    axes = drawing.add_axes(figure, margin, 0.52, 3.5, rows * row_height)
    beside = {"transform": axes.get_yaxis_transform(), "va": "center"}
    row, next_name = 0, iter(names)
    for field, levels in groups.items():
        axes.text(-0.03, row, shorten(field, 44), ha="right", weight="bold", **beside)
        lowest = min((loss["mean"] for _, loss in levels if loss), default=None)
        for _, loss in levels:
            row += 1
            axes.text(-0.03, row, next(next_name), ha="right", **beside)
            axes.text(1.02, row, decimal(loss["mean"], 4) if loss else "diverged", size=8, **beside)
            if loss:
                color = ACCENT if loss["mean"] == lowest else MUTED
                axes.plot(loss["mean"], row, "o", color=color, markersize=5)
                axes.plot(drawing.drawable([loss["low"], loss["high"]]), [row, row], color=color)
        row += 1
    axes.set(ylim=(rows - 0.4, -0.5), yticks=[], xlabel="validation loss")
    (left, right), limit = axes.get_xlim(), _loss_limit(shown)
    axes.set_xlim((max(left, 0), min(right, limit)) if left < limit else (left, right))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return Chart("effects", title, caption, figure)


def _wrap(text: str, characters: int, lines: int) -> str:
    text = shorten(text, characters * lines)
    return textwrap.fill(text, characters, max_lines=lines, placeholder=" …")
