"""Where a cohort runs, and how its first layer is computed there."""

import os
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from imdb_jax import forks, machine
from imdb_jax.models.sparse import Method

# Dense batches beyond either size cost more than gathering the few rows that are used.
_WIDEST_MATMUL = 2**15
_MOST_MATMUL_CELLS = 2**27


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

    def _sharding(self, *axes: str) -> NamedSharding:
        return NamedSharding(Mesh(np.array(self.devices), ("trial",)), PartitionSpec(*axes))


def local_placement() -> Placement:
    """The platform chooses. `IMDB_JAX_XLA=1` takes the accelerator's path on a CPU."""
    forks.require_threads()
    devices = tuple(jax.local_devices())
    forced = os.environ.get("IMDB_JAX_XLA") == "1"
    return Placement(devices, forced or devices[0].platform != "cpu")
