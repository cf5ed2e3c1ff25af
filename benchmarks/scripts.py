"""Whole jobs as people write them with other libraries. All read the texts through imdb_jax."""

import csv
import time
from pathlib import Path
from typing import Any

import numpy as np

from imdb_jax.config.loading import resolve
from imdb_jax.config.schema import DataConfig
from imdb_jax.data.dataset import load_dataset


def keras_baseline() -> float:
    import keras

    from benchmarks.contenders import keras_model

    config, data = resolve("baseline"), load_dataset(DataConfig())
    vectorize = keras.layers.TextVectorization(10_000, output_mode="multi_hot")
    vectorize.adapt(data.train.texts, batch_size=512)
    train, validation, test = (
        (np.asarray(vectorize(split.texts), np.float32), split.labels)
        for split in (data.train, data.validation, data.test)
    )
    model = keras_model(config, 10_000)
    keep_best = keras.callbacks.EarlyStopping(patience=20, restore_best_weights=True)
    model.fit(*train, 512, 20, verbose=0, callbacks=[keep_best], validation_data=validation)
    return model.evaluate(*test, batch_size=512, verbose=0)[1]


def trigram_logistic_regression() -> float:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    data = load_dataset(DataConfig())
    train = data.train + data.validation
    vectorizer = CountVectorizer(
        ngram_range=(1, 3), min_df=2, binary=True, token_pattern=r"[\w']+|[^\w\s]", dtype=np.float32
    )
    x = vectorizer.fit_transform(train.texts)
    negative, positive = (1 + np.asarray(x[train.labels == label].sum(0)) for label in (0, 1))
    ratios = np.log(positive / positive.sum() / (negative / negative.sum()))
    model = LogisticRegression(solver="liblinear", dual=True).fit(
        x.multiply(ratios).tocsr(), train.labels
    )
    return model.score(vectorizer.transform(data.test.texts).multiply(ratios), data.test.labels)


def featurize(contender: str) -> float:
    """Seconds to fit on 25,000 reviews and transform 25,000 more."""
    from sklearn.feature_extraction.text import CountVectorizer

    from imdb_jax.config.schema import FeatureConfig
    from imdb_jax.features.bag import fit

    data = load_dataset(DataConfig())
    train, started = data.train + data.validation, time.perf_counter()
    if contender == "CountVectorizer":
        featurizer = CountVectorizer(max_features=10_000, binary=True)
        featurizer.fit_transform(train.texts)
    else:
        featurizer, _ = fit(train.texts, train.labels, FeatureConfig(tokenizer=contender))
    featurizer.transform(data.test.texts)
    return time.perf_counter() - started


def score(model: str) -> dict[str, list[float]]:
    """Seconds to score 25,000 reviews held in memory, five times each, taking turns."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline

    import imdb_jax

    data, ours = load_dataset(DataConfig()), imdb_jax.load_model(model)
    vectorizer = CountVectorizer(max_features=10_000, binary=True, dtype=np.float32)
    peer = make_pipeline(vectorizer, MLPClassifier((16, 16), batch_size=512, max_iter=3))
    peer.fit(data.train.texts, data.train.labels)
    scorers: dict[str, Any] = {
        "scikit-learn pipeline": peer.predict_proba,
        "imdb_jax.predict": lambda texts: imdb_jax.predict(ours, texts),
    }
    seconds: dict[str, list[float]] = {name: [] for name in scorers}
    for name in [*scorers] * 5:
        started = time.perf_counter()
        scorers[name](data.test.texts)
        seconds[name].append(time.perf_counter() - started)
    return seconds


def write_test_reviews(path: str) -> None:
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        texts = load_dataset(DataConfig()).test.texts
        csv.writer(file).writerows([["review"], *([text] for text in texts)])
