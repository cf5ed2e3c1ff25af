"""A checksum says nothing of a file that another program wrote, so its arrays are checked."""

import numpy as np

from imdb_jax.storage.tensor_file import Arrays


def expect(arrays: Arrays, name: str, kind: type, shape: tuple[int | None, ...]) -> None:
    """Raises a ValueError that names the fault. None in `shape` is any size."""
    if name not in arrays:
        raise ValueError(f"It lacks the array {name}.")
    array = arrays[name]
    if not np.issubdtype(array.dtype, kind):
        raise ValueError(f"Its array {name} holds {array.dtype}, not {kind.__name__}.")
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(want not in (None, size) for want, size in sizes):
        needed = str(shape).replace("None", "any")
        raise ValueError(f"Its array {name} has shape {array.shape}, where {needed} is needed.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"Its array {name} holds NaN or infinity, as after a run that diverged.")
