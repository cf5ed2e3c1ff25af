"""What do ten regularizers buy, at the best epoch and at the last?

Each method gets three strengths. The intervals hold together for all thirty settings, so they
still hold for the strength that is then picked.
"""

from pathlib import Path
from typing import Any

import imdb_jax
from imdb_jax import terminal
from imdb_jax.report import drawing, forest
from imdb_jax.sweeps.intervals import spell
from imdb_jax.sweeps.result import SweepResult

METHODS = {  # config, field, strengths
    "SAM": ("sam", "options.radius", [0.1, 0.2, 0.4]),
    "Weight averaging": ("ema", "options.decay", [0.9, 0.99, 0.999]),
    "Mixup": ("mixup", "options.alpha", [0.1, 0.4, 1.6]),
    "Adversarial": ("adversarial", "options.epsilon", [0.25, 0.5, 1.0]),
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
    "baseline", GRID, {"train.epochs": 30}, about=__doc__, seeds=10, against="baseline", test=True
)


def run(workdir: Path, **options: Any) -> str:
    result = sweep(workdir, **options)
    if result.summary is None:  # other shards are still at work
        return str(result)
    rows = []
    for at, heading in EPOCHS.items():
        rows += [forest.Row(heading, None, heading=True), *tuned(result.rerank(at=at))]
    with drawing.style():
        figure = forest.draw(
            rows, f"validation {result.ranking.score} minus the control's", zero=True
        )
        drawing.Chart("regularizers", "", "", figure).save(result.folder / "figures", "svg")
    cells = [[row.label, "" if row.heading else spell(row.estimate, "+.4f")] for row in rows]
    table = terminal.table(["each method's best strength", "difference"], cells)
    return f"{result}\n\n{table}\n\nFigure: {result.folder / 'figures' / 'regularizers.svg'}"


def tuned(result: SweepResult) -> list[forest.Row]:
    """Each method at its best strength, the best method first. A clear difference is marked."""
    ranked = sorted((row for row in result.settings if row["rank"]), key=lambda row: row["rank"])
    rows: dict[str, forest.Row] = {}
    for row in ranked:
        for name, (_, field, strengths) in METHODS.items():
            if row[field] in strengths and name not in rows:
                mean, low, high = (row[f"difference{end}"] for end in ("", "_low", "_high"))
                clear = low is not None and not low <= 0 <= high
                estimate = {"mean": mean, "low": low, "high": high}
                rows[name] = forest.Row(f"{name} {row[field]:g}", estimate, marked=clear)
    return list(rows.values())
