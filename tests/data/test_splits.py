import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import reading
from imdb_jax.data.dataset import Loader, load_dataset
from imdb_jax.data.hashing import scramble
from imdb_jax.data.in_memory import InMemory
from imdb_jax.data.overlap import count_overlap
from imdb_jax.errors import UserError
from tests.reviews import dataset_from_texts


def make(count, every=2, prefix="text"):
    return [(f"{prefix} {i}", int(i % every == 0)) for i in range(count)]


def split(rows, **fields):
    return dataset_from_texts(*zip(*rows, strict=True), DataConfig(**fields))


def pairs(examples):
    return list(zip(examples.texts, examples.labels.tolist(), strict=True))


def as_csv(rows):
    return "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows)


@given(
    extra=st.lists(st.tuples(st.sampled_from("abcdefgh"), st.integers(0, 1)), max_size=60),
    size=st.floats(0.01, 0.99),
    seed=st.integers(0, 2**32 - 1),
)
def test_a_hold_out_loses_nothing_parts_no_copies_and_ignores_order(extra, size, seed):
    rows = make(4) + extra
    data = split(rows, validation_size=size, split_seed=seed)
    assert Counter(pairs(data.train) + pairs(data.validation)) == Counter(rows)
    assert not set(data.train.texts) & set(data.validation.texts)
    assert all(data.train.counts + data.validation.counts)
    random.Random(seed).shuffle(rows)
    assert split(rows, validation_size=size, split_seed=seed).fingerprints == data.fingerprints


@pytest.mark.parametrize("size", [0.2, 200])
def test_the_hold_out_is_exact_and_stratified_despite_copies(size):
    rows = make(900, every=20) + make(60, every=20) + [(f"text {i}", 1) for i in range(1, 3)]
    rows += [("the same", 0)] * 38
    chosen = [split(rows, validation_size=size, split_seed=seed).validation for seed in range(20)]
    assert {validation.counts for validation in chosen} == {(190, 10)}
    assert len({validation.fingerprint for validation in chosen}) == 20


def test_the_split_never_changes_between_releases():
    assert split(make(10)).validation.texts == ["text 3", "text 0"]


