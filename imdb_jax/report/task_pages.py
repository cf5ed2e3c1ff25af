"""What a kind of task adds to the pages of its runs. Any kind has the plain pages."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

from imdb_jax.data.examples import Examples
from imdb_jax.inference.classifier import Classifier
from imdb_jax.report import confusion, diagnostics, prediction_figures
from imdb_jax.report.drawing import Chart
from imdb_jax.scoring import summaries
from imdb_jax.scoring.classification import Classification
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.scores import CommonScores, Scores

Diagnostics = dict[str, Any]  # as in a run's diagnostics.json


class TaskPages(NamedTuple):
    run_template: str = "run.html"
    comparison_template: str = "comparison.html"
    helpers: Mapping[str, object] = {}  # what these templates call
    # From the model, the scored rows, their outcomes and the name of their split.
    collect: Callable[[Classifier, Examples, Outcomes, str], Diagnostics] = lambda *_: {}
    charts: Callable[[Diagnostics, CommonScores], dict[str, list[Chart]]] = lambda *_: {}


def _class_charts(found: Diagnostics, common: CommonScores) -> dict[str, list[Chart]]:
    scores = cast(Scores, common)
    return {
        "model": [prediction_figures.terms(found, scores)] if any(found["terms"]) else [],
        "confusion": [confusion.draw(scores)],
        "predictions": prediction_figures.draw(found, scores),
    }


_PAGES = {
    Classification.kind: TaskPages(
        "class_run.html",
        "class_comparison.html",
        {"summaries": summaries, "sides": diagnostics.sides},
        diagnostics.collect,
        _class_charts,
    )
}


def of(kind: str) -> TaskPages:
    return _PAGES.get(kind, TaskPages())
