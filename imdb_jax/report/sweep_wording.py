"""A sweep's summary in words, for both the page and the terminal."""

from imdb_jax.report.sweep_summary import Summary, Winner
from imdb_jax.scoring import tasks
from imdb_jax.scoring.task import Measure

TESTED = "Test scores are means over the ranked models, one for each repeat. None is refitted."

_LOSS_NAMES = {"balanced_loss": "class-weighted loss", "objective": "objective"}
_COVERS = {
    "folds": "95% intervals cover the noise of seeds and of rows: each repeat has its own fold.",
    "rows": "95% intervals cover the noise of seeds and of the fixed validation rows, for these "
    "training rows.",
    "seeds": "This sweep began in an earlier release. Its 95% intervals cover only the noise of "
    "seeds on one set of validation rows, so they are too narrow for new data. For intervals that "
    "cover the rows too, run it in a new folder.",
}


def ranked_by(summary: Summary) -> Measure:
    return tasks.measures()[summary["score"]]


def headline(summary: Summary) -> Measure:
    """What is shown beside the loss, whatever the ranking."""
    return tasks.of_record(summary).measures[0]


def score_name(summary: Summary) -> str:
    return _LOSS_NAMES.get(summary["measure"]) or ranked_by(summary).title


def reference_name(summary: Summary) -> str:
    """What `difference` is from."""
    return "control" if summary["against"] else "best"


def saved_model(summary: Summary, winner: Winner) -> str:
    """A sentence on how the model in best/ relates to those that were ranked."""
    how = " at its best epoch" if summary["at"] == "last" else ""
    if winner.get("refit"):
        how = ", refitted on its training and validation rows"
    return f"The model in best/ is the winner's first repeat{how}."


def interval_note(summary: Summary) -> str:
    if len(summary["seeds"]) == 1:
        return "With one repeat there are no intervals, and small differences may be noise."
    note = _COVERS[summary["covers"]]
    if len(summary["settings"]) <= 2:
        return note
    if summary["format_version"] == 1:
        return f"{note} They are not corrected for the number of settings."
    return f"{note} Those of the differences hold for all settings at once."
