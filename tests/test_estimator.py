import subprocess
import sys

import numpy as np
import pytest
from sklearn import base, exceptions, metrics, model_selection, pipeline, preprocessing

import imdb_jax
from imdb_jax import TextClassifier, UserError
from tests.reviews import reviews, timeless

WORDS = ("poor", "fair", "great", "odd")
QUICK = {"backend": "numpy", "features.vocab_size": 100}


def rows(labels, each=20):
    texts = [f"{word} film {n}" for n in range(each) for word in WORDS[: len(labels)]]
    return texts, list(labels) * each


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ((10, -1, 2), [-1, 2, 10]),
        ((-1, 0), [-1, 0]),
        ((True, False), [False, True]),
        ((2.0, 1.0), [1.0, 2.0]),
        (("pos", "zero"), ["pos", "zero"]),
        (("a", "NA", "A", ""), ["", "A", "NA", "a"]),
        (("a+b", "a", "b, a", "a "), ["a", "a ", "a+b", "b, a"]),
        (("1", 1, True), [True, 1, "1"]),
    ],
)
def test_labels_keep_their_types_and_order(labels, classes):
    texts, y = rows(labels)
    fitted = TextClassifier(overrides=QUICK).fit(texts, y)
    new = [f"so {word}" for word in WORDS[: len(labels)]]
    assert repr(fitted.classes_.tolist()) == repr(classes)
    assert repr(fitted.predict(new).tolist()) == repr(list(labels))
    probabilities = fitted.predict_proba(new)
    assert repr(fitted.classes_[probabilities.argmax(axis=1)].tolist()) == repr(list(labels))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert fitted.score(new, labels) == 1
    assert fitted.predict_proba([]).shape == (0, len(labels))


def test_config_fields_are_parameters():
    original = TextClassifier("baseline", {"train.epochs": 3}, model__hidden=[4], seed=5)
    copy = base.clone(original).set_params(penalty__l2=0.1, backend="numpy")
    found = copy.get_params()
    names = ("train__epochs", "model__hidden", "penalty__l2", "train__batch_size")
    assert [found[name] for name in names] == [3, [4], 0.1, 512]
    assert original.get_params()["penalty__l2"] == 0
    assert "seed=5" in repr(copy) and "seed" in copy._repr_html_()
    config = copy.set_params(**found).fit(*rows("ab")).model_.config
    assert (config.seed, config.model.hidden, config.penalty.l2) == (5, (4,), 0.1)
    assert len(copy.history_) == 3
    with pytest.raises(ValueError, match=r"Did you mean train\.epochs"):
        copy.set_params(epochs=2)


@pytest.mark.parametrize("jobs", [None, pytest.param(2, marks=pytest.mark.slow)])
def test_it_works_in_a_pipeline_and_a_search_and_writes_nothing(tmp_path, monkeypatch, jobs):
    monkeypatch.chdir(tmp_path)
    lower = preprocessing.FunctionTransformer(np.char.lower)
    steps = pipeline.Pipeline([("lower", lower), ("text", TextClassifier(overrides=QUICK))])
    texts, y = rows([3, 1, 2])
    grid = {"text__features__vocab_size": [1, 100]}
    search = model_selection.GridSearchCV(steps, grid, cv=2, n_jobs=jobs, error_score="raise")
    assert search.fit(texts, y).best_params_ == {"text__features__vocab_size": 100}
    assert search.predict(["GREAT"]).tolist() == [2]
    areas = model_selection.cross_val_score(steps, *rows("ba"), cv=2, scoring="roc_auc")
    assert areas.tolist() == [1, 1]
    assert not list(tmp_path.iterdir())


