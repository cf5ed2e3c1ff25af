"""Which terms push one text which way, and which are strongest overall."""

import itertools
from dataclasses import dataclass

import numpy as np

from imdb_jax.display import notebook, terminal
from imdb_jax.display.text import printable
from imdb_jax.errors import UserError, suggestion
from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.tokenizers import tokenize
from imdb_jax.inference import attribution, strength
from imdb_jax.inference.classifier import Classifier, require_model
from imdb_jax.inference.highlighting import Span, highlight, shared_out
from imdb_jax.inference.prediction import Prediction, predict
from imdb_jax.scoring import summaries
from imdb_jax.scoring.classification import require_classes
from imdb_jax.scoring.summaries import Table

TERMS_SHOWN = 15
OTHERS = "(other classes)"
ENCODER = "(encoder, whole text)"  # its vector cannot be traced to single words


@dataclass(frozen=True)
class Term:
    name: str
    effect: float  # on the logit: with two classes, above 0 is towards the positive one


@dataclass(frozen=True, repr=False)
class Explanation:
    """`empty_logit` plus the effects of all `terms` is `logit`."""

    prediction: Prediction
    label_names: tuple[str, str]  # what effects below 0 and above 0 point towards
    logit: float  # with more than two classes: the explained one's, less the mean of the others
    empty_logit: float
    terms: list[Term]  # the largest effect first
    spans: list[Span]  # the text in pieces, each with its share of the effects
    verdict: str  # the prediction in words

    def describe(self, count: int = TERMS_SHOWN) -> str:
        heading = map(printable, (self._opening(), self.verdict))
        return "\n".join([*heading, terminal.table(*self._table(count))])

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return notebook.table(*self._table(TERMS_SHOWN), f"“{self._opening()}” {self.verdict}")

    def _opening(self) -> str:
        text = self.prediction.text
        return text if len(text) <= 200 else text[:200] + "..."

    def _table(self, count: int) -> Table:
        def towards(effect: float) -> str:
            return self.label_names[effect > 0] if effect else ""

        shown, others = self.terms[:count], self.terms[count:]
        rows = [[term.name, f"{term.effect:+.3f}", towards(term.effect)] for term in shown]
        if others:
            rows.append([f"({len(others):,} more)", f"{sum(t.effect for t in others):+.3f}", ""])
        rows.append(["(empty text)", f"{self.empty_logit:+.3f}", ""])
        rows.append(["(total)", f"{self.logit:+.3f}", towards(self.logit)])
        return ["term", "logit", "towards"], rows


@dataclass(frozen=True, repr=False)
class StrongestTerms:
    label_names: tuple[str, ...]
    by_class: dict[str, list[Term]]  # the largest effect first

    @property
    def negative(self) -> list[Term]:
        return self._side(0)

    @property
    def positive(self) -> list[Term]:
        return self._side(1)

    def __repr__(self) -> str:
        return "\n\n".join(terminal.table(*table) for table in self._tables())

    def _repr_html_(self) -> str:
        return "".join(notebook.table(*table) for table in self._tables())

    def _side(self, label: int) -> list[Term]:
        if len(self.label_names) > 2:
            raise AttributeError("A model of more than two classes has no sides. Use by_class.")
        return self.by_class.get(self.label_names[label], [])

    def _tables(self) -> list[Table]:
        """Classes side by side, two to a table."""
        tables, names = [], list(self.by_class)
        for pair in (names[first : first + 2] for first in range(0, len(names), 2)):
            sides = [[[t.name, f"{t.effect:+.3f}"] for t in self.by_class[name]] for name in pair]
            header = [cell for name in pair for cell in (f"towards {name}", "logit")]
            lines = itertools.zip_longest(*sides, fillvalue=["", ""])
            tables.append((header, [list(itertools.chain(*line)) for line in lines]))
        return tables


def explain(model: Classifier, text: str, label: str | None = None) -> Explanation:
    """Splits the change in a class's logit, from the empty text to this one, among its terms.

    Args:
        model: From `load_model` or `fit`.
        text: One string.
        label: The class to explain. By default the positive one of two, or the predicted one.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("dull", "fine")]
    >>> model = imdb_jax.fit("custom", texts=texts, labels=["bad", "good"] * 50).model
    >>> imdb_jax.explain(model, "what a dull film").terms[0].effect < 0
    True
    """
    require_model(model)
    if not isinstance(text, str):
        raise UserError(f"explain takes one string, not {type(text).__name__}.")
    task = require_classes(model.task, "explain")
    names, (prediction,) = model.label_names, predict(model, [text], all_probabilities=True)
    if label is None:
        label = names[task.reported(np.array(names.index(str(prediction.label))))]
    number = _number_of(model, label)
    direction = attribution.direction_of(model, number)
    columns, parts = attribution.contributions(model, text, direction)
    empty_and_text = model.featurizer.transform(["", text])
    empty_logit, logit = (model.outputs(empty_and_text) @ direction).tolist()
    return Explanation(
        prediction,
        (names[1 - number] if len(names) == 2 else OTHERS, label),
        logit,
        empty_logit,
        text_terms(model, text, columns, parts),
        highlight(model.featurizer.bag, text, columns, parts),
        _verdict(model, prediction, label, is_blank=model.featurizer.is_blank(empty_and_text)[1]),
    )


