"""One side of `encoding.py`. It is a script, since the peer's Python may lack imdb_jax."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Encode = Callable[[list[str]], np.ndarray]


def ours(model: str, prefix: str) -> Encode:
    from imdb_jax.encoders.pretrained import Pretrained

    return Pretrained.open(model)


def theirs(model: str, prefix: str) -> Encode:
    from sentence_transformers import SentenceTransformer

    loaded = SentenceTransformer(model, device="cpu", local_files_only=True)
    return lambda texts: loaded.encode(texts, prompt=prefix)


def main(side: str, model: str, prefix: str, folder: str) -> None:
    started = time.perf_counter()
    encode = {"ours": ours, "theirs": theirs}[side](model, prefix)
    encode([f"One sentence, at {time.time()}."])
    result, vectors = {"start": time.perf_counter() - started}, {}
    for kind, texts in json.loads(Path(folder, "texts.json").read_text()).items():
        started = time.perf_counter()
        encode(texts[::2])
        warm, cpu = time.perf_counter(), time.process_time()
        vectors[kind] = encode(texts[1::2])
        seconds, cpu = time.perf_counter() - warm, time.process_time() - cpu
        result[kind] = {"first": warm - started, "seconds": seconds, "cpu": cpu}
    np.savez(Path(folder, "vectors.npz"), **vectors)
    print(json.dumps(result))


if __name__ == "__main__":
    sys.path.pop(0)  # this folder's modules would hide those of the same name
    main(*sys.argv[1:])
