"""A forest plot: a labelled row for each estimate, with a dot and a bar."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from imdb_jax.report import drawing
from imdb_jax.report.drawing import ACCENT, INK, MUTED
from imdb_jax.report.wording import decimal, shorten

LINE = 0.155  # inches
MOST_LABELS = 400  # further rows are only numbered
_MOST_FIGURES = 60  # the table has them too, and text is most of the time that a figure takes
_WIDTH = 3.8  # inches
_LEGEND = 0.3  # inches
_FAR = 8  # times the usual distance from the middle: such a row would squeeze all others


class Row(NamedTuple):
    label: str
    estimate: Mapping[str, Any] | None  # None for a setting that diverged
    tied: bool = False  # with the best, or is the best
    heading: bool = False


def color(tied: bool) -> str:
    """Green has this one meaning wherever settings are compared."""
    return ACCENT if tied else MUTED


def add_legend(figure: Any, *, intervals: bool = True) -> None:
    """Says what the colours mean, in a row along the figure's top."""
    names = ["the best, or tied with it", "worse than the best"]
    if not intervals:
        names = ["the best", "the others"]
    handles = [figure.axes[0].plot([], "o-", color=color(tied), ms=4)[0] for tied in (True, False)]
    figure.legend(handles, names, loc="upper center", ncols=2)


def draw(rows: Sequence[Row], title: str, *, zero: bool = False) -> Any:
    """`zero` is for differences, and draws a line there."""
    labels = [wrap(row.label, 72, 3) for row in rows] if len(rows) <= MOST_LABELS else []
    lines = [line for label in labels for line in label.split("\n")]
    margin = max(0.3 + 0.075 * max(map(len, lines), default=0), 0.8)
    spacing = 0.1 if len(rows) <= _MOST_FIGURES else 0
    heights = [spacing + LINE * (label.count("\n") + 1) for label in labels]
    # Unlabelled rows stand at their ranks, and labelled ones at so many inches from the top.
    places = np.cumsum(heights) - np.divide(heights, 2) if labels else np.arange(len(rows)) + 1
    height, above = sum(heights) or 6, 0.3 if len(rows) > _MOST_FIGURES else 0.1
    figure = drawing.new_figure((margin + _WIDTH + 0.85, height + 0.52 + above + _LEGEND))
    axes = drawing.add_axes(figure, margin, 0.52, _WIDTH, height)
    axes.set(xlabel=title, ylim=(height if labels else len(rows) + 1, 0))
    axes.tick_params(labeltop=len(rows) > _MOST_FIGURES)
    axes.grid(axis="x")
    if zero:
        axes.axvline(0, color=INK, linewidth=0.8)
    _bars(axes, rows, places, zero)
    add_legend(figure, intervals=any(r.estimate and r.estimate["low"] is not None for r in rows))

    if not labels:
        axes.set_ylabel("rank")
        return figure
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    beside = {"transform": axes.get_yaxis_transform(), "va": "center", "size": 8.5}
    for row, label, place in zip(rows, labels, places, strict=True):
        axes.text(-0.03, place, label, ha="right", weight="bold" if row.heading else None, **beside)
        if not (row.estimate or row.heading):
            axes.text(1.03, place, "diverged", **beside)
        elif row.estimate and len(rows) <= _MOST_FIGURES:
            axes.text(1.03, place, decimal(row.estimate["mean"], 4, "+" if zero else ""), **beside)
    return figure


def _bars(axes: Any, rows: Sequence[Row], places: np.ndarray, zero: bool) -> None:
    """A triangle at the edge says that the bar goes on."""
    ends = [[(row.estimate or {}).get(end) for end in ("mean", "low", "high")] for row in rows]
    means, lows, highs = np.array(list(map(drawing.drawable, ends))).T
    if np.isnan(means).all():
        return
    lows, highs = np.fmin(lows, means), np.fmax(highs, means)
    middle = 0 if zero else np.nanquantile(means, 0.5, method="lower")
    reach = np.maximum(highs - middle, middle - lows)
    usual = np.quantile(reach[reach > 0], 0.5, method="higher") if (reach > 0).any() else 0
    near = reach <= _FAR * usual
    left, right = lows[near].min(initial=middle), highs[near].max(initial=middle)
    pad = 0.05 * (right - left) or 0.01
    axes.set_xlim(left - pad, right + pad)
    axes.locator_params(axis="x", nbins=5)

    left, right = left - pad / 2, right + pad / 2
    colors = np.array([color(row.tied) for row in rows])
    axes.hlines(places, lows.clip(left, right), highs.clip(left, right), colors=colors, lw=1.6)
    inside = (left <= means) & (means <= right)
    for marker, at, chosen in (
        ("o", means, inside),
        ("<", lows, lows < left),
        (">", highs, highs > right),
    ):
        dots = at[chosen].clip(left, right), places[chosen]
        axes.scatter(*dots, s=22, c=list(colors[chosen]), marker=marker, linewidths=0, zorder=3)


def wrap(text: str, characters: int, lines: int) -> str:
    text = shorten(text, characters * lines)
    return textwrap.fill(text, characters, max_lines=lines, placeholder=" …")
