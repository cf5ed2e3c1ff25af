"""Lets Optuna propose settings, a batch at a time."""

import math
import re
import time
from collections.abc import Iterator
from typing import Any

from imdb_jax.config import fields
from imdb_jax.errors import UserError
from imdb_jax.sweeps import grid
from imdb_jax.sweeps.result import SweepResult
from imdb_jax.sweeps.study import Study

# The same on every machine, so that a rerun gets the same proposals and finds them finished.
BATCH = 8
_STALE_BATCHES = 5  # a search that proposes nothing new for this long has seen its whole space


def run_search(study: Study, most_settings: int | None, minutes: float | None) -> SweepResult:
    if not all(budget is None or budget > 0 for budget in (most_settings, minutes)):
        raise UserError("A search needs a budget above 0.")
    grid.require_room(most_settings or 1, study.seeds)
    left = most_settings or grid.MOST_TRIALS // study.seeds
    deadline = time.monotonic() + 60 * (minutes or math.inf)
    search, stale = Search(study.space), 0
    control = search.control(study.ranking.against)

    def train(settings: list[grid.Setting]) -> int:
        trials = study.add(settings)
        study.claim(trials)
        return study.train(trials)

    with study.working():
        if control:
            train([control])
        while left and stale < _STALE_BATCHES:
            proposals = dict(search.propose())
            new = [s for s in dict.fromkeys(proposals.values()) if s not in study.repeats][:left]
            left, stale = left - len(new), 0 if new else stale + 1
            trained = train(new)
            means = study.ranking.standings(study.finished()) if study.repeats else {}
            for ticket, setting in proposals.items():
                search.tell(ticket, means.get(setting))
            if trained and time.monotonic() > deadline:
                break
        if search.refusal and study.repeats.keys() <= {control}:  # no proposal could be trained
            raise search.refusal
        return study.finish()


class Search:
    """A field's values are a list to choose from, or one range such as `1e-4..1e-1`."""

    def __init__(self, space: grid.Space) -> None:
        try:
            import optuna
        except ImportError as error:
            raise UserError('A search needs Optuna: pip install ".[search]"') from error
        if len(space.grids) != 1:
            raise UserError("A search takes one grid, not a list of them.")
        if not space.varied:
            raise UserError("A search needs a field to vary.")
        self._space, self._grid, self._optuna = space, space.grids[0], optuna
        self.refusal: UserError | None = None  # of the latest impossible proposal
        self._distributions = {name: self._distribution(name) for name in space.varied}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(
            seed=space.base.seed, n_startup_trials=BATCH, constant_liar=True
        )
        self._study = optuna.create_study(sampler=sampler)

    def control(self, against: str | None) -> grid.Setting | None:
        """Proposals are not known beforehand, so only an unchanged config can be the control."""
        if against is not None and against not in self._grid[grid.CONFIG]:
            name = self._grid[grid.CONFIG][0]
            raise UserError(f"A search takes a config as its control, as in --against {name}.")
        return None if against is None else self._space.setting({grid.CONFIG: against})

    def propose(self) -> Iterator[tuple[Any, grid.Setting]]:
        """Yields a batch of tickets and their settings."""
        for _ in range(BATCH):
            ticket = self._study.ask(self._distributions)
            changes = {name: self._value(name, drawn) for name, drawn in ticket.params.items()}
            try:
                yield (
                    ticket,
                    self._space.setting({grid.CONFIG: self._grid[grid.CONFIG][0]} | changes),
                )
            except UserError as conflict:  # each value is valid, but not this combination
                self.refusal = conflict
                self.tell(ticket, None)

    def tell(self, ticket: Any, score: float | None) -> None:
        """Lower is better. None is a setting that diverged or cannot be trained."""
        self._study.tell(ticket, math.inf if score is None else score)

    def _distribution(self, name: str) -> Any:
        listed, kinds = self._grid[name], self._optuna.distributions
        if not (ends := self._range(name)):
            for value in listed if name != grid.CONFIG else ():
                fields.checked(self._space.base, name, value)
            return kinds.CategoricalDistribution(range(len(listed)))
        low, high = (fields.checked(self._space.base, name, end) for end in ends.groups())
        if not (isinstance(low, int | float) and low < high):
            raise UserError(f"{name}={ends[0]} is no range: it needs a number field, low to high.")
        # An option has no declared type but that of its value, so 0..1 may well mean fractions.
        usual = fields.flatten(self._space.base)[name]
        whole = isinstance(low, int) and isinstance(high, int) and not isinstance(usual, float)
        kind = kinds.IntDistribution if whole else kinds.FloatDistribution
        return kind(low, high, log=low > 0 and high >= 10 * low)

    def _range(self, name: str) -> re.Match | None:
        listed = self._grid[name]
        return grid.RANGE.fullmatch(str(listed[0])) if len(listed) == 1 else None

    def _value(self, name: str, drawn: Any) -> Any:
        if not self._range(name):
            return self._grid[name][drawn]
        return float(f"{drawn:.3g}") if isinstance(drawn, float) else drawn
