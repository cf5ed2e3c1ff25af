"""What a near-copy is, in plain loops over pairs of texts. Texts are words and single spaces."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np

from imdb_jax.data.hashing import scramble


def near_copies(texts, sources, chance=0.1):
    """Those of the different `texts` that are not `sources`, and nearly copy them."""
    most = max(len(texts) / 10, 24)
    counts = Counter(word for text in texts for word in text.split())
    holders = Counter(passage for text in texts for passage in passages(text))
    boilerplate = {p for p, count in holders.items() if count > most}
    rarest = {text: sorted(text.split(), key=lambda w: (counts[w], w))[:8] for text in texts}
    known = set().union(*map(passages, sources))

    starters, enders = defaultdict(set), defaultdict(set)
    for text in texts:
        for seam in starts(text):
            starters[seam].add(text)
        for seam in ends(text):
            enders[seam].add(text)

    def rarity(words):
        return -sum(math.log(min(counts[w] / len(texts), 1)) for w in words)

    def are_rare(words):
        return rarity(words) > math.log(len(texts) / chance)

    by_count = sorted(counts, key=lambda w: (counts[w], w))
    lots = zip(by_count, scramble(np.arange(len(counts), dtype=np.uint64), seed=1), strict=True)
    draw = {w: lot / rarity([w]) ** 3 for w, lot in lots if 1 < counts[w] < len(texts)}
    sketches = {text: sorted(draw.keys() & text.split(), key=draw.get)[:24] for text in texts}
    earlier, compared = defaultdict(list), set()
    for text in texts:
        for pair in itertools.combinations(sketches[text][:8], 2):
            if rarity(pair) > math.log(len(texts) / max(20_000 / len(texts), 1)):
                compared.update((text, other) for other in earlier[pair][-2:])
                earlier[pair].append(text)

    def is_variant(text, other):
        shared = list((Counter(rarest[text]) & Counter(rarest[other])).elements())[:6]
        longer = max(len(rarest[text]), len(rarest[other]))
        return len(shared) >= max(longer - 2, longer / 2) and are_rare(shared)

    def is_rewrite(text, other):
        one, two = sketches[text], sketches[other]
        shared = rarity(set(one) & set(two))
        return (
            {(text, other), (other, text)} & compared
            and shared >= min(rarity(one), rarity(two)) / 3
            and shared > 2 * math.log(len(texts) / chance)
        )

    def is_piece(text):
        found = {other for other in texts if f" {text} " in f" {other} "}
        is_short = len(text.split()) < 8 and are_rare(text.split())
        return is_short and len(found) <= most and found.intersection(sources)

    def is_window(text):
        for seam in filter(are_rare, starts(text) | ends(text)):
            first, last = starters[seam], enders[seam]
            if first and last and len(first) + len(last) <= most and (first | last) & set(sources):
                return True
        return False

    def overlaps(text):
        own = passages(text) - boilerplate
        fewest = 9 if passages(text) & boilerplate else 1
        return len(own & known) >= max(len(own) / 3, fewest)

    return {
        text
        for text in set(texts) - set(sources)
        if overlaps(text)
        or is_piece(text)
        or is_window(text)
        or any(is_variant(text, other) or is_rewrite(text, other) for other in sources)
    }


def passages(text):
    words = text.split()
    return {tuple(words[first : first + 8]) for first in range(len(words) - 7)}


def starts(text):
    words = tuple(text.split())
    return {words[:length] for length in seam_lengths(words)}


def ends(text):
    words = tuple(text.split())
    return {words[-length:] for length in seam_lengths(words)}


def seam_lengths(words):
    """A longer seam has a third of the text's passages."""
    return range(4, min(len(words), 7 + math.ceil((len(words) - 7) / 3)) + 1)
