"""A pretrained encoder in runs, sweeps, model files and the estimator."""

import pickle

import numpy as np
import pytest

import imdb_jax
from imdb_jax import TextClassifier, UserError
from imdb_jax.config.schema import FeatureConfig
from imdb_jax.features.vectors import Vectors
from imdb_jax.main import main
from tests import tiny_bert

TEXTS = [f"{word} {n}" for n in range(60) for word in ("poor", "fine")]
DATA = {"texts": TEXTS, "labels": ["bad", "good"] * 60}


@pytest.fixture
def settings(folder):
    return {"features.encoder": str(folder), "backend": "numpy", "train.epochs": 3}


def test_a_model_needs_no_trust_and_takes_its_own_encoder_from_any_folder(
    settings, folder, tmp_path, capsys
):
    model = imdb_jax.fit("custom", overrides=settings | {"features.terms": False}, **DATA).model
    model.save(path := tmp_path / "model.safetensors")
    expected = model.logits(["poor x", "fine x"])
    assert expected[0] < expected[1]
    np.testing.assert_array_equal(imdb_jax.load_model(path).logits(["poor x", "fine x"]), expected)

    moved = folder.rename(tmp_path / "e5-small")  # a name that would otherwise add a prefix
    with pytest.raises(UserError, match=r"^There is no encoder.*--encoder FOLDER"):
        imdb_jax.load_model(path)
    again = imdb_jax.load_model(path, encoder=moved)
    np.testing.assert_array_equal(again.logits(["poor x", "fine x"]), expected)
    assert main(["predict", "--model", str(path), "--encoder", str(moved), "fine x"]) == 0
    assert "good" in capsys.readouterr().out

    for change in ({"seed": 1}, {"pooling": "cls_token"}):
        with pytest.raises(UserError, match="not the encoder that this model was trained with"):
            imdb_jax.load_model(path, encoder=tiny_bert.write(moved, **change))


def test_a_run_counts_the_cut_texts_and_knows_a_changed_encoder(
    settings, folder, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(folder.parent)
    texts = [text + " and so on and on" * (text[0] == "p") for text in TEXTS]
    settings |= {"features.encoder": folder.name, "features.encoder_tokens": 16}
    given = {"overrides": settings, "texts": texts, "labels": DATA["labels"]}
    run = imdb_jax.train("custom", "run", **given)
    note, said = "48 of 96 training texts had more than 16 tokens", capsys.readouterr().err
    assert note in said and "encoded 96/96" in said
    assert note in " ".join(run.metrics["data"]["notes"])
    assert imdb_jax.load_model(run).config.features.encoder == str(folder)

    tiny_bert.write(folder, seed=1)
    with pytest.raises(UserError, match=r"holds another run.*the encoder"):
        imdb_jax.train("custom", "run", **given)


def test_a_quiet_sweep_encodes_each_text_once_and_knows_a_changed_encoder(
    settings, folder, tmp_path, encoded, capsys
):
    def sweep():
        vary = {"penalty.l2": [0.0, 0.1]}
        imdb_jax.sweep("custom", vary, tmp_path / "sweep", overrides=settings, quiet=True, **DATA)

    sweep()
    assert sorted(encoded) == sorted(map(tiny_bert.ids_of, TEXTS))
    assert not capsys.readouterr().err
    tiny_bert.write(folder, seed=1)
    with pytest.raises(UserError, match="the encoder"):
        sweep()


def test_a_streamed_file_reads_the_cache_and_adds_nothing(settings, tmp_path, encoded):
    model = imdb_jax.fit("custom", overrides=settings, **DATA).model
    before, new = set(tmp_path.glob("cache/vectors/*/*")), [f"new {n}" for n in range(40)]
    (tmp_path / "new.csv").write_text("\n".join(["text", *TEXTS, *new]))
    encoded.clear()
    imdb_jax.predict_file(model, tmp_path / "new.csv", tmp_path / "scored.csv")
    assert sorted(encoded) == sorted(map(tiny_bert.ids_of, new))
    assert set(tmp_path.glob("cache/vectors/*/*")) == before


def test_a_few_new_rows_and_a_small_validation_split_are_encoded_once(settings, encoded):
    grown = {"texts": [*TEXTS, "fine too"], "labels": [*DATA["labels"], "good"]}
    for data in (DATA, grown, grown):
        imdb_jax.fit("custom", overrides=settings, **data)
    assert sorted(encoded) == sorted(map(tiny_bert.ids_of, grown["texts"]))


def test_empty_texts_are_not_encoded_and_do_not_move_the_mean(folder, encoded):
    config = FeatureConfig(encoder=str(folder))
    vectors = Vectors.fit([*TEXTS, "", " "], config)
    assert len(encoded) == len(TEXTS)
    assert vectors.fingerprint == Vectors.fit(TEXTS, config).fingerprint
    with pytest.raises(UserError, match="Every training text is empty"):
        Vectors.fit(["", " "], config)


def test_a_fitted_estimator_survives_pickling(folder):
    fitted = TextClassifier("custom", features__encoder=str(folder), backend="numpy")
    fitted.fit(TEXTS, DATA["labels"])
    again = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(again.predict_proba(TEXTS), fitted.predict_proba(TEXTS))


@pytest.mark.parametrize(
    ("encoder", "is_code"),
    [
        *((name, True) for name in ("own.py:f", r"C:\own.py:f", "a.b:f", "<python 0a>:lambda")),
        *((name, False) for name in ("some/bert", r"C:\models\bert", "/at 12:30/bert")),
    ],
)
def test_a_function_is_told_from_a_name_or_a_folder(encoder, is_code):
    config = FeatureConfig(encoder=encoder)
    assert (bool(config.encoder_function), bool(config.pretrained_encoder)) == (
        is_code,
        not is_code,
    )
