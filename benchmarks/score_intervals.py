"""How often the 95% intervals of a single run hold the score of a much larger sample."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from imdb_jax.scoring import classification, metrics, paired
from imdb_jax.scoring.scores import Interval, Scores

Shares = dict[str, float | str]

POPULATION = 200_000
# The size of each group of related rows.
GROUPS = {
    "2 of 100": [100] * 2,
    "3 of 100": [100] * 3,
    "5 of 100": [100] * 5,
    "10 of 50": [50] * 10,
    "50 of 10": [10] * 50,
    "1 of 400, 10 of 10": [400] + [10] * 10,
    "1 of 200, 300 alone": [200] + [1] * 300,
    "5 of 100, 100 alone": [100] * 5 + [1] * 100,
    "30, from 200 down to 6": [200 // rank for rank in range(1, 31)],
}
# The class shares, how far apart the classes lie, and how overconfident the model is.
MODELS = {
    "two even classes": ([1, 1], 1.7, 1),
    "overconfident": ([1, 1], 1.7, 3),
    "2% positives": ([49, 1], 2.1, 1),
    "6 uneven classes": ([30, 25, 20, 15, 8, 2], 2.7, 1),
    "77 classes": ([1] * 77, 3.8, 1),
}


def population(
    name: str, rows: int = POPULATION
) -> tuple[classification.Classification, metrics.Outcomes]:
    """Simulated rows, with the logits that Bayes' rule gives for normal evidence."""
    random = np.random.default_rng(0)
    labels = random.choice(len(_shares(name)), rows, p=_shares(name))
    noise = random.standard_normal((rows, len(_shares(name))), np.float32)
    return _task(name), _outcomes(name, labels, noise)


def covered(
    task: classification.Classification, everyone: metrics.Outcomes, rows: int, samples: int
) -> Shares:
    """For each score, the share of its intervals that hold the population's value."""
    picks = np.random.default_rng(1).integers(len(everyone.labels), size=(samples, rows))
    drawn = (metrics.Outcomes(*(column[picked] for column in everyone)) for picked in picks)
    return _holding(task.summarize(everyone), map(task.summarize, drawn))


def covered_in_groups(name: str, sizes: list[int], likeness: float, samples: int) -> Shares:
    """The same, where `likeness` is the share of labels and of noise that a group has in common.

    Two equally good models are also compared: they should differ (p < 0.05) in 5% of the samples.
    """
    task, everyone = population(name, POPULATION // 4)
    random, shares = np.random.default_rng(1), _shares(name)
    groups = np.repeat(np.arange(len(sizes)), sizes)

    def noise() -> np.ndarray:
        common, own = (random.standard_normal((n, len(shares))) for n in (len(sizes), len(groups)))
        return likeness**0.5 * common[groups] + (1 - likeness) ** 0.5 * own

    scores, compared = [], []
    for _ in range(samples):
        common, own = (random.choice(len(shares), n, p=shares) for n in (len(sizes), len(groups)))
        labels = np.where(random.random(len(groups)) < likeness, common[groups], own)
        first, second = (_outcomes(name, labels, noise()) for _ in range(2))
        scores.append(task.summarize(first, groups))
        compared.append(paired.differences(first, second, groups))
    return _holding(task.summarize(everyone), scores) | {
        "loss difference": _share_within(0, [c["loss_difference_interval"] for c in compared]),
        "p >= 0.05": float(np.mean([c["p_value"] >= 0.05 for c in compared])),
    }


def _shares(name: str) -> np.ndarray:
    return np.array(MODELS[name][0]) / sum(MODELS[name][0])


def _task(name: str) -> classification.Classification:
    return classification.for_classes([str(label) for label in range(len(_shares(name)))])


def _outcomes(name: str, labels: np.ndarray, noise: np.ndarray) -> metrics.Outcomes:
    _, distance, confidence = MODELS[name]
    evidence = noise + distance * (labels[:, None] == np.arange(noise.shape[1]))
    logits = confidence * (distance * evidence + np.log(_shares(name)))
    return _task(name).outcomes(np.diff(logits)[:, 0] if noise.shape[1] == 2 else logits, labels)


def _holding(truth: Scores, samples: Iterable[Scores]) -> Shares:
    drawn = list(samples)
    values = {
        "loss": (truth["loss"], [each["loss_interval"] for each in drawn]),
        "accuracy": (truth["accuracy"], [each["accuracy_interval"] for each in drawn]),
        "f1": (truth["classes"][1]["f1"], [each["classes"][1]["f1_interval"] for each in drawn]),
        "macro f1": (truth["macro_f1"], [each["macro_f1_interval"] for each in drawn]),
    }
    return {name: _share_within(*pair) for name, pair in values.items()}


def _share_within(value: float | None, found: Sequence[Interval | None]) -> float | str:
    held = [low <= value <= high for low, high in filter(None, found) if value is not None]
    return float(np.mean(held)) if held else "none"


def suite(_: object) -> Iterator[dict[str, Any]]:
    for name in MODELS:
        task, everyone = population(name)
        for rows in (100, 500, 3_000):
            yield {"model": name, "rows": rows, **covered(task, everyone, rows, 1_000)}


def grouped_suite(_: object) -> Iterator[dict[str, Any]]:
    for name in ("two even classes", "6 uneven classes"):
        for layout, sizes in GROUPS.items():
            for likeness in (0.05, 0.3, 0.9):
                shares = covered_in_groups(name, sizes, likeness, 1_000)
                yield {"model": name, "groups": layout, "likeness": likeness, **shares}
