"""File systems without locks, damaged caches, quotas, signals and tight memory."""

import errno
import os
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from own_domain import Walk

import manyways as mw
from manyways.app import cli
from manyways.base.state import load_state, save_state
from manyways.runs.folder import locked


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_folder_is_guarded_where_there_are_no_locks(number, tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    (tmp_path / ".lock").touch()
    monkeypatch.setattr("fcntl.flock", flock)
    with locked(tmp_path), pytest.raises(mw.InputError, match=r"delete .*\.in-use"):
        mw.run(Walk, out=tmp_path, progress=False)
    assert mw.run(Walk, out=tmp_path, progress=False).report.exists()


KERNEL = """
from manyways.lanes import jit
def compiles():
    def double(x):
        return 2 * x
    double.__module__ = jit.__name__
    kernel = jit.kernel(double)
    assert (kernel(2), kernel(0.25)) == (4, 0.5)
    return sum(kernel.stats.cache_misses.values())
"""


def test_a_cache_that_fails_to_load_is_a_miss_and_needs_no_lock(tmp_path):
    done = python(
        KERNEL
        + """
import fcntl, hashlib
del fcntl.flock
print(compiles(), compiles())
one, other = jit._CACHE.glob("*/*")
whole, gone = one.read_bytes(), b"cno_such_module\\nthing\\n."
flipped = whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:]
for content in (b"", whole[:-9], flipped, hashlib.sha256(gone).digest() + gone, other.read_bytes()):
    one.write_bytes(content)
    print(compiles(), compiles())
jit._TOOLS += ("another Numba",)
print(compiles(), compiles())
""",
        NUMBA_CACHE_DIR=str(tmp_path),
    )
    assert done.stdout.splitlines() == ["2 0", *["1 0"] * 5, "2 0"], done.stderr


def test_a_limit_on_processors_is_respected():
    code = "from manyways.lanes.threads import thread_count; print(thread_count(None))"
    assert python(code, LOKY_MAX_CPU_COUNT="1").stdout == "1\n"


def test_saving_and_loading_copy_no_whole_array(tmp_path):
    big = np.arange(4_000_000, dtype=float)
    state = {"big": big, "strided": big.reshape(2000, -1).T, "small": [big[:3], big[5]]}
    tracemalloc.start()
    try:
        save_state(tmp_path / "state.npz", state)
        saving = tracemalloc.get_traced_memory()[1]
        loaded = load_state(tmp_path / "state.npz")
        loading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert saving < big.nbytes / 4
    assert loading < 2.25 * big.nbytes
    np.testing.assert_equal(loaded, state)
    assert len(np.load(tmp_path / "state.npz")["pool0"]) == 8_000_004


def test_ctrl_c_while_the_command_loads_leaves_no_traceback():
    stopped = python("""
import runpy, signal, sys
class Interrupter:
    def find_spec(self, name, *_):
        if name == "typer":
            signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf
sys.meta_path.insert(0, Interrupter())
runpy.run_module("manyways", run_name="__main__")
""")
    assert (stopped.returncode, stopped.stderr) == (130, "")


def test_a_worker_is_deaf_to_ctrl_c_while_it_loads_and_ends_with_its_parent(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import signal, sys\n"
        "if '--process-name' in sys.orig_argv: signal.raise_signal(signal.SIGINT)"
    )
    # The output ends only when the worker, which shares it, has ended too.
    killed = python(
        """
import functools, os, time
from manyways.workers.processes import Processes
pool = Processes(1)
pool.submit(None, len, b"1")
print(pool.finished(120)[0][1], flush=True)
pool.submit(None, functools.partial(time.sleep, 1000))
os.kill(os.getpid(), 9)
""",
        PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]),
    )
    assert (killed.returncode, killed.stdout) == (-signal.SIGKILL, "1\n")
    assert "KeyboardInterrupt" not in killed.stderr


def test_the_resume_hint_has_the_quotes_of_windows_there(monkeypatch):
    cli._watch(None).started("my runs")
    monkeypatch.setattr(sys, "platform", "win32")
    assert cli.HINTS[0]() == 'To go on: manyways resume "my runs"'
