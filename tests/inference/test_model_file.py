import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

from imdb_jax.errors import UserError
from imdb_jax.inference.classifier import FORMAT, Classifier
from imdb_jax.scoring import classification
from imdb_jax.storage import tensor_file
from tests.inference.samples import EXAMPLES, make_model

RICH = {"features.ngrams": 2, "features.weighting": "tfidf", "features.length": True}


@pytest.fixture
def path(tmp_path):
    make_model(RICH).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_moved_file_is_all_that_a_fresh_process_needs(path):
    script = """
import json, sys
from imdb_jax.inference import classifier, evaluation, explanation, prediction, streaming
from imdb_jax.report import diagnostics, pages, tensorboard
model = classifier.Classifier.load(sys.argv[1])
texts = json.load(sys.stdin)
explanation.explain(model, texts[0]), explanation.strongest_terms(model)
heavy = {"jax", "numba", "scipy", "pandas", "matplotlib", "jinja2"} & set(sys.modules)
print(json.dumps([model.logits(texts).tolist(), sorted(heavy)]))
"""
    command = [sys.executable, "-c", script, path.rename(path.with_name("moved"))]
    printed = subprocess.check_output(command, input=json.dumps(EXAMPLES.texts), text=True)
    assert json.loads(printed) == [make_model(RICH).logits(EXAMPLES.texts).tolist(), []]


def test_the_file_keeps_the_task(path):
    task = classification.Binary(("ham", "spam"), (0.98, 0.02), -1.25)
    dataclasses.replace(make_model(), task=task).save(str(path))
    assert Classifier.load(path).task == task


def test_a_sweep_stands_for_its_best_run(tmp_path):
    (tmp_path / "summary.json").write_text("{}")
    with pytest.raises(UserError, match="no best run"):
        Classifier.load(tmp_path)
    make_model(label_names=("a", "b")).save(tmp_path / "best" / "model.safetensors")
    assert Classifier.load(tmp_path).label_names == ("a", "b")


def test_truncated_foreign_and_newer_files_are_refused(path):
    arrays, header = tensor_file.load(path, FORMAT)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match="cut short"):
        Classifier.load(path)
    safetensors.numpy.save_file({"x": np.zeros(1)}, path)
    with pytest.raises(UserError, match="not an imdb_jax model"):
        Classifier.load(path)
    path.unlink()
    tensor_file.save(path, FORMAT, arrays, header | {"format_version": FORMAT.version + 1})
    with pytest.raises(UserError, match="Upgrade"):
        Classifier.load(path)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("config", lambda _: None, "no config"),
        ("config", lambda config: config | {"model": {"hidden": [6]}}, "output.kernel has shape"),
        ("config", lambda config: config | {"seed": "x"}, "seed must be"),
        ("task", lambda _: {"names": ["a", "a"]}, "two labels"),
        ("task", lambda _: {"names": "ab"}, "two labels"),
        ("task", lambda _: {"names": list("abc")}, "output.kernel has shape"),
        ("task", lambda task: task | {"shares": [0.5, 0.7]}, "shares"),
        ("task", lambda task: task | {"threshold": "high"}, "threshold"),
        ("features/words", lambda words: words[:3], "terms do not match"),
        ("features/words", lambda words: words | 0xF8, "not UTF-8"),
        ("features/terms", lambda terms: terms[:, :1], "terms has shape"),
        ("features/terms", lambda terms: terms.astype(np.float32), "holds float32"),
        ("features/scales", lambda scales: scales[1:], "scales has shape"),
        ("features/length_moments", lambda moments: 0 * moments, "deviation"),
        ("weights/hidden.0.kernel", lambda kernel: kernel[1:], "kernel has shape"),
        ("weights/output.bias", lambda bias: bias * np.nan, "NaN"),
    ],
)
def test_parts_that_do_not_fit_are_refused(path, name, change, message):
    arrays, header = tensor_file.load(path, FORMAT)
    holder = header if name in header else arrays
    holder[name] = change(holder[name])
    tensor_file.save(path, FORMAT, arrays, header)
    with pytest.raises(UserError, match=f"not a usable model.*{message}"):
        Classifier.load(path)


def test_every_array_is_needed(path):
    arrays, header = tensor_file.load(path, FORMAT)
    for missing in arrays:
        tensor_file.save(path, FORMAT, {n: a for n, a in arrays.items() if n != missing}, header)
        with pytest.raises(UserError, match="lacks the array"):
            Classifier.load(path)


def test_custom_code_runs_only_on_request(path):
    make_model({"model.factory": "mine.py:Net"}).save(path)
    with pytest.raises(UserError, match="--trust-code"):
        Classifier.load(path)
    model = Classifier.load(path, lambda *stored: lambda rows: np.ones(len(rows)))
    assert model.logits(["a"]).tolist() == [1]
