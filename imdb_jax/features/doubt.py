"""Which texts the terms leave in doubt, so that only those need pay for the encoder.

The judge is a ridge regression of the classes on the bag's rows. It only chooses texts, and its
scores are no part of any answer.
"""

import dataclasses
import hashlib
from dataclasses import dataclass

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError
from imdb_jax.features import cache
from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.sparse_rows import SparseRows
from imdb_jax.storage.array_checks import expect
from imdb_jax.storage.tensor_file import Arrays

_FOLDS = 5
_PENALTY = 1.0  # beside rows of unit length
_STEPS = 12
_LEAST_TEXTS = 300  # fewer take seconds to encode, and would teach little of what a vector means


@dataclass(frozen=True, eq=False)
class Doubt:
    kernel: np.ndarray  # float32 [classes - 1, terms]: the first class gets what the others leave
    bias: np.ndarray  # float32 [classes - 1]
    threshold: float = np.inf

    @classmethod
    def fit(cls, bag: BagOfTerms, rows: SparseRows, train: Examples) -> tuple["Doubt", np.ndarray]:
        """Also returns which training rows are in doubt: `features.encoder_share` of them.

        A judge is sure of the rows it has learnt, and term weights may hold their labels. So each
        training row is judged by a bag and a regression that were fitted without it.
        """
        if train.labels.ndim != 1 or not np.issubdtype(train.labels.dtype, np.integer):
            raise UserError("features.encoder_share below 1 needs one class a row. Set it to 1.")
        margins = np.zeros(len(train), np.float32)
        folds = train.groups % _FOLDS  # by content, so a refit mostly chooses the same texts
        for fold in np.unique(folds):
            if (is_held := folds == fold).all():
                break
            others, held = train.take(~is_held), train.take(is_held)
            _, (known, new) = cache.fit_cached(others, bag.config, held, disk=False)
            margins[is_held] = cls._regression(known, others.labels).margins(new)
        share = max(bag.config.encoder_share, _LEAST_TEXTS / len(train))
        threshold = float(np.quantile(margins, share) if share < 1 else np.finfo(np.float32).max)
        judge = dataclasses.replace(cls._regression(rows, train.labels), threshold=threshold)
        return judge, margins <= threshold

    @classmethod
    def _regression(cls, rows: SparseRows, labels: np.ndarray) -> "Doubt":
        classes = np.arange(1, max(int(labels.max()), 1) + 1)
        targets = (labels == classes[:, None]).astype(np.float32)
        shares = targets.mean(axis=1)
        return cls(np.stack([ridge(rows, own) for own in targets - shares[:, None]]), shares)

    def margins(self, rows: SparseRows) -> np.ndarray:
        """How far each row's best class is ahead of the next."""
        scores = np.stack([rows.times(weights) for weights in self.kernel]) + self.bias[:, None]
        *_, second, best = np.sort([1 - sum(scores), *scores], axis=0)
        return best - second

    def of(self, rows: SparseRows) -> np.ndarray:
        """Whether each row is in doubt."""
        return self.margins(rows) <= self.threshold

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(a.tobytes() for a in self.to_arrays().values())).hexdigest()

    def to_arrays(self) -> Arrays:
        threshold = np.array([self.threshold], np.float64)
        return {"doubt_kernel": self.kernel, "doubt_bias": self.bias, "doubt_threshold": threshold}

    @classmethod
    def from_file(cls, bag: BagOfTerms, arrays: Arrays) -> "Doubt":
        """A fault is a ValueError that names it."""
        expect(arrays, "doubt_bias", np.float32, (None,))
        expect(arrays, "doubt_kernel", np.float32, (len(arrays["doubt_bias"]) or 1, bag.width))
        expect(arrays, "doubt_threshold", np.float64, (1,))
        return cls(arrays["doubt_kernel"], arrays["doubt_bias"], arrays["doubt_threshold"].item())


def ridge(rows: SparseRows, targets: np.ndarray) -> np.ndarray:
    """Solves (XᵀX + penalty) w = Xᵀy by conjugate gradients (Hestenes and Stiefel, 1952)."""
    penalty = _PENALTY * np.square(rows.values).sum() / len(rows)
    weights = np.zeros(rows.width, np.float32)
    direction = residual = rows.transposed_times(targets)
    # These are sums and not dot products, whose rounding depends on the number of threads.
    error = np.square(residual).sum()
    solved = error * np.finfo(np.float32).eps ** 2
    for _ in range(_STEPS):
        if error <= solved:
            break
        change = rows.transposed_times(rows.times(direction)) + penalty * direction
        step = error / (direction * change).sum()
        weights += step * direction
        residual = residual - step * change
        error, before = np.square(residual).sum(), error
        direction = residual + error / before * direction
    return weights
