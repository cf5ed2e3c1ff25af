"""Opens a stored model. JAX is imported only for a researcher's own module."""

from pathlib import Path
from typing import Any

from imdb_jax.files import PathLike
from imdb_jax.inference.classifier import Classifier


def load_model(path: PathLike, *, trust_code: bool = False) -> Classifier:
    """Opens a run folder or a `model.safetensors`.

    A model with a custom Flax module imports the file that it names, and only with `trust_code`.
    """
    return Classifier.load(Path(path), _rebuild_custom if trust_code else None)


def _rebuild_custom(*arguments: Any) -> Any:
    from imdb_jax.models.scoring import rebuild

    return rebuild(*arguments)
