"""A task that the package does not have goes through all of it, from this file alone."""

import csv
import dataclasses

import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

import imdb_jax
from imdb_jax import UserError
from imdb_jax.cli.train import describe
from imdb_jax.config.schema import DataConfig
from imdb_jax.data import splits
from imdb_jax.data.dataset import Loader
from imdb_jax.data.examples import Dataset, Examples
from imdb_jax.data.pool import Pool
from imdb_jax.report import pages
from imdb_jax.scoring import tasks
from imdb_jax.scoring.task import Answers, Measure, Task


@dataclasses.dataclass(frozen=True)
class Number(Task):
    mean: float = 0.0

    kind, loss_title = "toy_number", "squared error"
    measures = (Measure("rmse", "RMSE", "The root of the mean squared error."),)
    activation, optax_loss = "identity", "squared_error"
    outputs = 1

    @classmethod
    def fit(cls, names, labels, weights):
        return cls(tuple(names), float(np.average(labels, weights=weights)))

    @classmethod
    def from_header(cls, stored):
        return cls(tuple(stored["names"]), stored["mean"])

    def static_part(self):
        return Number(())

    def logits(self, outputs):
        return outputs[:, 0]

    def targets(self, labels):
        return labels.astype(np.float32)

    def prior_logits(self):
        return np.array([self.mean])

    def row_losses(self, logits, labels):
        return (logits - labels) ** 2

    def score(self, logits, labels):
        return self.loss(logits, labels) ** 0.5

    def answers(self, logits, blank=None):
        blank = np.zeros(len(logits), bool) if blank is None else blank
        said = np.where(blank, self.mean, logits.astype(float))
        return Answers(said, said, np.zeros(len(said)), blank.copy())

    def columns(self, answers):
        return {"prediction": answers.predicted.tolist()}

    def summarize(self, rows, groups=None, unknown=()):
        loss = float(rows.losses.mean())
        return {"rows": len(rows.labels), "loss": loss, "loss_interval": None, "rmse": loss**0.5}

    def block_sums(self, rows, block, blocks):
        return np.column_stack([np.bincount(block, each, blocks) for each in (rows.losses, None)])

    def scores_from_sums(self, sums, sizes):
        return {"rmse": np.sqrt(sums[:, 0] / sums[:, 1])}


WORTH = {"awful": -2.0, "poor": -0.75, "fair": 0.25, "good": 1.0, "superb": 2.5}
SETTINGS = {
    **{"model.hidden": (), "model.prior_bias": True, "features.vocab_size": 10},
    **{"optimizer.learning_rate": 0.05, "train.epochs": 12, "train.batch_size": 16},
}


def reviews(first, count):
    """A rating is 3, and the worth of two words."""
    pairs = np.random.default_rng(first).permuted([list(WORTH)] * count, axis=1)[:, :2]
    texts = [f"{one} and {other} {first + row}" for row, (one, other) in enumerate(pairs)]
    ratings = np.array([3 + WORTH[one] + WORTH[other] for one, other in pairs])
    return Examples(texts, ratings, own_strata=np.digitize(ratings, [2, 4]))


@pytest.fixture(scope="module", autouse=True)
def registered():
    def load(self, config):
        validation = reviews(1_000 * (1 + config.fold), 64)
        return Dataset(reviews(0, 160), validation, reviews(500, 48), ("rating",), task=Number.kind)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(tasks.KINDS, Number.kind, Number)
        patch.setattr(Loader, "load", load)  # no reader makes such labels
        yield


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return imdb_jax.train(
        "baseline", tmp_path_factory.mktemp("run"), overrides=SETTINGS, quiet=True
    )


def test_it_trains_and_its_run_says_so(run):
    last = run.history[-1]
    assert list(last)[:5] == ["epoch", "loss", "rmse", "val_loss", "val_rmse"]
    assert last["val_rmse"] == pytest.approx(last["val_loss"] ** 0.5)
    assert run.metrics["test"]["rmse"] < 0.3 < 1.5 < reviews(500, 48).labels.std()
    for text in (describe(run), run._repr_html_(), (run.folder / "report.html").read_text()):
        assert "RMSE" in text
        assert "ccuracy" not in text


