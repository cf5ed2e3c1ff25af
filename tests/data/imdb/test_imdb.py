"""Preparing and loading IMDB, on a small stand-in corpus served from loopback."""

import dataclasses
import hashlib
import http.server
import io
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

from imdb_jax.config.schema import DataConfig
from imdb_jax.data import specs
from imdb_jax.data.dataset import load_dataset, load_with_test
from imdb_jax.data.imdb import archive, corpus, download, packaged, tfds_store
from imdb_jax.data.overlap import Seen
from imdb_jax.data.source import open_source
from imdb_jax.errors import UserError

REVIEWS = {
    f"aclImdb/{split}/{label}/{number}_7.txt": f"{split} {label} review nº {number}".encode()
    for split in ("train", "test")
    for label in ("neg", "pos")
    for number in range(15)
}


def pack(reviews):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as tar:
        for name, text in reviews.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text))
    return out.getvalue()


ARCHIVE = pack({**REVIEWS, "aclImdb/README": b"not a review"})
needs_tfds = pytest.mark.skipif(not find_spec("array_record"), reason="Windows has no array_record")


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Stands in for the corpus and its host, and hides the packaged copy."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(ARCHIVE)))
            self.end_headers()
            self.wfile.write(server.body)
            server.requests += 1

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.body, server.requests = 200, ARCHIVE, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(archive, "REVIEWS", len(REVIEWS))
        monkeypatch.setattr(archive, "FINGERPRINT", archive.fingerprint(REVIEWS))
        monkeypatch.setattr(packaged, "find", lambda: None)
        serve_from(monkeypatch, server.server_port)
        yield server
        server.shutdown()


def serve_from(monkeypatch, port):
    url, checksum = f"http://127.0.0.1:{port}/", hashlib.sha256(ARCHIVE).hexdigest()
    monkeypatch.setattr(corpus, "OFFICIAL", download.Remote(url, len(ARCHIVE), checksum))


@pytest.fixture
def packaged_copy(monkeypatch, write):
    rows = [f"{t.decode()},{int('/pos/' in n)},imdb" for n, t in REVIEWS.items() if "train" in n]
    path = write("\n".join(["text,label,source", *rows, "another corpus,1,rotten"]))
    monkeypatch.setattr(packaged, "find", lambda: path)
    monkeypatch.setattr(packaged, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    return path


def test_the_first_load_downloads_once_and_quietly_if_asked(server, capfd):
    for _ in range(2):
        data = load_dataset(DataConfig(), quiet=True)
    assert (len(data.train), len(data.validation), len(data.test)) == (24, 6, 30)
    assert data.label_names == ("negative", "positive")
    assert ["pos" in text for text in data.test.texts] == data.test.labels.tolist()
    assert server.requests == 1
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, ARCHIVE[:100], "ended after 100"), (200, ARCHIVE[::-1], "checksum"), (404, b"", "404")],
    ids=["cut", "checksum", "missing"],
)
def test_a_failed_download_names_the_remedies_and_leaves_nothing(server, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(UserError, match=f"(?s){cause}.*--archive.*offline"):
        load_dataset(DataConfig())
    assert not any(path.is_dir() for path in corpus.data_folder().parent.iterdir())


@pytest.mark.parametrize("listens", [False, True])
def test_a_server_that_refuses_or_never_answers_is_given_up(monkeypatch, listens):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.2)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listens:
            mute.listen()
        serve_from(monkeypatch, mute.getsockname()[1])
        started = time.monotonic()
        with pytest.raises(UserError, match="Cannot download"):
            corpus.prepare()
    assert time.monotonic() - started < 5


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_or_a_zip_prepares_the_same_data(write, tmp_path, zipped):
    from_archive = load_dataset(DataConfig(train_split="train[:50%]")).fingerprints
    shutil.rmtree(corpus.data_folder())
    for name, text in REVIEWS.items():
        write(text, name)
    shutil.make_archive(str(tmp_path / "copy"), "zip", tmp_path, "aclImdb")
    corpus.prepare(tmp_path / ("copy.zip" if zipped else "aclImdb"))
    assert load_dataset(DataConfig(train_split="train[:50%]")).fingerprints == from_archive


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pack({**REVIEWS, "aclImdb/test/pos/3_7.txt": b"Great app"}), "differ"),
        (pack(dict(list(REVIEWS.items())[1:])), "59 of the 60"),
        (ARCHIVE[:300], "cut short"),
        (b"<html>", "not an archive"),
    ],
    ids=["altered", "incomplete", "cut", "html"],
)
def test_a_wrong_archive_is_refused(write, content, cause):
    with pytest.raises(UserError, match=cause):
        corpus.prepare(write(content))
    assert not corpus.is_prepared()


