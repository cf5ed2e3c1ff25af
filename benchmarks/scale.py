"""Time and memory as the text grows."""

import argparse
import csv
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks import measuring
from benchmarks.measuring import Row, call, ours

# Rows, words in each (0 is a whole review), and the words of one enormous text among them.
CORPORA = {
    "25,000 reviews": (25_000, 0, 0),
    "250,000 reviews": (250_000, 0, 0),
    "100,000 short texts": (100_000, 14, 0),
    "the same, and one of 10 MB": (100_000, 14, 1_800_000),
    "1,600,000 short texts": (1_600_000, 14, 0),
}


def suite(_: argparse.Namespace) -> Iterator[Row]:
    with measuring.scratch() as folder:
        for name, shape in CORPORA.items():
            call("scale:write_corpus", folder / "corpus.csv", *shape)
            source = f"--config.data.source={folder / 'corpus.csv'}"
            for config in ("baseline", "custom"):
                run = ours("--config", config, source, "--workdir", folder / "run", "--overwrite")
                epochs = len((folder / "run" / "history.csv").read_text().splitlines()) - 1
                size = round((folder / "corpus.csv").stat().st_size / 1e6)
                row = {"corpus": name, "text MB": size, "config": config, "epochs": epochs}
                yield row | {"seconds": run.seconds, "peak MB": run.peak_mb}


def write_corpus(path: str, rows: int, words: int, enormous: int) -> None:
    """Distinct texts, each spliced from two training reviews with the same label."""
    from imdb_jax.config.schema import DataConfig
    from imdb_jax.data.dataset import load_dataset

    train, dice = load_dataset(DataConfig()).train, random.Random(0)
    pools = [
        [t.split() for t, y in zip(train.texts, train.labels, strict=True) if y == label]
        for label in (0, 1)
    ]

    def piece(label: int) -> list[str]:
        review = dice.choice(pools[label])
        size = min(words or len(review), len(review)) // 2
        first = dice.randrange(len(review) - size)
        return review[first : first + size]

    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        writer.writerows(
            [" ".join(piece(row % 2) + piece(row % 2)), row % 2] for row in range(rows)
        )
        if enormous:
            writer.writerow(
                [" ".join([word for review in pools[1] for word in review][:enormous]), 1]
            )
