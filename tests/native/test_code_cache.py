"""Compiled code comes only from where no other user can write, and damage there is repaired."""

import os
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

from imdb_jax.native import code_cache, machine_code
from tests.reviews import environment


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    for name in ("cache", "temporary"):
        (tmp_path / name).mkdir(0o755)
    monkeypatch.setenv("IMDB_JAX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    return tmp_path / "cache"


def code(if_compiled):
    return machine_code._cached("loop", (), lambda: if_compiled)


def test_the_key_holds_numbas_version(monkeypatch):
    assert (code(b"first"), code(b"second")) == (b"first", b"first")
    monkeypatch.setattr(machine_code, "_numba_version", lambda: "9.9")
    assert code(b"third") == b"third"


@pytest.mark.posix
@pytest.mark.parametrize("mode", [0o775, 0o757])
@pytest.mark.parametrize("level", range(4), ids=["file", "folder", "compiled", "cache"])
def test_code_that_another_user_could_have_written_is_not_loaded(level, mode, monkeypatch):
    monkeypatch.setattr(code_cache, "_is_own_group", lambda _: False)
    code(b"theirs")
    (entry,) = code_cache.folder().iterdir()
    (entry, *entry.parents)[level].chmod(mode)
    assert (code(b"ours"), code(b"compiled again")) == (b"ours", b"ours")


@pytest.mark.posix
def test_a_folder_of_another_user_is_not_used(cache, monkeypatch):
    folder = code_cache.folder()
    if os.getuid() == 0:
        os.chown(folder, 12345, -1)
    else:
        monkeypatch.setattr(os, "getuid", lambda: 12345)
    assert not code_cache.is_private(folder) and code_cache.folder() != folder


@pytest.mark.posix
def test_with_no_private_place_code_is_compiled_each_time(cache, tmp_path):
    cache.chmod(0o1777)
    assert code_cache.folder().is_relative_to(cache.resolve())
    for place in (cache, tmp_path / "temporary"):
        place.chmod(0o777)
    assert (code(b"first"), code(b"second")) == (b"first", b"second")


@pytest.fixture
def with_group(monkeypatch):
    """Under `umask 002`, as the user "ada". Gives a function that sets who is in her group."""
    import grp
    import pwd

    def set_group(name, members=(), accounts=()):
        users = [SimpleNamespace(pw_name=user, pw_gid=os.getgid()) for user in ("ada", *accounts)]
        monkeypatch.setattr(pwd, "getpwuid", lambda _: users[0])
        monkeypatch.setattr(pwd, "getpwall", lambda: users)
        group = SimpleNamespace(gr_name=name, gr_mem=members)
        monkeypatch.setattr(grp, "getgrgid", lambda _: group)

    monkeypatch.setattr(code_cache, "_is_own_group", code_cache._is_own_group.__wrapped__)
    before = os.umask(0o002)
    yield set_group
    os.umask(before)


@pytest.mark.posix
def test_folders_made_under_umask_002_are_used(cache, with_group, monkeypatch):
    with_group("staff", members=["bob"])
    monkeypatch.setenv("IMDB_JAX_CACHE", str(cache / "new"))
    assert code_cache.folder().is_relative_to(cache.resolve())
    assert (code(b"first"), code(b"second")) == (b"first", b"first")


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's access lists")
@pytest.mark.parametrize(
    ("group", "attributes", "is_used"),
    [
        ({"name": "ada"}, [], True),
        ({"name": "ada"}, ["system.posix_acl_access"], False),
        ({"name": "ada", "members": ["bob"]}, [], False),
        ({"name": "ada", "accounts": ["bob"]}, [], False),
        ({"name": "staff"}, [], False),
    ],
)
def test_a_group_of_one_may_write(cache, with_group, monkeypatch, group, attributes, is_used):
    with_group(**group)
    monkeypatch.setattr(os, "listxattr", lambda _: attributes)
    cache.chmod(0o775)
    assert code_cache.folder().is_relative_to(cache.resolve()) == is_used


def compile_in_a_process(tmp_path):
    program = (
        "from imdb_jax.cli import process; process.prepare_to_compute();"
        "import jax; print(jax.jit(lambda x: x + 1)(1))"
    )
    variables = environment(TMPDIR=str(tmp_path / "temporary"))
    variables.pop("JAX_COMPILATION_CACHE_DIR", None)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, env=variables)
    assert done.stdout.strip() == b"2" and b"Warning" not in done.stderr
    return list(tmp_path.rglob("*-cache"))


def test_a_truncated_xla_program_is_stored_again(tmp_path):
    (entry,) = compile_in_a_process(tmp_path)
    size = entry.stat().st_size
    os.truncate(entry, size // 2)
    compile_in_a_process(tmp_path)
    assert entry.stat().st_size == pytest.approx(size, rel=0.1)


@pytest.mark.posix
def test_xla_programs_stay_out_of_a_shared_cache(cache, tmp_path):
    cache.chmod(0o777)
    (entry,) = compile_in_a_process(tmp_path)
    assert entry.is_relative_to(tmp_path / "temporary")
