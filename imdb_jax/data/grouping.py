"""Groups of related rows, which a split keeps on one side so that it need not leave them out."""

from collections.abc import Iterable

import numpy as np

from imdb_jax.data import similar
from imdb_jax.data.array_ops import is_new, numbered
from imdb_jax.data.copies import Copies
from imdb_jax.data.examples import Examples
from imdb_jax.data.near_copies import Links
from imdb_jax.display.phrases import counted

LARGEST = 0.1  # the share of all rows that copies and near-copies may join into one group
_LARGEST_PART = 0.05  # the same for a part of what would be larger, and for similar texts
_FEW_ROWS = 24  # a group of so many is never too large
_LINKS_AT_ONCE = 2**17
_ROUNDS = 3  # of joining similar groups. Each makes them about four times as large.


def group(
    examples: Examples,
    by: str,
    copies: Copies | None = None,
    is_exempt: np.ndarray | None = None,
    largest: float = LARGEST,
) -> Examples:
    """Joins the groups that the rows have, from `data.group_column` or as copies, by content.

    Rows that `is_exempt` marks are not joined with what they only nearly copy.
    Rows must be in hash order, or else the groups could depend on their order in a file.
    """
    if by == "exact" and np.array_equal(examples.groups, examples.hashes):
        return examples
    copies = copies or Copies(examples, by)
    groups = _join(numbered(examples.groups)[0], copies.links(is_exempt), largest)
    if by == "similar":
        groups = _join_similar(groups, examples, copies.first_rows)
    return examples.replace(groups=_names(groups, examples.hashes))


def templated(examples: Examples, copies: Copies) -> np.ndarray:
    """Marks the rows of templates: families of near-copies that are large, or half of a class."""
    count, strata = len(examples), examples.strata
    family = _components(count, _strongest_first(np.arange(count), copies.links()))
    share = numbered(family * len(examples.counts) + strata)[0]  # a family's rows in one class
    is_half = 2 * np.bincount(share)[share] >= np.bincount(strata)[strata]
    return is_half | (np.bincount(family)[family] > _FEW_ROWS)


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


def _join(groups: np.ndarray, row_links: Iterable[Links], largest: float) -> np.ndarray:
    """Joins the groups of linked rows.

    Reposts, or the windows of one long document, can link more than the `largest` share of the
    rows. Such a giant is joined only into parts. The check after the split then leaves out the
    rows whose links were cut.
    """
    sizes = np.bincount(groups)
    one, other = _strongest_first(groups, row_links)
    joined = _components(len(sizes), (one, other))
    is_giant = np.bincount(joined, sizes)[joined] > max(largest * len(groups), _FEW_ROWS)
    in_giant = is_giant[one]
    if in_giant.any():
        largest_part = max(_LARGEST_PART * len(groups), _FEW_ROWS)
        parts = _parts(sizes, (one[in_giant], other[in_giant]), largest_part)
        joined = np.where(is_giant, parts, joined)
    return joined[groups]


def _strongest_first(groups: np.ndarray, row_links: Iterable[Links]) -> Links:
    """Each pair of linked groups once, in the order of how many links it has."""
    pairs = []
    for rows, other_rows in row_links:
        one, other = groups[rows].astype(np.int64), groups[other_rows]
        pairs.append((one * len(groups) + other)[one != other])
    distinct, counts = np.unique(np.concatenate(pairs), return_counts=True)
    return np.divmod(distinct[np.argsort(-counts, kind="stable")], len(groups))


def _components(count: int, links: Links) -> np.ndarray:
    """For each of `count` things, the first that a chain of links connects it with."""
    root = np.arange(count)
    while not np.array_equal(one := root[links[0]], other := root[links[1]]):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(root, higher := root[root]):
            root = higher
    return root


def _parts(sizes: np.ndarray, links: Links, largest: float) -> np.ndarray:
    """Like `_components`, but skips in turn each link that would make a part too large.

    A loop over millions of links would be slow. So it takes many at once where all of them fit,
    and elsewhere tries the first half and then the second.
    """
    parent, sizes = np.arange(len(sizes)), sizes.copy()

    def roots(things: np.ndarray) -> np.ndarray:
        while not np.array_equal(things, higher := parent[things]):
            things = higher
        return things

    def join(ends: np.ndarray) -> None:
        ends = roots(ends)
        ends = ends[:, (ends[0] != ends[1]) & (sizes[ends].sum(axis=0) <= largest)]
        if not ends.size:
            return
        numbers, firsts = numbered(ends.ravel())
        things, (one, other) = ends.ravel()[firsts], numbers.reshape(2, -1)
        part = _components(len(things), (one, other))
        size = np.bincount(part, sizes[things])[part]
        fits = size <= largest
        parent[things[fits]], sizes[things[fits]] = things[part[fits]], size[fits]
        for half in np.array_split(ends[:, ~fits[one]], 2, axis=1):
            join(half)

    for ends in np.array_split(np.stack(links), len(links[0]) // _LINKS_AT_ONCE + 1, axis=1):
        join(ends)
        parent[:] = roots(parent)
    return parent


def _join_similar(groups: np.ndarray, examples: Examples, rows: np.ndarray) -> np.ndarray:
    """Joins each group with the one most like it, judged by these rows, a few times over."""
    word, text = similar.rare_words(examples.take_texts(rows))
    for _ in range(_ROUNDS):
        groups = numbered(groups)[0]
        links = similar.nearest(word, groups[rows[text]])
        joined = _components(groups.max() + 1, links)[groups]
        is_small = np.bincount(joined)[joined] <= _LARGEST_PART * len(groups)
        groups = np.where(is_small, joined, groups)
    return groups


def _names(groups: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Names a group by the sum of its different hashes, so that a lone text keeps its own."""
    is_first = is_new(hashes) | is_new(groups)
    sums = np.zeros(groups.max() + 1, np.uint64)
    np.add.at(sums, groups[is_first], hashes[is_first])
    return sums[groups]
