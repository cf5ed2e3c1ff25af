"""Finding an encoder, and refusing what cannot be run. The hub here is a server on loopback."""

import hashlib
import http.server
import json
import shutil
import socket
import sys
import threading
from urllib.parse import unquote, urlparse

import pytest
from huggingface_hub import constants

from imdb_jax import UserError
from imdb_jax.encoders import card
from imdb_jax.encoders.pretrained import Pretrained
from tests import tiny_bert

FIRST, SECOND = "1" * 40, "2" * 40


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves each folder of `revisions` as a revision of any model. The last is `main`."""

    def do_GET(self):
        path, revisions = unquote(urlparse(self.path).path), self.server.revisions
        self.server.asked.append(path)
        commit = next((name for name in revisions if name in path), list(revisions)[-1])
        folder = revisions[commit]
        if "/resolve/" in path:
            body = (folder / path.partition(f"{commit}/")[2]).read_bytes()
        elif "/tree/" in path:
            sizes = {
                f.relative_to(folder).as_posix(): f.stat().st_size for f in folder.rglob("*.*")
            }
            listing = [{"type": "file", "path": f, "size": sizes[f], "oid": FIRST} for f in sizes]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps({"id": "some/bert", "sha": commit}).encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.revisions, server.asked = {FIRST: folder}, []
        address, find = ("127.0.0.1", server.server_port), socket.getaddrinfo

        def find_only_this(host, port, *rest, **options):
            assert (host, port) == address, "the library has an address that is not patched here"
            return find(host, port, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", find_only_this)
        endpoint = f"http://127.0.0.1:{server.server_port}"
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_only_data_is_fetched_and_a_cached_copy_needs_no_call(hub, folder, capsys):
    (folder / "modeling.py").write_text("raise SystemExit")
    (folder / "pytorch_model.bin").write_text("a pickle")
    encoder = Pretrained.open("some/bert")
    assert encoder.pin == Pretrained.open(str(folder)).pin._replace(revision=FIRST)
    assert {file.suffix for file in encoder.folder.rglob("*.*")} == {".json", ".safetensors"}
    assert not capsys.readouterr().err
    hub.asked.clear()
    assert Pretrained.open("some/bert") == Pretrained.open("some/bert", pin=encoder.pin) == encoder
    assert not hub.asked


def test_a_model_gets_its_own_revision_when_the_hub_has_moved_on(hub, tmp_path):
    pin = Pretrained.open("some/bert").pin
    shutil.rmtree(tmp_path / "hub")
    hub.revisions[SECOND] = tiny_bert.write(tmp_path / "newer", seed=1)
    assert Pretrained.open("some/bert").pin.sha256 != pin.sha256
    assert Pretrained.open("some/bert", pin=pin).folder.name == FIRST
    assert Pretrained.open(f"some/bert@{FIRST}").pin == pin


def test_a_name_without_an_owner_is_one_of_sentence_transformers(hub):
    Pretrained.open("bert")
    assert any("/sentence-transformers/bert/resolve/" in path for path in hub.asked)


def test_with_no_network_the_message_says_what_to_fetch(hub, tmp_path, monkeypatch):
    pin = Pretrained.open("some/bert").pin
    shutil.rmtree(tmp_path / "hub")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    advice = f"(?s)hf download some/bert --revision {FIRST} .*--encoder FOLDER"
    with pytest.raises(UserError, match=advice):
        Pretrained.open("some/bert", pin=pin)


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub, folder):
    tiny_bert.write(folder, model_type="mpnet")
    with pytest.raises(UserError, match=r"(?s)architecture is mpnet.*def encode\(texts\)"):
        Pretrained.open("some/bert")
    assert not any(path.endswith(".safetensors") for path in hub.asked)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hidden_act": "relu"}, "hidden_act is relu.*as a function"),
        ({"position_embedding_type": "alibi"}, "is alibi.*as a function"),
        ({"auto_map": {"AutoModel": "own.Bert"}}, "code of its own.*as a function"),
        ({"pooling": "max_tokens"}, "pooling is .*max_tokens.*as a function"),
        ({"modules": ("Transformer", "Pooling", "Dense")}, "Pooling, Dense.*as a function"),
        ({"hidden_size": None}, "settings of .* are incomplete"),
        ({"num_attention_heads": 3}, "settings of .* a multiple of the heads"),
        ({"num_hidden_layers": 0}, "settings of .* above 0"),
        ({"num_hidden_layers": 4}, "has no encoder.layer.3"),
        ({"intermediate_size": 8}, "has not the size"),
    ],
)
def test_what_would_give_wrong_vectors_is_refused(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        Pretrained.open(str(tiny_bert.write(tmp_path / "odd", **changes)))(["a"])


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(UserError, match=name):
        Pretrained.open(str(folder))(["a"])
    (folder / name).unlink()
    with pytest.raises(UserError, match=f"has no {name}"):
        Pretrained.open(str(folder))


def test_files_that_change_after_opening_are_never_used(folder, tmp_path):
    idle, used = Pretrained.open(str(folder)), Pretrained.open(str(folder))
    expected = used(["a"])
    tiny_bert.write(folder, seed=1)
    Pretrained.open(str(folder))(["a"])
    with pytest.raises(UserError, match="has changed since it was opened"):
        idle(["a"])
    folder.rename(tmp_path / "moved")
    with pytest.raises(UserError, match=r"Cannot read .*model.safetensors"):
        idle(["a"])
    assert (used(["a"]) == expected).all()


def test_e5_is_known_by_its_own_name_or_its_weights(hub, tmp_path, monkeypatch):
    assert Pretrained.open("some/e5-base-v2").pin.prefix == "query: "
    other = tiny_bert.write(tmp_path / "e5-small-against" / "minilm")
    assert Pretrained.open(str(other)).pin.prefix == ""
    digest = hashlib.sha256((other / "model.safetensors").read_bytes()).hexdigest()
    monkeypatch.setattr(card, "_E5_SMALL_V2", digest)
    assert Pretrained.open(str(other)).pin.prefix == "query: "


def test_the_layout_that_sentence_transformers_6_saves(folder):
    tiny_bert.write_json(folder / "sentence_bert_config.json", {})
    tiny_bert.write_json(folder / "tokenizer_config.json", {"model_max_length": 99})
    tiny_bert.write_json(folder / "1_Pooling" / "config.json", {"pooling_mode": "cls"})
    encoder = Pretrained.open(str(folder))
    assert (encoder.most_tokens, encoder.card.pooling) == (99, "cls")


def test_settings_beyond_the_encoder_a_wrong_path_and_a_missing_extra(folder, monkeypatch):
    with pytest.raises(UserError, match="encoder_tokens is at most 160"):
        Pretrained.open(str(folder), most_tokens=161)
    with pytest.raises(UserError, match="encoder_layers go up to 3"):
        Pretrained.open(str(folder), layers=(4,))
    with pytest.raises(UserError, match="no encoder's folder at"):
        Pretrained.open(str(folder / "typo"))
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(UserError, match=r"pip install .*\[pretrained\]"):
        Pretrained.open(str(folder))
