"""Runs BERT over a stream of texts, on whichever device JAX has."""

import collections
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import jax
import numpy as np

from imdb_jax import forks, machine
from imdb_jax.encoders import packing
from imdb_jax.encoders.bert import Bert

# In a batch. On a CPU, more would not fit a core's cache.
_CPU_TOKENS, _ACCELERATOR_TOKENS = 384, 8192

Pooled = tuple[list[int], np.ndarray]  # texts' numbers, and their vectors [texts, layers, width]


def pooled(
    model: Bert, texts: Iterable[packing.Text], layers: Sequence[int], pooling: str
) -> Iterator[Pooled]:
    """Yields each batch's result. Closing the iterator abandons the rest."""

    def run(numbers: list[int], batch: packing.Batch) -> Pooled:
        # By default a GPU or TPU would round float32 factors to 10 or 7 bits.
        with jax.default_matmul_precision("highest"), jax.enable_x64(False):
            vectors = model(jax.device_put(batch), layers, pooling)
        return numbers, np.stack(vectors, axis=1)[: len(numbers)]

    forks.require_threads()
    on_cpu = jax.default_backend() == "cpu"
    threads = machine.cores() if on_cpu else 2
    started: collections.deque[Future[Pooled]] = collections.deque()
    compiled: set[tuple[int, ...]] = set()
    with ThreadPoolExecutor(threads) as pool:
        for numbers, batch in packing.batches(
            texts, _CPU_TOKENS if on_cpu else _ACCELERATOR_TOKENS
        ):
            started.append(pool.submit(run, numbers, batch))
            if batch.places.shape not in compiled:  # or every thread would compile it too
                compiled.add(batch.places.shape)
                started[-1].result()
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
