"""From the trials' records to a sweep's summary."""

from collections.abc import Sequence
from typing import Literal, cast

import numpy as np

from imdb_jax.config import fields
from imdb_jax.report.sweep_summary import About, Effect, Entry, Estimate, Summary, TestScores
from imdb_jax.scoring import tasks
from imdb_jax.sweeps import effects, estimates
from imdb_jax.sweeps.comparison import Comparison, compare
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.ranking import Ranking
from imdb_jax.sweeps.short_names import spelled
from imdb_jax.sweeps.trial_records import (
    Record,
    Trials,
    fold_of,
    has_diverged,
    is_tested,
    row_at,
    sample,
    sample_on_test,
)
from imdb_jax.sweeps.verdict import verdict

_CONTROL_DIVERGED = "The control diverged, so differences are from the best."


def summarize(about: About, trials: Trials, shown: Sequence[Setting], ranking: Ranking) -> Summary:
    """Ranks the `shown` settings. The intervals allow for all that were tried."""
    task = tasks.of_record(about)
    ranking.require_score_of(task)
    analysis = _Analysis(trials, shown, ranking, [measure.name for measure in task.measures])
    control = ranking.control(shown, fields.from_dict(about["base_config"]))
    cautions = about["cautions"]
    if control and control not in analysis.ranked:
        control, cautions = None, [*cautions, _CONTROL_DIVERGED]
    summary: Summary = {
        **about,
        "score": ranking.score,
        "measure": analysis.measure,
        "at": ranking.at,
        "against": control.label if control else None,
        "covers": analysis.covers,
        "settings": analysis.entries(control),
        "effects": analysis.effects(),
        "verdict": "",
        "winner": None,
    }
    summary["verdict"] = " ".join([verdict(summary), *cautions])
    return summary


class _Analysis:
    def __init__(
        self, trials: Trials, shown: Sequence[Setting], ranking: Ranking, measures: Sequence[str]
    ) -> None:
        self._measures = measures
        self._trials, self._shown, self._at, self._sign = trials, shown, ranking.at, ranking.sign
        self._folds = any(len(set(map(fold_of, own))) > 1 for own in trials.values())
        self._has_blocks = all("scores" in record for own in trials.values() for record in own)
        self.measure = ranking.measure([setting.config for setting in shown])
        self._samples = {
            setting: sample(records, self.measure, self._at)
            for setting, records in trials.items()
            if not any(map(has_diverged, records))
        }
        self.ranked = sorted(
            (setting for setting in shown if setting in self._samples),
            key=lambda setting: self._sign * self._samples[setting][:, 0].mean(),
        )

    @property
    def covers(self) -> Literal["folds", "rows", "seeds"]:
        if not self._has_blocks:
            return "seeds"
        return "folds" if self._folds else "rows"

    def entries(self, control: Setting | None) -> list[Entry]:
        entries = {s: _unranked(s, self._trials[s], self._measures) for s in self._shown}
        if self.ranked:
            compared = compare(self._samples, self.ranked, control, folds=self._folds)
            tests = self._tests(control or self.ranked[0])
            for rank, setting in enumerate(self.ranked, start=1):
                entries[setting].update({"rank": rank, "test": tests.get(setting)})
                self._add_figures(entries[setting], self._trials[setting], compared[setting])
        return list(entries.values())

    def effects(self) -> list[Effect]:
        if not (self.ranked and effects.is_full_grid(self._shown)):
            return []
        found = (
            effects.effect(name, self._samples, self.ranked, sign=self._sign, folds=self._folds)
            for name in self.ranked[0].values
        )
        return [effect for effect in found if effect]

    def _add_figures(self, entry: Entry, records: Sequence[Record], found: Comparison) -> None:
        def estimate(measure: str) -> Estimate:
            return estimates.estimate(sample(records, measure, self._at), folds=self._folds)

        gaps = sample(records, "loss", self._at)
        rows = [row_at(record, self._at) for record in records]  # as trained, before calibration
        gaps[:, 0] = [row["val_loss"] - row["loss"] for row in rows]
        entry.update(
            {
                "score": found.score,
                "difference": found.difference,
                "from_best": found.from_best,
                "tied_with_best": found.tied_with_best,
                "val_loss": estimate("loss"),
                "gap": estimates.estimate(gaps, folds=self._folds),
            }
        )
        # Format 1 kept only histories, which follow the first measure.
        for name in self._measures if self._has_blocks else self._measures[:1]:
            cast(dict, entry)[f"val_{name}"] = estimate(name)

    def _tests(self, reference: Setting) -> dict[Setting, TestScores]:
        """Validation chose the reference, so on these rows it counts as named beforehand."""
        settings, at = list(self._samples), self._at
        if not all(is_tested(record, at) for s in settings for record in self._trials[s]):
            return {}

        def own(setting: Setting, measure: str) -> np.ndarray:
            return sample_on_test(self._trials[setting], measure, at)

        samples = np.array([own(setting, self.measure) for setting in settings])
        differences = estimates.differences(samples, settings.index(reference), folds=False)

        def scores(setting: Setting, difference: Estimate) -> TestScores:
            measures = {"score": self.measure} | {name: name for name in ("loss", *self._measures)}
            found = {key: estimates.estimate(own(setting, name)) for key, name in measures.items()}
            return cast(TestScores, found | {"difference": difference})

        return dict(zip(settings, map(scores, settings, differences), strict=True))


def _unranked(setting: Setting, records: Sequence[Record], measures: Sequence[str]) -> Entry:
    figures = "rank", "score", "difference", "from_best", "tied_with_best", "val_loss"
    entry = {
        "label": setting.label,
        "values": {name: spelled(value) for name, value in setting.values.items()},
        "trials": len(records),
        "diverged": sum(map(has_diverged, records)),
        "best_epoch": float(np.mean([record["best_epoch"] for record in records])),
        **dict.fromkeys([*figures, *(f"val_{name}" for name in measures), "gap", "test"]),
        "curves": {name: _mean_curve(records, name) for name in ("loss", "val_loss")},
    }
    return cast(Entry, entry)


def _mean_curve(records: Sequence[Record], column: str) -> list[float]:
    """Up to the shortest trial's end. Past that, a mean would jump whenever another one stopped."""
    histories = [r["history"][:-1] if has_diverged(r) else r["history"] for r in records]
    epochs = min(map(len, histories))
    curves = [[row[column] for row in history[:epochs]] for history in histories]
    return np.mean(curves, axis=0).tolist()