def test_pandas_columns_are_taken_by_position():
    pandas = pytest.importorskip("pandas")
    texts, y = rows("xyz")
    frame = pandas.DataFrame({"text": texts, "y": pandas.Categorical(y)}, index=range(60, 0, -1))
    fitted = TextClassifier(overrides=QUICK).fit(frame[["text"]], frame["y"])
    assert fitted.predict(frame["text"]).tolist() == y
    assert imdb_jax.predict(fitted.model_, "great")[0].label == "z"
    with pytest.raises(UserError, match="one column, not DataFrame"):
        fitted.predict(frame)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a", None], "None"), ([1, np.nan], "nan"), ([0.5, 1], "0.5"), (["a"], "has 1")],
)
def test_what_is_not_a_class_is_refused(labels, message):
    with pytest.raises(UserError, match=message):
        TextClassifier().fit(*rows(labels))


def test_it_must_be_fitted_first():
    with pytest.raises(exceptions.NotFittedError):
        TextClassifier().predict(["a"])


def test_scikit_learn_is_optional():
    script = f"""
import sys
sys.modules["sklearn"] = None
import imdb_jax
print(imdb_jax.TextClassifier(overrides={QUICK}).fit(*{rows("ab")}).predict(["fair"])[0])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "b\n"


@pytest.mark.parametrize(
    ("fitted_on", "scored_on"),
    [
        ((False, True), (0, 1, 1, 0)),
        ((0, 1), (False, True, True, True)),
        ((False, True), (0.0, 1.0, 2.0, 0.0)),
        ((1.0, 2.0), (1, 2, 3, 1)),
        (("a", "b"), ("a", "b", "B", "a")),
    ],
)
def test_the_score_is_scikit_learns_accuracy(fitted_on, scored_on):
    fitted = TextClassifier(overrides=QUICK).fit(*rows(fitted_on))
    texts, y = ["poor", "fair"] * 2, np.array(scored_on)
    for weights in (None, [1, 2, 3, 4]):
        expected = metrics.accuracy_score(y, fitted.predict(texts), sample_weight=weights)
        assert 0 < fitted.score(texts, y, weights) == pytest.approx(expected)


def test_labels_that_cannot_be_compared_are_not_scored_as_wrong():
    fitted = TextClassifier(overrides=QUICK).fit(*rows([0, 1]))
    with pytest.raises(UserError, match="holds the string '1'"):
        fitted.score(["fair"], ["1"])
    with pytest.raises(UserError, match="X has 1 text, and y 2"):
        fitted.score(["fair"], [0, 1])


def test_a_file_validates_with_the_labels_of_y(tmp_path):
    path = tmp_path / "held_out.csv"
    path.write_text("text,label\n" + "".join(f"poor {n},tech\nfair {n},billing\n" for n in "abcd"))
    classifier = TextClassifier(overrides=QUICK, data__validation=path, train__calibrate=False)
    assert classifier.fit(*rows(["tech", "billing"])).history_[-1]["val_accuracy"] == 1
    assert classifier.fit(*rows(["billing", "tech"])).history_[-1]["val_accuracy"] == 0
    with pytest.raises(UserError, match=r"classes are 'x'\W.* data__labels="):
        classifier.fit(*rows("yx"))
    with pytest.raises(UserError, match="'A' and 'a' are one label"):
        classifier.fit(*rows("aA"))
    classifier.set_params(data__labels=["billing", "tech"])  # as the message advised
    assert classifier.fit(*rows("yx")).history_[-1]["val_accuracy"] == 1


def test_a_class_of_empty_texts_is_named():
    texts, y = rows(["billing", "tech"])
    with pytest.raises(UserError, match="Every text of the class 'other' is empty"):
        TextClassifier().fit([*texts, "", " "], [*y, "other", "other"])


def test_random_state_decides_the_model():
    def history(random_state):
        classifier = base.clone(TextClassifier(overrides=QUICK, random_state=random_state))
        return timeless(classifier.fit(*reviews(60)).history_)

    assert history(1) == history(np.int64(1)) != history(2)
    assert history(np.random.RandomState(1)) == history(np.random.RandomState(1)) != history(None)


def test_parameters_are_attributes():
    classifier = TextClassifier(overrides=QUICK, train__epochs=2)
    assert vars(classifier) == classifier.get_params(deep=False)
    classifier.train__epochs += 1
    assert len(base.clone(classifier).fit(*rows("ab")).history_) == 3
