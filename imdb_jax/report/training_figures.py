"""Figures of how runs went: their curves, and the network that was trained."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from imdb_jax.report import drawing
from imdb_jax.report.drawing import ACCENT, FAINT, INK, LABEL_COLORS, MUTED, Chart
from imdb_jax.report.wording import sentence, shorten
from imdb_jax.scoring.task import Task
from imdb_jax.storage.run_folder import History, Run

_MOST_DOTS = 30
_MOST_LAYERS = 7
_LEGEND_CHARACTERS = 40
_RUN_COLORS = (ACCENT, *LABEL_COLORS, "#8a4fb5", "#b8902a", "#c23a6b", INK, "#58aed6")
_LEGEND_COLUMNS = 4
_SPLIT_COLORS = {"training": MUTED, "validation": ACCENT}
_NOT_CHARTED = ("epoch", "penalty", "learning_rate", "seconds")
_CAPTIONS = {
    "memorized": "Of the training labels that were flipped, the share that the model repeats.",
    "weight_norm": "The Euclidean norm of each layer's kernel.",
    "gradient_norm": "The Euclidean norm of the gradient of each layer's kernel.",
    "dead_units": "The share of each hidden layer's units that no row switches on.",
}


def curves(run: Run) -> list[Chart]:
    """The loss, the task's score, and every column that the run added to its history."""
    charts, numbers, captions = [], itertools.count(1), _captions(run.task)
    for name, columns in _charted(run.history).items():
        title = shorten(name.replace("_", " ") if name in captions else name, 30)
        axes = drawing.plot("epoch", title)
        handles = {}
        for (line, column), look in zip(columns.items(), run_looks(len(columns)), strict=True):
            look = {"color": _SPLIT_COLORS[line]} if line in _SPLIT_COLORS else look
            handles[shorten(line, 12)] = _curve(axes, run.history, column, **look)
        if run.metrics["best_epoch"]:
            best = run.metrics["best_epoch"]
            handles["best epoch"] = axes.axvline(best, color=INK, linewidth=1, linestyle="--")
        for epoch in run.metrics["rate_cuts"]:
            cut = {"color": LABEL_COLORS[0], "linewidth": 1.2, "linestyle": ":"}
            handles["rate cut"] = axes.axvline(epoch + 0.5, **cut)
        _wrapped_legend(axes, handles)
        file_name = name if name in captions else f"metric_{next(numbers)}"
        caption = captions.get(name, "A custom metric.")
        charts.append(Chart(file_name, sentence(title), caption, axes.figure))
    return charts


def _captions(task: type[Task]) -> dict[str, str]:
    return _CAPTIONS | {
        "loss": f"{sentence(task.loss_title)}, without any penalty. The training curve is a "
        "running mean with dropout on. Where the two part, the model has begun to memorize.",
        "objective": f"What training minimized, which here is not plain {task.loss_title}.",
        task.measures[0].name: task.measures[0].meaning,
    }


def _charted(history: History) -> dict[str, dict[str, str]]:
    """For each chart, the column of each line. `a/x` and `a/y` share one, as do `a` and `val_a`."""
    charts: dict[str, dict[str, str]] = {}
    for column in history[0] if history else ():
        if column in _NOT_CHARTED:
            continue
        name, slash, line = column.partition("/")
        if not slash:
            name = column.removeprefix("val_")
            line = "training" if name == column else "validation"
        charts.setdefault(name, {})[line] = column
    return charts