def _verdict(model: Classifier, prediction: Prediction, label: str, *, is_blank: bool) -> str:
    assert prediction.probabilities
    task = require_classes(model.task, "explain")
    words = (
        f"{prediction.label}{', uncertain' if prediction.uncertain else ''}: "
        f"the probability of {label} is {prediction.probabilities[label]:.3f}"
    )
    if is_blank and task.shares:
        return f"{words}, its share of the training rows, as the text has no known term"
    rule = summaries.moved_threshold(model.label_names, task.cutoff)
    return f"{words}. {rule}" if rule else words


def strongest_terms(
    model: Classifier, n: int = TERMS_SHOWN, label: str | None = None
) -> StrongestTerms:
    """Finds the terms that move the logit furthest when added to an ordinary text.

    Args:
        model: From `load_model` or `fit`.
        n: How many terms to give for each class.
        label: Give only this class's terms.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("dull", "fine")]
    >>> model = imdb_jax.fit("custom", texts=texts, labels=["bad", "good"] * 50).model
    >>> list(imdb_jax.strongest_terms(model, 3).by_class)
    ['bad', 'good']
    """
    require_model(model)
    if not isinstance(n, int | np.integer) or n < 1:
        raise UserError(f"The number of terms must be a whole number, 1 or more, not {n!r}.")
    task = require_classes(model.task, "strongest_terms")
    if (bag := model.featurizer.bag) is None:
        raise UserError("This model has no terms: it sees only an encoder's vector of each text.")
    names, by_class = model.label_names, {}
    numbers = range(len(names)) if label is None else [_number_of(model, label)]
    columns, margins = strength.leading_effects(model, bag, n)
    for number in numbers:
        # Two classes share one logit, which the negative class's terms lower.
        sign = 1 if task.reported(np.array(number)) == number else -1
        helps = margins[:, number] > 0
        effects = sign * margins[helps, number]
        by_class[names[number]] = _largest_terms(model, columns[helps, number], effects, n)
    return StrongestTerms(names, by_class)


def text_terms(model: Classifier, text: str, columns: np.ndarray, parts: np.ndarray) -> list[Term]:
    """Names a text's contributions, largest first."""
    bag = model.featurizer.bag
    in_bag = columns < (bag.width if bag else 0)
    terms = _terms_of_bag(bag, text, columns[in_bag], parts[in_bag]) if bag else []
    if not in_bag.all():
        terms.append(Term(ENCODER, float(parts[~in_bag].sum())))
    return sorted(terms, key=lambda term: -abs(term.effect))


def _terms_of_bag(bag: BagOfTerms, text: str, columns: np.ndarray, parts: np.ndarray) -> list[Term]:
    """Subwords count towards the words they are in."""
    vocabulary = bag.vocabulary
    is_subword = (columns >= vocabulary.first_subword) & (columns < len(vocabulary))
    names = map(bag.name, columns[~is_subword].tolist())
    effects = dict(zip(names, parts[~is_subword].tolist(), strict=True))
    if is_subword.any():
        tokens = tokenize([text], bag.config)
        *_, (_, positions, found) = vocabulary.occurrences(tokens)
        by_word = np.bincount(tokens.ids[positions], shared_out(found, columns, parts))
        for word in np.flatnonzero(by_word).tolist():
            effects[tokens.words[word]] = effects.get(tokens.words[word], 0) + float(by_word[word])
    return list(itertools.starmap(Term, effects.items()))


def _largest_terms(
    model: Classifier, columns: np.ndarray, effects: np.ndarray, n: int
) -> list[Term]:
    """Names the `n` effects that are furthest from 0, in order."""
    ordered = np.lexsort((columns, -np.abs(effects)))[:n]
    return [Term(model.featurizer.name(columns[i]), float(effects[i])) for i in ordered]


def _number_of(model: Classifier, label: str) -> int:
    if label not in model.label_names:
        hint = suggestion(str(label), model.label_names)
        raise UserError(f"The model has no class named {label!r}.{hint}")
    return model.label_names.index(label)
