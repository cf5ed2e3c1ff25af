"""What a sweep returns, and how it reads in a terminal and in a notebook."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from imdb_jax.config import fields
from imdb_jax.display import notebook, terminal
from imdb_jax.display.text import printable
from imdb_jax.errors import UserError
from imdb_jax.report.sweep_summary import (
    Entry,
    by_rank,
    interval_note,
    is_reference,
    reference_name,
    score_name,
)
from imdb_jax.storage import run_folder
from imdb_jax.sweeps import tables
from imdb_jax.sweeps.estimates import spell
from imdb_jax.sweeps.ranking import Ranking, Trials, analyse
from imdb_jax.sweeps.tables import Row
from imdb_jax.sweeps.verdict import verdict

_MOST_ROWS = 20
_SHARD_DONE = "This shard is done. The last one to finish ranks the trials in {}."


@dataclass(frozen=True, repr=False)
class SweepResult:
    """`settings`, `trials` and `histories` are lists of rows, ready for `pandas.DataFrame`."""

    folder: Path
    summary: dict[str, Any] | None  # as in summary.json; None while other shards have work left
    records: Trials = field(default_factory=dict)
    ranking: Ranking = Ranking()  # noqa: RUF009 (it is frozen)

    @property
    def settings(self) -> list[Row]:
        """A row for each setting. Each figure has its interval in `NAME_low` and `NAME_high`."""
        return tables.setting_rows(list(self.records), self._finished()["settings"])

    @property
    def trials(self) -> list[Row]:
        """A row for each finished trial, as in results.csv."""
        return tables.trial_rows(self.records, self.ranking)

    @property
    def histories(self) -> list[Row]:
        """A row for each epoch of each trial."""
        return tables.epoch_rows(self.records)

    def rerank(
        self, only: Callable[[Row], Any] | None = None, **changes: str | None
    ) -> "SweepResult":
        """The same trials, compared in another way. Nothing is trained or written.

        Args:
            only: Takes a row of `settings`, and says whether to keep that setting.
            **changes: New values for `against`, `score` or `at`, as `sweep` takes them.
        """
        rows = zip(self.records.items(), self.settings, strict=True)
        records = dict(pair for pair, row in rows if only is None or only(row))
        if not records:
            raise UserError("`only` keeps none of the settings.")
        ranking = dataclasses.replace(self.ranking, **changes)  # type: ignore[arg-type]
        summary = summarize(self._finished() | {"winner": None}, records, ranking)
        return SweepResult(self.folder, summary, records, ranking)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        if (summary := self.summary) is None:
            return _SHARD_DONE.format(self.folder)
        header, rows = _table(summary)
        parts = [summary["question"], terminal.table(header, rows[:_MOST_ROWS])]
        if len(rows) > _MOST_ROWS:
            parts[-1] += f"\n... and {len(rows) - _MOST_ROWS} more in the report"
        if len(summary["fields"]) > 1:
            parts.append(_effects(summary))
        lines = [printable(summary["verdict"])]
        if (winner := summary["winner"]) and (test := winner["test"]):
            lines.append(
                f"The model in best/ has test loss {test['loss']:.4f}, "
                f"accuracy {test['accuracy']:.2%}."
            )
        lines += [interval_note(summary), f"Report: {self.folder / run_folder.REPORT}"]
        return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))

    def _repr_html_(self) -> str | None:
        if (summary := self.summary) is None:
            return None
        return notebook.table(*_table(summary), f"{summary['verdict']} {interval_note(summary)}")

    def _finished(self) -> dict[str, Any]:
        if self.summary is None:
            raise UserError(_SHARD_DONE.format(self.folder))
        return self.summary


def summarize(about: Mapping[str, Any], records: Trials, ranking: Ranking) -> dict[str, Any]:
    """`about` is the part of summary.json that does not depend on the records."""
    summary = {**about, **analyse(records, ranking, fields.from_dict(about["base_config"]))}
    sentences = [verdict(summary), *about["cautions"]]
    if ranking.against is not None and not summary["against"]:
        sentences.append("The control diverged, so differences are from the best.")
    return summary | {"verdict": " ".join(sentences)}


def _table(summary: Entry) -> tuple[list[str], list[list[Any]]]:
    name = score_name(summary)
    places, scale = ("4f", 1) if summary["score"] == "loss" else ("2f", 100)
    name += " %" * (scale > 1)

    def score(figure: Any) -> str:
        return spell(figure, f".{places}", scale)

    def difference(entry: Entry, figure: Any) -> str:
        return "-" if is_reference(summary, entry) else spell(figure, f"+.{places}", scale)

    columns: dict[str, Callable[[Entry], Any]] = {
        "setting": lambda entry: entry["label"],
        "rank": lambda e: f"{'tied ' * bool(e['tied_with_best'] and e['rank'] > 1)}{e['rank']}",
        f"val_{name}".replace("class-weighted ", "weighted_"): lambda entry: score(entry["score"]),
        f"from {reference_name(summary)}": lambda entry: difference(entry, entry["difference"]),
        "val_loss": lambda entry: spell(entry["val_loss"]),
        "val_accuracy %": lambda entry: spell(entry["val_accuracy"], ".2f", 100),
        "gap": lambda entry: spell(entry["gap"], ".3f"),
        "best epoch": lambda entry: f"{entry['best_epoch']:.1f}",
    }
    if any(entry["test"] for entry in summary["settings"]):
        del columns["gap"], columns["best epoch"]  # to fit a terminal; the report has them
        columns[f"test {name}".replace("class-", "")] = lambda entry: score(entry["test"]["score"])
        columns["test difference"] = lambda entry: difference(entry, entry["test"]["difference"])
        columns["test accuracy %"] = lambda entry: spell(entry["test"]["accuracy"], ".2f", 100)
    rows = [
        [cell(entry) for cell in columns.values()]
        if entry["rank"]
        else [entry["label"], "diverged", *"-" * (len(columns) - 2)]
        for entry in by_rank(summary["settings"])
    ]
    return list(columns), rows


def _effects(summary: Entry) -> str:
    rows = []
    for effect in summary["effects"]:
        for level in effect["levels"]:
            behind = spell(level["difference"] if level["difference"]["mean"] else None, "+.4f")
            rows.append((effect["field"], level["value"], f"{level['score']['mean']:.4f}", behind))
    header = "factor", "level", f"mean {score_name(summary)}", "from best level"
    return terminal.table(header, rows) if rows else ""