def _wrapped_legend(axes: Any, handles: dict[str, Any]) -> None:
    """Takes the room for more rows from the axes."""
    shown = dict(itertools.islice(handles.items(), 4 * _LEGEND_COLUMNS))
    left, bottom, width, height = axes.get_position().bounds
    axes.set_position((left, bottom, width, height - 0.06 * ((len(shown) - 1) // _LEGEND_COLUMNS)))
    place = {"loc": "lower left", "bbox_to_anchor": (-0.02, 1.01), "ncols": _LEGEND_COLUMNS}
    axes.legend(list(shown.values()), list(shown), **place)


def compared_curves(runs: Sequence[Run], names: Sequence[str]) -> list[Chart]:
    """The legend has as much of each name as fits. The page's table has all of it."""
    room = _LEGEND_CHARACTERS // len(runs)
    tags = [
        shorten(f"{n}. {name}", room) if room >= 10 else str(n) for n, name in enumerate(names, 1)
    ]
    charts = []
    for name in ("loss", runs[0].task.measures[0].name):
        axes = drawing.plot("epoch", f"validation {name}")
        handles = {}
        for tag, run, look in zip(tags, runs, run_looks(len(runs)), strict=True):
            best = [
                i for i, row in enumerate(run.history) if row["epoch"] == run.metrics["best_epoch"]
            ]
            handles[tag] = _curve(axes, run.history, f"val_{name}", markevery=best, **look)
            handles[tag].set(marker="o", markersize=6)
        if len(runs) <= len(_RUN_COLORS):
            drawing.legend(axes, handles)
        caption = "A dot marks each run's best epoch."
        charts.append(Chart(name, f"Validation {name}", caption, axes.figure))
    return charts


def run_looks(count: int) -> list[dict[str, str]]:
    looks = itertools.cycle(itertools.product(("solid", "dashed", "dotted"), _RUN_COLORS))
    return [{"linestyle": line, "color": color} for line, color in itertools.islice(looks, count)]


def _curve(axes: Any, history: History, column: str, **look: Any) -> Any:
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    epochs, values = [row["epoch"] for row in history], [row[column] for row in history]
    marker = "o" if len(history) <= _MOST_DOTS else ""
    return axes.plot(epochs, drawing.drawable(values), marker=marker, markersize=3, **look)[0]


def layers(features: int, described: Sequence[Mapping[str, Any]]) -> Chart:
    """A box for each layer, top to bottom. Its width grows with the log of its outputs."""
    boxes = [
        (
            shorten(layer["name"], 16),
            shorten(" × ".join(f"{size:,}" for size in layer["shape"]), 20),
            layer["parameters"],
            max([1, *layer["shape"][-1:]]),
        )
        for layer in described
    ]
    if len(boxes) > _MOST_LAYERS:
        left_out = boxes[_MOST_LAYERS - 2 : -1]
        summary = (f"{len(left_out)} more", "…", sum(box[2] for box in left_out), left_out[-1][3])
        boxes = [*boxes[: _MOST_LAYERS - 2], summary, boxes[-1]]
    boxes.insert(0, ("features", f"{features:,}", None, features))
    axes, step = drawing.sketch(), 0.88 / len(boxes)
    for x, heading, side in (
        (0.02, "layer", "left"),
        (0.5, "shape", "center"),
        (0.98, "parameters", "right"),
    ):
        axes.text(x, 0.95, heading, ha=side, va="center", color=MUTED)
    heights = [0.9 - step * (index + 0.5) for index in range(len(boxes))]
    widest = math.log(max(box[3] for box in boxes) + 1)
    for y, (name, shape, parameters, outputs) in zip(heights, boxes, strict=True):
        width = max(0.12 + 0.34 * math.log(outputs) / widest, 0.021 * len(shape) + 0.04)
        left, right, half = 0.5 - width / 2, 0.5 + width / 2, min(step * 0.33, 0.055)
        is_input = parameters is None
        corners = [left, right, right, left], [y - half, y - half, y + half, y + half]
        axes.fill(*corners, color=FAINT if is_input else ACCENT)
        axes.text(0.5, y, shape, ha="center", va="center", color=INK if is_input else "white")
        axes.text(0.02, y, name, va="center")
        if not is_input:
            axes.text(0.98, y, f"{parameters:,}", ha="right", va="center")
            ends = [y + step - half, y + half + 0.014]
            axes.plot([0.5, 0.5], ends, color=MUTED, linewidth=1, marker="v", markevery=[1], ms=4)
    total = sum(layer["parameters"] for layer in described)
    return Chart("layers", "Layers", f"{total:,} parameters in all.", axes.figure)
