"""Ranks settings, with 95% intervals over seeds."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from imdb_jax.config import fields, values
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ledger import Record, best_row

Estimate = dict[str, Any]  # mean, low, high; one seed gives no low or high
Entry = dict[str, Any]  # a setting, as summary.json holds it

_MOST_NAMED = 5


def estimate(samples: Sequence[float] | np.ndarray) -> Estimate:
    """The mean and its Student's t interval."""
    count, mean = len(samples), float(np.mean(samples))
    if count < 2:
        return {"mean": mean, "low": None, "high": None}
    half = float(stdtrit(count - 1, 0.975) * np.std(samples, ddof=1) / count**0.5)
    return {"mean": mean, "low": mean - half, "high": mean + half}


def spell(estimate: Estimate | None, form: str = ".4f", scale: float = 1) -> str:
    if estimate is None:
        return "-"
    mean, high = estimate["mean"], estimate["high"]
    margin = "" if high is None else f" ± {(high - mean) * scale:{form.lstrip('+')}}"
    return f"{mean * scale:{form}}{margin}"


def analyse(
    settings: Sequence[Setting], records: Sequence[Sequence[Record]], varied: Sequence[str]
) -> dict[str, Any]:
    """`records[i]` are the trials of `settings[i]`, in the same order of seeds for all."""
    entries = [_entry(*pair, varied) for pair in zip(settings, records, strict=True)]
    losses = {
        index: _at_best(trials, "val_loss")
        for index, trials in enumerate(records)
        if not entries[index]["diverged"]
    }
    ranking = sorted(losses, key=lambda index: losses[index].mean())
    for rank, index in enumerate(ranking, start=1):
        # Trials with one seed share batches and often weights, so pairing removes shared noise.
        difference = estimate(losses[index] - losses[ranking[0]])
        tied = None if difference["low"] is None else difference["low"] <= 0
        entries[index] |= {"rank": rank, "difference": difference, "tied_with_best": tied}
    effects = [_effect(name, entries, losses) for name in varied]
    return {
        "settings": entries,
        "effects": [effect for effect in effects if effect],
        "verdict": _verdict([entries[index] for index in ranking], len(entries)),
    }


def _at_best(trials: Sequence[Record], column: str) -> np.ndarray:
    return np.array([best_row(trial)[column] for trial in trials])


def _entry(setting: Setting, trials: Sequence[Record], varied: Sequence[str]) -> Entry:
    flat = fields.flatten(setting.config)
    diverged = sum(trial["status"] == "diverged" for trial in trials)
    # Past the shortest trial, a mean would jump whenever another one stopped.
    epochs = min(len(trial["history"]) - (trial["status"] == "diverged") for trial in trials)
    entry = {
        "label": setting.label,
        "values": {name: values.spell(flat[name]) for name in varied},
        "trials": len(trials),
        "diverged": diverged,
        "best_epoch": float(np.mean([trial["best_epoch"] for trial in trials])),
        "curves": {
            name: np.mean(
                [[row[name] for row in t["history"][:epochs]] for t in trials], 0
            ).tolist()
            for name in ("loss", "val_loss")
        },
        **dict.fromkeys(
            ("rank", "val_loss", "val_accuracy", "gap", "difference", "tied_with_best")
        ),
    }
    if diverged:
        return entry
    return entry | {
        "val_loss": estimate(_at_best(trials, "val_loss")),
        "val_accuracy": estimate(_at_best(trials, "val_accuracy")),
        "gap": estimate(_at_best(trials, "val_loss") - _at_best(trials, "loss")),
    }


def _effect(name: str, entries: Sequence[Entry], losses: dict[int, np.ndarray]) -> Entry | None:
    """Averages each level over those values of the other fields at which every level was ranked."""
    by_others: dict[tuple, dict[str, np.ndarray]] = collections.defaultdict(dict)
    for index, loss in losses.items():
        others = dict(entries[index]["values"])
        level = others.pop(name)
        by_others[tuple(others.values())][level] = loss
    levels = list(dict.fromkeys(entries[index]["values"][name] for index in losses))
    complete = [group for group in by_others.values() if len(group) == len(levels)]
    if len(levels) < 2 or not complete:
        return None
    means = {level: np.mean([group[level] for group in complete], axis=0) for level in levels}
    return {
        "field": name,
        "levels": [{"value": v, "val_loss": estimate(m)} for v, m in means.items()],
    }


def _verdict(ranked: Sequence[Entry], settings: int) -> str:
    if not ranked:
        return "Every setting diverged. Lower optimizer.learning_rate."
    best, *others = ranked
    tied = [entry["label"] for entry in others if entry["tied_with_best"]]
    sentences = [f"The lowest validation loss is with {best['label']}."]
    if best["trials"] == 1:
        sentences.append("With one seed no two settings can be told apart: use --seeds 3 or more.")
    elif tied:
        more = f"; and {len(tied) - _MOST_NAMED} more" if len(tied) > _MOST_NAMED else ""
        sentences.append(f"It cannot be told apart from {'; '.join(tied[:_MOST_NAMED])}{more}.")
    elif others:
        sentences.append("Every other setting is worse by more than the noise between seeds.")
    twins = collections.defaultdict(list)
    for entry in ranked:
        twins[tuple(entry["curves"]["val_loss"])].append(entry["label"])
    if same := next((labels for labels in twins.values() if len(labels) > 1), None):
        sentences.append(f"{same[0]} and {same[1]} trained identically: the change had no effect.")
    if diverged := settings - len(ranked):
        sentences.append(
            f"Not ranked, because a trial diverged: {diverged} of {settings} settings."
        )
    return " ".join(sentences)
