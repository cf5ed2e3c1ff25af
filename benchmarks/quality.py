"""Test scores over several seeds: `custom` beside other libraries, and the n-gram configs."""

import argparse
import collections
import csv
import random
import statistics
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import measuring, text_peers
from benchmarks.measuring import Row, call

SEEDS = range(5)
RARE_SEEDS = range(10)
COMMON_ROWS, RARE_ROWS, DRAWS = 600, (2, 3, 5, 10, 20), 20


def custom(options: argparse.Namespace) -> Iterator[Row]:
    """Each of `--sets` is a folder with train.csv.gz and test.csv.gz, of `text` and `label`."""
    rows: list[Row] = []
    with measuring.scratch() as folder:
        for path in options.sets:
            files = path / "train.csv.gz", path / "test.csv.gz"
            ours = call("quality:fit_custom", *files, list(SEEDS)).result
            svm = call("text_peers:svm", *files).result
            fast = call(
                "text_peers:fasttext", *files, folder, {"epoch": 25, "lr": 0.5}, True
            ).result
            rows.append(
                {
                    "custom": 100 * statistics.mean(run["accuracy"] for run in ours),
                    "worst seed": 100 * min(run["accuracy"] for run in ours),
                    "SVM": 100 * svm["accuracy"],
                    "fastText": 100 * fast["accuracy"],
                    "calibration error": 100 * statistics.mean(run["error"] for run in ours),
                    "first fit s": ours[0]["seconds"],
                    "later fit s": statistics.median(run["seconds"] for run in ours[1:]),
                    "SVM s": svm["seconds"],
                    "fastText s": fast["seconds"],
                }
            )
            yield {"set": path.name} | rows[-1]
    if rows:
        yield {"set": "mean"} | {name: statistics.mean(r[name] for r in rows) for name in rows[0]}


def rare(_: argparse.Namespace) -> Iterator[Row]:
    """F1 with 2% positives among 5,000 reviews, on test reviews with the same share."""
    with measuring.scratch() as folder:
        files = folder / "train.csv", folder / "test.csv"
        call("quality:write_rare", *files)
        for name, f1 in call("text_peers:tuned_threshold", *files).result.items():
            yield {"contender": f"TunedThresholdClassifierCV, {name}", "F1": f1}
        runs = call("quality:fit_custom", *files, list(RARE_SEEDS)).result
        for seed, run in zip(RARE_SEEDS, runs, strict=True):
            yield {"contender": f"custom, seed {seed}", "F1": run["f1"], "mean p": run["mean p"]}


def very_rare(options: argparse.Namespace) -> Iterator[Row]:
    """How many common rows `custom` flags, given few rare ones. Reads only training files.

    The classes are IMDB's, and the two largest of each of `--sets`.
    """
    for path in ("", *(folder / "train.csv.gz" for folder in options.sets)):
        for row in call("quality:draw_very_rare", path).result:
            yield {"set": Path(path).parent.name or "imdb"} | row


def draw_very_rare(path: str) -> list[Row]:
    import imdb_jax

    by_label = collections.defaultdict(list)
    for text, label in dict(text_peers.read(path) if path else ()).items():
        by_label[label].append(text)
    pools = sorted(by_label.values(), key=len, reverse=True) if path else reviews()[0]

    def draw(size: int, seed: int) -> tuple[float, float, float]:
        dice, wanted = random.Random(seed), seed % 2  # the rare class is first or second
        common, rare = dice.sample(pools[0], 2 * COMMON_ROWS), dice.sample(pools[1], size + 150)
        model = imdb_jax.fit(
            "custom",
            overrides={"backend": "numpy"} | _seeded(seed),
            texts=common[:COMMON_ROWS] + rare[:size],
            labels=[1 - wanted] * COMMON_ROWS + [wanted] * size,
        ).model
        flagged, recall = (
            float((model.answers(texts).predicted == wanted).mean())
            for texts in (common[COMMON_ROWS:], rare[size:])
        )
        return flagged, recall, 2 * recall / (1 + recall + flagged * COMMON_ROWS / size)

    rows = []
    for size in RARE_ROWS:
        flagged, recalls, f1s = zip(*(draw(size, seed) for seed in range(DRAWS)), strict=True)
        scores = {"recall": statistics.mean(recalls), "F1": statistics.mean(f1s)}
        rows.append({"rare rows": size, "most flagged %": 100 * max(flagged)} | scores)
    return rows


