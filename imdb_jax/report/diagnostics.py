"""What a page of classes shows that needs the model or the data, as JSON of bounded size."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.inference import attribution
from imdb_jax.inference.classifier import Classifier
from imdb_jax.inference.explanation import Term, strongest_terms, text_terms
from imdb_jax.inference.highlighting import highlight
from imdb_jax.scoring import metrics
from imdb_jax.scoring.classification import require_classes

_HISTOGRAM_BINS = 20
_FIRST_ROWS = 100
_MISTAKES, _MISTAKES_PER_LABEL = 6, 3
_TERMS_PER_CLASS, _TERMS_OF_MANY_CLASSES = 15, 5
_TERMS_PER_MISTAKE = 6
_OPENING, _CLOSING = 1_200, 600  # characters; a review often ends with its verdict
_WORD_CHARACTERS = 40
_NAME_CHARACTERS = 100


def collect(
    model: Classifier, examples: Examples, outcomes: metrics.Outcomes, split: str
) -> dict[str, Any]:
    """`outcomes` are the model's on `examples`. If it diverged there is nothing to show.

    Probabilities are those that predictions give. They are grouped by whether the row has that
    class: by label with two classes, and into wrong and right with more.
    """
    if not (outcomes.known.any() and np.isfinite(outcomes.losses).all()):
        return {}
    task = require_classes(model.task, "A page of classes")
    probabilities = metrics.sigmoid(outcomes.confidence)
    groups = (task.reported(outcomes.predicted) == outcomes.labels).astype(int)
    count = _TERMS_PER_CLASS if len(task.names) == 2 else _TERMS_OF_MANY_CLASSES
    return {
        "split": split,
        "uncertain": float(outcomes.uncertain.mean()),
        "uncertain_band": metrics.sigmoid(np.array(task.uncertain_band)).tolist(),
        "histograms": [
            np.histogram(probabilities[groups == group], _HISTOGRAM_BINS, (0, 1))[0].tolist()
            for group in (0, 1)
        ],
        "first": {
            "probabilities": probabilities[:_FIRST_ROWS].round(4).tolist(),
            "labels": groups[:_FIRST_ROWS].tolist(),
        },
        "terms": _strongest(model, count),
        "mistakes": [
            {
                "row": row + 1,
                "label": int(outcomes.labels[row]),
                "predicted": int(outcomes.predicted[row]),
                "probability": float(probabilities[row]),
                **_explained(
                    model, examples.texts[row], outcomes.labels[row], outcomes.predicted[row]
                ),
            }
            for row in _worst_rows(outcomes)
        ],
    }


def _strongest(model: Classifier, count: int) -> list[list[dict[str, Any]]]:
    """For each class."""
    if model.featurizer.bag is None:
        return [[] for _ in model.label_names]
    return [_listed(terms) for terms in strongest_terms(model, count).by_class.values()]


def _worst_rows(outcomes: metrics.Outcomes) -> list[int]:
    """The most confident mistakes, most confident first, and only a few for any one label."""
    wrong = np.flatnonzero(outcomes.known & ~outcomes.right)
    wrong = wrong[np.argsort(-outcomes.losses[wrong], kind="stable")]
    labels = outcomes.labels[wrong]
    kept = [np.flatnonzero(labels == label)[:_MISTAKES_PER_LABEL] for label in np.unique(labels)]
    return [int(wrong[place]) for place in sorted(itertools.chain(*kept))[:_MISTAKES]]


def sides(label: int, predicted: int, classes: int) -> tuple[int, int]:
    """The classes towards which a mistake's effects point, below 0 and above."""
    return (0, 1) if classes == 2 else (label, predicted)


def _explained(model: Classifier, text: str, label: int, predicted: int) -> dict[str, Any]:
    classes = len(model.label_names)
    away, towards = (attribution.direction_of(model, n) for n in sides(label, predicted, classes))
    direction = (towards - away) * (classes - 1) / classes  # one class's logit less the other's
    columns, parts = attribution.contributions(model, text, direction)
    spans = highlight(model.featurizer.bag, _excerpt(text), columns, parts)
    return {
        "terms": _listed(text_terms(model, text, columns, parts)[:_TERMS_PER_MISTAKE]),
        # Two flat lists, since indented JSON spends four lines on a pair.
        "pieces": [piece for piece, _ in spans],
        "effects": [round(effect, 3) for _, effect in spans],
    }


def _excerpt(text: str) -> str:
    """Cuts at blanks, where one is near, so that no half word is shaded as another word."""
    if len(text) <= _OPENING + _CLOSING:
        return text
    opening, closing = text[:_OPENING], text[-_CLOSING:]
    if " " in opening[-_WORD_CHARACTERS:]:
        opening = opening.rpartition(" ")[0]
    if " " in closing[:_WORD_CHARACTERS]:
        closing = closing.partition(" ")[2]
    return f"{opening} […] {closing}"


def _listed(terms: list[Term]) -> list[dict[str, Any]]:
    return [dataclasses.asdict(term) | {"name": term.name[:_NAME_CHARACTERS]} for term in terms]
