"""Encoding beside sentence-transformers, with the same model, texts and cores."""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import measuring
from benchmarks.measuring import Row, call
from imdb_jax.config.schema import DataConfig
from imdb_jax.data.dataset import load_dataset
from imdb_jax.encoders.pretrained import Pretrained

_MODEL = "intfloat/e5-small-v2"
_SHORT, _LONG, _MANY = 800, 48, 100_000
_SENTENCE_WORDS = range(4, 21)
_SCRIPT = Path(__file__).with_name("encoding_rivals.py")


def suite(options: argparse.Namespace) -> Iterator[Row]:
    """A first pass, which compiles, and a second on other texts. Neither finds any in the cache."""
    reviews, encoder = _reviews(), Pretrained.open(_MODEL)
    # sentence-transformers keeps only the beginning of a longer one, so the vectors would differ.
    whole = [review for review in reviews[: 4 * _LONG] if not encoder.count_cut([review])]
    samples = {"short": _sentences(reviews, 2 * _SHORT), "long": whole[: 2 * _LONG]}
    rivals = {
        "sentence-transformers": ("theirs", {"python": options.peer_python}),
        "ours, float32": ("ours", {"IMDB_JAX_FLOAT32": "1"}),
        f"ours, {encoder.precision}": ("ours", {}),  # the same entry, where there is no bfloat16
    }
    with measuring.scratch() as folder:
        (folder / "texts.json").write_text(json.dumps(samples))
        results = {}
        for name, (side, how) in rivals.items():
            run = measuring.run([_SCRIPT, side, _MODEL, encoder.pin.prefix, folder], **how)
            results[name] = run, dict(np.load(folder / "vectors.npz"))
    peer, their_vectors = results["sentence-transformers"]
    for kind in samples:
        for name, (run, vectors) in results.items():
            own = run.result[kind]
            yield {
                "texts": f"{len(vectors[kind])} {kind}",
                "encoder": name,
                "first pass, s": own["first"],
                "texts/s": len(vectors[kind]) / own["seconds"],
                "times as fast": peer.result[kind]["seconds"] / own["seconds"],
                "by CPU time": peer.result[kind]["cpu"] / own["cpu"],
                "least cosine": f"{(vectors[kind] * their_vectors[kind]).sum(axis=1).min():.6f}",
                "start to one vector, s": run.result["start"],
                "peak MB": run.peak_mb,
            }


def memory(_: argparse.Namespace) -> Iterator[Row]:
    """Many short texts, into an empty cache and then from it."""
    with measuring.scratch() as folder:
        (path := folder / "texts.json").write_text(json.dumps(_sentences(_reviews(), _MANY)))
        for cache in ("empty", "full"):
            run = call("encoding:encode_file", path)
            yield {"texts": run.result, "cache": cache, "s": run.seconds, "peak MB": run.peak_mb}


def encode_file(path: str) -> int:
    return len(Pretrained.open(_MODEL)(json.loads(Path(path).read_text())))


def _reviews() -> list[str]:
    return list(load_dataset(DataConfig(), quiet=True).train.texts)


def _sentences(reviews: list[str], count: int) -> list[str]:
    found: dict[str, None] = {}
    for review in reviews:
        sentences = re.split(r"(?<=[.!?]) +|<br />", review)
        found |= {text: None for text in sentences if len(text.split()) in _SENTENCE_WORDS}
        if len(found) >= count:
            break
    return list(found)[:count]
