import base64
import math
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from imdb_jax.errors import UserError
from imdb_jax.paths import read_json
from imdb_jax.report import pages
from imdb_jax.storage import files
from tests.inference.samples import HOSTILE, make_model, with_classes
from tests.report import folders
from tests.report.folders import make_history, write_run, write_sweep


class Page(HTMLParser):
    """A page's tags and text, and each figure's SVG and the text within it."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.svgs, self.figures = set(), "", {}, {}
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = re.sub(r"[ \n]+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            title, source = dict(attributes)["alt"], dict(attributes)["src"]
            self.svgs[title] = base64.b64decode(source.partition(",")[2])
            texts = ElementTree.fromstring(self.svgs[title]).iterfind(".//{*}text")
            self.figures[title] = [element.text for element in texts]

    def handle_data(self, data):
        self.text += data


def test_a_run_page_shows_the_run(tmp_path):
    page = Page(pages.write_page([write_run(tmp_path)], figures="svg"))
    scores = read_json(tmp_path / "metrics.json")["test"]
    assert f"{scores['accuracy']:.1%} of 40 test rows" in page.text
    assert "model.hidden=(6,4)" in page.text
    assert "mark" in page.tags
    assert {"training", "validation", "best epoch", "rate cut"} <= set(page.figures["Loss"])
    assert {"hidden.1", "6 × 4", "28"} <= set(page.figures["Layers"])
    counts = [text for text in page.figures["Confusion"] if text.isdigit()]
    assert counts == [str(count) for row in scores["confusion"] for count in row]
    saved = {path.read_bytes() for path in (tmp_path / "figures").glob("[!.]*")}
    assert saved == set(page.svgs.values())
    assert len(saved) == 8


@pytest.mark.parametrize("classes", [3, 77, 1_000])
def test_every_class_is_named_and_the_confusion_figure_stays_small(tmp_path, classes):
    names, examples = with_classes(classes)
    write_run(tmp_path, make_model(label_names=names, examples=examples), examples)
    page = Page(pages.write_page([tmp_path]))
    scores = read_json(tmp_path / "metrics.json")["test"]
    assert f"Test macro F1{scores['macro_f1']:.3f}" in page.text
    assert set(names) <= set(re.findall(r"^<tr><td[^>]*>(class \d+)<", page.source, re.MULTILINE))
    shown = {text for text in page.figures["Confusion"] if text in names}
    assert len(shown) == min(classes, 20)
    wrong = np.array(scores["confusion"]) * (1 - np.eye(classes))
    assert {names[n] for n in divmod(wrong.argmax(), classes)} <= shown


def test_the_page_draws_every_column_that_was_recorded(tmp_path):
    layers = {f"{kind}/{n}": 0.5 for kind in ("weight_norm", "dead_units") for n in ("a", "b")}
    history = make_history(4, memorized=0.2, sharpness=1.0, val_f1=math.nan, **layers)
    figures = Page(pages.write_page([write_run(tmp_path, history=history)])).figures
    assert {"Memorized", "Sharpness", "F1"} <= set(figures)
    assert {"a", "b"} <= set(figures["Weight norm"]) & set(figures["Dead units"])


def test_a_diverged_run_without_scores_still_has_a_page(tmp_path):
    history = make_history(1, loss=math.inf, val_loss=math.nan)
    model = make_model({"model.hidden": (2,) * 30})
    empty = dict.fromkeys(("validation", "test", "best_epoch"))
    write_run(tmp_path, model, history=history, status="diverged", **empty)
    (tmp_path / "diagnostics.json").unlink()
    page = Page(pages.write_run_page(tmp_path))
    assert "Training diverged" in page.text
    assert "25 more" in page.figures["Layers"]


@pytest.mark.parametrize("write", [folders.write_hostile_run, folders.write_hostile_sweep])
def test_users_text_stays_text(tmp_path, write):
    page = Page(pages.write_page([write(tmp_path)]))
    assert "script" not in page.tags
    assert HOSTILE.replace("\x1b", "\\x1b") in page.text
    assert page.text.isprintable()
    assert any("$x^{$" in text for texts in page.figures.values() for text in texts)


@pytest.mark.parametrize(("extension", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_figures_are_written_in_other_formats(tmp_path, extension, start):
    pages.write_page([folders.write_hostile_sweep(tmp_path)], figures=extension)
    for name in ("curves", "effects"):
        assert (tmp_path / "figures" / f"{name}.{extension}").read_bytes().startswith(start)


def test_a_comparison_shows_what_differs(tmp_path):
    first = write_run(tmp_path / "old" / "run")
    data = {"fingerprints": {"validation": "other", "test": None}, "notes": []}
    write_run(tmp_path / "new" / "run" / "best", make_model({"seed": 7}), test=None, data=data)
    page = Page(pages.write_page([first, tmp_path / "new" / "run"], tmp_path / "both.html"))
    assert "1. old/run" in page.text
    assert "different validation rows" in page.text
    assert "seed07" in page.text
    assert "model.hidden" not in page.text


@pytest.mark.parametrize("field", ["rate_cuts", "device"])
def test_a_record_with_a_missing_field_is_refused(tmp_path, field):
    record = read_json(write_run(tmp_path) / "metrics.json")
    del record[field]
    files.write_json(tmp_path / "metrics.json", record)
    with pytest.raises(UserError, match=field):
        pages.write_page([tmp_path])


def test_the_users_matplotlib_style_changes_no_figure_and_is_kept(tmp_path):
    plain = pages.write_page([write_sweep(tmp_path, {"a": ["1"]})]).read_bytes()
    with matplotlib.rc_context({"figure.facecolor": "black", "savefig.bbox": "tight"}):
        assert pages.write_page([tmp_path]).read_bytes() == plain
        assert matplotlib.rcParams["figure.facecolor"] == "black"


def test_no_file_that_was_not_asked_for_replaces_a_users_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = [write_run(tmp_path / name) for name in "ab"]
    assert pages.write_page(runs) == pages.write_page(runs)
    mine = [tmp_path / "comparison.html", tmp_path / "figures" / "curves.svg"]
    for path in mine:
        files.write_text(path, "mine")
    with pytest.raises(UserError, match="--output"):
        pages.write_page(runs)
    pages.write_page([write_sweep(tmp_path / "sweep", {"a": ["1"]})], tmp_path / "report.html")
    assert [path.read_text() for path in mine] == ["mine", "mine"]


@pytest.mark.parametrize(("name", "text"), [("diagnostics.json", "[1]"), ("config.json", "[]")])
def test_a_file_of_another_shape_is_refused(tmp_path, name, text):
    files.write_text(write_run(tmp_path) / name, text)
    with pytest.raises(UserError, match=f"{name} must hold a JSON object"):
        pages.write_page([tmp_path])


def test_an_unfinished_sweep_is_called_one(tmp_path):
    files.write_json(tmp_path / "sweep.json", {})
    with pytest.raises(UserError, match=r"sweep in .* is unfinished"):
        pages.write_page([tmp_path])
