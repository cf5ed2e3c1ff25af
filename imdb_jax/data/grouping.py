"""Which rows are related, so that a split must keep them on one side."""

import numpy as np

from imdb_jax.data import neighbours
from imdb_jax.data.examples import Examples
from imdb_jax.data.neighbours import Links
from imdb_jax.display.phrases import counted

_ROUNDS = 3  # of joining similar groups. Each makes them about four times as large.
_MOST_SIMILAR = 0.05  # the share of all rows that a group of similar texts may have


def group(examples: Examples, by: str) -> Examples:
    """Joins the groups that the rows have, from `data.group_column` or as copies, by content.

    Rows must be in hash order, or else the groups could depend on their order in a file.
    """
    is_named = not np.array_equal(examples.groups, examples.hashes)
    if by == "exact" and not is_named:
        return examples
    same = examples.hashes if by == "exact" else examples.normalized_hashes
    groups, rows = _number(same)
    if is_named:
        groups = _join(_number(examples.groups)[0], (np.arange(len(examples)), rows[groups]))
    if by != "exact":
        rows.sort()
        texts = examples.texts if len(rows) == len(examples) else examples.take_texts(rows)
        copies, originals = neighbours.near_copies(texts, _most_members(len(texts)))
        groups = _join(groups, (rows[copies], rows[originals]))
    if by == "similar":
        word, text = neighbours.rare_words(texts)
        for _ in range(_ROUNDS):
            joined = _components(groups.max() + 1, neighbours.nearest(word, groups[rows[text]]))
            is_small = np.bincount(joined[groups])[joined] <= _MOST_SIMILAR * len(groups)
            groups = _only(is_small, joined)[groups]
    return examples.replace(groups=_names(groups, examples.hashes))


def describe(examples: Examples, by: str, column: str) -> list[str]:
    """A note on the groups that are more than copies of one text, if there are any."""
    joined = examples.groups[examples.groups != examples.hashes]
    _, sizes = np.unique(joined, return_counts=True)
    if not len(sizes):
        return []
    kind = "related rows" if column else "similar texts" if by == "similar" else "near-copies"
    return [
        f"{counted(len(sizes), 'group')} of {kind} ({len(joined):,} rows, at most "
        f"{sizes.max():,} in one) will each stay on one side of the split."
    ]


def _join(groups: np.ndarray, rows: Links) -> np.ndarray:
    """Joins the groups of linked rows, unless the result is a giant.

    A template, or a word of thanks that every author writes, links everything. Holding all of that
    out at once would leave nothing to learn it from.
    """
    count = groups.max() + 1
    joined = _components(count, (groups[rows[0]], groups[rows[1]]))
    members, sizes = np.bincount(joined), np.bincount(joined[groups])
    most = _most_members(count)
    is_small = (members <= 2 * most) & (sizes <= max(len(groups) // 10, 2 * most))
    return _only(is_small[joined], joined)[groups]


def _most_members(count: int) -> int:
    """More than this many of `count` texts with the same words are a template, not copies."""
    return min(max(count // 25, 12), 200)


def _components(count: int, links: Links) -> np.ndarray:
    """For each of `count` things, the first that a chain of links connects it with."""
    root = np.arange(count)
    while not np.array_equal(one := root[links[0]], other := root[links[1]]):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(root, higher := root[root]):
            root = higher
    return root


def _only(is_allowed: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """The new number of each group, where those that are not allowed to join stay alone."""
    wanted = np.where(is_allowed, joined, len(joined) + np.arange(len(joined)))
    return (np.bincount(wanted).astype(bool).cumsum() - 1)[wanted]


def _number(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number from 0 for each row's id, and the first row that has each number."""
    order = np.argsort(ids)
    is_new = neighbours.is_new(ids[order])
    numbers = np.empty(len(ids), np.int32)
    numbers[order] = is_new.cumsum() - 1
    return numbers, np.minimum.reduceat(order, np.flatnonzero(is_new)).astype(np.int32)


def _names(groups: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Names a group by the sum of its different hashes, so that a lone text keeps its own."""
    is_new = neighbours.is_new(hashes) | neighbours.is_new(groups)
    sums = np.zeros(groups.max() + 1, np.uint64)
    np.add.at(sums, groups[is_new], hashes[is_new])
    return sums[groups]
