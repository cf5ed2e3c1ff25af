"""Several processes under `jax.distributed`: each trains its share, then hands it to the first."""

import json
import socket
import sys
from typing import Any

from imdb_jax.errors import UserError
from imdb_jax.runs import background
from imdb_jax.sweeps.trial_records import Record

_PATIENCE_MS = 7 * 24 * 3600 * 1000  # a process that dies ends the wait sooner


def join(address: str, shard: tuple[int, int] | None) -> tuple[int, int]:
    """Returns this process's number and the number of processes."""
    import jax

    if bool(address) != bool(shard):
        raise UserError("Give --distributed HOST:PORT with --shard I/N, or neither on a cluster.")
    explicit: dict[str, Any] = {}
    if shard:
        explicit = {
            "coordinator_address": address,
            "coordinator_bind_address": address,  # the default is every interface
            "process_id": shard[0],
            "num_processes": shard[1],
            "cluster_detection_method": "deactivate",
        }
        _check_address(address, listens=shard[0] == 0)
    # That service would swallow SIGTERM, and go on until the scheduler kills the process.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        background.in_thread(lambda: jax.distributed.initialize(**explicit))
    except (ValueError, RuntimeError) as error:
        raise UserError(
            f"Cannot join other processes: {error}\n"
            "Outside Slurm and TPU pods, use --distributed HOST:PORT --shard I/N."
        ) from error
    return jax.process_index(), jax.process_count()


def _check_address(address: str, *, listens: bool) -> None:
    """JAX crashes the process if it cannot listen."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise UserError(f"--distributed takes HOST:PORT, not {address!r}.")
    if listens:
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        try:
            socket.create_server((host.strip("[]"), int(port)), family=family).close()
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise UserError(
                f"Cannot listen on {address}: {cause}. Give process 0's host, and a free port."
            ) from error


def joined() -> bool:
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()


def gather(own: list[Record], index: int, count: int) -> list[Record]:
    """Returns the others' records in process 0, so that hosts need share no disk."""
    return background.in_thread(lambda: _gather(own, index, count))


def _gather(own: list[Record], index: int, count: int) -> list[Record]:
    import jax

    # A collective would time out on a slow peer. The coordinator's store waits, but JAX gives
    # it no public name.
    from jax._src.distributed import global_state

    store: Any = global_state.client
    store.key_value_set(f"imdb_jax/{index}", json.dumps(own))
    others = range(1, count) if index == 0 else ()
    parts = [store.blocking_key_value_get(f"imdb_jax/{other}", _PATIENCE_MS) for other in others]
    store.wait_at_barrier("imdb_jax", _PATIENCE_MS)
    jax.distributed.shutdown()
    return [record for part in parts for record in json.loads(part)]
