"""Ranks settings by their trials' records, and says which differences are more than noise."""

import collections
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from imdb_jax.config import fields, values
from imdb_jax.config.names import name_of
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError, suggestion
from imdb_jax.sweeps import estimates
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ledger import Record, row_at

Entry = dict[str, Any]  # a setting, as summary.json holds it
Trials = Mapping[Setting, Sequence[Record]]  # in the same order of repeats for all

_CHOICES = {"score": ("loss", "accuracy", "f1"), "at": ("best", "last")}


@dataclass(frozen=True)
class Ranking:
    """How to compare settings. None of this changes what is trained."""

    against: str | None = None
    score: str = "loss"
    at: str = "best"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise UserError(
                    f"{name} is one of {', '.join(choices)}, not {getattr(self, name)}."
                )

    @property
    def sign(self) -> int:
        """Times this, lower is better."""
        return 1 if self.score == "loss" else -1

    def measure(self, configs: Sequence[Config]) -> str:
        """The loss that trials were selected on, or if they differ in that, a common one."""
        if self.score != "loss":
            return self.score
        # A factory's options may change the scale of its loss.
        objectives = {
            (c.train.loss, c.train.class_weight, ":" in c.train.loss and c.options) for c in configs
        }
        if len(objectives) == 1 and configs[0].train.loss != "cross_entropy":
            return "objective"
        return "balanced_loss" if any(c.train.class_weight != "none" for c in configs) else "loss"

    def control(self, settings: Sequence[Setting], base: Config) -> Setting | None:
        if self.against is None:
            return None
        wanted = str(self.against)
        found = [setting for setting in settings if setting.label == wanted]
        found = found or [s for s in settings if all(_has(s, word) for word in wanted.split())]
        if len(found) > 1:
            found = [setting for setting in found if setting.config == base] or found
        if len(found) == 1:
            return found[0]
        names = [setting.label for setting in found or settings]
        fault = "fits several settings" if found else "is not a setting of this sweep"
        hint = suggestion(wanted, names) if not found else ""
        raise UserError(f"--against {wanted} {fault}.{hint or f' Name one, as in {names[0]!r}.'}")


def _has(setting: Setting, word: str) -> bool:
    """`word` is the config's name, `field=value`, or just the value of a varied field."""
    name, _, typed = word.rpartition("=")
    if name in ("", "config") and setting.name in (typed, name_of(typed)):
        return True
    flat = fields.flatten(setting.config)
    for field in setting.values.keys() & flat.keys():
        with contextlib.suppress(UserError):
            if (not name or f".{field}".endswith(f".{name}")) and (
                typed == setting.values[field]
                or fields.checked(setting.config, field, typed) == flat[field]
            ):
                return True
    return False


def sample(records: Sequence[Record], measure: str, at: str, blocks: bool = True) -> np.ndarray:
    """For `estimates`. Format 1 kept only histories, which say nothing of single rows."""
    if blocks and all("scores" in record for record in records):
        return np.array([record["scores"][at][measure] for record in records])
    if measure == "f1":
        raise UserError("This sweep is from an earlier release, which kept no F1. Start a new one.")
    rows = [row_at(record, at) for record in records]
    column = f"val_{measure}" if measure in ("loss", "accuracy") else "val_objective"
    return np.array([[row.get(column, row["val_loss"])] for row in rows])


def analyse(trials: Trials, ranking: Ranking, base: Config) -> dict[str, Any]:
    """The part of summary.json that follows from the records."""
    settings, records = list(trials), [record for own in trials.values() for record in own]
    control = ranking.control(settings, base)
    measure, at = ranking.measure([setting.config for setting in settings]), ranking.at
    blocks = all("scores" in record for record in records)
    folds = any(len({r["config"]["data"].get("fold") for r in own}) > 1 for own in trials.values())
    entries = {setting: _entry(setting, own) for setting, own in trials.items()}
    ranked = [setting for setting in settings if not entries[setting]["diverged"]]

    samples = {setting: sample(trials[setting], measure, at, blocks) for setting in ranked}
    ranked.sort(key=lambda setting: ranking.sign * samples[setting][:, 0].mean())
    reference = ranked.index(control) if control in ranked else None
    compared = _compare([samples[setting] for setting in ranked], 0, reference, folds)
    for rank, (setting, figures) in enumerate(zip(ranked, compared, strict=True), start=1):
        own = trials[setting]
        for name in ("loss", "accuracy", "f1")[: 2 + blocks]:
            figures[f"val_{name}"] = estimates.estimate(sample(own, name, at, blocks), folds=folds)
        gaps = sample(own, "loss", at, blocks)
        rows = [row_at(record, at) for record in own]  # as trained, before any calibration
        gaps[:, 0] = [row["val_loss"] - row["loss"] for row in rows]
        entries[setting] |= figures | {"rank": rank, "gap": estimates.estimate(gaps, folds=folds)}
    if ranked and all(at in record.get("test", ()) for s in ranked for record in trials[s]):
        tests = _test([trials[setting] for setting in ranked], measure, at, reference or 0)
        for setting, test in zip(ranked, tests, strict=True):
            entries[setting]["test"] = test

    effects = (_effect(name, samples, ranking.sign, folds) for name in settings[0].values)
    return {
        "score": ranking.score,
        "measure": measure,
        "at": at,
        "against": control.label if reference is not None and control else None,
        "covers": "folds" if blocks and folds else "rows" if blocks else "seeds",
        "settings": list(entries.values()),
        "effects": [effect for effect in effects if effect],
    }


