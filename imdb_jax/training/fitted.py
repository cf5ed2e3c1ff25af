"""What `fit` returns, and the check that its model is the one that was trained."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from imdb_jax.config.schema import Config
from imdb_jax.data.overlap import Seen
from imdb_jax.display import notebook
from imdb_jax.errors import UserError
from imdb_jax.features.featurizer import Featurizer, Rows
from imdb_jax.inference.classifier import Classifier
from imdb_jax.scoring import summaries
from imdb_jax.scoring.metrics import Outcomes
from imdb_jax.scoring.scores import Scores
from imdb_jax.scoring.tasks import Task
from imdb_jax.storage.run_folder import History
from imdb_jax.storage.tensor_file import Arrays
from imdb_jax.training.arrays import Split
from imdb_jax.training.stage import Stage
from imdb_jax.training.trial import Trial
from imdb_jax.training.tuning import HeldOut, Tuning

_CHECKED_ROWS = 64


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    model: Classifier  # of the best epoch, or of the refit
    validated_model: Classifier  # before any refit
    trial: Trial
    validation_logits: np.ndarray  # of `validated_model`
    validation_outcomes: Outcomes
    validation: Scores  # its scores
    tuning: Tuning  # which a refit gets too
    device: str

    @property
    def history(self) -> History:
        """A dictionary for each epoch, ready for `pandas.DataFrame`."""
        return self.trial.history

    @property
    def best_epoch(self) -> int:
        return self.trial.best_epoch

    def __repr__(self) -> str:
        return (
            f"Fitted(best_epoch={self.best_epoch}, epochs={len(self.history)}, "
            f"val_accuracy={self.validation['accuracy']:.4f})"
        )

    def _repr_html_(self) -> str:
        scores = notebook.table(*summaries.score_table({"validation": self.validation}))
        return scores + notebook.history(self.history, self.best_epoch)


def validated(stage: Stage, source: str, seen: Seen) -> Fitted:
    """The model of the stage's best epoch, tuned and scored on its validation rows."""
    trial, data, weights = stage.trial, stage.data, stage.best_weights
    logits = stage.validation_logits
    split: Split = data.validation  # type: ignore[assignment]
    held_out = HeldOut(logits, split.labels, data.featurizer.is_blank(split.rows))
    tuning = Tuning.fit(trial.config, data.task, held_out)
    task, logits = tuning.of_task(data.task), tuning.of_logits(logits)
    model = _classifier(
        trial.config, data.featurizer, tuning.of_weights(weights), task, source, seen
    )
    first = np.arange(min(len(logits), _CHECKED_ROWS))
    _require_same(model, split.rows.take(first), logits[first])
    outcomes = tuning.outcomes(data.task, held_out)
    scores = task.summarize(outcomes, split.examples.groups, split.examples.unknown_classes)
    return Fitted(model, model, trial, logits, outcomes, scores, tuning, stage.engine.device)


def refitted(first: Fitted, stage: Stage) -> Fitted:
    refit, data, weights = stage.trial, stage.data, stage.best_weights
    first.trial.diverged |= refit.diverged
    before = first.model
    weights, task = first.tuning.of_weights(weights), first.tuning.of_task(data.task)
    model = _classifier(before.config, data.featurizer, weights, task, before.source, before.seen)
    return dataclasses.replace(first, model=model)


def require_current_mlp(model: Classifier, texts: list[str]) -> None:
    """For a model that was trained earlier: the Flax MLP must still compute what it does."""
    from imdb_jax.models.scorer import rebuild

    rows, task = model.featurizer.transform(texts[:_CHECKED_ROWS]), model.task
    flax_scorer = rebuild(model.config, rows.width, task.outputs, model.weights, "")
    _require_same(model, rows, task.logits(flax_scorer(rows)))


def _classifier(
    config: Config, featurizer: Featurizer, weights: Arrays, task: Task, source: str, seen: Seen
) -> Classifier:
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