def test_training_sizes_are_nested_and_stratified():
    rows, smaller = make(500, every=5), set()
    whole = split(rows)
    for size in (2, 10, 50, 400):
        data = split(rows, train_size=size)
        assert data.train.counts == (size - max(size // 5, 1), max(size // 5, 1))
        assert smaller < set(data.train.texts) <= set(whole.train.texts)
        assert data.validation.fingerprint == whole.validation.fingerprint
        smaller = set(data.train.texts)
    too_many = split(rows, train_size=401)
    assert too_many.fingerprints == whole.fingerprints
    assert "all are kept" in too_many.notes[-1]


def test_slices_of_own_data_follow_the_hash_and_keep_copies_together():
    rows = make(30) * 7
    data = split(rows, train_split="train[:55%]", validation="train[55%:]")
    assert Counter(pairs(data.train) + pairs(data.validation)) == Counter(rows)
    assert count_overlap(data) == {("train", "validation"): 0}
    assert sum("order of their texts' hashes" in note for note in data.notes) == 1


@pytest.mark.parametrize(
    ("rows", "fields", "cause"),
    [
        (make(20, every=20), {}, "Too few different texts"),
        ([("a", 0), ("b", 1)] * 9, {}, "Too few different texts"),
        (make(20), {"validation_size": 20}, "only 20"),
        (make(20), {"group_column": "author"}, "does not apply"),
        (make(20), {"train_size": 1}, "at least 2"),
        (make(20), {"validation": "train[60%:]"}, "share rows"),
        (make(20), {"test": "train[-1:]"}, "share rows"),
        (make(20), {"train_split": "train[:60"}, "not a split"),
        (make(20), {"train_split": "train[5:60%]"}, "not a split"),
        (make(20), {"train_split": "train[:0]"}, "no rows"),
        (make(20), {"train_split": "train[:1]"}, "all classes"),
        (make(20), {"train_split": "test"}, "no test split"),
        (make(20), {"validation": "valid"}, "neither a file nor a split"),
        (make(20), {"text_column": "review"}, "does not apply"),
    ],
)
def test_impossible_splits_are_refused(rows, fields, cause):
    with pytest.raises(UserError, match=cause):
        split(rows, **fields)


def test_validating_on_a_missing_test_split_holds_rows_out():
    data = split(make(50), validation="test")
    assert data.fingerprints == split(make(50)).fingerprints
    assert data.test is None and "held out instead" in data.notes[-1]


def test_a_folder_of_splits_supplies_its_test_split(write, tmp_path):
    for part, count in (("train", 10), ("test", 4)):
        for text, label in make(count, prefix=part):
            write(text, f"{part}/{['neg', 'pos'][label]}/{text}.txt")
    data = load_dataset(DataConfig(source=str(tmp_path), validation="test"))
    assert sorted(pairs(data.test)) == make(4, prefix="test")
    assert data.validation.fingerprint == data.test.fingerprint
    assert any("optimistic" in note for note in data.notes)


def test_editing_a_file_changes_the_fingerprint(write):
    before = load_dataset(DataConfig(source=str(write(as_csv(make(10))))))
    after = load_dataset(DataConfig(source=str(write(as_csv(make(10)).replace("t 3", "t x")))))
    assert before.fingerprints != after.fingerprints


def test_training_and_testing_folders_are_not_classes(write, tmp_path):
    for part in ("Training", "Testing"):
        for text, label in make(10, prefix=part):
            write(text, f"{part}/{['neg', 'pos'][label]}/{text}.txt")
    data = load_dataset(DataConfig(source=str(tmp_path)))
    assert data.label_names == ("neg", "pos")
    assert sorted(pairs(data.test)) == make(10, prefix="Testing")


def test_the_source_cannot_be_its_own_validation_file(write):
    source = str(write(as_csv(make(20))))
    with pytest.raises(UserError, match="share rows"):
        load_dataset(DataConfig(source=source, validation=source))


def one_by_one(rows, size, seed):
    """The first fold of two classes, as a plain loop."""
    pool = Loader(InMemory.of(*zip(*rows, strict=True))).rows(DataConfig(group_by="exact")).pool
    ranks = dict(zip(pool.texts, scramble(pool.hashes, seed, 1).tolist(), strict=True))
    wanted, rare = round(size * len(rows)), int(np.argmin(pool.counts))
    of_rare = round(wanted * pool.counts[rare] / len(rows))
    left, held = Counter({rare: of_rare, 1 - rare: wanted - of_rare}), []
    for text in sorted(ranks, key=ranks.get):
        copies = Counter(label for other, label in rows if other == text)
        if copies <= left:
            left -= copies
            held.append(text)
    return set(held)


@given(
    extra=st.lists(st.tuples(st.sampled_from("abcdefgh"), st.integers(0, 1)), max_size=40),
    seed=st.integers(0, 2**32 - 1),
)
def test_the_first_fold_takes_each_text_that_fits(extra, seed):
    rows = make(20) + extra
    data = split(rows, validation_size=0.3, split_seed=seed)
    assert set(data.validation.texts) == one_by_one(rows, 0.3, seed)


@pytest.mark.parametrize("classes", [2, 7, 300])
def test_five_folds_divide_the_rows_and_each_class(classes):
    rows = [(f"text {i}", i % classes) for i in range(3000)] + make(203, prefix="more")
    loader = Loader(InMemory.of(*zip(*rows, strict=True)))
    totals = np.bincount([label for _, label in rows])
    divisions = []
    for first in (0, 5):
        folds = [loader.load(DataConfig(fold=first + fold)) for fold in range(5)]
        held = [pair for data in folds for pair in pairs(data.validation)]
        assert sorted(held) == sorted(rows)
        for data in folds:
            assert sorted(pairs(data.train) + pairs(data.validation)) == sorted(rows)
            assert np.abs(data.validation.counts - totals / 5).max() < 1.5
        divisions.append(set(folds[0].validation.texts))
    assert 0.1 < len(divisions[0] & divisions[1]) / len(divisions[0]) < 0.3


@given(
    rows=st.lists(st.tuples(st.integers(0, 25).map(str), st.integers(0, 4)), max_size=80),
    size=st.sampled_from([0.1, 0.2, 0.3, 0.5, 3]),
    fold=st.integers(0, 40),
)
def test_any_fold_trains_on_every_class_and_validates_on_some_rows(rows, size, fold):
    rows += [(f"text {i}", i % 5) for i in range(10)]
    data = split(rows, validation_size=size, fold=fold)
    assert Counter(pairs(data.train) + pairs(data.validation)) == Counter(rows)
    assert not set(data.train.texts) & set(data.validation.texts)
    assert len(data.validation) and set(data.train.labels.tolist()) == set(range(5))


def test_a_loader_reads_once_for_all_folds(write, monkeypatch):
    source, reads = str(write(as_csv(make(50)))), []
    read = reading.read_columns
    monkeypatch.setattr(reading, "read_columns", lambda *args: reads.append(1) or read(*args))
    loader = Loader()
    configs = [DataConfig(source=source, fold=n, train_size=10 * n) for n in range(3)]
    found = [loader.load(config).fingerprints for config in configs]
    assert len(reads) == 1
    assert found == [load_dataset(config).fingerprints for config in configs]


@pytest.mark.parametrize("classes", [2, 4])
def test_label_noise_is_nested_and_spares_validation_and_test(classes):
    rows, fewer = [(f"text {i}", i % classes) for i in range(1500)], set()
    fields = {"train_split": "train[:1250]", "test": "train[1250:]"}
    clean = split(rows, **fields)
    for share in (0.1, 0.3, 0.9):
        data = split(rows[::-1], label_noise=share, **fields)
        assert data.train.texts == clean.train.texts
        changed = np.flatnonzero(data.train.labels != clean.train.labels)
        assert changed.tolist() == data.flipped.tolist() and len(changed) == 1000 * share
        assert fewer < (fewer := {pairs(data.train)[row] for row in changed})
        assert pairs(data.validation) == pairs(clean.validation)
        assert pairs(data.test) == pairs(clean.test)
    moves = Counter(zip(clean.train.labels[changed], data.train.labels[changed], strict=True))
    assert len(moves) == classes * (classes - 1)
    assert min(moves.values()) > 0.6 * max(moves.values())
