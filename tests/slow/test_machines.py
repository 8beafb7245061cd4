"""Other installs, processors and compiler modes."""

import os
import platform
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, SMALL, differences, options

pytestmark = pytest.mark.slow


def call(*line, cwd=None, **environment):
    return subprocess.run(
        list(map(str, line)), cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )


def succeed(*line, **more):
    done = call(*line, **more)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def test_an_install_with_no_extras_from_a_wheel_and_from_git(small_run, tmp_path):
    home, cache = tmp_path / "mes expériences", str(tmp_path / "cache")
    succeed(sys.executable, "-m", "venv", home / "env")
    pip, program = [home / "env/bin/python", "-m", "pip"], home / "env/bin/manyways"
    succeed(*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT)
    for number, source in enumerate([*tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"]):
        succeed("chmod", "-R", "u+w", home / "env")
        call(*pip, "uninstall", "-y", "manyways")
        succeed(*pip, "install", source)
        succeed("chmod", "-R", "a-w", home / "env")
        installed = sorted((home / "env").rglob("*"))
        for preset in ("mcc", "asteroids"):
            out = home / f"essai n° {number} {preset}"
            done = succeed(
                program,
                "run",
                preset,
                "--seed",
                1,
                *options(SMALL[preset]),
                "--out",
                out,
                cwd=home,
                XDG_CACHE_HOME=cache,
            )
            assert ("Compiling" in done.stderr) == (number == 0)
            assert (out / "metrics.csv").read_bytes() == (
                small_run(preset) / "metrics.csv"
            ).read_bytes()
            assert (out / "report.html").exists()
        assert sorted((home / "env").rglob("*")) == installed  # root could have written there
    for arguments, package in (
        ("run gym", "gymnasium"),
        ("run mcc --device cuda", "cuda-bindings"),
        ("study mcc --scheduler 127.0.0.1:9", "distributed"),
    ):
        refused = call(program, *arguments.split(), cwd=home, XDG_CACHE_HOME=cache)
        assert (refused.returncode, f"pip install {package}" in refused.stderr) == (2, True)
    succeed("chmod", "-R", "u+w", home / "env")


def test_a_change_to_an_inlined_file_is_never_served_from_the_cache(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src")
    line = sys.executable, "-c", "import manyways as mw; print(mw.Search(1, 1).ask()[0]([0.1]))"
    before = succeed(*line, PYTHONPATH=str(tmp_path / "src"), NUMBA_CACHE_DIR=str(tmp_path)).stdout
    inlined = tmp_path / "src/manyways/lanes/elementary.py"
    inlined.write_text(inlined.read_text().replace("<< 23", "<< 22"))
    assert (
        succeed(*line, PYTHONPATH=str(tmp_path / "src"), NUMBA_CACHE_DIR=str(tmp_path)).stdout
        != before
    )


def test_it_runs_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    line = (
        sys.executable,
        "-c",
        "import manyways as mw; print(len(mw.Search(1, 3).ask()[0]([0.1])))",
    )
    assert succeed(*line, XDG_CACHE_HOME=str(tmp_path / "file")).stdout == "3\n"


WITH_AVX2 = """
import sys, manyways as mw
from manyways.asteroids.fly import fly
from manyways.maze.simulator.drive import drive
for preset, settings in eval(sys.argv[1]).items():
    mw.run(preset, settings, seed=1, out=preset, progress=False)
for kernel in (drive, fly):
    code = kernel.inspect_asm(kernel.signatures[0])
    assert code.count("ymm") > 1000 and "zmm" not in code
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 belongs to x86")
def test_avx2_alone_is_vectorized_and_gives_the_same_bytes(small_run, tmp_path):
    presets = {preset: SMALL[preset] for preset in ("mcc", "asteroids", "maze-novelty")}
    succeed(
        sys.executable,
        "-c",
        WITH_AVX2,
        presets,
        cwd=tmp_path,
        NUMBA_CPU_NAME="haswell",
        NUMBA_CPU_FEATURES="",
        NUMBA_CACHE_DIR=str(tmp_path / "cache"),
    )
    for preset in presets:
        assert differences(tmp_path / preset, small_run(preset)) == []


def test_the_kernels_stay_within_bounds():
    files = [
        ROOT / f"tests/test_{name}.py"
        for name in ("oracles", "neat", "search", "maze", "asteroids", "damage")
    ]
    succeed(sys.executable, "-m", "pytest", "-q", "-x", *files, NUMBA_BOUNDSCHECK="1")
