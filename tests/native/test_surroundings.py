"""A forked process, a Numba that is switched off, and an XLA that is not the one expected."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest

from imdb_jax.native import elementwise, ffi, machine_code
from tests.reviews import environment, run_command

FORKING = """
import os, signal, jax, imdb_jax
from tests.reviews import reviews
texts, labels = reviews(rows=40)
jax.numpy.ones(3).block_until_ready()
if os.fork() == 0:
    signal.alarm(120)
    try:
        imdb_jax.fit("baseline", texts=texts, labels=labels)
    except imdb_jax.UserError as error:
        print(error)
    fitted = imdb_jax.fit("baseline", overrides={"backend": "numpy"}, texts=texts, labels=labels)
    print(len(fitted.history), "epochs", flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.slow
@pytest.mark.posix
def test_a_forked_child_gets_a_message_whose_advice_works():
    command = [sys.executable, "-c", FORKING]
    done = subprocess.run(command, capture_output=True, text=True, env=environment())
    assert "was forked" in done.stdout and "20 epochs" in done.stdout


@pytest.mark.slow
@pytest.mark.cpu
def test_numba_switched_off_gets_a_message(reviews_csv, tmp_path):
    words = "--config", "custom", f"--config.data.source={reviews_csv}"
    done = run_command(*words, cwd=tmp_path, NUMBA_DISABLE_JIT="1", IMDB_JAX_CACHE=str(tmp_path))
    assert done.returncode and "NUMBA_DISABLE_JIT is set" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("size", "major"), [(ffi._API.itemsize - 8, 0), (ffi._API.itemsize, 1)])
def test_a_table_of_functions_of_another_size_or_version_is_not_called(size, major):
    """The test stands in for XLA. Its functions are all null, and the loop asks for two threads."""
    kept = []

    def address(array):
        kept.append(array)
        return array.ctypes.data

    def struct(kind, **members):
        record = np.zeros(1, kind)
        for name, value in members.items():
            record[name] = value
        return record

    def buffers(*arrays):
        each = [
            address(struct(ffi._BUFFER, data=address(array), dims=address(np.array([len(array)]))))
            for array in arrays
        ]
        return struct(ffi._BUFFERS, size=len(each), buffers=address(np.array(each)))

    x, squares = np.arange(100, dtype=np.float32), np.zeros(100, np.float32)
    api = struct(ffi._API, struct_size=size, version=struct(ffi._VERSION, major=major))
    args, rets = buffers(np.array([2], np.int32), x), buffers(squares, np.zeros(16, np.int64))
    formula = elementwise.Formula((("array", 0), ("mul", 0, 0)), 1, (1,))
    handler = machine_code.address_of("squares", lambda: elementwise.write(formula))
    frame = struct(ffi._FRAME, api=address(api), args=args, rets=rets)
    assert ctypes.CFUNCTYPE(ctypes.c_ssize_t, ctypes.c_void_p)(handler)(address(frame)) == 0
    np.testing.assert_array_equal(squares, x**2)