def test_its_saved_model_predicts_and_is_evaluated(run, tmp_path):
    model, rows = imdb_jax.load_model(run), reviews(700, 30)
    assert model.task == Number(("rating",), pytest.approx(reviews(0, 160).labels.mean()))
    source, output = tmp_path / "new.csv", tmp_path / "said.csv"
    source.write_text("\n".join(["text", *rows.texts]))
    imdb_jax.predict_file(model, source, output)
    written = list(csv.DictReader(output.read_text().splitlines()))
    assert list(written[0]) == ["text", "prediction"]
    said = [float(row["prediction"]) for row in written]
    assert said == pytest.approx([each.label for each in imdb_jax.predict(model, rows.texts)])
    evaluation = imdb_jax.evaluate(model, rows)
    assert evaluation.scores["rmse"] == pytest.approx(root_mean_squared_error(rows.labels, said))
    assert "RMSE" in repr(evaluation)


def test_a_sweep_ranks_it_by_its_own_score(run, tmp_path):
    shared = {name: value for name, value in SETTINGS.items() if "rate" not in name}
    result = imdb_jax.sweep(
        *("baseline", {"optimizer.learning_rate": [1e-4, 0.05]}, tmp_path / "sweep"),
        **{"seeds": 2, "overrides": shared, "score": "rmse", "test": True, "quiet": True},
    )
    slow, quick = result.settings
    assert (slow["rank"], quick["rank"], slow["tied_with_best"]) == (2, 1, False)
    assert quick["val_rmse_low"] < quick["val_rmse"] < quick["val_rmse_high"] < slow["test_rmse"]
    assert result.summary["verdict"].startswith("The lowest validation RMSE")
    for trial in result.rerank(at="last").trials:
        assert trial["score"] == pytest.approx(trial["val_rmse"], rel=1e-4)
    compared = pages.write_page([run.folder, result.folder], tmp_path / "both.html")
    files = result.folder / "report.html", result.folder / "results.csv", compared
    for text in (repr(result), *(path.read_text() for path in files)):
        assert "rmse" in text.lower()
        assert "ccuracy" not in text
    with pytest.raises(UserError, match="one of loss, rmse, not f1"):
        result.rerank(score="f1")


@pytest.mark.parametrize(
    ("name", "value"),
    [("backend", "numpy"), ("train.calibrate", True), ("train.class_weight", "balanced")],
)
def test_fields_for_classes_are_refused_by_name(name, value):
    with pytest.raises(UserError, match=f"{name}.* only for classes.* toy_number"):
        imdb_jax.fit("baseline", overrides=SETTINGS | {name: value})


def test_verbs_for_classes_are_refused_by_name(run):
    model = imdb_jax.load_model(run)
    for name, call in {
        "explain": lambda: imdb_jax.explain(model, "good"),
        "strongest_terms": lambda: imdb_jax.strongest_terms(model),
        "compare": lambda: imdb_jax.compare(model, model, reviews(700, 5)),
        "all_probabilities": lambda: imdb_jax.predict(model, "good", all_probabilities=True),
    }.items():
        with pytest.raises(UserError, match=f"{name} is only for classes"):
            call()


def test_splits_keep_its_strata_in_proportion():
    rows, config = reviews(0, 400), DataConfig(train_size=100)
    split = splits.split(splits.Rows(rows, (), [], compared=Pool(rows, "exact")), config)
    for part in (split.train, split.validation, split.train + split.validation):
        assert (part.strata == np.digitize(part.labels, [2, 4])).all()
        assert part.counts == pytest.approx(np.array(rows.counts) * len(part) / len(rows), abs=2)


def test_a_release_without_the_task_names_it(run, monkeypatch):
    monkeypatch.delitem(tasks.KINDS, Number.kind)
    with pytest.raises(UserError, match="no task called 'toy_number'"):
        imdb_jax.load_model(run)
