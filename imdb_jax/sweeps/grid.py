"""From the fields to vary to the settings to train."""

import itertools
import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from imdb_jax.config import fields, values
from imdb_jax.config.loading import ConfigLike, load_config, resolve
from imdb_jax.config.names import name_of
from imdb_jax.config.schema import Config
from imdb_jax.errors import UserError
from imdb_jax.paths import read_json_value, typed_path
from imdb_jax.sweeps import short_names

Grid = Mapping[str, Any]
Resolve = Callable[[ConfigLike, Mapping[str, Any]], Config]

CONFIG = "config"  # varies like a field; its values are whole configs
MOST_TRIALS = 100_000
RANGE = re.compile(r"([-+\d.eE]+?)\.\.([-+\d.eE]+)")  # for a search

_CANNOT_VARY = {
    "seed": "use --seeds",
    "data.fold": "each repeat has its own, so use --seeds",
    "data.test": "the test split ranks nothing",
    "train.refit": "a refitted model has no validation figure to rank",
    "train.checkpoint_seconds": "it changes no result",
}


@dataclass(frozen=True)
class Setting:
    label: str
    config: Config
    name: str = field(compare=False)  # of the config that it starts from
    values: dict[str, Any] = field(compare=False)  # of all that the sweep varies, as shown

    def repeats(self, count: int) -> list[Config]:
        """Each has the next seed and, unless the validation rows are given, the next fold."""
        seed, data = self.config.seed, self.config.data
        fields.checked(self.config, "seed", seed + count - 1)
        step = 0 if data.validation else 1
        changes = ({"seed": seed + n, "data.fold": data.fold + step * n} for n in range(count))
        return [fields.substitute(self.config, change) for change in changes]


class Space:
    """The settings that some grids make of a config, or of the configs that they name."""

    def __init__(
        self, config: ConfigLike, grids: Sequence[Grid], resolve: Resolve = resolve
    ) -> None:
        _check(grids)
        self.varied = list(dict.fromkeys(itertools.chain(*grids)))
        self._resolve = resolve
        self._configs: dict[str, ConfigLike] = {}
        listed = [grid.get(CONFIG, [config]) for grid in grids]
        typed = [item for items in listed if not isinstance(items, Mapping) for item in items]
        self.grids: list[dict[str, Any]] = []
        for grid, items in zip(grids, listed, strict=True):
            if CONFIG in grid and not all(isinstance(item, str | Path) for item in items):
                raise UserError('To vary configs that are not files, name them: {"a": config}.')
            if not isinstance(items, Mapping):
                items = {short_names.config_name(item, typed): item for item in items}
            self._configs |= {name: load_config(item) for name, item in items.items()}
            self.grids.append({CONFIG: list(items)} | {n: grid[n] for n in grid if n != CONFIG})
        self.name = "several configs" if CONFIG in self.varied else name_of(config)
        self.base = self._base()

    def settings(self, seeds: int) -> list[Setting]:
        require_room(sum(math.prod(map(len, grid.values())) for grid in self.grids), seeds)
        distinct: dict[tuple[str, Config], Setting] = {}
        for grid in self.grids:
            for combination in itertools.product(*grid.values()):
                new = self.setting(dict(zip(grid, combination, strict=True)))
                distinct.setdefault((new.name, new.config), new)
        return list(distinct.values())

    def setting(self, choice: Mapping[str, Any]) -> Setting:
        """`choice` has a config's name, and values for some of the varied fields."""
        name, changes = choice[CONFIG], {n: choice[n] for n in choice if n != CONFIG}
        for changed, value in changes.items():
            if RANGE.fullmatch(str(value)):
                raise UserError(f"{changed}={value} is a range, which needs --trials or --minutes.")
        try:
            config = self._resolve(self._configs[name], changes)
        except UserError as conflict:
            named = " ".join(f"{n}={values.spell(choice[n])}" for n in self.varied if n in choice)
            hint = "\nA JSON list of grids can leave it out." if len(self.varied) > 1 else ""
            raise UserError(f"With {named or name}: {conflict}{hint}") from None
        if config.train.continue_from:
            raise UserError("A sweep trains from scratch, so it cannot use train.continue_from.")
        flat = fields.flatten(config) | {CONFIG: name}
        shown = {n: short_names.shown(n, flat.get(n), self.grids) for n in self.varied}
        parts = [name] if CONFIG in self.varied or not changes else []
        parts += [f"{short_names.short(n, self.varied)}={shown[n]}" for n in changes]
        return Setting(" ".join(parts), config, name, shown)

    def _base(self) -> Config:
        """The first config as it is, or if only the varied fields complete it, with those."""
        first = {name: next(iter(listed)) for name, listed in self.grids[0].items()}
        config = self._configs[first.pop(CONFIG)]
        try:
            return self._resolve(config, {})
        except UserError as incomplete:
            ends = {n: m[1] for n in first if (m := RANGE.fullmatch(str(first[n])))}
            try:
                return self._resolve(config, first | ends)
            except UserError:
                raise incomplete from None


def parse_grids(flags: Sequence[str]) -> list[Grid]:
    """Each flag is `field=a,b` or a JSON file of one grid or a list of them. All are crossed."""
    grids: list[dict[str, Any]] = [{}]
    for flag in flags:
        name, equals, listed = flag.partition("=")
        if Path(flag).suffix == ".json" and not (equals and name in (*fields.FIELDS, CONFIG)):
            loaded = read_json_value(typed_path(flag))
            parts: list[Any] = loaded if isinstance(loaded, list) else [loaded]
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


def require_room(settings: int, seeds: int) -> None:
    if not isinstance(seeds, numbers.Integral) or seeds < 1:
        raise UserError(f"seeds is a count, and a sweep needs at least one seed, not {seeds}.")
    if (trials := settings * seeds) > MOST_TRIALS:
        raise UserError(
            f"{settings:,} settings with {seeds:,} seeds make {trials:,} trials, or "
            f"{trials / 3600:,.0f} hours at a second each. The limit is {MOST_TRIALS:,}. "
            "Vary less, or search the space with --trials."
        )


def _check(grids: Sequence[Grid]) -> None:
    if not grids:
        raise UserError("The list of grids is empty. To cross-validate one config, vary {}.")
    for name, listed in itertools.chain.from_iterable(grid.items() for grid in grids):
        if name in _CANNOT_VARY:
            raise UserError(f"A sweep cannot vary {name}: {_CANNOT_VARY[name]}.")
        if isinstance(listed, str) or not hasattr(listed, "__len__") or not len(listed):
            raise UserError(f"{name} needs a list of one or more values, not {listed!r}.")
