"""Which terms push one text which way, and which are strongest overall."""

import itertools
from dataclasses import dataclass

import numpy as np

from imdb_jax import terminal
from imdb_jax.errors import UserError
from imdb_jax.inference import attribution, strength
from imdb_jax.inference.classifier import Classifier, require_model
from imdb_jax.inference.highlighting import Span, highlight
from imdb_jax.inference.prediction import Prediction, predict
from imdb_jax.text import printable

TERMS_SHOWN = 15


@dataclass(frozen=True)
class Term:
    name: str
    effect: float  # on the logit; above 0 is towards the positive label


@dataclass(frozen=True, repr=False)
class Explanation:
    """`empty_logit` plus the effects of all `terms` is `logit`."""

    prediction: Prediction
    label_names: tuple[str, str]
    logit: float
    empty_logit: float
    terms: list[Term]  # the largest effect first
    spans: list[Span]  # the text in pieces, each with its share of the effects

    def describe(self, count: int = TERMS_SHOWN) -> str:
        shown, others = self.terms[:count], self.terms[count:]
        rows = [
            (
                term.name,
                f"{term.effect:+.3f}",
                self.label_names[term.effect > 0] if term.effect else "",
            )
            for term in shown
        ]
        if others:
            rows.append((f"({len(others):,} more)", f"{sum(t.effect for t in others):+.3f}", ""))
        rows.append(("(empty text)", f"{self.empty_logit:+.3f}", ""))
        rows.append(("(total)", f"{self.logit:+.3f}", self.prediction.label))
        text, doubt = self.prediction.text, ", uncertain" if self.prediction.uncertain else ""
        heading = [
            text if len(text) <= 200 else text[:200] + "...",
            f"{self.prediction.label}{doubt}: the probability of {self.label_names[1]} is "
            f"{self.prediction.probability:.3f}",
        ]
        table = terminal.table(["term", "logit", "towards"], rows)
        return "\n".join([*map(printable, heading), table])

    def __repr__(self) -> str:
        return self.describe()


@dataclass(frozen=True, repr=False)
class StrongestTerms:
    label_names: tuple[str, str]
    negative: list[Term]  # the largest effect first
    positive: list[Term]

    def __repr__(self) -> str:
        sides = [
            [(term.name, f"{term.effect:+.3f}") for term in side]
            for side in (self.negative, self.positive)
        ]
        pairs = itertools.zip_longest(*sides, fillvalue=("", ""))
        negative, positive = self.label_names
        header = [f"towards {negative}", "logit", f"towards {positive}", "logit"]
        return terminal.table(header, [(*left, *right) for left, right in pairs])


def explain(model: Classifier, text: str) -> Explanation:
    """Splits the change in logit, from the empty text to this one, among the text's terms."""
    require_model(model)
    if not isinstance(text, str):
        raise UserError(f"explain takes one string, not {type(text).__name__}.")
    columns, parts = attribution.contributions(model, text)
    empty_logit, logit = model.logits(["", text]).tolist()
    return Explanation(
        predict(model, [text])[0],
        model.label_names,
        logit,
        empty_logit,
        largest_terms(model, columns, parts, len(columns)),
        highlight(model.featurizer, text, columns, parts),
    )


def strongest_terms(model: Classifier, n: int = TERMS_SHOWN) -> StrongestTerms:
    """The `n` terms for each label that move the logit furthest when added to an ordinary text."""
    require_model(model)
    if not isinstance(n, int | np.integer) or n < 1:
        raise UserError(f"The number of terms must be a whole number, 1 or more, not {n!r}.")
    columns, effects = strength.leading_effects(model, n)
    sides = effects < 0, effects > 0
    negative, positive = (largest_terms(model, columns[s], effects[s], n) for s in sides)
    return StrongestTerms(model.label_names, negative, positive)


def largest_terms(
    model: Classifier, columns: np.ndarray, effects: np.ndarray, n: int
) -> list[Term]:
    """Names the `n` effects that are furthest from 0, in order."""
    ordered = np.argsort(-np.abs(effects), kind="stable")[:n]
    return [Term(model.featurizer.name(columns[i]), float(effects[i])) for i in ordered]
