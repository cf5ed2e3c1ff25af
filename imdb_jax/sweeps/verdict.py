"""A sweep's result in a few sentences."""

import collections
from collections.abc import Iterator, Sequence

from imdb_jax.report.sweep_summary import Entry, Summary, by_rank, estimate_of, excludes_zero
from imdb_jax.report.sweep_wording import ranked_by, score_name
from imdb_jax.scoring import tasks
from imdb_jax.sweeps.estimates import spell

_MOST_NAMED = 5


def verdict(summary: Summary) -> str:
    settings = summary["settings"]
    ranked = [entry for entry in by_rank(settings) if entry["rank"]]
    if not ranked:
        return "Every setting diverged. Lower optimizer.learning_rate."
    best, score = ranked[0], score_name(summary)
    if summary["at"] == "last":
        score += " at the last epoch"
    if len(settings) == 1:
        sentences = [f"The validation {score} of {best['label']} is {spell(best['score'])}."]
    else:
        extreme = "lowest" if ranked_by(summary).sign > 0 else "highest"
        sentences = [f"The {extreme} validation {score} is with {best['label']}."]
        sentences += _ties(ranked)
    if summary["against"] and best["trials"] > 1:
        sentences += _against(summary["against"], ranked)
    if summary["score"] == "f1" and "f1_of" in summary:
        sentences.append(f"Each F1 is that of the class {summary['f1_of']}.")
    if same := _twins(ranked):
        sentences.append(f"{same[0]} and {same[1]} trained identically: the change had no effect.")
    if diverged := len(settings) - len(ranked):
        sentences.append(
            f"Not ranked, because a trial diverged: {diverged} of {len(settings)} settings."
        )
    return " ".join(sentences)


def _twins(ranked: Sequence[Entry]) -> list[str]:
    """The labels of settings with the same curve and the same scores.

    Calibration and thresholds come after training, so they change only the scores.
    """
    alike = collections.defaultdict(list)
    for entry in ranked:
        scores = [entry["score"], *(estimate_of(entry, f"val_{n}") for n in tasks.measures())]
        means = [score["mean"] for score in scores if score]
        alike[(*entry["curves"]["val_loss"], *means)].append(entry["label"])
    return next((labels for labels in alike.values() if len(labels) > 1), [])


def _ties(ranked: Sequence[Entry]) -> Iterator[str]:
    best, *others = ranked
    if best["trials"] == 1:
        yield "With one seed no two settings can be told apart: use --seeds 5."
    elif tied := [entry for entry in others if entry["tied_with_best"]]:
        yield f"It cannot be told apart from {_listed(tied)}."
    elif others:
        yield "Every other setting is worse by more than the noise."


def _against(control: str, ranked: Sequence[Entry]) -> Iterator[str]:
    place = [entry["label"] for entry in ranked].index(control)
    better, worse = (
        [entry for entry in side if excludes_zero(entry["difference"])]
        for side in (ranked[:place], ranked[place + 1 :])
    )
    if better:
        yield f"Better than {control}: {_listed(better)}."
    if worse:
        yield f"Worse than {control}: {_listed(worse)}."
    if not (better or worse):
        yield f"No setting differs from {control} by more than the noise."


def _listed(entries: Sequence[Entry]) -> str:
    labels = [entry["label"] for entry in entries[:_MOST_NAMED]]
    if len(entries) > _MOST_NAMED:
        labels.append(f"and {len(entries) - _MOST_NAMED} more")
    return "; ".join(labels)
