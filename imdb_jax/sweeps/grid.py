"""From the fields to vary to the settings to train."""

import itertools
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imdb_jax import files
from imdb_jax.config import fields, values
from imdb_jax.config.loading import resolve
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError

Grid = Mapping[str, Sequence[Any]]

MOST_TRIALS = 100_000
RANGE = re.compile(r"([-+\d.eE]+?)\.\.([-+\d.eE]+)")  # for a search

_CANNOT_VARY = {
    "seed": "use --seeds",
    "data.test": "trials are not scored on the test split",
    "train.refit": "a refitted model has no validation figure to rank",
    "train.checkpoint_seconds": "it changes no result",
}


@dataclass(frozen=True)
class Setting:
    label: str
    config: Config

    def trials(self, seeds: int) -> list[Config]:
        first = self.config.seed
        return [fields.override(self.config, {"seed": first + index}) for index in range(seeds)]


def parse_grids(flags: Sequence[str]) -> list[Grid]:
    """Each flag is `field=a,b` or a JSON file of one grid or a list of them. All are crossed."""
    grids: list[dict[str, Any]] = [{}]
    for flag in flags:
        name, equals, listed = flag.partition("=")
        if Path(flag).suffix == ".json" and not (equals and name in fields.FIELDS):
            loaded = files.read_json(Path(flag))
            parts = loaded if isinstance(loaded, list) else [loaded]
            if not all(isinstance(part, dict) for part in parts):
                raise UserError(f'{flag} must hold a grid, as in {{"model.dropout": [0, 0.5]}}.')
        elif equals:
            parts = [{name.removeprefix("config."): values.split_list(listed)}]
        else:
            raise UserError(f"--vary takes FIELD=A,B or a .json file, not {flag!r}.")
        for grid, part in itertools.product(grids, parts):
            if twice := grid.keys() & part.keys():
                raise UserError(f"{min(twice)} is varied twice. List its values in one --vary.")
        grids = [grid | part for grid in grids for part in parts]
    return list(grids)


def check(grids: Sequence[Grid]) -> None:
    if not any(grids):
        raise UserError("A sweep needs a field to vary.")
    for name, listed in itertools.chain.from_iterable(grid.items() for grid in grids):
        if name in _CANNOT_VARY:
            raise UserError(f"A sweep cannot vary {name}: {_CANNOT_VARY[name]}.")
        if isinstance(listed, str) or not hasattr(listed, "__len__") or not len(listed):
            raise UserError(f"{name} needs a list of one or more values, not {listed!r}.")


def require_room(settings: int, seeds: int) -> None:
    if not isinstance(seeds, numbers.Integral) or seeds < 1:
        raise UserError(f"seeds is a count, and a sweep needs at least one seed, not {seeds}.")
    if (trials := settings * seeds) > MOST_TRIALS:
        raise UserError(
            f"{settings:,} settings with {seeds:,} seeds make {trials:,} trials, or "
            f"{trials / 3600:,.0f} hours at a second each. The limit is {MOST_TRIALS:,}. "
            "Vary less, or search the space with --trials."
        )


def expand(base: Config, grids: Sequence[Grid], seeds: int) -> list[Setting]:
    require_room(sum(math.prod(map(len, grid.values())) for grid in grids), seeds)
    distinct: dict[Config, Setting] = {}
    for grid in grids:
        for combination in itertools.product(*grid.values()):
            new = setting(base, dict(zip(grid, combination, strict=True)))
            distinct.setdefault(new.config, new)
    return list(distinct.values())


def setting(base: Config, changes: Mapping[str, Any]) -> Setting:
    for name, value in changes.items():
        if RANGE.fullmatch(str(value)):
            raise UserError(f"{name}={value} is a range, which needs --trials or --minutes.")
        fields.checked(base, name, value)
    try:
        config = resolve(base, changes)
    except UserError as conflict:
        named = " ".join(f"{name}={values.spell(value)}" for name, value in changes.items())
        raise UserError(
            f"With {named}: {conflict}\nA JSON list of grids can leave it out."
        ) from None
    if config.train.continue_from:
        raise UserError("A sweep trains from scratch, so it cannot use train.continue_from.")
    flat = fields.flatten(config)
    parts = [f"{_short(name)}={values.spell(flat[name])}" for name in changes]
    return Setting(" ".join(parts) or "unchanged", config)


def _short(name: str) -> str:
    last = name.rpartition(".")[2]
    return name if last in ("name", "factory") else last
