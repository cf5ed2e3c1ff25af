"""The confusion figure, for any number of classes."""

import itertools
from typing import Any

import numpy as np

from imdb_jax.report import drawing
from imdb_jax.report.drawing import LABEL_COLORS, MUTED, Chart
from imdb_jax.report.wording import display_width, percent, shorten
from imdb_jax.scoring.scores import Scores
from imdb_jax.scoring.summaries import every_class

MOST_SHOWN = 20  # classes, beyond which neither names nor counts would be legible
_NAME_CHARACTERS = 36
_CHARACTER = 0.07  # inches
_CENTRED = {"ha": "center", "va": "center"}


def draw(scores: Scores) -> Chart:
    names = [each["name"] for each in every_class(scores)]
    counts = np.pad(scores["confusion"], [(0, 0), (0, len(scores["unknown_classes"]))])
    caption = f"{counts.sum() - counts.trace():,} of {counts.sum():,} rows are misjudged. "
    if len(names) == 2:
        figure = _four_cells(counts, drawing.short_labels(names))
        return Chart(
            "confusion", "Confusion", caption + "Percentages are of each true label.", figure
        )
    totals = counts.sum(axis=1)
    if len(names) > MOST_SHOWN:
        caption += f"Of {len(names):,} classes, these {MOST_SHOWN} have the commonest mistakes. "
        shown = most_confused(counts)
        group = np.full(len(names), len(shown))
        group[shown] = np.arange(len(shown))
        members = np.eye(len(shown) + 1, dtype=int)[group]
        counts, totals = members.T @ counts @ members, totals @ members
        counts[-1, -1] = 0  # left empty, as it would mix right answers with wrong ones
        names = [*(names[label] for label in shown), "(all others)"]
    caption += "Right answers are blue and mistakes orange."
    return Chart("confusion", "Confusion", caption, _grid(counts, totals, names))


def most_confused(counts: np.ndarray) -> list[int]:
    """The classes of the largest cells off the diagonal, with those of one cell side by side."""
    wrong = np.where(np.eye(len(counts)), -1, counts)
    shown: dict[int, None] = {}
    for cell in np.argsort(-wrong, axis=None, kind="stable"):
        shown |= dict.fromkeys(divmod(int(cell), len(counts)))
        if len(shown) >= MOST_SHOWN:
            break
    return list(shown)[:MOST_SHOWN]


def _four_cells(counts: np.ndarray, names: list[str]) -> Any:
    axes, xs, ys = drawing.sketch(), (0.31, 0.75), (0.66, 0.24)
    for label, predicted in itertools.product((0, 1), repeat=2):
        count, x, y = counts[label, predicted], xs[predicted], ys[label]
        share = count / max(counts[label].sum(), 1)
        corners = [x - 0.215, x + 0.215, x + 0.215, x - 0.215], [y - 0.203] * 2 + [y + 0.203] * 2
        axes.fill(*corners, color=LABEL_COLORS[label], alpha=0.08 + 0.42 * share, linewidth=0)
        axes.text(x, y + 0.04, f"{count:,}", size=16, **_CENTRED)
        axes.text(x, y - 0.07, percent(share), **_CENTRED)
    for name, x, y in zip(names, xs, ys, strict=True):
        axes.text(x, 0.92, f"predicted {name}", color=MUTED, **_CENTRED)
        axes.text(0.05, y, f"is {name}", color=MUTED, rotation=90, **_CENTRED)
    return axes.figure


def _grid(counts: np.ndarray, totals: np.ndarray, names: list[str]) -> Any:
    """Each cell is shaded by its share of its row's total."""
    from matplotlib.colors import to_rgb

    names, size = [shorten(name, _NAME_CHARACTERS) for name in names], len(names)
    room = _CHARACTER * max(map(display_width, names))
    across = size * max(_CHARACTER * len(f"{counts.max():,}") + 0.1, 3.2 / size, 0.27)
    up, left, bottom = max(0.25 * size, 2.0), room + 0.5, 0.71 * room + 0.55
    figure = drawing.new_figure((left + across + 0.15, bottom + up + 0.1))
    axes = drawing.add_axes(figure, left, bottom, across, up)
    # A square root, so that a few mistakes still show beside many right answers.
    strength = 0.6 * np.sqrt(counts / np.maximum(totals, 1)[:, None])
    hues = np.array([to_rgb(color) for color in LABEL_COLORS])[np.eye(size, dtype=int)]
    edges = np.arange(size + 1) - 0.5
    colors = 1 - strength[..., None] * (1 - hues)
    axes.pcolormesh(edges, edges, colors, edgecolors=drawing.FAINT, linewidth=0.4)
    for label, predicted in zip(*np.nonzero(counts), strict=True):
        axes.text(predicted, label, f"{counts[label, predicted]:,}", size=8, **_CENTRED)
    axes.set_xticks(range(size), names, rotation=45, ha="right", rotation_mode="anchor", size=8)
    axes.set_yticks(range(size), names, size=8)
    axes.tick_params(length=0, labelcolor=drawing.INK)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    axes.set(xlabel="predicted class", ylabel="true class")
    return figure
