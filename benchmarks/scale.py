"""Time and memory as the text grows, and `custom` beside fastText on large files."""

import argparse
import itertools
import random
from collections.abc import Iterator

from benchmarks import measuring, quality
from benchmarks.measuring import Row, call, ours

# Rows, words in each (0 is a whole review), and the words of one enormous text among them.
CORPORA = {
    "25,000 reviews": (25_000, 0, 0),
    "250,000 reviews": (250_000, 0, 0),
    "100,000 short texts": (100_000, 14, 0),
    "the same, and one of 10 MB": (100_000, 14, 1_800_000),
    "1,200,000 short texts": (1_200_000, 14, 0),
}
_TEST_ROWS = 50_000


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


def against_fasttext(_: argparse.Namespace) -> Iterator[Row]:
    """Our whole command, with nothing cached, against fastText's conversion and training."""
    for name in ("1,200,000 short texts", "250,000 reviews"):
        with measuring.scratch() as folder:
            (rows, words, _), train, test = CORPORA[name], folder / "train.csv", folder / "test.csv"
            call("scale:write_corpus", train, rows, words)
            call("scale:write_corpus", test, _TEST_ROWS, words, 0, True)
            peer = call("text_peers:fasttext", train, test, folder, {"epoch": 5})
            run = ours(
                "--config=custom", f"--config.data.source={train}", f"--workdir={folder}/run"
            )
            accuracy = call("quality:score", folder / "run", test).result["accuracy"]
        for contender, seconds, peak, right in (
            ("fastText", peer.result["seconds"], peer.peak_mb, peer.result["accuracy"]),
            ("custom", run.seconds, run.peak_mb, accuracy),
        ):
            row = {"corpus": name, "contender": contender, "accuracy": 100 * right}
            yield row | {"seconds": seconds, "peak MB": peak}


def write_corpus(path: str, rows: int, words: int, enormous: int = 0, test: bool = False) -> None:
    """Distinct texts, each spliced from two training or test reviews with the same label."""
    dice = random.Random(0)
    pools = [[text.split() for text in texts] for texts in quality.reviews()[test]]

    def piece(label: int) -> list[str]:
        review = dice.choice(pools[label])
        size = min(words or len(review), len(review)) // 2
        first = dice.randrange(len(review) - size)
        return review[first : first + size]

    spliced = ((" ".join(piece(row % 2) + piece(row % 2)), row % 2) for row in range(rows))
    long = " ".join(itertools.islice(itertools.chain.from_iterable(pools[1]), enormous))
    quality.write_rows(path, itertools.chain(spliced, [(long, 1)] if enormous else []))
