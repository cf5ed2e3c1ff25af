"""The choices by which settings are ranked: the score, the epoch and the control."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from imdb_jax.config import fields
from imdb_jax.config.names import name_of
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError, suggestion
from imdb_jax.scoring import tasks
from imdb_jax.scoring.task import Task
from imdb_jax.sweeps.grid import Setting
from imdb_jax.sweeps.trial_records import Trials, has_diverged, sample


@dataclass(frozen=True)
class Ranking:
    """How to compare settings. None of this changes what is trained."""

    against: str | None = None
    score: str = "loss"
    at: str = "best"

    def __post_init__(self) -> None:
        self._require("score", list(tasks.measures()))
        self._require("at", ["best", "last"])

    def require_score_of(self, task: type[Task]) -> None:
        self._require("score", ["loss", *(measure.name for measure in task.measures)])

    def _require(self, name: str, choices: Sequence[str]) -> None:
        if getattr(self, name) not in choices:
            raise UserError(f"{name} is one of {', '.join(choices)}, not {getattr(self, name)}.")

    @property
    def sign(self) -> int:
        """Times this, lower is better."""
        return tasks.measures()[self.score].sign

    def measure(self, configs: Sequence[Config]) -> str:
        """The loss that trials were selected on, or if they differ in that, a common one."""
        if self.score != "loss":
            return self.score
        is_shared = len(set(map(_objective, configs))) == 1
        is_plain = configs[0].train.loss == "cross_entropy" and not configs[0].data.weight_column
        if is_shared and not is_plain:
            return "objective"
        is_weighted = any(config.train.class_weight != "none" for config in configs)
        return "balanced_loss" if is_weighted else "loss"

    def standings(self, trials: Trials) -> dict[Setting, float]:
        """Mean scores so far, lower being better.

        Folds differ, so only the settings with the most finished trials are compared.
        """
        measure = self.measure([setting.config for setting in trials])
        most = max([1, *map(len, trials.values())])
        return {
            setting: self.sign * float(sample(records, measure, self.at)[:, 0].mean())
            for setting, records in trials.items()
            if len(records) == most and not any(map(has_diverged, records))
        }

    def control(self, settings: Sequence[Setting], base: Config) -> Setting | None:
        """The one setting that `against` names. Of several, the unchanged config is meant."""
        if self.against is None:
            return None
        wanted = str(self.against)
        found = [setting for setting in settings if setting.label == wanted]
        if not found:
            found = [s for s in settings if all(_fits(s, word) for word in wanted.split())]
        if len(found) > 1:
            found = [setting for setting in found if setting.config == base] or found
        if len(found) == 1:
            return found[0]

        labels = [setting.label for setting in found or settings]
        example = f" Name one, as in {labels[0]!r}."
        if found:
            raise UserError(f"--against {wanted} fits several settings.{example}")
        hint = suggestion(wanted, labels) or example
        raise UserError(f"--against {wanted} is not a setting of this sweep.{hint}")


def _objective(config: Config) -> tuple:
    """Equal for configs whose training losses are on one scale."""
    is_factory = ":" in config.train.loss  # whose options may change its scale
    weights = config.train.class_weight, config.data.weight_column
    return config.train.loss, weights, config.options if is_factory else ()


def _fits(setting: Setting, word: str) -> bool:
    """`word` is the config's name, `field=value`, or just the value of a varied field."""
    name, _, typed = word.rpartition("=")
    if name in ("", "config") and setting.name in (typed, name_of(typed)):
        return True
    flat = fields.flatten(setting.config)
    for field in setting.values.keys() & flat.keys():
        if name and not f".{field}".endswith(f".{name}"):
            continue
        if typed == setting.values[field]:
            return True
        with contextlib.suppress(UserError):  # not a value of this field
            if fields.checked(setting.config, field, typed) == flat[field]:
                return True
    return False
