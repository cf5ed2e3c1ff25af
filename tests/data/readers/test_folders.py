"""Folders and globs of shards are one table, and their test split stays apart."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from imdb_jax.config.loading import resolve
from imdb_jax.config.schema import Config, DataConfig
from imdb_jax.data.dataset import load_dataset
from imdb_jax.data.readers.listing import named_splits
from imdb_jax.data.reading import read_columns
from imdb_jax.errors import UserError
from tests.data.readers.samples import opened, rows_of


def shard(name, rows=10):
    return "text,label\n" + "".join(f"{name}{n} is a text,{n % 2}\n" for n in range(rows))


@pytest.mark.parametrize("source", ["parts", "parts/**/*.csv", "parts/*", "p[a]rts", "parts/**/*"])
def test_shards_are_one_table(write, tmp_path, source):
    write("text,label\ngood,1\n", "parts/a.csv")
    write("label,text\n0,bad, sadly\n1,fine\n1,nice\n", "parts/b/b.csv")
    for name in ("parts/empty.csv", "parts/_SUCCESS", "parts/.a.csv.crc", "parts/README.md"):
        write("", name)
    found = read_columns(tmp_path / source, DataConfig())
    assert (found.texts, found.labels) == (["good", "bad, sadly", "fine", "nice"], [*"1011"])
    assert "b.csv: Joined text that spilled" in "".join(found.notes)


def test_shards_must_have_the_same_columns(write, tmp_path):
    write(shard("a"), "a.csv"), write("text,stars\ngood,5\n", "b.csv")
    with pytest.raises(UserError, match=r"b\.csv and .*a\.csv differ in their columns"):
        read_columns(tmp_path, DataConfig())


def test_a_partitioned_data_set_keeps_its_label(tmp_path):
    table = pa.table({"text": ["good", "bad"], "label": ["pos", "neg"]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["label"])
    found = read_columns(tmp_path, DataConfig())
    assert (found.texts, found.labels) == (["bad", "good"], ["neg", "pos"])


@pytest.mark.parametrize(
    ("names", "overrides"),
    [
        (["train/0.csv", "train/1.csv", "test/0.csv"], {}),
        (["train/train-0.csv", "train/train-1.csv", "test/test-0.csv"], {}),
        (["train-00000-of-00002.csv", "train-00001-of-00002.csv", "test.csv"], {}),
        (["a0.csv", "a1.csv", "b0.csv"], {"data.source": "a*.csv", "data.test": "b?.csv"}),
    ],
)
def test_the_test_split_of_shards(write, tmp_path, monkeypatch, names, overrides):
    monkeypatch.chdir(tmp_path)
    for name, word in zip(names, ("one", "two", "held"), strict=True):
        write(shard(word), name)
    dataset = load_dataset(resolve(Config(), {"data.source": "."} | overrides).data)
    assert len(dataset.train) + len(dataset.validation) == 20
    assert [text[:4] for text in dataset.test.texts] == ["held"] * 10


def test_each_file_of_a_folder_has_its_own_encoding(write, tmp_path):
    text = "Ça ne vaut pas la peine, c'était très décevant"
    for number, encoding in enumerate(["utf-8", "utf-8-sig", "utf-16", "cp1252"]):
        write(text.encode(encoding), f"{number // 2}/{number}.txt")
    assert read_columns(tmp_path, DataConfig()).texts == [text] * 4


def test_shards_keep_columns_of_one_name_apart(write, tmp_path):
    for name in ("a.csv", "b.csv"):
        write("text,note,note,label\ngood,x,y,1\n", name)
    assert rows_of(opened(tmp_path)) == [["good", "x", "y", "1"]] * 2


def test_a_class_may_be_a_link_and_what_is_left_out_is_named(write, tmp_path):
    for name in ("data/neg/1.txt", "data/neg/more/2.txt", "store/3.txt"):
        write(name, name)
    for link in ("data/pos", "data/neg/linked"):
        (tmp_path / link).symlink_to(tmp_path / "store")
    (tmp_path / "data/neutral").mkdir()
    found = read_columns(tmp_path / "data", DataConfig())
    assert found.labels == ["neg", "neg", "pos"]
    assert list(found.notes) == ["Skipped 'linked', 'neutral'."]


@pytest.mark.parametrize("suffix", ["", ".txt", ".eml"])
@pytest.mark.parametrize("extra", ["README.txt", "index.csv", "train.csv"])
def test_a_file_beside_the_classes_does_not_displace_them(write, tmp_path, suffix, extra):
    for name in ("neg/1", "neg/2", "pos/3"):
        write(name, name + suffix)
    write(shard("a"), extra)
    found = read_columns(tmp_path, DataConfig())
    assert (found.labels, list(found.notes)) == (["neg", "neg", "pos"], [f"Skipped '{extra}'."])


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["train.csv", "more.csv"], {}),
        (["train/0.csv", "train_stats.json", "trainer.csv"], {"train": "train"}),
        (
            ["train1.csv", "train2.csv", "train.py", "dev.csv"],
            {"train": "train*.csv", "validation": "dev.csv"},
        ),
    ],
)
def test_what_counts_as_a_split(write, tmp_path, names, splits):
    for name in names:
        write(shard("a"), name)
    assert {split: path.name for split, path in named_splits(tmp_path).items()} == splits


@pytest.mark.parametrize("other", ["train.jsonl", "Training.csv"])
def test_two_files_that_could_each_be_the_split(write, tmp_path, other):
    for name in ("train.csv", "test.csv", other):
        write(shard("a"), name)
    with pytest.raises(UserError, match=rf"{other}.* Name one"):
        named_splits(tmp_path)
