import re
from types import SimpleNamespace

import pytest
from matplotlib.colors import same_color

import imdb_jax
from experiments import regularizers
from imdb_jax.report import sweep_figures
from imdb_jax.report.drawing import ACCENT
from imdb_jax.report.sweep_page import write_sweep_page
from imdb_jax.report.sweep_summary import read_summary
from tests.report.folders import write_sweep
from tests.report.test_pages import Page


def test_a_sweep_page_ranks_settings_and_draws_them_in_order(tmp_path):
    write_sweep(tmp_path, {"model.dropout": ["0.0", "0.2", "0.5"]}, diverged=[1])
    page = Page(write_sweep_page(tmp_path))
    assert re.findall(r"model.dropout=([\d.]+)", page.text) == ["0.5", "0.0", "0.2"]
    assert "3 of 3 diverged" in page.text
    notes = [text for text in page.figures["Loss curves"] if re.match(r"best \d|diverged", text)]
    assert notes == ["best 0.301", "diverged", "best 0.300"]
    assert (tmp_path / "figures" / "curves.svg").read_bytes() == page.svgs["Loss curves"]


def test_a_large_sweep_draws_every_setting_but_only_the_best_curves(tmp_path, monkeypatch):
    monkeypatch.setattr(sweep_figures, "MOST_PANELS", 2)
    write_sweep(tmp_path, {"a": list("12345"), "b": list("12345")}, seeds=1, effects=[])
    page = Page(write_sweep_page(tmp_path))
    assert [text for text in page.figures["Loss curves"] if "=" in text] == ["a=5 b=5", "a=5 b=4"]
    assert len({text for text in page.figures["Each setting"] if "=" in text}) == 25
    assert "a=1 b=1" in page.text
    assert "best 2 of 25" in page.text


def test_a_blown_up_setting_stays_in_its_panel_and_squeezes_no_other(tmp_path):
    summary = read_summary(write_sweep(tmp_path, {"a": list("12345")}))
    summary["settings"][0]["curves"]["val_loss"][-1] = 1e6
    summary["settings"][0]["difference"] = {"mean": 1e5, "low": 0, "high": 2e5}
    settings, _, curves = (chart.figure for chart in sweep_figures.draw(summary))
    assert settings.axes[0].get_xlim()[1] < 0.02
    for axes in curves.axes:
        highest = max(max(line.get_ydata(), default=0) for line in axes.lines)
        assert highest <= axes.get_ylim()[1] < 1


def test_a_sweep_in_which_all_diverged_has_a_page(tmp_path):
    write_sweep(tmp_path, {"a": ["1"]}, diverged=[0], effects=[])
    assert "3 diverged" in Page(write_sweep_page(tmp_path)).text


def test_green_means_tied_with_the_best_and_a_legend_says_so(tmp_path):
    def green_rows(figure):
        names = [text.get_text() for text in figure.legends[0].get_texts()]
        assert names == ["the best, or tied with it", "worse than the best"]
        assert same_color(figure.legends[0].legend_handles[0].get_color(), ACCENT)
        return [same_color(color, ACCENT) for color in figure.axes[0].collections[0].get_colors()]

    summary = read_summary(write_sweep(tmp_path, {"a": list("123")}))
    assert green_rows(sweep_figures.draw(summary)[0].figure) == [True, True, False]


def test_the_findings_use_green_as_reports_do(tmp_path):
    def row(rank, field, strength, difference, tied):
        return dict.fromkeys(field for _, field, _ in regularizers.METHODS.values()) | {
            **{"rank": rank, field: strength, "tied_with_best": tied, "difference": difference},
            **{"difference_low": difference - 0.01, "difference_high": difference + 0.01},
        }

    # Both differ from the control, but only the first is among the best.
    rows = [row(1, "options.radius", 0.1, -0.1, True), row(2, "penalty.l2", 0.01, 0.1, False)]
    regularizers.draw({"": regularizers.tuned(SimpleNamespace(settings=rows))}, "loss", tmp_path)
    drawn = (tmp_path / "regularizers.svg").read_text()
    assert "the best, or tied with it" in drawn
    assert drawn.count(f"fill: {ACCENT}") == 2  # its dot, and the legend's


@pytest.mark.parametrize("split", ["", "train[80%:]"])
def test_a_test_split_is_scored_if_there_is_one(tmp_path, small, split):
    changes = small | {"data.train_split": "train[:80%]", "data.test": split}
    options = {"overrides": changes, "seeds": 1, "test": "auto", "quiet": True}
    result = imdb_jax.sweep("baseline", {"penalty.l2": [0.001]}, tmp_path, **options)
    assert bool(result.summary["settings"][0]["test"]) == bool(split)
