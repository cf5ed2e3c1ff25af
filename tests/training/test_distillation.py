"""`train.extras`, and the configs `distillation` and `gradient_penalty` in a sweep."""

import numpy as np
import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.training import fit as fitting
from tests.reviews import reviews

SMALL = {"train.epochs": 4, "train.batch_size": 32, "optimizer.learning_rate": 0.01}


@pytest.fixture
def quick_teacher(tmp_path):
    path = tmp_path / "teacher.py"
    path.write_text(
        "from imdb_jax import load_config\n\n"
        "def get_config():\n"
        "    config = load_config('custom')\n"
        "    config.backend, config.train.epochs = 'numpy', 5\n"
        "    return config\n"
    )
    return str(path)


def test_in_a_five_fold_sweep_no_teacher_has_seen_the_fold_that_scores_its_student(
    quick_teacher, tmp_path, monkeypatch
):
    """The labels are random, so only a leak could take a student above chance."""
    texts = [f"{text} mark{n}" for n, text in enumerate(reviews(300)[0])]
    labels = np.random.default_rng(0).integers(2, size=300).tolist()
    sweep = imdb_jax.sweep  # imported now, so that only the teachers are spied on
    taught, original = [], fitting.fit_dataset

    def spying(config, dataset, **options):
        taught.append({*dataset.train.texts, *dataset.whole_validation.texts})
        return original(config, dataset, **options)

    monkeypatch.setattr(fitting, "fit_dataset", spying)
    student = imdb_jax.load_config("distillation")
    student.options.teacher = quick_teacher
    vary = {"config": {"student": student, "steep": imdb_jax.load_config("gradient_penalty")}}
    data = {"texts": texts, "labels": labels}
    result = sweep("baseline", vary, tmp_path / "sweep", overrides=SMALL, quiet=True, **data)

    assert [trial["status"] for trial in result.trials] == ["finished"] * 10
    assert all(abs(row["val_accuracy"] - 0.5) < 0.08 for row in result.settings)
    folds = [imdb_jax.load_arrays(overrides={"data.fold": n}, **data) for n in range(5)]
    assert {frozenset(rows) for rows in taught} == {frozenset(f.train.texts) for f in folds}


@pytest.mark.parametrize("classes", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_a_student_that_hears_only_its_teacher_learns_the_teachers_logits(classes, quick_teacher):
    texts, _ = reviews(150)
    labels = [n % classes for n in range(150)]
    texts = [f"{text} sign{label}" for text, label in zip(texts, labels, strict=True)]
    data = {"texts": texts, "labels": labels}
    changes = {"options.teacher": quick_teacher, "options.share": 1.0, "train.epochs": 40}
    changes |= {"train.refit": True, "train.loss": "cross_entropy"}
    student = imdb_jax.fit(
        "distillation", overrides=SMALL | changes | {"train.batch_size": 16}, **data
    )
    teacher = imdb_jax.fit(quick_teacher, **data).model
    ours, theirs = (m.task.probabilities(m.logits(texts)) for m in (student.model, teacher))
    assert np.abs(ours - theirs).mean() < 0.02


@pytest.mark.parametrize("early", ["ac", pytest.param("acd", marks=pytest.mark.slow)])
def test_a_teacher_needs_no_class_that_only_the_latest_rows_have(early, quick_teacher):
    labels = [*early * 40, *"be" * 4]
    texts = [f"{t} sign{label}" for t, label in zip(reviews(len(labels))[0], labels, strict=True)]
    changes = SMALL | {"options.teacher": quick_teacher, "options.share": 1.0, "train.epochs": 20}
    data = {"texts": texts, "labels": labels, "times": range(len(texts))}
    student = imdb_jax.fit("distillation", overrides=changes, **data)
    assert student.history[-1]["accuracy"] > 0.95


def test_extras_of_the_wrong_length_or_without_a_step_are_refused():
    data = dict(zip(("texts", "labels"), reviews(50), strict=True))
    short = {"train.extras": lambda config, train: {"teacher": np.zeros(3)}}
    with pytest.raises(UserError, match="a row for each of the 40 training rows"):
        imdb_jax.fit("distillation", overrides=short, **data)
    with pytest.raises(UserError, match=r"train\.extras is for a train\.step"):
        imdb_jax.fit("baseline", overrides=short, **data)
