"""Made-up reviews, and small configs that learn from them."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from imdb_jax.config.loading import resolve
from imdb_jax.config.schema import Config
from imdb_jax.data.dataset import Loader
from imdb_jax.data.in_memory import InMemory
from imdb_jax.training.arrays import training_data
from imdb_jax.training.loop import make_engine, train_epochs
from imdb_jax.training.trial import Trial

ROOT = Path(__file__).parent.parent
PRAISE = ["great", "Lovely", "moving", "superb", "well made"]
BLAME = ["awful", "Dull", "clumsy", "boring", "not good"]
FILLER = [f"word{n}" for n in range(60)] + ["the", "film", "isn't", "<br />", "!", "café"]
SMALL = {"train.epochs": 3, "train.batch_size": 64, "optimizer.learning_rate": 0.01}
SMALL |= {"data.group_by": "exact"}  # so that a change to the grouping moves no other test's rows


def reviews(rows=400, seed=0, positive=0.5):
    random = np.random.default_rng(seed)
    labels = (np.arange(rows) < rows * positive).astype(int)
    texts = []
    for label in labels:
        right, wrong = (PRAISE, BLAME) if label else (BLAME, PRAISE)
        words = [*random.choice(FILLER, random.integers(3, 15)), *random.choice(right, 2)]
        words += [*random.choice(wrong, random.integers(0, 3))]
        texts.append(" ".join(random.permutation(words)))
    return texts, labels.tolist()


def write_reviews(path, **options):
    texts, labels = reviews(**options)
    with path.open("w", newline="", encoding="utf-8") as file:
        names = (("negative", "positive")[label] for label in labels)
        csv.writer(file).writerows([("review", "sentiment"), *zip(texts, names, strict=True)])
    return path


def small_config(changes=None):
    return resolve(Config(), SMALL | (changes or {}))


def problem_for(config):
    dataset = dataset_from_texts(*reviews(), config.data)
    return training_data(config.features, dataset)


def train_cohort(configs):
    problem = problem_for(configs[0])
    engine, trials = make_engine(configs, problem), [Trial(config) for config in configs]
    for _ in train_epochs(engine, trials, problem):
        pass
    return engine, trials


def timeless(history):
    return [{name: value for name, value in row.items() if name != "seconds"} for row in history]


def command(*words):
    return [sys.executable, "-m", "imdb_jax.main", *map(str, words)]


def environment(**variables):
    if "JAX_NUM_CPU_DEVICES" in variables:  # a GPU would be chosen before them
        variables["JAX_PLATFORMS"] = "cpu"
    return os.environ | {"PYTHONPATH": str(ROOT)} | variables


def run_command(*words, cwd=None, **variables):
    return subprocess.run(
        command(*words), capture_output=True, text=True, cwd=cwd, env=environment(**variables)
    )


def dataset_from_texts(texts, labels, config):
    return Loader(InMemory.of(texts, labels)).load(config)
