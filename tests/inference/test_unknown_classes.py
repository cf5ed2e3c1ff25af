"""Scored rows of a class that the model lacks are mistakes, wherever they are scored."""

import numpy as np
import pytest

import imdb_jax
from imdb_jax.cli.train import describe
from tests.report.test_pages import Page

CLASSES = ("fruit", "metal", "river", "planet")
QUICK = {"backend": "numpy", "train.epochs": 10, "train.batch_size": 8}


def rows(classes, seed):
    """Twenty rows a class, which one word gives away."""
    random, labels = np.random.default_rng(seed), list(classes) * 20
    noise = random.integers(10**8, size=(len(labels), 3))
    return [f"{label} {a} {b} {c}" for label, (a, b, c) in zip(labels, noise, strict=True)], labels


def write(path, classes, seed):
    lines = map(",".join, zip(*rows(classes, seed), strict=True))
    path.write_text("text,label\n" + "\n".join(lines))
    return str(path)


@pytest.fixture(params=[2, 3])
def known(request):
    return request.param


@pytest.fixture
def files(tmp_path, known):
    return QUICK | {
        "data.source": write(tmp_path / "train.csv", CLASSES[:known], 0),
        "data.test": write(tmp_path / "test.csv", CLASSES, 1),
    }


def test_in_a_run_its_report_and_every_kind_of_evaluation(tmp_path, files, known):
    run = imdb_jax.train("custom", tmp_path / "run", overrides=files, quiet=True)
    test = run.metrics["test"]
    assert (test["rows"], test["accuracy"]) == (80, known / 4)
    assert np.shape(test["confusion"]) == (4, known)
    for shown in (describe(run), Page(run.folder / "report.html").text):
        assert "class that the model lacks ('planet'" in shown
    model = imdb_jax.load_model(run)
    for source in ([], [files["data.test"]], rows(CLASSES, 1)):
        pair = imdb_jax.compare(model, model, *source)
        for scores in (imdb_jax.evaluate(model, *source), pair.first, pair.second):
            assert (scores.accuracy, scores.left_out) == (known / 4, 0)
            assert scores.loss == pytest.approx(test["loss"])
            assert "is planet" in repr(scores)


def test_a_validation_file_counts_them_and_the_refit_does_not_learn_them(tmp_path, files, known):
    changes = {"data.validation": files["data.test"], "data.test": ""}
    changes |= {"train.refit": True, "train.class_weight": "balanced"}
    fitted = imdb_jax.fit("custom", overrides=files | changes, quiet=True)
    assert fitted.validation["accuracy"] == fitted.history[-1]["val_accuracy"] == known / 4
    assert fitted.model.label_names == CLASSES[:known]


def test_a_sweeps_test_scores_count_them(tmp_path, files, known):
    options = {"overrides": files, "seeds": 1, "test": True, "quiet": True}
    result = imdb_jax.sweep("custom", {"penalty.l2": [0]}, tmp_path / "sweep", **options)
    assert result.trials[0]["test_accuracy"] == known / 4
    run = imdb_jax.evaluate(imdb_jax.load_model(tmp_path / "sweep"))
    assert run.accuracy == known / 4


def test_classes_that_data_labels_drops_are_counted(tmp_path, files, known):
    listed = files | {"data.labels": CLASSES[:known]}
    run, dropped = imdb_jax.train("custom", tmp_path / "run", overrides=listed), 80 - 20 * known
    assert (run.metrics["test"]["accuracy"], run.metrics["left_out"]) == (1, {"test": dropped})
    assert f"data.labels does not list their class: {dropped}." in describe(run)
    assert "training saw" not in describe(run)
    for source in ([], [files["data.test"]], rows(CLASSES, 1)):
        scores = imdb_jax.evaluate(imdb_jax.load_model(run), *source)
        assert (scores.accuracy, scores.left_out, scores.unlisted) == (1, dropped, dropped)


def test_a_validation_file_needs_a_row_of_a_known_class_that_is_no_copy(tmp_path):
    source = write(tmp_path / "train.csv", CLASSES[:3], 0)
    validation = tmp_path / "validation.csv"
    validation.write_text((tmp_path / "train.csv").read_text() + "\nfar away,planet")
    overrides = QUICK | {"data.source": source, "data.validation": str(validation)}
    with pytest.raises(imdb_jax.UserError, match="class that training lacks"):
        imdb_jax.fit("custom", overrides=overrides)
