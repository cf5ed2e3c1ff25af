"""How often the 95% intervals of a single run hold the score of a much larger sample."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from imdb_jax.scoring import metrics, summaries, tasks

POPULATION = 200_000
# The class shares, how far apart the classes lie, and how overconfident the model is.
MODELS = {
    "two even classes": ([1, 1], 1.7, 1),
    "overconfident": ([1, 1], 1.7, 3),
    "2% positives": ([49, 1], 2.1, 1),
    "6 uneven classes": ([30, 25, 20, 15, 8, 2], 2.7, 1),
    "77 classes": ([1] * 77, 3.8, 1),
}


def population(name: str, rows: int = POPULATION) -> tuple[tasks.Task, metrics.Outcomes]:
    """Simulated rows, with the logits that Bayes' rule gives for normal evidence."""
    sizes, distance, confidence = MODELS[name]
    random, shares = np.random.default_rng(0), np.array(sizes) / sum(sizes)
    labels = random.choice(len(shares), rows, p=shares)
    evidence = random.standard_normal((rows, len(shares)), np.float32)
    evidence[np.arange(rows), labels] += distance
    logits = confidence * (distance * evidence + np.log(shares, dtype=np.float32))
    task = tasks.for_classes([str(label) for label in range(len(shares))])
    return task, task.outcomes(np.diff(logits)[:, 0] if len(shares) == 2 else logits, labels)


def covered(
    task: tasks.Task, everyone: metrics.Outcomes, rows: int, samples: int
) -> dict[str, Any]:
    """For each score, the share of its intervals that hold the population's value."""

    def shown(outcomes: metrics.Outcomes) -> dict[str, Any]:
        scores = task.summarize(outcomes)
        return scores | summaries.featured(scores, 1)

    truth, random = shown(everyone), np.random.default_rng(1)
    hits: dict[str, list[bool]] = {"loss": [], "accuracy": [], "f1": []}
    for picked in random.integers(len(everyone.labels), size=(samples, rows)):
        scores = shown(metrics.Outcomes(*(column[picked] for column in everyone)))
        for name, found in hits.items():
            if ends := scores[f"{name}_interval"]:
                found.append(ends[0] <= truth[name] <= ends[1])
    return {name: float(np.mean(found)) if found else "none" for name, found in hits.items()}


def suite(_: object) -> Iterator[dict[str, Any]]:
    for name in MODELS:
        task, everyone = population(name)
        for rows in (100, 500, 3_000):
            yield {"model": name, "rows": rows, **covered(task, everyone, rows, 1_000)}
