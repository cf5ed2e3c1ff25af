"""Each varied field's effect: the mean score at each of its values, over the other fields."""

import collections
import math
from collections.abc import Collection, Hashable, Mapping

import numpy as np

from imdb_jax.report.sweep_summary import Effect, Level
from imdb_jax.sweeps.comparison import compare
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.short_names import spelled


def is_full_grid(settings: Collection[Setting]) -> bool:
    """Whether every combination of values occurs.

    If not, a level is averaged over some of its settings only, and may look good for that alone.
    """
    combinations = {tuple(setting.values.values()) for setting in settings}
    levels = [set(column) for column in zip(*combinations, strict=True)]
    return len(combinations) == math.prod(map(len, levels))


def effect(
    name: str,
    samples: Mapping[Setting, np.ndarray],
    ranked: list[Setting],
    *,
    sign: int,
    folds: bool,
) -> Effect | None:
    """`samples` and `ranked` are as for `compare`. Neither has the settings that diverged."""

    def others(setting: Setting) -> tuple:
        return tuple(value for field, value in setting.values.items() if field != name)

    groups: dict[tuple, dict[Hashable, np.ndarray]] = collections.defaultdict(dict)
    for setting, own in samples.items():
        groups[others(setting)][setting.values[name]] = own
    levels = list(dict.fromkeys(setting.values[name] for setting in samples))
    # Where one level diverged, none counts, so that all are averaged over the same.
    ranked_groups = dict.fromkeys(map(others, ranked))
    complete = [key for key in ranked_groups if len(groups[key]) == len(levels)]
    wanted = {setting.values[name] for setting in ranked}
    shown = [level for level in levels if level in wanted]
    if len(shown) < 2 or others(ranked[0]) not in complete:
        return None

    means = {level: np.mean([groups[key][level] for key in complete], axis=0) for level in levels}
    order = sorted(shown, key=lambda level: sign * means[level][:, 0].mean())
    found = compare(means, order, None, folds=folds)
    scored = [
        Level(value=spelled(level), score=found[level].score, difference=found[level].difference)
        for level in shown
    ]
    return Effect(field=name, levels=scored)
