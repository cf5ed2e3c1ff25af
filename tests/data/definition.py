"""What a near-copy is, in plain loops over pairs of texts. Texts are words and single spaces."""

import math
from collections import Counter


def near_copies(texts, sources, chance=0.1):
    """Those of the different `texts` that are not `sources`, and nearly copy them."""
    most = max(len(texts) / 10, 24)
    counts = Counter(word for text in texts for word in text.split())
    holders = Counter(passage for text in texts for passage in passages(text))
    boilerplate = {p for p, count in holders.items() if count > most}
    rarest = {text: sorted(text.split(), key=lambda w: (counts[w], w))[:8] for text in texts}
    known = set().union(*map(passages, sources))

    def are_rare(words):
        return len(texts) * math.prod(min(counts[w] / len(texts), 1) for w in words) < chance

    def is_variant(text, other):
        shared = list((Counter(rarest[text]) & Counter(rarest[other])).elements())[:6]
        longer = max(len(rarest[text]), len(rarest[other]))
        return len(shared) >= max(longer - 2, longer / 2) and are_rare(shared)

    def is_piece(text):
        words, within = text.split(), texts
        parts = [words] if len(words) < 8 else []
        if 8 <= len(words) < 28:
            half = len(words) // 2
            parts, within = [words[:half], words[-half:]], [t for t in texts if t.count(" ") < 27]
        for part in filter(are_rare, parts):
            found = {other for other in within if f" {' '.join(part)} " in f" {other} "}
            if len(found) <= most and found.intersection(sources):
                return True
        return False

    def overlaps(text):
        own = passages(text) - boilerplate
        fewest = 9 if passages(text) & boilerplate else 1
        return len(own & known) >= max(len(own) / 3, fewest)

    return {
        text
        for text in set(texts) - set(sources)
        if overlaps(text) or is_piece(text) or any(is_variant(text, other) for other in sources)
    }


def passages(text):
    words = text.split()
    return {tuple(words[first : first + 8]) for first in range(len(words) - 7)}
