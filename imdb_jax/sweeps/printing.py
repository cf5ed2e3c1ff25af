"""A sweep's summary as tables, for a terminal and for a notebook."""

from pathlib import Path

from imdb_jax.display import notebook, terminal
from imdb_jax.display.text import printable
from imdb_jax.report import sweep_wording as words
from imdb_jax.report.sweep_summary import (
    Entry,
    Estimate,
    Summary,
    by_rank,
    estimate_of,
    is_reference,
)
from imdb_jax.scoring.score_text import figure
from imdb_jax.scoring.task import Measure
from imdb_jax.sweeps.estimates import spell

_MOST_ROWS = 20


def as_text(summary: Summary, report: Path) -> str:
    header, rows = _ranking(summary)
    table = terminal.table(header, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        table += f"\n... and {len(rows) - _MOST_ROWS} more in the report"
    effects = _effects(summary) if len(summary["fields"]) > 1 else ""
    lines = [printable(summary["verdict"])]
    if any(entry["test"] for entry in summary["settings"]):
        lines.append(words.TESTED)
    if (winner := summary["winner"]) and (test := winner["test"]):
        headline = words.headline(summary)
        score = figure(test[headline.name], form=headline.form)
        scores = f"test loss {figure(test['loss'])}, {headline.title} {score}"
        lines.append(f"{words.saved_model(summary, winner)} It has {scores}.")
    lines += [words.interval_note(summary), f"Report: {report}"]
    return "\n\n".join(filter(None, [summary["question"], table, effects, "\n".join(lines)]))


def as_html(summary: Summary) -> str:
    caption = f"{summary['verdict']} {words.interval_note(summary)}"
    return notebook.table(*_ranking(summary), caption)


def _ranking(summary: Summary) -> tuple[list[str], list[list[str]]]:
    rows = [_cells(summary, entry) for entry in by_rank(summary["settings"])]
    return list(rows[0]), [list(row.values()) for row in rows]


def _cells(summary: Summary, entry: Entry) -> dict[str, str]:
    """By the headings of their columns."""
    unit, form, scale = _units(words.ranked_by(summary))
    name, headline = words.score_name(summary) + unit, words.headline(summary)
    its_unit, its_form, its_scale = _units(headline)

    def difference(figure: Estimate | None) -> str:
        return "-" if is_reference(summary, entry) else spell(figure, f"+{form}", scale)

    cells = {
        "setting": entry["label"],
        "rank": _rank(entry),
        f"val_{name}".replace("class-weighted ", "weighted_"): spell(entry["score"], form, scale),
        f"from {words.reference_name(summary)}": difference(entry["difference"]),
        "val_loss": spell(entry["val_loss"]),
        f"val_{headline.title}{its_unit}": spell(
            estimate_of(entry, f"val_{headline.name}"), its_form, its_scale
        ),
    }
    if not any(other["test"] for other in summary["settings"]):
        epoch = f"{entry['best_epoch']:.1f}" if entry["rank"] else "-"
        return cells | {"gap": spell(entry["gap"], ".3f"), "best epoch": epoch}
    # These take the place of the gap and the epoch, to fit a terminal. The report has all.
    test = entry["test"]
    return cells | {
        f"test {name}".replace("class-", ""): spell(test["score"] if test else None, form, scale),
        "test difference": difference(test["difference"] if test else None),
        f"test {headline.title}{its_unit}": spell(
            estimate_of(test, headline.name) if test else None, its_form, its_scale
        ),
    }


def _units(measure: Measure) -> tuple[str, str, int]:
    """The end of a column's heading, and the format and the scale of its figures."""
    return (" %", ".2f", 100) if measure.is_share else ("", ".4f", 1)


def _rank(entry: Entry) -> str:
    if not (rank := entry["rank"]):
        return "diverged"
    return f"tied {rank}" if entry["tied_with_best"] and rank > 1 else str(rank)


def _effects(summary: Summary) -> str:
    rows = []
    for effect in summary["effects"]:
        for level in effect["levels"]:
            is_best = level["difference"]["mean"] == 0
            behind = "-" if is_best else spell(level["difference"], "+.4f")
            rows.append((effect["field"], level["value"], f"{level['score']['mean']:.4f}", behind))
    header = "factor", "level", f"mean {words.score_name(summary)}", "from best level"
    return terminal.table(header, rows) if rows else ""
