"""XLA compiles for each shape, so sizes are rounded up: folds of a data set then share code."""

from typing import Any

import numpy as np

_rooms: list[int] = []  # that `room_for` has given out


def round_up(size: int) -> int:
    """By a quarter at most, and by at least 1, since XLA cannot index an empty array."""
    step = 1 << max(size.bit_length() - 3, 0)
    return (size // step + 1) * step


def room_for(size: int) -> int:
    """For arrays whose spare end is never read, so that it changes neither results nor speed.

    Folds may lie on both sides of a step of `round_up`, so an earlier fold's room is used again.
    """
    if fitting := [room for room in _rooms if size < room <= 2 * size]:
        return fitting[0]
    _rooms.append(room := round_up(int(1.05 * size)))
    return room


def padded(array: np.ndarray, fill: float = 0, *, size: int = 0) -> Any:
    """The array, made longer along its first axis: to `size`, or by `room_for`."""
    spare = (size or room_for(len(array))) - len(array)
    return np.pad(array, [(0, spare)] + [(0, 0)] * (array.ndim - 1), constant_values=fill)
