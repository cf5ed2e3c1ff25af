"""A few labelled texts, and models with random weights over their terms."""

import dataclasses

import numpy as np

from imdb_jax.baseline import network
from imdb_jax.config import fields
from imdb_jax.data.examples import Examples
from imdb_jax.features import bag
from imdb_jax.inference.classifier import Classifier
from imdb_jax.scoring import classification

WORDS = ["good", "bad", "not", "film", "Great,", "dull.", "don’t", "<br />", "very", "好", "a"]
HOSTILE = "<script>alert(1)</script> \x1b[31m $x^{$ =1+1"

_random = np.random.default_rng(0)
EXAMPLES = Examples(
    [" ".join(_random.choice(WORDS, _random.integers(1, 9))) for _ in range(40)],
    _random.integers(0, 2, 40).astype(np.uint8),
)


def with_classes(count, rows=None):
    """Names for that many classes, and rows in which each occurs."""
    rows = rows or max(40, 2 * count)
    texts = [EXAMPLES.texts[row % 40] + f" w{row}" for row in range(rows)]
    return tuple(f"class {n}" for n in range(count)), Examples(texts, np.arange(rows) % count)


def make_model(changes=None, label_names=("neg", "pos"), examples=EXAMPLES, seed=0):
    config = fields.from_dict({"model.hidden": (6, 4), **(changes or {})})
    fitted, _ = bag.fit(examples.texts, examples.labels, config.features)
    random = np.random.default_rng(seed)
    task = classification.for_classes(label_names)
    shapes = network.initial_weights(0, fitted.width, config.model.hidden, task.outputs)
    weights = {
        name: random.normal(0, 0.7, a.shape).astype(np.float32) for name, a in shapes.items()
    }
    return Classifier(config, fitted, weights, task)


def with_task(model, **changes):
    return dataclasses.replace(model, task=dataclasses.replace(model.task, **changes))


def as_custom(model, function=None):
    """The same model, or another function of the rows, with its insides hidden."""
    return dataclasses.replace(model, weights={}, custom_network=function or model.row_logits)
