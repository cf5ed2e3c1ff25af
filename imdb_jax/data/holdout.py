"""Choosing rows by a hash of their text, so that their order in a file never matters."""

import numpy as np

from imdb_jax.data.examples import Examples
from imdb_jax.errors import UserError

_HOLD_OUT, _SUBSET = 1, 2  # salts, so that the two choices are independent


def in_hash_order(examples: Examples) -> Examples:
    """The canonical order, in which copies of a text are neighbours."""
    return examples.take(np.lexsort((examples.labels, examples.hashes)))


def hold_out(examples: Examples, size: float, seed: int) -> tuple[Examples, Examples]:
    """Splits into training and validation rows, stratified, with copies of a text together."""
    ranks, text_of_row = np.unique(_ranks(examples, seed, _HOLD_OUT), return_inverse=True)
    copies = np.bincount(2 * text_of_row + examples.labels, minlength=2 * len(ranks))
    copies = copies.reshape(-1, 2)  # [distinct texts, class]
    held = _fill(copies, _quotas(examples.counts, size))
    if not (copies[held].any(axis=0).all() and copies[~held].any(axis=0).all()):
        negatives, positives = np.count_nonzero(copies, axis=0)
        raise UserError(
            f"Too few different texts ({negatives:,} negative, {positives:,} positive) to have "
            "both classes in training and in validation. Add rows, or give a validation file "
            "with --config.data.validation=FILE."
        )
    is_held = held[text_of_row]
    return examples.take(np.flatnonzero(~is_held)), examples.take(np.flatnonzero(is_held))


def subset(examples: Examples, size: int, seed: int) -> Examples:
    """A stratified choice of `size` rows, which contains every smaller choice."""
    if size < 2:
        raise UserError("data.train_size must be at least 2, to have a row of each class.")
    shuffled = np.lexsort((examples.labels, _ranks(examples, seed, _SUBSET)))
    # Spread each class evenly from 0 to 1: the rows below any mark are then stratified.
    place = np.empty(len(examples))
    for label in (0, 1):
        rows = shuffled[examples.labels[shuffled] == label]
        place[rows] = np.linspace(0, 1, len(rows), endpoint=False)
    return examples.take(np.sort(np.lexsort((examples.labels, place))[:size]))


def _ranks(examples: Examples, seed: int, salt: int) -> np.ndarray:
    """Scrambles the hashes with SplitMix64, which keeps different hashes different."""
    mixed = examples.hashes + np.uint64((salt << 32 | seed) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> 31)


def _quotas(counts: tuple[int, int], size: float) -> tuple[int, int]:
    """How many rows of each class to hold out: in proportion, but never none or all."""
    rows = sum(counts)
    if size >= max(rows, 1):
        raise UserError(
            f"data.validation_size is {size:,.0f} rows, but there are only {rows:,}. "
            "Give a fraction, such as --config.data.validation_size=0.2."
        )
    wanted = round(size * rows if size < 1 else size)
    rare = min(counts)
    of_rare = min(max(round(wanted * rare / rows), 1), rare - 1)
    of_common = min(max(wanted - of_rare, 1), max(counts) - 1)
    return (of_rare, of_common) if counts[0] == rare else (of_common, of_rare)


def _fill(copies: np.ndarray, quotas: tuple[int, int]) -> np.ndarray:
    """Marks, in order, each text whose copies all fit in what is left of the quotas."""
    held = np.zeros(len(copies), bool)
    negatives_left, positives_left = quotas
    for text, (negatives, positives) in enumerate(zip(*copies.T.tolist(), strict=True)):
        if negatives <= negatives_left and positives <= positives_left:
            held[text] = True
            negatives_left -= negatives
            positives_left -= positives
            if negatives_left == positives_left == 0:
                break
    for label in (0, 1):
        own, other = copies[:, label], copies[:, 1 - label]
        if not own[held].any():  # every text has too many copies: take the one that costs least
            held[np.lexsort((own, other, own == 0))[0]] = True
    return held
