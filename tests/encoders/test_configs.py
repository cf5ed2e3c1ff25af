"""`pretrained` and `best_pretrained`, with a tiny encoder in the place of theirs."""

import numpy as np
import pytest

import imdb_jax
from imdb_jax import UserError
from imdb_jax.config.loading import resolve, shipped
from imdb_jax.encoders.pretrained import Pretrained
from tests import tiny_bert
from tests.training.test_rare_classes import COMMON, texts_of

TEXTS = [f"{word} {n}" for n in range(60) for word in ("poor", "fine")]
DATA = {"texts": TEXTS, "labels": ["bad", "good"] * 60}


def test_no_other_config_downloads_anything():
    with_encoder = {name for name in shipped("configs") if resolve(name).features.encoder}
    assert with_encoder == {"pretrained", "best_pretrained"}


@pytest.mark.parametrize("name", ["pretrained", "best_pretrained"])
def test_each_works_with_another_encoder(name, folder, tmp_path):
    changes = {"features.encoder": str(folder), "features.encoder_tokens": 32, "backend": "numpy"}
    run = imdb_jax.train(name, tmp_path / "run", overrides=changes, quiet=True, **DATA)
    said = imdb_jax.predict(imdb_jax.load_model(run), ["poor x", "fine x"])
    assert [one.label for one in said] == ["bad", "good"]


def test_layers_below_zero_count_from_the_last_as_far_as_there_are_any(folder):
    assert tiny_bert.LAYERS == 3
    assert Pretrained.open(str(folder), layers=(-5, -3, -1, 3)).layers == (1, 3)
    with pytest.raises(UserError, match="encoder_layers go up to 3"):
        Pretrained.open(str(folder), layers=(-4,))
    function = {"features.encoder": noise}
    assert resolve("pretrained", function).features.encoder_function
    with pytest.raises(UserError, match="cannot apply to a function"):
        resolve("pretrained", function | {"features.encoder_layers": (-3,)})


def noise(texts):
    """As wide as a real vector, and with no meaning, so that a model can only memorize it."""
    return [np.random.default_rng(list(text.encode())).normal(size=384) for text in texts]


@pytest.mark.parametrize("rare_rows", [2, 3, 10])
def test_few_common_rows_are_flagged_as_a_very_rare_class(rare_rows):
    random, rare = np.random.default_rng(rare_rows), rare_rows % 2
    texts = texts_of(COMMON, 0, random, 0) + texts_of(rare_rows, 1, random, 0.05)
    labels = [1 - rare] * COMMON + [rare] * rare_rows
    changes = {"features.encoder": noise, "features.subwords_below": 0, "backend": "numpy"}
    model = imdb_jax.fit("pretrained", overrides=changes, texts=texts, labels=labels).model
    assert (model.answers(texts_of(500, 0, random, 0)).predicted == rare).mean() <= 0.05
