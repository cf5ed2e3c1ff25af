"""What keeping related rows together does to validation scores, and what it costs."""

import argparse
import dataclasses
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import measuring
from benchmarks.measuring import Row, call
from imdb_jax.config.schema import DataConfig
from imdb_jax.data.dataset import Loader

# Linear models that differ in how far they can lean on rare words: words kept, and 1 / penalty.
SETTINGS = list(itertools.product((2_000, 10_000, 70_000), (0.05, 0.3, 2.0)))
CORPORA = {"1,200,000 short texts": (1_200_000, 16, 0), "250,000 reviews": (250_000, 0, 0)}


def folds(options: argparse.Namespace) -> Iterator[Row]:
    """How well each grouping's five folds predict test accuracy, on IMDB and on `--sets`."""
    sources = [DataConfig()] + [
        DataConfig(source=str(folder / "train.csv.gz"), test=str(folder / "test.csv.gz"))
        for folder in options.sets
    ]
    for config in sources:
        for by in ("exact", "similar" if config.source == "imdb" else "near_copies"):
            validation, test = _accuracies(dataclasses.replace(config, group_by=by))
            gaps = validation - test
            yield {
                "data": config.source,
                "group_by": by,
                "validation %": float(validation.mean()),
                "test %": float(test.mean()),
                "error of a difference": float(np.sqrt(2) * gaps.std(ddof=1)),
                "test points lost by the choice": float(test.max() - test[validation.argmax()]),
            }


def _accuracies(config: DataConfig) -> np.ndarray:
    """[validation and test, settings], in percent, as the mean of five folds."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.svm import LinearSVC

    loader = Loader()
    rows = loader.rows(config)
    counter = CountVectorizer(binary=True)
    pool = counter.fit_transform(rows.pool.texts)
    test = counter.transform(rows.test.texts), rows.test.labels
    scores = np.zeros((2, len(SETTINGS)))
    for fold in range(5):
        data = loader.load(dataclasses.replace(config, fold=fold))
        sides = (np.isin(rows.pool.hashes, part.hashes) for part in (data.train, data.validation))
        train, held = ((pool[side], rows.pool.labels[side]) for side in sides)
        documents = np.asarray(train[0].sum(axis=0)).ravel()
        commonest = np.argsort(-documents, kind="stable")[: np.count_nonzero(documents)]
        for index, (words, strength) in enumerate(SETTINGS):
            kept = commonest[:words]
            weigh = TfidfTransformer().fit(train[0][:, kept]).transform
            model = LinearSVC(C=strength, dual=True, tol=0.1, random_state=0)
            model.fit(weigh(train[0][:, kept]), train[1])
            scores[:, index] += [20 * model.score(weigh(x[:, kept]), y) for x, y in (held, test)]
    return scores


def cost(_: argparse.Namespace) -> Iterator[Row]:
    """Seconds and memory from a table's cells to the split, beside those of reading the cells."""
    with measuring.scratch() as folder:
        for name, shape in CORPORA.items():
            call("scale:write_corpus", folder / "corpus.csv", *shape)
            before = None
            for by in ("", "exact", "near_copies"):
                run = call("grouping:load", folder / "corpus.csv", by)
                before = before or run
                yield {
                    "corpus": name,
                    "step": f"group_by={by}, beyond reading" if by else "reading",
                    "seconds": run.result - before.result * bool(by),
                    "peak MB": run.peak_mb - before.peak_mb * bool(by),
                }


def load(path: str, by: str) -> float:
    from imdb_jax.data.reading import read_columns

    started = time.perf_counter()
    if by:
        Loader().load(DataConfig(source=path, group_by=by))
    else:
        read_columns(Path(path), DataConfig())
    return time.perf_counter() - started
