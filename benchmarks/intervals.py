"""Whether a sweep's 95% intervals hold the difference on fresh rows, and how often they decide."""

import argparse
import collections
import functools
import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import simulated
from benchmarks.measuring import Row
from imdb_jax.baseline import network
from imdb_jax.config.schema import Config, DataConfig, FeatureConfig
from imdb_jax.data.dataset import Loader
from imdb_jax.data.examples import Examples
from imdb_jax.data.in_memory import InMemory
from imdb_jax.display import terminal
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.paths import read_json
from imdb_jax.report.sweep_summary import excludes_zero
from imdb_jax.storage import files
from imdb_jax.sweeps import estimates, grid
from imdb_jax.sweeps.runner import train_cohort
from imdb_jax.sweeps.scorecard import BlockScores
from imdb_jax.training.arrays import TrainingData, training_data
from imdb_jax.training.inputs import resolve_config
from imdb_jax.training.loop import make_engine
from imdb_jax.training.trial import Trial
from imdb_jax.training.tuning import HeldOut, Tuning

REPEATS = 5
SAMPLES = {300: 50, 1_000: 36, 2_000: 12, 5_000: 6}  # of each model, by rows
FRESH_ROWS = {300: 1_000, 1_000: 2_000, 2_000: 3_000, 5_000: 4_000}  # new ones for each repeat
CHARACTERS = 600  # of the end of each review, which halves the time
MODELS: dict[str, dict[str, Any]] = {
    "custom": {
        "shared": {},
        "close": {"model.input_dropout": 0.2},
        "distant": {"features.ngrams": 1, "features.subwords_below": 0},
    },
    "baseline": {
        "shared": {"train.batch_size": 64, "train.epochs": 30, "train.early_stop": 3},
        "close": {"model.dropout": 0.1},
        "distant": {"features.vocab_size": 300},
    },
}
PAIRS = ("close", "distant")


def coverage(options: argparse.Namespace) -> Iterator[Row]:
    """Keeps each sample's trials in the output folder, and trains only those that are missing."""
    corpus, samples = Loader().rows(DataConfig(test="")).pool, []
    plan = [(n, m, rows) for rows, count in SAMPLES.items() for n in range(count) for m in MODELS]
    for number, model, rows in sorted(plan, key=lambda sample: sample[0] / SAMPLES[sample[2]]):
        path = options.output / "intervals" / f"{model}-{rows}-{number}.json"
        if not path.exists():
            terminal.say(f"Training {path.stem}.")
            files.write_text(path, json.dumps(sweep_a_sample(corpus, model, rows, number)))
        samples.append(read_json(path))
    yield from tabulate(samples)


def sweep_a_sample(corpus: Examples, model: str, rows: int, number: int) -> dict[str, Any]:
    """For each setting, repeat and score: its value on fresh rows, and what the sweep has."""
    order = np.random.default_rng([rows, number]).permutation(len(corpus))
    own, *fresh = (
        Examples([corpus.texts[row][-CHARACTERS:] for row in part], corpus.labels[part])
        for part in np.split(order, rows + FRESH_ROWS[rows] * np.arange(REPEATS + 1))[:-1]
    )
    loader, changes = Loader(InMemory.of(own.texts, own.labels.tolist())), MODELS[model]

    @functools.cache
    def prepare(features: FeatureConfig, fold: DataConfig) -> tuple[TrainingData, SparseRows]:
        data = training_data(features, loader.load(fold), cache=False)
        return data, data.featurizer.transform(fresh[fold.fold].texts)

    trials = collections.defaultdict(list)
    for name in ("control", *PAIRS):
        first = resolve_config(
            model, changes["shared"] | changes.get(name, {}), InMemory.of(own.texts, own.labels)
        )
        for config in grid.Setting(name, first, model, {}).repeats(REPEATS):
            data, unseen = prepare(config.features, config.data)
            labels = fresh[config.data.fold].labels
            scores, weights = _train(config, data)
            logits = data.task.logits(network.forward(weights, unseen)[0])
            held_out = HeldOut(
                logits, labels, data.featurizer.is_blank(unseen), np.ones(len(labels))
            )
            tuned = Tuning(*scores["tuning"]).outcomes(data.task, held_out)
            truth = {"loss": tuned.losses.mean(), "accuracy": np.mean(tuned.predicted == labels)}
            swept = {"loss": scores["loss"], "accuracy": scores["accuracy"]}
            trials[name].append({score: [truth[score], swept[score]] for score in truth})
    return {"model": model, "rows": rows, "trials": trials}


def _train(config: Config, data: TrainingData) -> tuple[BlockScores, Any]:
    trial, engine, weights = Trial(config), make_engine([config], data), None
    for outcome in train_cohort(engine, [trial], data):
        if trial.best_epoch == len(trial.history):
            weights = engine.weights()
        if outcome:
            return outcome[1]["best"], weights
    raise AssertionError("every trial ends")


def tabulate(samples: list[dict[str, Any]]) -> Iterator[Row]:
    """Each pair is judged as a sweep of two settings would judge it."""
    groups = collections.defaultdict(list)
    for sample, pair, score in itertools.product(samples, PAIRS, ("loss", "accuracy")):
        both = [[trial[score] for trial in sample["trials"][name]] for name in ("control", pair)]
        truth = np.diff([np.mean([fresh for fresh, _ in own]) for own in both])[0]
        scores = np.array([[blocks for _, blocks in own] for own in both])
        found = estimates.differences(scores, 0, folds=True)[1]
        decided = excludes_zero(found)
        outcome = {
            "covers %": 100 * (found["low"] <= truth <= found["high"]),
            "half width": found["high"] - found["mean"],
            "fresh difference": abs(truth),
            "right verdict %": 100 * (decided and found["mean"] * truth > 0),
            "wrong verdict %": 100 * (decided and found["mean"] * truth <= 0),
        }
        for group in ("all", f"{sample['model']}, {pair}", f"{sample['rows']:>5,} rows"):
            groups[score, group].append(outcome)
    for (score, group), outcomes in sorted(groups.items(), reverse=True):
        means = {name: float(np.mean([o[name] for o in outcomes])) for name in outcomes[0]}
        yield {"score": score, "pairs": group, "intervals": len(outcomes), **means}


def ties(_: argparse.Namespace) -> Iterator[Row]:
    """The percentage of simulated sweeps that call any of their equivalent settings worse."""
    random = np.random.default_rng(0)
    for noise in simulated.NOISES:
        row: Row = {"noise": noise}
        for settings, sweeps in ((2, 4_000), (30, 1_000), (324, 400)):
            called = [simulated.any_called_worse(random, settings, noise) for _ in range(sweeps)]
            row[f"{settings} settings"] = 100 * float(np.mean(called))
        yield row
