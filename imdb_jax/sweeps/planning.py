"""Which trials train side by side, in what order, and on which shard."""

import collections
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from imdb_jax import machine
from imdb_jax.config.schema import Config
from imdb_jax.training import cohorts, limits

Item = TypeVar("Item")
Cohort = list[Config]

_MEMORY_SHARE = 0.5  # the rest is for data and for the compiler's scratch space
_COHORTS_AT_ONCE = 3  # on one accelerator, so that some compile while another trains
_USUAL_ROWS, _USUAL_TERMS = 20_000, 130  # IMDB's. Only the ratios of costs matter.


def plan_cohorts(configs: Sequence[Config], outputs: int = 1) -> tuple[list[Cohort], int]:
    """The cohorts in the order to start them, and how many to train at once."""
    largest = max(trial_bytes(config, outputs) for config in configs)
    room = machine.memory_bytes() * _MEMORY_SHARE / largest
    workers, stack_bytes = max(1, min(machine.cores(), int(room))), 0.0
    if any(config.backend == "jax" for config in configs):
        from imdb_jax.training.devices import local_placement

        if (place := local_placement()).accelerated:
            workers = min(workers, _COHORTS_AT_ONCE) if len(place.devices) == 1 else 1
            stack_bytes = place.memory_bytes * len(place.devices) * _MEMORY_SHARE / workers

    plan = []
    for sharing in _grouped(configs, lambda config: (config.data, config.features)):
        queued: list[tuple[int, int, Cohort]] = []
        for alike in _grouped(sharing, cohorts.cohort_key):
            cost = trial_bytes(alike[0], outputs)
            size = max(1, int(stack_bytes / cost)) if alike[0].backend == "jax" else 1
            queued += [
                (first, -cost, alike[first : first + size]) for first in range(0, len(alike), size)
            ]
        # Shapes take turns, so that no core waits for another's compilation; large ones go first.
        plan += [cohort for *_, cohort in sorted(queued, key=lambda entry: entry[:2])]
    return plan, min(workers, len(plan))


def shard(configs: Sequence[Config], index: int, count: int) -> list[Config]:
    """One of `count` parts of about equal cost. It depends on the configs alone, not the machine.

    Cohorts stay whole, so that they stack. They are lined up shape by shape and the line is cut,
    so only a shape that lies across a cut is compiled twice.
    """
    shapes = [_grouped(alike, _stack_key) for alike in _grouped(configs, shape_key)]
    shapes.sort(key=lambda shape: -_cost(shape[0]))
    line = [cohort for shape in shapes for cohort in shape]
    while len(line) < min(count, len(configs)):  # half a stack is better than an idle device
        line = _with_costliest_halved(line)

    costs, start, stop = list(map(_cost, line)), 0, 0
    for part in range(index + 1):
        start = stop
        stop += _first_share(costs[start:], count - part)
    return [config for cohort in line[start:stop] for config in cohort]


def _with_costliest_halved(line: list[Cohort]) -> list[Cohort]:
    divisible = [place for place, cohort in enumerate(line) if len(cohort) > 1]
    place = max(divisible, key=lambda place: _cost(line[place]))
    cohort, half = line[place], len(line[place]) // 2
    return [*line[:place], cohort[:half], cohort[half:], *line[place + 1 :]]


def _first_share(costs: Sequence[float], shards: int) -> int:
    """How many cohorts the first of these shards takes from the front of the line."""
    fair = sum(costs) / shards
    most = len(costs) - (shards - 1)  # which leaves one for each later shard
    taken, load = 0, 0.0
    for cost in costs:
        is_too_much = load + cost / 2 > fair  # the cohort lies mostly beyond the cut
        if taken and (is_too_much or taken >= most):
            break
        taken, load = taken + 1, load + cost
    return taken


def shape_key(config: Config) -> Hashable:
    """Equal for trials that can use the same compiled epoch."""
    sizes = config.train.batch_size, config.data.train_size, config.features
    return cohorts.static_part(config), config.backend, sizes


def trial_bytes(config: Config, outputs: int = 1) -> int:
    parameters = limits.parameter_count(config, config.features.vocab_size, outputs)
    return limits.trial_bytes(config, parameters, config.train.batch_size, outputs)


def _stack_key(config: Config) -> Hashable:
    return cohorts.cohort_key(config) if config.backend == "jax" else config


def _cost(cohort: Cohort) -> float:
    """In arithmetic: each row's products, and its share of the update of all weights."""
    first = cohort[0]
    products = limits.parameter_count(first, _USUAL_TERMS * first.features.ngrams)
    updated_terms = 0 if first.optimizer.sparse else first.features.vocab_size
    updated = limits.parameter_count(first, updated_terms)
    each_row = products + 2 * updated / first.train.batch_size
    epochs = sum(config.train.epochs for config in cohort)
    return epochs * (first.data.train_size or _USUAL_ROWS) * each_row


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
