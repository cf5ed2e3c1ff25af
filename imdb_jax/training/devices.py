"""Where a cohort runs, and how its first layer is computed there."""

import os
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from imdb_jax import machine
from imdb_jax.features.sparse import SparseRows
from imdb_jax.models.sparse import Method, SparseBatch
from imdb_jax.randomness import batches_of

# Dense batches beyond either size cost more than gathering the few rows that are used.
_WIDEST_MATMUL = 2**15
_MOST_MATMUL_CELLS = 2**27
_MOST_PADDING = 16  # slots for each entry, when every row of a batch has room for the longest
LONGEST_PADDED = 2**23  # entries; a copy of more would cost more than compiling does

_rooms: list[int] = []


@dataclass(frozen=True)
class Placement:
    devices: tuple[Any, ...]
    accelerated: bool  # plain XLA and stacked trials, in place of native loops and a trial per core

    @property
    def name(self) -> str:
        first = self.devices[0]
        return first.device_kind + (
            " (XLA)" if self.accelerated and first.platform == "cpu" else ""
        )

    @property
    def memory_bytes(self) -> int:
        """Of one device."""
        limit = (self.devices[0].memory_stats() or {}).get("bytes_limit")
        return limit or machine.memory_bytes() // len(self.devices)

    def for_trials(self, trials: int) -> "Placement":
        return Placement(self.devices[: trials if self.accelerated else 1], self.accelerated)

    def method(self, features: int, batch_size: int) -> Method:
        if not self.accelerated:
            return "native"
        small = features <= _WIDEST_MATMUL and features * batch_size <= _MOST_MATMUL_CELLS
        return "matmul" if small and self.devices[0].platform != "cpu" else "gather"

    def replicate(self, tree: Any) -> Any:
        return jax.device_put(tree, self._sharding())

    def split_trials(self, tree: Any) -> Any:
        return jax.device_put(tree, self._sharding("trial"))

    def put_rows(
        self, rows: SparseRows, batch_size: int, cores: int, *, pad: bool = True
    ) -> SparseBatch:
        """All the rows in order, with `rows` as [steps, batch]. `pad` rounds the sizes up."""
        batches = batches_of(np.arange(len(rows)), batch_size)
        starts, columns = rows.starts, rows.columns
        values = None if (rows.values == 1).all() else rows.values
        if pad or not len(columns):  # XLA cannot index an empty array
            spare = _room_for(len(columns)) - len(columns)
            columns, values = jax.tree.map(lambda part: np.pad(part, (0, spare)), (columns, values))
            starts = padded(starts, "edge")
        starts, columns, values, listed = self.replicate((starts, columns, values, batches))
        size, lengths = batches.shape[1], rows.lengths
        usual = np.minimum(lengths, np.quantile(lengths, 0.999, method="lower"))
        capacity = round_up(int(size * usual.mean() + 6 * size**0.5 * usual.std()))
        method, longest = self.method(rows.width, size), 1 << int(lengths.max()).bit_length()
        if method != "matmul" or longest * size > _MOST_PADDING * capacity:
            longest = 0
        return SparseBatch(
            starts, columns, values, listed, rows.width, method, capacity, longest, cores
        )

    def _sharding(self, *axes: str) -> NamedSharding:
        return NamedSharding(Mesh(np.array(self.devices), ("trial",)), PartitionSpec(*axes))


def local_placement() -> Placement:
    """The platform chooses. `IMDB_JAX_XLA=1` takes the accelerator's path on a CPU."""
    devices = tuple(jax.local_devices())
    forced = os.environ.get("IMDB_JAX_XLA") == "1"
    return Placement(devices, forced or devices[0].platform != "cpu")


def round_up(size: int) -> int:
    """By a quarter at most, so that folds of one data set share their compiled code."""
    step = 1 << max(size.bit_length() - 3, 0)
    return (size // step + 1) * step


def _room_for(entries: int) -> int:
    """Folds may lie on both sides of a step of `round_up`, so an earlier fold's room is reused."""
    if fitting := [room for room in _rooms if entries < room <= 2 * entries]:
        return fitting[0]
    _rooms.append(room := round_up(int(1.05 * entries)))
    return room


def padded(array: np.ndarray, mode: Any = "constant") -> np.ndarray:
    return np.pad(array, (0, round_up(len(array)) - len(array)), mode)
