"""What do ten regularizers buy, at the best epoch and at the last?

Each method gets three strengths. The intervals hold together for all thirty settings, so they
still hold for the strength that is then picked.
"""

from pathlib import Path
from typing import Any, NamedTuple

import imdb_jax
from imdb_jax.display import terminal
from imdb_jax.report import drawing, forest
from imdb_jax.report.sweep_summary import Estimate
from imdb_jax.sweeps.estimates import spell
from imdb_jax.sweeps.result import SweepResult


class Tuned(NamedTuple):
    """A method at its best strength."""

    strength: float
    difference: Estimate  # from the baseline
    is_tied: bool  # with the best method


Panel = dict[str, Tuned]  # by method

METHODS = {  # config, field, strengths
    "SAM": ("sam", "options.radius", [0.1, 0.2, 0.4]),
    "Weight averaging": ("ema", "options.decay", [0.9, 0.99, 0.999]),
    "Mixup": ("mixup", "options.alpha", [0.1, 0.4, 1.6]),
    "Adversarial": ("adversarial", "options.epsilon", [1.0, 2.0, 4.0]),
    "Label smoothing": ("label_smoothing", "options.smoothing", [0.025, 0.1, 0.2]),
    "Max-norm": ("max_norm", "options.max_norm", [0.5, 1.0, 2.0]),
    "L2": ("baseline", "penalty.l2", [0.001, 0.003, 0.01]),
    "Weight decay": ("baseline", "optimizer.weight_decay", [0.3, 1.0, 3.0]),
    "Dropout": ("baseline", "model.dropout", [0.4, 0.6, 0.8]),
    "Word dropout": ("baseline", "model.input_dropout", [0.4, 0.6, 0.7]),
}
GRID = [{"config": ["baseline"]}]
GRID += [{"config": [config], field: strengths} for config, field, strengths in METHODS.values()]
EPOCHS = {"best": "At the best epoch", "last": "At the last epoch"}

sweep = imdb_jax.experiment(
    "baseline", GRID, {"train.epochs": 30}, about=__doc__, seeds=10, against="baseline"
)


def run(workdir: Path, **options: Any) -> str:
    # The packaged reviews have no test split, and nor may your own file.
    result = sweep(workdir, **{"test": "auto"} | options)
    if result.summary is None:  # other shards are still at work
        return str(result)
    panels = {title: tuned(result.rerank(at=at)) for at, title in EPOCHS.items()}
    draw(panels, result.ranking.score, result.folder / "figures")
    methods = dict.fromkeys(name for panel in panels.values() for name in panel)
    rows = [[name, *(cell(panel.get(name)) for panel in panels.values())] for name in methods]
    table = terminal.table(["best strength and difference", *panels], rows)
    return f"{result}\n\n{table}\n\nFigure: {result.folder / 'figures' / 'regularizers.svg'}"


def tuned(result: SweepResult) -> Panel:
    """Each method's best strength and its difference from the control, the best method first."""
    ranked = sorted((row for row in result.settings if row["rank"]), key=lambda row: row["rank"])
    panel: Panel = {}
    for row in ranked:
        low, high = row["difference_low"], row["difference_high"]
        difference = Estimate(mean=row["difference"], low=low, high=high)
        is_tied = row["rank"] == 1 or row["tied_with_best"]
        for name, (_, field, strengths) in METHODS.items():
            if row[field] in strengths:
                panel.setdefault(name, Tuned(row[field], difference, is_tied))
    return panel


def cell(found: Tuned | None) -> str:
    return f"{found.strength:g}: {spell(found.difference, '+.4f')}" if found else "diverged"


def draw(panels: dict[str, Panel], score: str, folder: Path) -> None:
    """The panels have scales of their own, since the last epoch's differences are far larger."""
    with drawing.style():
        figure = drawing.new_figure((9.4, 3.8))
        for column, (title, panel) in enumerate(panels.items()):
            axes = drawing.add_axes(figure, 1.75 + 4.7 * column, 0.5, 2.8, 2.7)
            for place, (_, found, is_tied) in enumerate(panel.values()):
                color = forest.color(is_tied)
                axes.plot(drawing.drawable([found["low"], found["high"]]), [place] * 2, color=color)
                axes.plot(found["mean"], place, "o", color=color, markersize=5)
            axes.axvline(0, color=drawing.INK, linewidth=0.8)
            names = [f"{name} {found.strength:g}" for name, found in panel.items()]
            axes.set_yticks(range(len(names)), names, color=drawing.INK)
            axes.set(title=title, xlabel=f"validation {score} minus the baseline's")
            axes.invert_yaxis()
            axes.grid(axis="x")
        methods = [method for panel in panels.values() for method in panel.values()]
        bars = any(method.difference["low"] is not None for method in methods)
        forest.add_legend(figure, intervals=bars)
        drawing.Chart("regularizers", "", "", figure).save(folder, "svg")
