"""`pretrained` beside `custom`, a tuned head on the same encoder, and SetFit.

Each of `--sets` is a folder with train.csv.gz and test.csv.gz, of `text` and `label`.
"""

import argparse
import random
import statistics
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks import measuring, quality, text_peers
from benchmarks.measuring import Row, call

_FEW_ROWS = 300
_SEEDS = range(3)
_SETFIT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_SETFIT_SCRIPT = Path(__file__).with_name("setfit_peer.py")


def accuracy(options: argparse.Namespace) -> Iterator[Row]:
    """Test accuracy over seeds, each of which draws its own few rows. Uses the usual cache."""
    for size in (0, _FEW_ROWS):
        rows = [call("pretrained:contest", path, size).result for path in options.sets]
        for path, row in zip(options.sets, rows, strict=True):
            yield {"rows": size or "all", "set": path.name} | _spelled(row)
        if rows:
            yield {"rows": size or "all", "set": "mean"} | _spelled(_means(rows))


def beside_setfit(options: argparse.Namespace) -> Iterator[Row]:
    """A few rows, and an empty vector cache. Seconds include loading the encoder and compiling."""
    contenders = {
        "custom": ("custom", {}),
        "pretrained": ("pretrained", {}),
        "pretrained, with SetFit's encoder": ("pretrained", {"features.encoder": _SETFIT_MODEL}),
    }
    for path in options.sets:
        with measuring.scratch() as folder:
            files = folder / "train.csv", path / "test.csv.gz"
            quality.write_rows(str(files[0]), _draw(path, _FEW_ROWS, seed=0))
            results = {
                name: call("pretrained:timed", *how, *files).result
                for name, how in contenders.items()
            }
            line = [_SETFIT_SCRIPT, _SETFIT_MODEL, options.setfit_iterations, *files]
            results["SetFit"] = measuring.run(line, python=options.peer_python).result
        for name, result in results.items():
            yield {"set": path.name, "contender": name} | result


def timed(config: str, overrides: Row, train: str, test: str) -> Row:
    import imdb_jax
    import imdb_jax.training.jax_engine

    fit, started = imdb_jax.fit, time.perf_counter()
    model = fit(config, overrides=overrides | {"data.source": train}).model
    fitted = time.perf_counter()
    return {
        "accuracy": 100 * quality.score(model, test)["accuracy"],
        "fit s": fitted - started,
        "predict s": time.perf_counter() - fitted,
    }


def contest(folder: str, size: int) -> Row:
    import imdb_jax

    test, runs, heads = str(Path(folder, "test.csv.gz")), [], {}
    for seed in _SEEDS:
        texts, labels = zip(*_draw(Path(folder), size, seed), strict=True)
        overrides, run = {"seed": seed, "data.split_seed": seed}, {}
        for config in ("custom", "pretrained"):
            model = imdb_jax.fit(config, overrides=overrides, texts=texts, labels=labels).model
            run[config] = 100 * quality.score(model, test)["accuracy"]
        if texts not in heads:
            heads[texts] = 100 * _tuned_head(texts, labels, test)
        runs.append(run | {"tuned head": heads[texts]})
    return _means(runs)


def _tuned_head(texts: tuple[str, ...], labels: tuple[str, ...], test: str) -> float:
    """Logistic regression on the vectors of `pretrained` alone, with C chosen by three folds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

    from imdb_jax.config.loading import resolve
    from imdb_jax.features.encoder import Encoder
    from imdb_jax.features.markup import strip_html

    warnings.filterwarnings("ignore", "The number of unique classes")
    encoder = Encoder.named(resolve("pretrained").features)
    vectors = FunctionTransformer(lambda own: encoder([strip_html(text) for text in own]))
    folds = KFold(3, shuffle=True, random_state=0)  # few rows may have a class only once
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [1, 3, 10, 30, 100]}, cv=folds)
    model = make_pipeline(vectors, StandardScaler(), Normalizer(), search).fit(texts, labels)
    return model.score(*zip(*text_peers.read(test), strict=True))


def _draw(folder: Path, size: int, seed: int) -> list[tuple[str, str]]:
    """A size of 0 is every row."""
    rows = list(text_peers.read(str(folder / "train.csv.gz")))
    return random.Random(seed).sample(rows, size) if size else rows


def _means(rows: list[Row]) -> Row:
    return {name: statistics.mean(row[name] for row in rows) for name in rows[0]}


def _spelled(row: Row) -> Row:
    return {name: f"{value:.2f}" for name, value in row.items()}
