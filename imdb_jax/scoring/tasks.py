"""The kinds of task: the one place that knows them all."""

from collections.abc import Mapping
from typing import Any

from imdb_jax.errors import UserError
from imdb_jax.scoring.classification import Classification
from imdb_jax.scoring.task import Measure, Task

# A kind may be abstract, since `fit` and `from_header` choose what to make.
KINDS: dict[str, type[Task]] = {
    Classification.kind: Classification,  # type: ignore[type-abstract]
}

LOSS = Measure("loss", "loss", "The task's own loss, without any penalty.")


def named(kind: str) -> type[Task]:
    if not isinstance(kind, str) or kind not in KINDS:
        raise UserError(f"This release has no task called {kind!r}. It has {', '.join(KINDS)}.")
    return KINDS[kind]


def of_record(record: Mapping[str, Any]) -> type[Task]:
    """Of a run's metrics or a sweep's summary. Formats 1 and 2 had only classes."""
    return named(record.get("task", Classification.kind))


def from_header(stored: Mapping[str, Any]) -> Task:
    return named(stored.get("kind", Classification.kind)).from_header(stored)


def measures() -> dict[str, Measure]:
    """All that a sweep of any kind can rank by."""
    return {each.name: each for kind in KINDS.values() for each in (LOSS, *kind.measures)}
