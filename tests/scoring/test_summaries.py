"""Scores as the terminal, the page and a notebook show them."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import imdb_jax
from imdb_jax.cli.train import describe
from imdb_jax.data.examples import Examples
from imdb_jax.display import notebook
from imdb_jax.report import pages
from imdb_jax.storage.run_folder import read_run
from tests.inference.samples import EXAMPLES, HOSTILE, as_custom, make_model, with_task
from tests.report.folders import make_history, write_run
from tests.report.test_pages import Page
from tests.reviews import ROOT

QUICK = {"backend": "numpy", "train.epochs": 2}


@pytest.mark.parametrize("rare", [0, 1])
def test_uneven_classes_show_the_rare_one_by_name(tmp_path, rare):
    is_rare, is_found = np.arange(40) < 8, np.arange(40) < 1
    examples = Examples(EXAMPLES.texts, (is_rare == rare).astype(np.uint8))
    logits = np.where(is_found == rare, 2.0, -2.0)
    names = ("common", "rare") if rare else ("rare", "common")
    model = as_custom(make_model(label_names=names), lambda rows: np.resize(logits, len(rows)))
    printed = describe(read_run(write_run(tmp_path, model, examples, layers=[])))
    line = r"says little: F1 of rare 0.222 \(.*\), precision 1.000, recall 0.125"
    assert re.search(line, printed)
    assert re.search(r"recall of rare +0.1250", repr(imdb_jax.evaluate(model, examples)))
    assert re.search(line, Page(pages.write_page([tmp_path])).text)


def test_the_rarest_of_many_uneven_classes_is_named(tmp_path):
    examples = Examples(EXAMPLES.texts, np.repeat([0, 1, 3], [5, 32, 3]))
    model = make_model(label_names=("some", "most", "none", "few"))
    printed = describe(read_run(write_run(tmp_path, model, examples)))
    assert re.search(r"macro F1 .*\n.*says little: F1 of few ", printed)
    assert re.search(r"\nmost +32 ", printed)


def test_the_threshold_and_rows_left_out_are_shown(tmp_path):
    model = with_task(make_model(), threshold=np.log(1 / 4))
    run = read_run(write_run(tmp_path, model, left_out={"test": 1_234}))
    for shown in (describe(run), Page(pages.write_page([tmp_path])).text):
        assert "labelled pos when the probability of that is above 0.2." in shown
        assert "their texts or near-copies: 1,234" in shown
    assert re.search(r"threshold for pos +0.2\n", repr(imdb_jax.evaluate(model, EXAMPLES)))
    assert "above 0.2." in repr(imdb_jax.explain(model, "good"))


def test_a_run_of_format_1_gets_the_scores_that_follow_from_its_counts():
    run = read_run(ROOT / "tests" / "formats" / "v1" / "run-numpy")
    expected = f"F1 of class 1 {run.metrics['validation']['f1']:.3f} ("
    assert expected in describe(run)


def test_results_are_tables_of_plain_text_in_a_notebook(tmp_path):
    model = with_task(make_model(label_names=("a", HOSTILE)), shares=(0.5, 0.5))
    results = [
        model,
        imdb_jax.fit(texts=EXAMPLES.texts, labels=["0", HOSTILE] * 20, overrides=QUICK),
        read_run(write_run(tmp_path, model)),
        imdb_jax.evaluate(model, EXAMPLES),
        imdb_jax.compare(model, model, EXAMPLES),
        imdb_jax.explain(model, f"good {HOSTILE}"),
        imdb_jax.strongest_terms(model),
    ]
    for result in results:
        tree = ElementTree.fromstring(f"<div>{result._repr_html_()}</div>")
        assert tree.find(".//td") is not None
        assert tree.find(".//script") is None
        assert HOSTILE.replace("\x1b", "\\x1b") in "".join(tree.itertext())


def test_a_long_history_is_thinned_but_keeps_its_best_and_last_epochs():
    tree = ElementTree.fromstring(notebook.history(make_history(303), 7))
    epochs = [row[0].text for row in tree.find("tbody")]
    assert {"1", "7 (best)", "303"} <= set(epochs)
    assert len(epochs) < 25


def test_both_of_two_classes_have_their_f1_shown(tmp_path):
    model = make_model(label_names=("hate", "noHate"))
    run = read_run(write_run(tmp_path, model))
    page = Page(pages.write_page([tmp_path])).text
    for shown in (describe(run), page, repr(imdb_jax.evaluate(model, EXAMPLES))):
        assert "F1 of hate" in shown
        assert "F1 of noHate" in shown


def test_a_macro_f1_does_not_pass_for_that_of_a_class_without_rows(tmp_path):
    examples = Examples(EXAMPLES.texts, np.arange(40) % 2)
    model = make_model(label_names=("a", "b", "absent"))
    model = as_custom(model, lambda rows: np.resize(np.eye(3)[:2], (len(rows), 3)))
    run = read_run(write_run(tmp_path, model, examples, layers=[]))
    assert run.metrics["test"]["unscored_classes"] == ["absent"]
    page = Page(pages.write_page([tmp_path])).text
    for shown in (describe(run), page, repr(imdb_jax.evaluate(model, examples))):
        assert "macro F1 of 2 of the 3 classes" in shown
        assert re.search("scored row.*'absent'", shown)
