"""A sweep's result in a few sentences."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from imdb_jax.report.sweep_summary import by_rank, score_name
from imdb_jax.sweeps.estimates import excludes_zero, spell

Entry = Mapping[str, Any]

_MOST_NAMED = 5


def verdict(summary: Entry) -> str:
    settings = summary["settings"]
    ranked = [entry for entry in by_rank(settings) if entry["rank"]]
    if not ranked:
        return "Every setting diverged. Lower optimizer.learning_rate."
    best, score = ranked[0], score_name(summary) + " at the last epoch" * (summary["at"] == "last")
    if len(settings) == 1:
        sentences = [f"The validation {score} of {best['label']} is {spell(best['score'])}."]
    else:
        extreme = "lowest" if summary["score"] == "loss" else "highest"
        sentences = [f"The {extreme} validation {score} is with {best['label']}."]
        sentences += _ties(ranked)
    if summary["against"] and best["trials"] > 1:
        sentences += _against(summary, ranked)
    twins = collections.defaultdict(list)
    for entry in ranked:
        twins[tuple(entry["curves"]["val_loss"])].append(entry["label"])
    if same := next((labels for labels in twins.values() if len(labels) > 1), None):
        sentences.append(f"{same[0]} and {same[1]} trained identically: the change had no effect.")
    if diverged := len(settings) - len(ranked):
        sentences.append(
            f"Not ranked, because a trial diverged: {diverged} of {len(settings)} settings."
        )
    return " ".join(sentences)


def _ties(ranked: Sequence[Entry]) -> Iterator[str]:
    best, *others = ranked
    if best["trials"] == 1:
        yield "With one seed no two settings can be told apart: use --seeds 5."
    elif tied := [entry for entry in others if entry["tied_with_best"]]:
        yield f"It cannot be told apart from {_listed(tied)}."
    elif others:
        yield "Every other setting is worse by more than the noise."


def _against(summary: Entry, ranked: Sequence[Entry]) -> Iterator[str]:
    control = next(entry for entry in ranked if entry["label"] == summary["against"])
    apart = [entry for entry in ranked if excludes_zero(entry["difference"])]
    if better := [entry for entry in apart if entry["rank"] < control["rank"]]:
        yield f"Better than {control['label']}: {_listed(better)}."
    if worse := [entry for entry in apart if entry["rank"] > control["rank"]]:
        yield f"Worse than {control['label']}: {_listed(worse)}."
    if not apart:
        yield f"No setting differs from {control['label']} by more than the noise."


def _listed(entries: Sequence[Entry]) -> str:
    labels = [entry["label"] for entry in entries[:_MOST_NAMED]]
    if len(entries) > _MOST_NAMED:
        labels.append(f"and {len(entries) - _MOST_NAMED} more")
    return "; ".join(labels)
