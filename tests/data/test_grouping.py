import random
from collections import defaultdict

import numpy as np
import pytest

import imdb_jax
from imdb_jax.config.schema import DataConfig
from imdb_jax.data.dataset import Loader, load_dataset
from imdb_jax.data.in_memory import InMemory
from tests.reviews import dataset_from_texts

CHANGES = {
    "case and marks": lambda words: [word.upper() + "," for word in words],
    "a word changed": lambda words: [*words[:5], "other", *words[6:]],
    "a part": lambda words: words[3:8],
    "a signature": lambda words: [*words, *["sent", "from", "my", "phone"] * 3],
}


def sentences(count, length=12, seed=0):
    dice = random.Random(seed)
    return [[f"w{dice.randrange(5000)}" for _ in range(length)] for _ in range(count)]


def groups_of(texts, **fields):
    labels = [n % 2 for n in range(len(texts))]
    pool = Loader(InMemory.of(texts, labels)).rows(DataConfig(**fields)).pool
    groups = defaultdict(set)
    for text, group in zip(pool.texts, pool.groups.tolist(), strict=True):
        groups[group].add(text)
    return set(map(frozenset, groups.values()))


@pytest.mark.parametrize("change", CHANGES)
def test_near_copies_are_grouped_and_nothing_else(change):
    pairs = [(" ".join(words), " ".join(CHANGES[change](words))) for words in sentences(100)]
    texts = [text for pair in pairs for text in pair]
    assert groups_of(texts) == groups_of(texts[::-1]) == set(map(frozenset, pairs))
    assert len(groups_of(texts, group_by="exact")) == 200


@pytest.mark.parametrize(("originals", "copies"), [(25, 10), (50, 20), (40, 100)])
def test_many_near_copies_of_each_text_are_no_template(originals, copies):
    groups = {frozenset(f"{' '.join(w)} {n}" for n in range(copies)) for w in sentences(originals)}
    assert groups_of([text for group in groups for text in sorted(group)]) == groups


def test_overlapping_passages_of_one_document_are_one_group():
    groups = {frozenset(" ".join(w[n : n + 8]) for n in range(5)) for w in sentences(100)}
    assert groups_of([text for group in groups for text in sorted(group)]) == groups


def test_without_near_copies_the_split_is_the_exact_one():
    texts = [" ".join(words) for words in sentences(60)] * 2
    near, exact = (
        dataset_from_texts(texts, [0, 1] * 60, DataConfig(group_by=by)) for by in ("auto", "exact")
    )
    assert (near.fingerprints, near.notes) == (exact.fingerprints, exact.notes)


def test_near_copies_of_random_labels_validate_at_chance():
    dice, texts, labels = random.Random(0), [], []
    for words in sentences(300):
        texts += [" ".join(change(words)) for change in CHANGES.values()]
        labels += [dice.randrange(2)] * len(CHANGES)

    def accuracy(by):
        changes = {"backend": "numpy", "train.epochs": 5, "train.batch_size": 32}
        changes |= {"data.group_by": by}
        fitted = imdb_jax.fit(overrides=changes, texts=texts, labels=labels, quiet=True)
        return fitted.history[-1]["val_accuracy"]

    assert accuracy("auto") < 0.65 < 0.9 < accuracy("exact")


@pytest.mark.parametrize(("rows", "verdicts"), [(60, 2), (400, 10), (4000, 40)])
def test_every_filling_of_a_template_is_trained_on(rows, verdicts):
    template = "Order {}: dear shop, I am writing to say that the parcel was v{}, kind regards"
    texts = [template.format(n, n % verdicts) for n in range(rows)]
    data = dataset_from_texts(texts, [n % 2 for n in range(rows)], DataConfig())
    assert data.validation.counts == (rows // 10, rows // 10)
    assert len({text.split(":")[1] for text in data.train.texts}) == verdicts


def test_a_long_chain_of_near_copies_is_no_giant_group():
    (words,) = sentences(1, 2000)
    texts = [" ".join(words[n : n + 20 + n // 4]) for n in range(500)]
    assert max(map(len, groups_of(texts))) <= len(texts) / 10


@pytest.mark.parametrize(("authors", "classes"), [(10, 2), (10, 20), (200, 3)])
def test_an_authors_rows_stay_on_one_side_in_every_fold(write, authors, classes):
    dice = random.Random(0)
    rows = [f"by{n % authors} text {n},{dice.randrange(classes)},{n % authors}" for n in range(600)]
    rows += [f"thanks,0,{author}" for author in range(authors)]
    source = str(write("\n".join(["text,label,author", *rows])))
    loader, held = Loader(), []

    def names(examples):
        return {text.split()[0] for text in examples.texts} - {"thanks"}

    for fold in range(5):
        data = loader.load(DataConfig(source=source, group_column="author", fold=fold))
        assert not names(data.train) & names(data.validation)
        assert "thanks" not in data.validation.texts
        assert len(data.whole_validation) / len(rows) == pytest.approx(0.2, abs=0.02)
        held += names(data.validation)
    assert len(held) == len(set(held)) == authors
    slices = {"train_split": "train[:70%]", "test": "train[70%:]"}
    data = load_dataset(DataConfig(source=source, group_column="author", **slices))
    assert not names(data.train + data.validation) & names(data.test)


def test_copies_join_two_groups_and_an_empty_cell_joins_none(write):
    rows = [f"text {n},{n % 2},{n // 2 if n < 40 else ''}" for n in range(60)] + ["Text 0!,0,1"]
    source = str(write("\n".join(["text,label,document", *rows])))
    test = str(write("text,label\nnew text,0\n", "test.csv"))  # it needs no such column
    data = load_dataset(DataConfig(source=source, test=test, group_column="document"))
    sizes = np.unique((data.train + data.validation).groups, return_counts=True)[1]
    assert sorted(sizes.tolist()) == [1] * 20 + [2] * 18 + [5]
    assert any("19 groups of related rows (41 rows, at most 5" in note for note in data.notes)


def test_similar_texts_are_those_with_the_same_rare_words():
    dice, films = random.Random(0), []
    for film in range(60):
        cast, common = [f"f{film}a{actor}" for actor in range(8)], list("abcdefghij")
        films.append([" ".join(dice.sample(cast, 3) + dice.sample(common, 9)) for _ in range(8)])
    texts = [text for reviews in films for text in reviews]
    assert groups_of(texts, group_by="similar") == set(map(frozenset, films))


def test_a_class_that_only_mixed_groups_have_is_validated(write):
    rows = [f"text {n},{'ab'[n % 2]},{n // 10}" for n in range(500)]
    rows += [f"rare {n},c,{n}" for n in range(5)]
    source = str(write("\n".join(["text,label,author", *rows])))
    loader = Loader()
    for seed in range(10):
        data = loader.load(DataConfig(source=source, group_column="author", split_seed=seed))
        assert set(data.validation.labels) == set(data.train.labels) == {0, 1, 2}
