"""The oldest libraries that pyproject.toml allows, and the newest Python that they support."""

import itertools
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from conftest import ROOT, SMALL, options

pytestmark = pytest.mark.slow


def call(*line, **environment):
    clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    return subprocess.run(
        list(map(str, line)), env=clean | environment, capture_output=True, text=True
    )


def succeed(*line, **environment):
    done = call(*line, **environment)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def uv():
    if find_spec("uv"):
        return [sys.executable, "-m", "uv"]
    return [shutil.which("uv") or pytest.skip("uv, of the dev extra, is not installed")]


def interpreter(version, uv, folder):
    """An installed Python of this version, or one from conda-forge, or None."""
    searches = [[*uv, "python", "find", "--system", "--no-project", version]]
    if shutil.which("pyenv") and (prefix := call("pyenv", "prefix", version).stdout.strip()):
        searches.append([*uv, "python", "find", "--no-project", prefix])
    for search in searches:
        if found := call(*search).stdout.strip():
            return found
    if conda := shutil.which("micromamba") or shutil.which("conda"):
        channel = ["--override-channels", "-c", "conda-forge"]
        if not call(conda, "create", "-y", "-p", folder, *channel, f"python={version}").returncode:
            return folder / "bin/python"
    return None


def install_and_run(uv, python, folder, *how):
    succeed(*uv, "venv", "--python", python, folder / "env")
    install = [*uv, "pip", "install", "--python", folder / "env", "--only-binary", ":all:", *how]
    # Named as a file, its dependencies count as direct ones.
    succeed(*install, "-r", ROOT / "pyproject.toml")
    succeed(*uv, "pip", "install", "--python", folder / "env", "--no-deps", ROOT)
    print(succeed(*uv, "pip", "freeze", "--python", folder / "env").split())
    program, cache = Path(folder, "env/bin/manyways"), {"NUMBA_CACHE_DIR": str(folder / "cache")}
    assert "resume" in succeed(program, "--help")
    assert "--keep" in succeed(program, "study", "--help")
    refused = call(program, "run")
    assert (refused.returncode, "Missing argument" in refused.stderr) == (2, True)
    small = ["mcc", *options(SMALL["mcc"])]
    assert "solved mazes" in succeed(program, "run", *small, "--out", folder / "run", **cache)
    longer = call(program, "resume", folder / "run", "--set", "batches=32", **cache)
    assert (longer.returncode, "Compiling" in longer.stderr) == (0, False), longer.stderr
    study = ["study", *small, "--runs", 2, "--workers", 1, "--out", folder / "study"]
    assert "2 of 2 runs" in succeed(program, *study, **cache)


def test_the_lowest_declared_versions_install_and_run(uv, tmp_path):
    python = interpreter("3.11", uv, tmp_path / "python") or pytest.skip("no Python 3.11 is here")
    install_and_run(uv, python, tmp_path, "--resolution", "lowest-direct")


def test_the_newest_python_installs_and_runs(uv, tmp_path):
    def has_wheels(version):
        resolve = ["pip", "compile", "--only-binary", ":all:", "--python-version", version]
        return not call(*uv, *resolve, ROOT / "pyproject.toml").returncode

    newer = (f"3.{minor}" for minor in itertools.count(sys.version_info.minor))
    for version in reversed(list(itertools.takewhile(has_wheels, newer))):
        if python := interpreter(version, uv, tmp_path / version):
            print(f"Python {version}")
            return install_and_run(uv, python, tmp_path)
    pytest.skip("no Python is here for which the package index has all the wheels")
