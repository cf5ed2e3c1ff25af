import dataclasses

import numpy as np
import pytest

from imdb_jax.data.dataset import load_dataset
from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError
from imdb_jax.inference.evaluation import compare, evaluate
from imdb_jax.inference.prediction import predict
from imdb_jax.storage import files
from tests.inference.samples import EXAMPLES, as_custom, make_model, with_classes, with_task

MODEL = make_model()
NAMES = [MODEL.label_names[label] for label in EXAMPLES.labels]


def write_labelled(path, columns=("text", "label"), rows=slice(None)):
    pairs = list(zip(EXAMPLES.texts, NAMES, strict=True))[rows]
    files.write_csv(path, columns, [dict(zip(columns, pair, strict=True)) for pair in pairs])
    return path


def test_examples_lists_and_files_score_alike(tmp_path):
    found = evaluate(MODEL, EXAMPLES)
    expected = MODEL.task.scores(MODEL.logits(EXAMPLES.texts), EXAMPLES.labels, EXAMPLES.groups)
    assert dataclasses.asdict(found) == {
        "label_names": ("neg", "pos"),
        "left_out": 0,
        "unlisted": 0,
        "is_training_data": False,
        **expected,
    }
    assert evaluate(MODEL, EXAMPLES.texts, NAMES) == found
    assert evaluate(MODEL, EXAMPLES.texts, EXAMPLES.labels) == found
    other_columns = make_model({"data.text_column": "2", "data.label_column": "stars"})
    assert evaluate(other_columns, str(write_labelled(tmp_path / "new.csv"))) == found


def test_the_default_is_the_test_split_which_two_models_must_share(tmp_path):
    data = {
        "data.source": write_labelled(tmp_path / "train.csv", rows=slice(30)),
        "data.test": write_labelled(tmp_path / "test.csv", rows=slice(30, None)),
    }
    model = make_model(data)
    assert evaluate(model) == evaluate(model, load_dataset(model.config.data).test)
    assert compare(model, make_model(data | {"data.split_seed": 1})).p_value == 1
    other = write_labelled(tmp_path / "other.csv", rows=slice(32, None))
    with pytest.raises(UserError, match="different test splits"):
        compare(model, make_model(data | {"data.test": other}))


def test_a_comparison_names_the_better_model():
    perfect = as_custom(MODEL, lambda rows: 10.0 * EXAMPLES.labels - 5)
    found = compare(MODEL, perfect, EXAMPLES)
    assert found.only_second_right == round(len(EXAMPLES) * (1 - found.first.accuracy))
    assert found.loss_difference == pytest.approx(found.second.loss - found.first.loss)
    assert "second model is more accurate" in repr(found)
    assert "first model is more accurate" in repr(compare(perfect, MODEL, EXAMPLES))


@pytest.mark.parametrize("names", [("pos", "neg"), ("Positive", "Negative"), ("1", "0")])
def test_labels_in_the_other_order_are_matched_by_name(names):
    mirror = as_custom(make_model(label_names=names), lambda rows: -MODEL.row_logits(rows))
    assert evaluate(mirror, EXAMPLES.texts, NAMES).accuracy == evaluate(MODEL, EXAMPLES).accuracy
    found = compare(MODEL, mirror, EXAMPLES)
    assert found.first == found.second
    assert "cannot tell" in repr(found)


@pytest.mark.parametrize("order", [[1, 0], [2, 0, 3, 1]])
def test_a_model_in_another_order_is_scored_by_its_own_threshold_and_shares(order):
    names, examples = with_classes(len(order))
    examples = Examples([*examples.texts[:-1], "unheard"], examples.labels)
    shares = np.arange(1, len(order) + 1) / sum(range(len(order) + 1))
    model = with_task(make_model(label_names=names), shares=tuple(shares))
    other = with_task(model, names=tuple(names[n] for n in order), shares=tuple(shares[order]))
    if len(order) == 2:
        model, other = with_task(model, threshold=0.7), with_task(other, threshold=-0.7)
        other = as_custom(other, lambda rows: -model.row_logits(rows))
    else:
        other = as_custom(other, lambda rows: model.row_logits(rows)[:, order])
    found = compare(model, other, examples)
    assert (found.p_value, found.loss_difference) == (1, pytest.approx(0))
    assert repr(found.first) == repr(found.second)
    said = [answer.label for answer in predict(model, examples.texts)]
    assert found.first.accuracy == np.mean(np.array(names)[examples.labels] == said)


def test_one_class_leaves_scores_undefined():
    assert "undefined" in repr(evaluate(MODEL, ["good film"], ["pos"]))


@pytest.mark.parametrize(
    ("arguments", "overrides", "message"),
    [
        ((["good"],), {}, "needs a list of labels"),
        ((None, [1]), {}, "Labels go with"),
        ((["good", None], [0, 1]), {}, "not a string"),
        ((), {"data.labels": "a,b"}, "no effect without"),
        (("any.csv",), {"model.dropout": "0.5"}, "no effect here"),
        (("any.csv",), {"data.text_colum": "x"}, "Did you mean data.text_column"),
    ],
)
def test_wrong_arguments_are_named(arguments, overrides, message):
    with pytest.raises(UserError, match=message):
        evaluate(MODEL, *arguments, overrides=overrides)


def test_scoring_on_the_training_file_is_pointed_out(tmp_path):
    seen, copy = write_labelled(tmp_path / "train.csv"), write_labelled(tmp_path / "copy.csv")
    trained = make_model({"data.source": seen})
    for score, models, path, warns in [
        (evaluate, [trained], seen, True),
        (compare, [MODEL, trained], seen, True),
        (evaluate, [trained], copy, True),
        (evaluate, [MODEL], copy, False),
    ]:
        notes = []
        score(*models, path, say=notes.append)
        assert ("flatters" in notes[-1]) == warns


def test_related_rows_are_no_new_evidence_in_a_comparison(tmp_path):
    other = make_model(seed=1)
    once = compare(MODEL, other, EXAMPLES)
    rows = [
        {"text": text + " " + "-" * copy, "label": name, "author": author}
        for author, (text, name) in enumerate(zip(EXAMPLES.texts, NAMES, strict=True))
        for copy in range(30)
    ]
    files.write_csv(path := tmp_path / "new.csv", list(rows[0]), rows)
    assert compare(MODEL, other, path).p_value < 0.01 * once.p_value
    grouped = compare(MODEL, other, path, overrides={"data.group_column": "author"})
    assert grouped.p_value == pytest.approx(once.p_value, abs=0.15)
    assert grouped.loss_difference_interval == pytest.approx(once.loss_difference_interval, abs=0.1)
