import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imdb_jax.config.schema import DataConfig
from imdb_jax.data.dataset import dataset_from_texts, load_dataset, load_test_split
from imdb_jax.data.overlap import count_overlap
from imdb_jax.errors import UserError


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


def test_separate_files_and_their_overlap(write):
    source = str(write(as_csv(make(20))))
    validation = write(as_csv(make(3) + make(4, prefix="other")), "validation.csv")
    test = write("sentiment;review\npos;text 7\nneg;new\n", "test.csv")
    config = DataConfig(source=source, validation=str(validation), test=str(test))
    data = load_dataset(config)
    assert (len(data.train), len(data.validation)) == (20, 7)
    assert sorted(pairs(load_test_split(config))) == [("new", 0), ("text 7", 1)]
    assert list(count_overlap(data).values()) == [3, 1, 0]
    assert "validation rows include the text of 3 training rows" in data.notes[-2]
    with pytest.raises(UserError, match="share rows"):
        load_dataset(DataConfig(source=source, validation=source))
    with pytest.raises(UserError, match=r"no test split.*--input"):
        load_test_split(DataConfig(source=source))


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
