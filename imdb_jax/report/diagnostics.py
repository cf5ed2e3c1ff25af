"""What a run's page shows that needs the model or the data, as JSON of bounded size."""

import dataclasses
from typing import Any

import numpy as np

from imdb_jax import metrics
from imdb_jax.data.examples import Examples
from imdb_jax.inference import attribution
from imdb_jax.inference.classifier import Classifier
from imdb_jax.inference.explanation import Term, largest_terms, strongest_terms
from imdb_jax.inference.highlighting import highlight
from imdb_jax.inference.prediction import is_uncertain

_HISTOGRAM_BINS = 20
_FIRST_ROWS = 100
_MISTAKES_PER_LABEL = 3
_TERMS_PER_MISTAKE = 6
_OPENING, _CLOSING = 1_200, 600  # characters; a review often ends with its verdict
_WORD_CHARACTERS = 40
_NAME_CHARACTERS = 100


def collect(
    model: Classifier, examples: Examples, logits: np.ndarray, split: str
) -> dict[str, Any]:
    """`logits` are the model's for `examples`. If any is not finite there is nothing to show."""
    if not np.isfinite(logits).all():
        return {}
    probabilities, labels = metrics.sigmoid(logits.astype(np.float64)), examples.labels
    strongest = strongest_terms(model)
    return {
        "split": split,
        "scores": model.task.scores(logits, labels),
        "uncertain": float(is_uncertain(probabilities).mean()),
        "histograms": [
            np.histogram(probabilities[labels == label], _HISTOGRAM_BINS, (0, 1))[0].tolist()
            for label in (0, 1)
        ],
        "first": {
            "probabilities": probabilities[:_FIRST_ROWS].round(4).tolist(),
            "labels": labels[:_FIRST_ROWS].tolist(),
        },
        "terms": [_listed(strongest.negative), _listed(strongest.positive)],
        "mistakes": [
            _mistake(model, examples, row, float(probabilities[row]))
            for row in _worst_rows(logits, labels)
        ],
    }


def _worst_rows(logits: np.ndarray, labels: np.ndarray) -> list[int]:
    """The most confident mistakes of each kind, most confident first."""
    wrong = np.flatnonzero((logits > 0) != (labels > 0))
    wrong = wrong[np.argsort(-np.abs(logits[wrong]), kind="stable")]
    kept = [wrong[labels[wrong] == label][:_MISTAKES_PER_LABEL] for label in (0, 1)]
    return wrong[np.isin(wrong, np.concatenate(kept))].tolist()


def _mistake(model: Classifier, examples: Examples, row: int, probability: float) -> dict[str, Any]:
    text = examples.texts[row]
    columns, parts = attribution.contributions(model, text)
    spans = highlight(model.featurizer, _excerpt(text), columns, parts)
    return {
        "row": row + 1,
        "label": int(examples.labels[row]),
        "probability": probability,
        "terms": _listed(largest_terms(model, columns, parts, _TERMS_PER_MISTAKE)),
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
