"""Fills `bert.py`'s module from a file that transformers wrote."""

import functools
from pathlib import Path

import jax
import numpy as np
import safetensors
from flax import nnx

from imdb_jax import forks
from imdb_jax.encoders.bert import Bert
from imdb_jax.encoders.card import Sizes
from imdb_jax.errors import UserError

# Our modules' names, and theirs.
_EMBEDDINGS = {
    "token": "word_embeddings",
    "segment": "token_type_embeddings",
    "position": "position_embeddings",
    "norm": "LayerNorm",
}
_LAYER = {
    "attention.query": "attention.self.query",
    "attention.key": "attention.self.key",
    "attention.value": "attention.self.value",
    "attention.output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "norm": "output.LayerNorm",
}


@functools.lru_cache(maxsize=1)
def load(path: Path, digest: str, sizes: Sizes, precision: str) -> Bert:
    """`digest` tells a file's versions apart."""
    forks.require_threads()
    graph, state = nnx.split(nnx.eval_shape(lambda: Bert(sizes, precision, nnx.Rngs(0))))
    try:
        with safetensors.safe_open(path, "np") as file:
            stored = {_modern(name): name for name in file.keys()}  # noqa: SIM118
            for place, parameter in nnx.to_flat_state(state):
                name, wanted = _their_name(*place), parameter.get_value()
                if name not in stored:
                    raise UserError(f"{path} has no {name}, which its config.json implies.")
                array = file.get_tensor(stored[name])
                array = array.T if place[-1] == "kernel" else array
                if array.shape != wanted.shape:
                    raise UserError(f"In {path}, {name} has not the size that config.json gives.")
                parameter.set_value(jax.device_put(np.asarray(array, wanted.dtype, order="C")))
    except safetensors.SafetensorError as error:
        raise UserError(f"{path} is cut short or damaged ({error}). Fetch it again.") from error
    return nnx.merge(graph, state)


def _modern(name: str) -> str:
    """Without the marks of a model that has a head, or that came from TensorFlow."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")


def _their_name(*place: object) -> str:
    part, *module, parameter = map(str, place)
    ending = "bias" if parameter == "bias" else "weight"
    if part == "embeddings":
        return f"embeddings.{_EMBEDDINGS[module[0]]}.{ending}"
    number, *module = module
    return f"encoder.layer.{number}.{_LAYER['.'.join(module)]}.{ending}"
