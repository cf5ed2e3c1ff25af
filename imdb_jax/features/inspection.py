"""A look at the data as the model will see it."""

import numpy as np

from imdb_jax.config.schema import FeatureConfig
from imdb_jax.data.examples import Dataset, Examples
from imdb_jax.data.overlap import count_overlap, count_repeats
from imdb_jax.display import terminal
from imdb_jax.display.text import printable
from imdb_jax.errors import UserError
from imdb_jax.features.bag import BagOfTerms
from imdb_jax.features.cache import fit_cached
from imdb_jax.features.tokenizers import tokenize
from imdb_jax.features.vocabulary import START

_MOST_CHARACTERS = 2_000
_ENDS = 50  # of very many classes, this many of the commonest and of the rarest are shown


def describe(dataset: Dataset, config: FeatureConfig, row: int) -> str:
    if not 0 <= row < len(dataset.train):
        raise UserError(f"--row must be from 0 to {len(dataset.train) - 1}.")
    bag, (rows, *_) = fit_cached(dataset.train, config, dataset.validation)
    shared = (f"{a} and {b} {count:,}" for (a, b), count in count_overlap(dataset).items())

    subwords = len(bag.vocabulary.subwords)
    features = f"{bag.width:,}" + (f" ({subwords:,} subwords)" if subwords else "")

    text = dataset.train.texts[row][:_MOST_CHARACTERS]
    ids = word_ids(bag, text)
    return "\n".join(
        [
            *dataset.notes,
            "",
            _tables(dataset, bag),
            "",
            f"Texts in two splits: {', '.join(shared)}.",
            f"Features: {features}; a training row holds {rows.lengths.mean():,.0f}.",
            *_about_encoder(config),
            "",
            f"Training row {row} ({printable(dataset.label_names[dataset.train.labels[row]])}):",
            printable(text),
            "",
            f"As ids: {' '.join(map(str, ids))}",
            "",
            f"Decoded: {' '.join(map(bag.name, ids))}",
        ]
    )


def _about_encoder(config: FeatureConfig) -> list[str]:
    """Encoding may take minutes, and its numbers would tell a reader nothing."""
    place = "beside" if config.terms else "in place of"
    return (
        [f"The model gets the vectors of {config.encoder} {place} these."] if config.encoder else []
    )


def word_ids(bag: BagOfTerms, text: str) -> list[int]:
    """The column of each word in turn. With the `keras` tokenizer, these are Keras's ids."""
    vocabulary = bag.vocabulary
    _, _, columns = next(vocabulary.occurrences(tokenize([text], bag.config)))
    start = [vocabulary.reserved.index(START)] if START in vocabulary.reserved else []
    return start + columns.tolist()


def _tables(dataset: Dataset, bag: BagOfTerms) -> str:
    """Two classes are columns of the splits' table. More have a table of their own."""
    names, splits = dataset.label_names, dataset.splits
    counts = np.array([np.bincount(part.labels, minlength=len(names)) for part in splits.values()])
    inline = 2 if len(names) == 2 else 0
    header = ("split", "rows", *names[:inline], "repeats", "tokens min/median/max", "known")
    lines = [
        (name, *(f"{n:,}" for n in (len(split), *own[:inline])), *_figures(split, bag))
        for (name, split), own in zip(splits.items(), counts, strict=True)
    ]
    if inline:
        return terminal.table(header, lines)
    order = np.argsort(-counts[0], kind="stable")
    classes = [[names[c], *(f"{n:,}" for n in counts[:, c])] for c in order]
    if len(classes) > 2 * _ENDS:
        classes[_ENDS:-_ENDS] = [[f"({len(classes) - 2 * _ENDS:,} more)", *[""] * len(splits)]]
    return f"{terminal.table(header, lines)}\n\n{terminal.table(('class', *splits), classes)}"


def _figures(split: Examples, bag: BagOfTerms) -> list[str]:
    tokens = tokenize(split.texts, bag.config)
    lengths = tokens.lengths
    known = bag.vocabulary.knows(tokens.words).take(tokens.ids).sum()
    return [
        f"{count_repeats(split).rows:,}",
        "/".join(f"{length:,.0f}" for length in np.percentile(lengths, [0, 50, 100])),
        f"{known / max(lengths.sum(), 1):.1%}",
    ]
