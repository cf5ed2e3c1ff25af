"""Whole commands, from process start to exit."""

import argparse
import collections
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import measuring
from benchmarks.measuring import Measured, Row, call, ours, spread
from imdb_jax.paths import cache_folder, read_json

REPEATS = 3


def training(_: argparse.Namespace) -> Iterator[Row]:
    """Keras and we take turns, since a machine's speed drifts."""
    caches = {"first run ever": "*", "cold features": "features", "warm": ""}
    peer, runs = [], collections.defaultdict(list)
    with measuring.scratch() as folder:
        for _round in range(REPEATS):
            for name, cleared in caches.items():
                runs[name].append(_train("baseline", folder, cleared))
            peer.append(call("scripts:keras_baseline", KERAS_BACKEND="tensorflow"))
        typical = sorted(peer, key=lambda run: run.seconds)[REPEATS // 2]
        yield _row("Keras TextVectorization script", peer) | {"test accuracy": typical.result}
        for name in caches:
            yield _row(f"baseline, {name}", runs[name], typical) | _accuracy(folder)


def best(_: argparse.Namespace) -> Iterator[Row]:
    peer = call("scripts:trigram_logistic_regression")
    yield _row("scikit-learn trigrams", [peer]) | {"test accuracy": peer.result}
    with measuring.scratch() as folder:
        for name, cleared, repeats in (
            ("first run ever", "*", 1),
            ("cold features", "features", REPEATS),
        ):
            runs = [_train("best", folder, cleared) for _ in range(repeats)]
            yield _row(f"best, {name}", runs, peer) | _accuracy(folder)
        yield _row("best, one sentence", _repeat("predict", "--model", folder / "run", "A gem."))


def featurizing(_: argparse.Namespace) -> Iterator[Row]:
    names = ("CountVectorizer", "keras", "text_vectorization", "unicode")
    seconds = {
        name: [call("scripts:featurize", name).result for _ in range(REPEATS)] for name in names
    }
    yield from _against_first(seconds)


def predicting(_: argparse.Namespace) -> Iterator[Row]:
    with measuring.scratch() as folder:
        _train("baseline", folder, "")
        yield from _against_first(call("scripts:score", folder / "run").result)
        call("scripts:write_test_reviews", folder / "in.csv")
        predict = ("predict", "--model", folder / "run")
        from_file = ("--input", folder / "in.csv", "--output", folder / "out.csv")
        yield _row("predict, CSV to CSV", _repeat(*predict, *from_file))
        yield _row("predict, one sentence", _repeat(*predict, "A gem."))
        yield _row("--help", _repeat("--help"))


def _train(config: str, folder: Path, cleared: str) -> Measured:
    for part in ("features", "compiled"):
        if cleared in ("*", part):
            shutil.rmtree(cache_folder() / part, ignore_errors=True)
    return ours("--config", config, "--workdir", folder / "run", "--overwrite")


def _accuracy(folder: Path) -> Row:
    return {"test accuracy": read_json(folder / "run" / "metrics.json")["test"]["accuracy"]}


def _repeat(*words: object) -> list[Measured]:
    return [ours(*words) for _ in range(5)]


def _row(job: str, runs: Sequence[Measured], peer: Measured | None = None) -> Row:
    seconds, peak = spread([run.seconds for run in runs]), max(run.peak_mb for run in runs)
    row = {"job": job, "seconds": seconds, "peak MB": peak}
    if peer:
        row |= {"x faster": peer.seconds / seconds["median"], "x leaner": peer.peak_mb / peak}
    return row


def _against_first(seconds: dict[str, list[float]]) -> Iterator[Row]:
    peer = spread(next(iter(seconds.values())))["median"]
    for job, samples in seconds.items():
        yield {"job": job, "seconds": spread(samples), "x faster": peer / spread(samples)["median"]}
