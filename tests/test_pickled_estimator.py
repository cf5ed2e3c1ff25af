"""Users pickle estimators, and so does joblib, also those with a Flax module of their own."""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn import model_selection

from imdb_jax import TextClassifier
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.features.encoder import Encoder
from tests.reviews import ROOT, environment

TEXTS = [f"{word} film {n}" for n in range(30) for word in ("poor", "fine")]
LABELS = ["bad", "good"] * 30


def test_a_fitted_module_survives_pickling():
    fitted = TextClassifier("layer_norm", train__epochs=1).fit(TEXTS, LABELS)
    again = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(again.predict_proba(TEXTS), fitted.predict_proba(TEXTS))


@pytest.mark.slow
def test_it_comes_back_from_joblib_and_opens_in_a_new_process_without_its_file(tmp_path):
    config = shutil.copy(ROOT / "configs" / "layer_norm.py", tmp_path)
    estimator, rows = TextClassifier(config, train__epochs=1), np.arange(len(TEXTS))
    (fitted,) = model_selection.cross_validate(
        estimator, TEXTS, LABELS, cv=[(rows, rows)], n_jobs=2, return_estimator=True
    )["estimator"]
    (tmp_path / "layer_norm.py").unlink()
    script = "import pickle; print(pickle.load(open(0, 'rb')).predict_proba(['fine'])[0, 1])"
    line = [sys.executable, "-c", script]
    said = subprocess.check_output(line, input=pickle.dumps(fitted), env=environment())
    assert float(said) == pytest.approx(fitted.predict_proba(["fine"])[0, 1])


def test_an_encoder_from_a_file_is_pickled_as_its_source(tmp_path):
    (path := tmp_path / "own.py").write_text("def size(texts): return [[len(t)] for t in texts]")
    pickled = pickle.dumps(Encoder.named(FeatureConfig(encoder=f"{path}:size")))
    path.unlink()
    script = "import pickle; print(pickle.load(open(0, 'rb'))(['four']))"
    said = subprocess.check_output([sys.executable, "-c", script], input=pickled, env=environment())
    assert said.strip() == b"[[4.]]"
