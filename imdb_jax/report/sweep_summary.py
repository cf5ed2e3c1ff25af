"""Reads a sweep's summary.json, and words it, for both the page and the terminal."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from imdb_jax.paths import read_json
from imdb_jax.storage import run_folder

Entry = Mapping[str, Any]

_SCORE_NAMES = {"balanced_loss": "class-weighted loss", "f1": "F1"}
_COVERS = {
    "folds": "95% intervals cover the noise of seeds and of rows: each repeat has its own fold.",
    "rows": "95% intervals cover the noise of seeds and of the fixed validation rows, for these "
    "training rows.",
    "seeds": "This sweep began in an earlier release. Its 95% intervals cover only the noise of "
    "seeds on one set of validation rows, so they are too narrow for new data. For intervals that "
    "cover the rows too, run it in a new folder.",
}


def read_summary(folder: Path) -> dict[str, Any]:
    summary = read_json(folder / run_folder.SUMMARY)
    run_folder.SWEEP_FORMAT.check(summary, folder / run_folder.SUMMARY)
    return _from_format_1(summary) if summary["format_version"] == 1 else summary


def _from_format_1(summary: dict[str, Any]) -> dict[str, Any]:
    """It ranked by the loss at the best epoch, and gave no differences between levels."""
    for setting in summary["settings"]:
        setting |= {"score": setting["val_loss"], "test": None}
    for level in (level for effect in summary["effects"] for level in effect["levels"]):
        level["score"] = level["val_loss"]
    ranking = {"score": "loss", "measure": "loss", "at": "best", "against": None}
    return summary | ranking | {"covers": "seeds", "differing": summary["fields"]}


def by_rank(settings: Sequence[Entry]) -> list[Entry]:
    return sorted(settings, key=lambda setting: setting["rank"] or math.inf)


def score_name(summary: Entry) -> str:
    return _SCORE_NAMES.get(summary["measure"]) or summary["measure"]


def reference_name(summary: Entry) -> str:
    """What `difference` is from."""
    return "control" if summary["against"] else "best"


def is_reference(summary: Entry, setting: Entry) -> bool:
    return setting["label"] == summary["against"] if summary["against"] else setting["rank"] == 1


def interval_note(summary: Entry) -> str:
    if len(summary["seeds"]) == 1:
        return "With one repeat there are no intervals, and small differences may be noise."
    note = _COVERS[summary["covers"]]
    if len(summary["settings"]) <= 2:
        return note
    if summary["format_version"] == 1:
        return f"{note} They are not corrected for the number of settings."
    return f"{note} Those of the differences hold for all settings at once."
