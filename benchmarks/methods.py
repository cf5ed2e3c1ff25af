"""What an epoch of each shipped regularizer, and of the instruments, costs beside the baseline."""

import argparse
import statistics
from collections.abc import Iterator

from benchmarks.measuring import Row, call

METHODS = ("sam", "mixup", "adversarial", "ema", "label_smoothing", "max_norm")
INSTRUMENTS = {"train.layer_stats": True, "data.label_noise": 0.15}


def suite(options: argparse.Namespace) -> Iterator[Row]:
    times = call("methods:epoch_ms", options.rounds).result
    for name, ms in times.items():
        yield {"config": name, "epoch ms": ms, "x baseline": ms / times["baseline"]}


def epoch_ms(rounds: int) -> dict[str, float]:
    """The configs take turns. Each one's first epoch, which may compile, is left out."""
    import imdb_jax

    configs = {name: imdb_jax.load_config(name) for name in ("baseline", *METHODS)}
    configs["instruments"] = imdb_jax.load_config("baseline", INSTRUMENTS)
    seconds: dict[str, list[float]] = {name: [] for name in configs}
    for _ in range(rounds):
        for name, config in configs.items():
            seconds[name] += [row["seconds"] for row in imdb_jax.fit(config).history[1:]]
    return {name: 1e3 * statistics.median(own) for name, own in seconds.items()}
