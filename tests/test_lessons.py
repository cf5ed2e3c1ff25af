"""The notebooks run as a student runs them, and what their prose says is true of the results."""

import re
import runpy

import nbformat
import pytest

from imdb_jax.data.imdb import packaged
from tests.reviews import ROOT

REFRESH = runpy.run_path(str(ROOT / "docs" / "lessons" / "refresh.py"))
each_lesson = pytest.mark.parametrize("path", REFRESH["LESSONS"], ids=lambda path: path.stem)

# Each runs as one more cell, at the end of its lesson.
CLAIMS = {
    "1-overfitting": """
assert data.train.texts[row] == "This movie is terrible but it has some good effects."
assert data.train.features.shape == (20_000, 10_000) and data.feature_names[1] == "<start>"
assert sum(weight.size for _, weight in weights) == 160_305
assert 1 <= best <= 6 and train_scores[-1, 0] < 0.05
assert val_scores[-1, 0] > 1.5 * val_scores[best, 0]
assert 0 < val_scores[best, 1] - val_scores[-1, 1] < 0.05 and sure > wrong / 5
assert abs(fitted.validation["loss"] - val_scores[best, 0]) < 0.03
assert [a.label for a in imdb_jax.predict(fitted.model, reviews)] == ["positive", "negative"]
""",
    "2-backpropagation": """
assert max(gaps.values()) < 0.005
weights = network.initial_weights(seed=0, features=10_000, hidden=(16, 16))
assert abs(loss(weights, x, y) - 0.69) < 0.02
for name, gradient in gradients.items():
    index = np.unravel_index(abs(gradient).argmax(), gradient.shape)
    assert abs(gradient[index] - nudged_slope(name, index)) < 1e-6
sizes = dict(zip(data.feature_names, abs(gradients["hidden.0.kernel"]).mean(axis=1)))
assert sizes["tedious"] < min(sizes["the"], sizes["bad"]) / 5
""",
    "3-comparing": """
best, last = ({r["setting"]: r for r in result.rerank(at=at).settings} for at in ("best", "last"))
assert len(result.trials) == 40 and min(differences) < 0 < max(differences)
lowest = {name: sorted(map(min, repeats.values())) for name, repeats in curves.items()}
spread = {name: losses[-1] - losses[0] for name, losses in lowest.items()}
assert spread["baseline"] > sorted(map(abs, differences))[2]
assert spread["hidden=(4,4)"] > 2 * spread["baseline"]
assert all(row["difference_low"] <= 0 <= row["difference_high"] for row in best.values())
assert best["learning_rate=0.0001"]["best_epoch"] > 18 and 3 <= best["baseline"]["best_epoch"] <= 5
assert last["learning_rate=0.01"]["difference_low"] > 0
for name in ("hidden=(4,4)", "weight_decay=1.0", "input_dropout=0.5"):
    assert last[name]["difference_high"] < 0
climb = {name: last[name]["score"] - best[name]["score"] for name in best}
assert climb["input_dropout=0.5"] < 0.03 < climb["weight_decay=1.0"] < climb["dropout=0.5"]
assert abs(climb["hidden=(64,64)"] - climb["baseline"]) < 0.1
""",
    "4-your-own-regularizer": """
for ours, theirs in zip(switched_off.history, built_in.history, strict=True):
    assert abs(ours["val_loss"] - theirs["val_loss"]) < 1e-4
growth = {s: rows[-1]["logit_size"] - rows[9]["logit_size"] for s, rows in histories.items()}
assert growth[0] > 2 and growth[0.01] < 0.5 and growth[0.1] < 0.5
losses = {s: [row["val_loss"] for row in rows] for s, rows in histories.items()}
assert losses[0.01][-1] - min(losses[0.01]) < (losses[0][-1] - min(losses[0])) / 2
control, *penalized = result.rerank(at="last").settings
for row in penalized:
    assert row["difference_high"] < -0.05
    assert abs(row["val_accuracy"] - control["val_accuracy"]) < 0.015
*weak, strong = result.settings[1:]
assert all(row["difference_low"] < 0 < row["difference_high"] for row in weak)
assert strong["difference_low"] > 0
""",
}


def require_tidy_outputs(lesson):
    cells = [cell for cell in lesson.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    for output in outputs:
        assert output.output_type != "error" and output.get("name") != "stderr", output
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"(?<![\w.])/\w+/| at 0x", text), "a path or an address"


@each_lesson
def test_a_lesson_is_stored_with_its_outputs(path):
    require_tidy_outputs(nbformat.read(path, as_version=4))
    assert path.stat().st_size < 250_000
    assert f"({path.name})" in (path.parent / "README.md").read_text()


@each_lesson
def test_its_links_lead_somewhere(path):
    prose = "".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    targets = re.findall(r"\]\(([\w./-]+\.(?:md|py|ipynb))\)", prose)
    assert targets and [name for name in targets if not (path.parent / name).exists()] == []


@pytest.mark.slow
@pytest.mark.skipif(not packaged.find(), reason="the offline extra is not installed")
@each_lesson
def test_it_runs_and_its_claims_hold(path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    lesson = nbformat.read(path, as_version=4)
    lesson.cells.append(nbformat.v4.new_code_cell(CLAIMS[path.stem]))
    REFRESH["execute"](lesson)
    require_tidy_outputs(lesson)
