"""Opens a stored model. JAX is imported only for a researcher's own module."""

from pathlib import Path
from typing import Any

from imdb_jax.inference.classifier import Classifier
from imdb_jax.paths import PathLike


def load_model(
    path: PathLike, *, trust_code: bool = False, encoder: PathLike | None = None
) -> Classifier:
    """Opens a trained model, for `predict`, `evaluate` and `explain`.

    Args:
        path: A `Run`, its folder, a sweep's folder (for its best run) or a `model.safetensors`.
        trust_code: Needed for a model with a custom Flax module, whose code it then runs.
        encoder: A folder that holds the model's pretrained encoder, in place of the stored name.

    >>> import imdb_jax
    >>> texts = [f"{word} film {n}" for n in range(50) for word in ("dull", "fine")]
    >>> labels = ["bad", "good"] * 50
    >>> run = imdb_jax.train("custom", "runs/films", texts=texts, labels=labels, quiet=True)
    >>> imdb_jax.load_model("runs/films").label_names
    ('bad', 'good')
    """
    return Classifier.load(Path(path), _rebuild_custom if trust_code else None, encoder)


def _rebuild_custom(*arguments: Any) -> Any:
    from imdb_jax.models.scorer import rebuild

    return rebuild(*arguments)
