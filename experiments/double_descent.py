"""Does the error fall again once a network is wide enough to memorize its labels?

Few rows, few words and many epochs put that point among widths that train in seconds.
"""

from pathlib import Path
from typing import Any

import imdb_jax
from imdb_jax.report import drawing

WIDTHS = [1, 2, 4, 8, 16, 64, 256]
CURVES = {  # label noise, L2
    "clean labels": (0.0, 0.0),
    "15% flipped": (0.15, 0.0),
    "15% flipped, L2": (0.15, 0.03),
}
GRID = [
    {"data.label_noise": [noise], "penalty.l2": [l2], "model.hidden": [(n,) for n in WIDTHS]}
    for noise, l2 in CURVES.values()
]
SHARED = {
    "data.train_size": 4_000,
    "features.vocab_size": 500,
    "optimizer.name": "adam",
    "optimizer.learning_rate": 0.002,
    "train.epochs": 300,
}

sweep = imdb_jax.experiment("baseline", GRID, SHARED, about=__doc__, score="accuracy", at="last")


def run(workdir: Path, **options: Any) -> str:
    result = sweep(workdir, **options)
    if result.summary is None:  # other shards are still at work
        return str(result)
    with drawing.style():
        axes, lines = drawing.plot("hidden units", "validation error, %"), {}
        colors = (drawing.MUTED, drawing.LABEL_COLORS[0], drawing.ACCENT)
        for (name, curve), color in zip(CURVES.items(), colors, strict=True):
            rows = [r for r in result.settings if (r["data.label_noise"], r["penalty.l2"]) == curve]
            (lines[name],) = axes.plot(WIDTHS, errors(rows, ""), "o-", color=color, markersize=3)
            band = errors(rows, "_low"), errors(rows, "_high")
            axes.fill_between(WIDTHS, *band, color=color, alpha=0.15, linewidth=0)
        axes.set_xscale("log", base=2)
        axes.set_xticks(WIDTHS, WIDTHS)
        drawing.legend(axes, lines)
        drawing.Chart("double_descent", "", "", axes.figure).save(result.folder / "figures", "svg")
    return f"{result}\nFigure: {result.folder / 'figures' / 'double_descent.svg'}"


def errors(rows: list[dict], end: str) -> list[float]:
    return [100 - 100 * a for a in drawing.drawable([r.get(f"val_accuracy{end}") for r in rows])]