def accuracy(_: argparse.Namespace) -> Iterator[Row]:
    with measuring.scratch() as folder:
        for config in ("baseline", "bigram", "best"):
            yield {"config": config, **call("quality:over_seeds", config, folder).result}


def fit_custom(train: str, test: str, seeds: list[int]) -> list[Row]:
    """As for the peers, the time leaves out imports, and the scores count every test row."""
    import imdb_jax
    import imdb_jax.training.jax_engine

    fit, runs = imdb_jax.fit, []
    for seed in seeds:
        started = time.perf_counter()
        model = fit("custom", overrides={"data.source": train} | _seeded(seed)).model
        runs.append({"seconds": time.perf_counter() - started} | score(model, test))
    return runs


def score(model: Any, test: str) -> Row:
    """`model` may be a run's folder. `error` is the expected calibration error, in ten bins."""
    import numpy as np
    from sklearn.metrics import f1_score

    import imdb_jax

    model = imdb_jax.load_model(model) if isinstance(model, str) else model
    texts, labels = zip(*text_peers.read(test), strict=True)
    answers = imdb_jax.predict(model, texts, all_probabilities=True)
    said, positive = np.array([answer.label for answer in answers]), model.label_names[-1]
    right, confidence = said == labels, np.array([a.probabilities[a.label] for a in answers])
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    return {
        "accuracy": right.mean(),
        "error": np.abs(gaps).sum() / len(labels),
        "f1": f1_score(np.array(labels) == positive, said == positive),
        "mean p": np.mean([answer.probabilities[positive] for answer in answers]),
    }


def over_seeds(config: str, folder: str) -> Row:
    import imdb_jax
    from imdb_jax.sweeps.estimates import estimate, spell

    runs = [
        imdb_jax.train(config, Path(folder, "run"), overrides=one, overwrite=True, quiet=True)
        for one in map(_seeded, SEEDS)
    ]
    return {
        f"{split} {name}": spell(estimate([run.metrics[split][name] for run in runs]), form, scale)
        for split in ("validation", "test")
        for name, form, scale in (("loss", ".3f", 1), ("accuracy", ".2f", 100))
    }


def write_rare(train: str, test: str) -> None:
    dice = random.Random(0)
    for path, (negative, positive), size in zip((train, test), reviews(), (100, 245), strict=True):
        rows = [(text, 0) for text in dice.sample(negative, 49 * size)]
        rows += [(text, 1) for text in dice.sample(positive, size)]
        write_rows(path, dice.sample(rows, len(rows)))


def reviews() -> list[list[list[str]]]:
    """IMDB's reviews, as [training or test][label]. No review is in both splits."""
    from imdb_jax.config.schema import DataConfig
    from imdb_jax.data.dataset import load_dataset

    data = load_dataset(DataConfig())
    if data.test is None:
        raise SystemExit("This suite needs IMDB's test split. Run `imdb-jax prepare` first.")
    train = data.train + data.validation
    seen = set(train.texts)
    splits = (
        list(zip(train.texts, train.labels, strict=True)),
        [row for row in zip(data.test.texts, data.test.labels, strict=True) if row[0] not in seen],
    )
    return [[[text for text, y in rows if y == label] for label in (0, 1)] for rows in splits]


def write_rows(path: str, rows: Iterable[tuple[str, int]]) -> None:
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        writer.writerows(rows)


def _seeded(seed: int) -> dict[str, int]:
    return {"seed": seed, "data.split_seed": seed}