@needs_tfds
def test_slices_select_the_rows_that_tfds_does():
    folder = corpus.prepare() / tfds_store.DATASET
    builder = tfds_store.import_tfds().builder_from_directory(folder)
    for spec in (
        "train[:60%]",
        "train[25%:-15%]",
        "train[3:11]+test[-7:]",
        "train[:12.5%]",
        "test",
    ):
        expected = sorted(row["text"].decode() for row in builder.as_data_source(spec))
        rows, _ = open_source(DataConfig(), quiet=True).select(specs.parse(spec, "test"))
        assert sorted(rows.texts) == expected


def test_the_packaged_copy_gives_the_same_rows_but_no_test(server, packaged_copy):
    offline = load_dataset(DataConfig())
    assert server.requests == 0 and offline.test is None
    assert "imdb-jax prepare" in offline.notes[-1]
    with pytest.raises(UserError, match="imdb-jax prepare"):
        load_with_test(DataConfig(), Seen({}))
    corpus.prepare()
    prepared = load_with_test(DataConfig(), Seen(offline.fingerprints))
    assert "TFDS" in prepared.notes[0]
    assert {**prepared.fingerprints, "test": None} == offline.fingerprints


def test_an_altered_packaged_copy_is_refused(packaged_copy):
    packaged_copy.write_text("text,label,source\n")
    with pytest.raises(UserError, match="not the known copy"):
        load_dataset(DataConfig())


@needs_tfds
def test_a_damaged_cache_is_rebuilt_or_reported():
    before = load_dataset(DataConfig()).fingerprints
    snapshot = corpus.data_folder() / "train.safetensors"
    snapshot.write_bytes(snapshot.read_bytes().replace(b"review", b"REVIEW"))
    assert load_dataset(DataConfig()).fingerprints == before
    for path in (snapshot, *corpus.data_folder().rglob("imdb_reviews-train.*")):
        path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(UserError, match=r"damaged.*prepare"):
        load_dataset(DataConfig())
    corpus.prepare()
    assert load_dataset(DataConfig()).fingerprints == before


def test_preparing_twice_at_once_after_a_kill(server, write):
    left = write("half", f"cache/.tfds.0123abcd.partial/{tfds_store.DATASET}/dataset_info.json")
    assert not corpus.is_prepared()
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: load_dataset(DataConfig()).fingerprints, range(2))
    assert first == second and server.requests == 1 and not left.exists()


@pytest.mark.parametrize(
    "theirs",
    [
        ["tfds/mnist/3.0.1/dataset_info.json", "tfds/imdb_reviews/bytes/1.0.0/x", "tfds.partial/x"],
        [f"tfds/{tfds_store.DATASET}/{name}" for name in ("dataset_info.json", "a.tfrecord")],
        ["tfds.lock"],
    ],
)
def test_preparing_leaves_the_users_data_sets(write, theirs):
    paths = [write('{"name": "imdb_reviews"}', f"cache/{name}") for name in theirs]
    corpus.prepare()
    assert len(corpus.load_split("test")) == 30
    assert {path.read_text() for path in paths} == {'{"name": "imdb_reviews"}'}


def test_a_users_file_under_a_snapshots_name_is_kept(write, server):
    path = write("my tensors", "cache/tfds/train.safetensors")
    with pytest.raises(UserError, match="in the way"):
        corpus.prepare()
    assert path.read_text() == "my tensors" and server.requests == 0


def test_a_larger_download_is_refused(monkeypatch):
    monkeypatch.setattr(corpus, "OFFICIAL", dataclasses.replace(corpus.OFFICIAL, size=100))
    with pytest.raises(UserError, match="larger file"):
        corpus.prepare()


@needs_tfds
@pytest.mark.parametrize("missing", ["array_record.python", "tensorflow_datasets"])
def test_where_tfds_cannot_write_the_rows_and_their_order_are_still_its_own(monkeypatch, missing):
    expected = {split: tfds_store.read(corpus.prepare(), split) for split in corpus.SPLITS}
    shutil.rmtree(corpus.data_folder())
    monkeypatch.setitem(sys.modules, missing, None)
    assert not (corpus.prepare() / tfds_store.DATASET).exists() and corpus.is_prepared()
    for split, rows in expected.items():
        found = corpus.load_split(split)
        assert (found.texts, found.labels.tolist()) == (rows.texts, rows.labels.tolist())


def test_a_cache_that_cannot_be_written_is_named(write):
    write("a file in the way", "cache")
    with pytest.raises(UserError, match="IMDB_JAX_CACHE"):
        corpus.prepare()


def test_file_fields_need_a_file(write):
    with pytest.raises(UserError, match=r"data\.labels.*does not apply"):
        load_dataset(DataConfig(labels=("1", "2")))
    mine = write("text,stars\ngood,5\nbad,1\n")
    assert load_dataset(DataConfig(labels=("1", "5"), test=str(mine))).test.counts == (1, 1)


def test_a_warm_load_imports_nothing_heavy():
    corpus.prepare()
    code = (
        "import sys; from imdb_jax.data.dataset import *; load_dataset(DataConfig());"
        "print(*{'jax', 'pandas', 'pyarrow', 'tensorflow_datasets'} & {*sys.modules})"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert not subprocess.check_output([sys.executable, "-c", code], env=environment).strip()
