"""What a sweep returns, and how it reads in a terminal."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imdb_jax import run_folder, terminal
from imdb_jax.sweeps.statistics import spell
from imdb_jax.text import printable

_MOST_ROWS = 20


@dataclass(frozen=True, repr=False)
class SweepResult:
    folder: Path
    summary: dict[str, Any] | None  # as in summary.json; None while other shards have work left

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        if self.summary is None:
            return f"This shard is done. The last one to finish ranks the trials in {self.folder}."
        summary = self.summary
        parts = [summary["question"], _ranking(summary["settings"])]
        if len(summary["fields"]) > 1:
            parts.append(_effects(summary["effects"]))
        lines = [printable(summary["verdict"])]
        if (winner := summary["winner"]) and (test := winner["test"]):
            lines.append(f"Its test loss is {test['loss']:.4f}, accuracy {test['accuracy']:.2%}.")
        lines.append(f"Report: {self.folder / run_folder.REPORT}")
        return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))


def _ranking(settings: list[dict[str, Any]]) -> str:
    ranked = sorted(settings, key=lambda entry: entry["rank"] or len(settings) + 1)
    rows = [
        (
            entry["label"],
            entry["rank"] or "diverged",
            spell(entry["val_loss"]),
            "-" if entry["rank"] == 1 else spell(entry["difference"], "+.4f"),
            spell(entry["val_accuracy"], ".2f", 100),
            spell(entry["gap"], ".3f"),
            f"{entry['best_epoch']:.1f}",
        )
        for entry in ranked[:_MOST_ROWS]
    ]
    header = ("setting", "rank", "val_loss", "from best", "val_accuracy %", "gap", "best epoch")
    hidden = len(ranked) - len(rows)
    return terminal.table(header, rows) + (
        f"\n... and {hidden} more in the report" if hidden else ""
    )


def _effects(effects: list[dict[str, Any]]) -> str:
    rows = [
        (effect["field"], level["value"], spell(level["val_loss"]))
        for effect in effects
        for level in effect["levels"]
    ]
    return terminal.table(("factor", "level", "mean val_loss"), rows) if rows else ""
