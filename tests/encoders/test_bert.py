"""The vectors are right, whatever shares their batch."""

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from imdb_jax import machine
from imdb_jax.encoders import packing, weights
from imdb_jax.encoders.pretrained import Pretrained
from tests import tiny_bert
from tests.tiny_bert import ids_of, states


def texts_of(lengths):
    random = np.random.default_rng(0)
    return ["".join(random.choice(list("abcdefg "), length)) for length in lengths]


SHORT = texts_of(range(1, 14))


def test_each_layer_equals_a_plain_computation(folder):
    texts = [*texts_of([*range(15)] * 6), "a" * 14, "b" * 140]
    vectors = Pretrained.open(str(folder), layers=(3, 1))(texts)
    expected = [states(folder, ids_of(text))[[2, 0]].mean(axis=1).ravel() for text in texts]
    np.testing.assert_allclose(vectors, expected, atol=1e-5)


def test_the_pooling_the_scaling_and_the_prefix_are_the_encoders_own(tmp_path):
    modules = "Transformer", "Pooling", "Normalize"
    folder = tiny_bert.write(tmp_path / "tiny", pooling="cls_token", modules=modules)
    prompts = {"prompts": {"a": "x: ", "b": "y: "}, "default_prompt_name": "b"}
    tiny_bert.write_json(folder / "config_sentence_transformers.json", prompts)
    first = np.array([states(folder, ids_of(f"y: {text}"))[-1, 0] for text in SHORT[:9]])
    expected = first / np.linalg.norm(first, axis=1, keepdims=True)
    np.testing.assert_allclose(Pretrained.open(str(folder))(SHORT[:9]), expected, atol=1e-5)


def test_a_plain_bert_with_the_names_of_the_first_checkpoints_is_mean_pooled(folder):
    expected = Pretrained.open(str(folder))(SHORT)
    (folder / "modules.json").unlink()
    renamed = {
        f"bert.{name}".replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): array
        for name, array in load_file(folder / "model.safetensors").items()
    }
    save_file(renamed, folder / "model.safetensors")
    np.testing.assert_array_equal(Pretrained.open(str(folder))(SHORT), expected)


def test_a_long_text_keeps_its_beginning_and_its_end(folder, encoded):
    encoder = Pretrained.open(str(folder), most_tokens=16)
    texts = ["a b c " + "x " * 500 + "1 2 3 4 5 6 7 8 9 y z", "x " * 14]
    encoder(texts)
    assert sorted(encoded) == [ids_of("a b c 1 2 3 4 5 6 7 8 9 y z"), ids_of(texts[1])]
    assert encoder.count_cut(texts) == 1
    assert Pretrained.open(str(folder)).count_cut(["x " * 148, "x " * 149]) == 1


def test_any_text_has_a_vector(folder):
    encoder = Pretrained.open(str(folder))
    assert np.isfinite(encoder(["", "\0", "half \ud83d", "漢字 🙂"])).all()
    assert encoder([]).shape == (0, tiny_bert.WIDTH)


def test_in_bfloat16_a_vector_is_close_and_owes_nothing_to_its_batch(folder, monkeypatch):
    exact = Pretrained.open(str(folder))(SHORT)
    monkeypatch.delenv("IMDB_JAX_FLOAT32")
    monkeypatch.setattr(machine, "has_bfloat16", lambda: True)
    encoder = Pretrained.open(str(folder))
    together = encoder(SHORT)
    assert 1e-4 < np.abs(together - exact).max() < 0.05
    np.testing.assert_array_equal(encoder(SHORT[5:]), together[5:])
    np.testing.assert_allclose(encoder(SHORT[-1:]), together[-1:], atol=1e-6)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_program_lowers_for_gpu_and_tpu_with_no_call_to_the_host(folder, precision):
    encoder = Pretrained.open(str(folder))
    model = weights.load(folder / "model.safetensors", "", encoder.card.sizes, precision)
    _, batch = next(packing.batches(enumerate([np.arange(9), np.arange(5)]), 8192))
    encode = jax.jit(lambda batch: model(batch, (3,), "mean"))
    program = jax.export.export(encode, platforms=("cuda", "tpu"))(batch).mlir_module()
    assert "dot_general" in program and "custom_call" not in program and "xf64>" not in program


@pytest.mark.parametrize(("longest", "least_share"), [(40, 0.9), (512, 0.85)])
def test_batches_hold_each_text_once_with_little_padding(longest, least_share):
    random = np.random.default_rng(0)
    texts = [random.integers(1, 99, size) for size in random.integers(8, longest, 2000)]
    found, slots = {}, 0
    for numbers, batch in packing.batches(enumerate(texts), 512):
        slots += len(batch.ids)
        for row, number in enumerate(numbers):
            assert number not in found
            found[number] = batch.ids[batch.places[row][batch.is_token[row]]].tolist()
    assert found == {number: ids.tolist() for number, ids in enumerate(texts)}
    assert sum(map(len, texts)) / slots > least_share