def _compare(
    samples: Sequence[np.ndarray], best: int, control: int | None, folds: bool
) -> list[Entry]:
    if not len(samples):
        return []
    stacked = np.array(samples)
    behind = estimates.differences_from_best(stacked, best, folds=folds)
    chosen = behind if control is None else estimates.differences(stacked, control, folds=folds)
    if control == best:  # a pair has one interval, so that no two statements disagree
        behind = chosen
    elif control is not None:
        behind[control] = estimates.negated(chosen[best])

    def is_tied(index: int) -> bool | None:
        if behind[index]["low"] is None:
            return None
        # What is clearly worse than the control is worse than the best too.
        loses = control is not None and index > control and estimates.excludes_zero(chosen[index])
        return not (loses or estimates.excludes_zero(behind[index]))

    return [
        {
            "score": estimates.estimate(own, folds=folds),
            "difference": chosen[index],
            "from_best": behind[index],
            "tied_with_best": is_tied(index),
        }
        for index, own in enumerate(samples)
    ]


def _entry(setting: Setting, records: Sequence[Record]) -> Entry:
    diverged = [record["status"] == "diverged" for record in records]
    # Past the shortest trial, a mean would jump whenever another one stopped.
    epochs = min(len(r["history"]) - lost for r, lost in zip(records, diverged, strict=True))
    unranked = ("rank", "score", "difference", "from_best", "tied_with_best")
    return {
        "label": setting.label,
        "values": {name: _spell(value) for name, value in setting.values.items()},
        "trials": len(records),
        "diverged": sum(diverged),
        "best_epoch": float(np.mean([record["best_epoch"] for record in records])),
        **dict.fromkeys((*unranked, "val_loss", "val_accuracy", "val_f1", "gap", "test")),
        "curves": {
            name: np.mean(
                [[row[name] for row in r["history"][:epochs]] for r in records], 0
            ).tolist()
            for name in ("loss", "val_loss")
        },
    }


def _test(trials: Sequence[Sequence[Record]], measure: str, at: str, reference: int) -> list[Entry]:
    """Validation chose the reference, so on these rows it counts as named beforehand."""
    samples = {
        name: np.array([[record["test"][at][stored] for record in own] for own in trials])
        for name, stored in {"score": measure, **{n: n for n in _CHOICES["score"]}}.items()
    }
    differences = estimates.differences(samples["score"], reference, folds=False)
    return [
        {name: estimates.estimate(samples[name][index]) for name in samples} | {"difference": gap}
        for index, gap in enumerate(differences)
    ]


def _effect(name: str, samples: Mapping[Setting, np.ndarray], sign: int, folds: bool) -> Any:
    """Averages each level over those values of the other fields at which every level was ranked."""
    by_others: dict[tuple, dict[Any, np.ndarray]] = collections.defaultdict(dict)
    for setting, own in samples.items():
        others = dict(setting.values)
        level = others.pop(name)
        by_others[tuple(others.values())][level] = own
    levels = list(dict.fromkeys(setting.values[name] for setting in samples))
    complete = [group for group in by_others.values() if len(group) == len(levels)]
    if len(levels) < 2 or not complete:
        return None
    means = [np.mean([group[level] for group in complete], axis=0) for level in levels]
    best = int(np.argmin([sign * mean[:, 0].mean() for mean in means]))
    compared = zip(levels, _compare(means, best, None, folds), strict=True)
    return {
        "field": name,
        "levels": [
            {"value": _spell(level), "score": own["score"], "difference": own["difference"]}
            for level, own in compared
        ],
    }


def _spell(value: Any) -> str:
    """An option that a setting's config lacks is None."""
    return "" if value is None else values.spell(value)
