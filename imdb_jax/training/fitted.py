"""What `fit` returns, and the check that its model is the one that was trained."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from imdb_jax.data.overlap import Seen
from imdb_jax.display import notebook
from imdb_jax.errors import UserError
from imdb_jax.features.featurizer import Rows
from imdb_jax.inference.classifier import Classifier
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.score_text import figure
from imdb_jax.scoring.scores import CommonScores, score_of
from imdb_jax.storage.run_folder import History
from imdb_jax.training.arrays import Split
from imdb_jax.training.stage import Stage
from imdb_jax.training.threshold import Spread, rare_class
from imdb_jax.training.trial import Trial
from imdb_jax.training.tuning import HeldOut, Tuning, fair_outcomes, notes

_CHECKED_ROWS = 64


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    model: Classifier  # of the best epoch, or of the refit
    validated_model: Classifier  # before any refit
    trial: Trial
    validation_logits: np.ndarray  # of `validated_model`
    validation_outcomes: Outcomes
    validation: CommonScores  # its scores
    tuning: Tuning  # of `validated_model`
    device: str
    notes: list[str]  # on the tuning and the features
    spread: Spread | None  # of the common training rows, which a refit is brought back to

    @property
    def history(self) -> History:
        """A dictionary for each epoch, ready for `pandas.DataFrame`."""
        return self.trial.history

    @property
    def best_epoch(self) -> int:
        return self.trial.best_epoch

    def __repr__(self) -> str:
        name = self.model.task.measures[0].name
        score, _ = score_of(self.validation, name)
        return (
            f"Fitted(best_epoch={self.best_epoch}, epochs={len(self.history)}, "
            f"val_{name}={figure(score)})"
        )

    def _repr_html_(self) -> str:
        scores = notebook.table(*self.model.task.score_table({"validation": self.validation}))
        return scores + notebook.history(self.history, self.best_epoch)


def validated(stage: Stage, source: str, seen: Seen) -> Fitted:
    """The model of the stage's best epoch, tuned and scored on its validation rows."""
    config, data = stage.trial.config, stage.data
    split: Split = data.validation  # type: ignore[assignment]
    blank = data.featurizer.is_blank(split.rows)
    row_weights = data.row_weights(config, split)
    held_out = HeldOut(stage.validation_logits, split.labels, blank, row_weights)
    tuning = Tuning.fit(config, data.task, held_out)
    model = _classifier(stage, tuning, source, seen)
    logits = tuning.of_logits(held_out.logits)
    first = np.arange(min(len(logits), _CHECKED_ROWS))
    _require_same(model, split.rows.take(first), logits[first])
    groups = split.examples.groups
    outcomes = fair_outcomes(config, data.task, tuning, held_out, groups)
    return Fitted(
        model=model,
        validated_model=model,
        trial=stage.trial,
        validation_logits=logits,
        validation_outcomes=tuning.outcomes(data.task, held_out),
        validation=model.task.summarize(outcomes, groups, split.examples.unknown_classes),
        tuning=tuning,
        device=stage.engine.device,
        notes=notes(config, data.task, split.labels),
        spread=_spread(stage, source, seen) if config.train.refit and tuning != Tuning() else None,
    )


def refitted(first: Fitted, stage: Stage) -> Fitted:
    """Replaces the model with the refit's, tuned to behave like the one that was validated."""
    first.trial.diverged |= stage.trial.diverged
    before, tuning = first.model, first.tuning
    if first.spread and (spread := _spread(stage, before.source, before.seen)):
        tuning = tuning.for_refit(before.config, first.spread, spread)
    return dataclasses.replace(first, model=_classifier(stage, tuning, before.source, before.seen))


def _spread(stage: Stage, source: str, seen: Seen) -> Spread | None:
    """Where the untuned model puts its common training rows. None if no class is rare."""
    rare, train = rare_class(stage.data.task), stage.data.train
    if rare is None:
        return None
    logits = _classifier(stage, Tuning(), source, seen).row_logits(train.rows)
    return Spread.of(logits[train.labels != rare], rare)


def require_current_mlp(model: Classifier, texts: list[str]) -> None:
    """For a model that was trained earlier: the Flax MLP must still compute what it does."""
    from imdb_jax.models.scorer import rebuild

    rows, task = model.featurizer.transform(texts[:_CHECKED_ROWS]), model.task
    flax_scorer = rebuild(model.config, rows.width, task.outputs, model.weights, "")
    _require_same(model, rows, task.logits(flax_scorer(rows)))


def _classifier(stage: Stage, tuning: Tuning, source: str, seen: Seen) -> Classifier:
    config, featurizer = stage.trial.config, stage.data.featurizer
    weights, task = tuning.of_weights(stage.best_weights), tuning.of_task(stage.data.task)
    if config.model.is_built_in:
        return Classifier(config, featurizer, weights, task, seen=seen)
    from imdb_jax.models.scorer import rebuild

    scorer = rebuild(config, featurizer.width, task.outputs, weights, source)
    return Classifier(config, featurizer, weights, task, scorer, source, seen)


def _require_same(model: Classifier, rows: Rows, trained: np.ndarray) -> None:
    try:
        gap = np.abs(model.row_logits(rows) - trained).max()
    except KeyError:  # layers that the NumPy network does not have
        gap = np.inf
    if gap <= 1e-5 + 1e-3 * np.abs(trained).max():
        return
    remedy = (
        "Its output must depend only on its variables and the row, in evaluation mode."
        if not model.config.model.is_built_in
        else "models/mlp.py and baseline/network.py must be the same network. To try another, "
        "put your module in a config file and name it in model.factory."
    )
    raise UserError(
        f"The saved model would not score texts as the Flax module does (logits differ by "
        f"{gap:.2g}). {remedy}"
    )
