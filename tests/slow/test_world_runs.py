"""Worlds in other processes, on other instruction sets, and over many seeds."""

import platform
import runpy
import shutil
import sys

import pytest
from conftest import ROOT, differences
from random_worlds import is_accepted
from test_machines import succeed

import manyways as mw

pytestmark = pytest.mark.slow

SCRIPT = """
import manyways as mw, parts
def reset(s): s.x = 0
def act(s, outputs): s.x += parts.stride()
world = mw.World(reset, lambda s: s.x, act, lambda s: s.x, outputs=1, steps=4)
print(world.play(mw.Search(1, 1).ask()).score.max())
"""


def example(name):
    return runpy.run_path(str(ROOT / f"examples/{name}_world.py"))[name]


def test_a_scripts_world_is_cached_and_never_stale(tmp_path):
    (tmp_path / "game.py").write_text(SCRIPT)

    def play(stride):
        (tmp_path / "parts.py").write_text(f"def stride(): return {stride}")
        done = succeed(sys.executable, "-B", "game.py", cwd=tmp_path, NUMBA_CACHE_DIR="cache")
        files = tmp_path.glob("cache/*/run_jobs*")
        return float(done.stdout), {path: path.stat().st_mtime_ns for path in files}

    (one, first), (two, second), (again, third) = play(1), play(2), play(1)
    assert (one, two, again) == (4, 8, 4)
    assert (len(first), len(second)) == (1, 2) and third == second


def test_a_study_of_a_scripts_world_is_the_same_on_any_workers(tmp_path):
    source = (ROOT / "examples/pole_world.py").read_text().partition("if __name__")[0]
    source += """
for workers in (1, 2):
    mw.study(pole, sweep={"gravity": [5, 20]}, runs=2, workers=workers, out=str(workers))
"""
    (tmp_path / "script.py").write_text(source)
    succeed(sys.executable, "script.py", cwd=tmp_path)
    table = (tmp_path / "1/runs.csv").read_text()
    assert table == (tmp_path / "2/runs.csv").read_text() and len(table.splitlines()) == 5


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 belongs to x86")
def test_avx2_alone_gives_the_racers_bytes(tmp_path):
    shutil.copy(ROOT / "examples/racer_world.py", tmp_path)
    line = sys.executable, "-m", "manyways", "run", "racer_world:racer", "--set", "batches=50"
    succeed(*line, "--out", "here", cwd=tmp_path)
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": "cache"}
    succeed(*line, "--out", "avx2", cwd=tmp_path, **older)
    assert differences(tmp_path / "here", tmp_path / "avx2") == []


def test_the_pole_is_balanced_in_every_seed(tmp_path):
    pole = example("pole")
    for seed in range(10):
        assert mw.run(pole, seed=seed, out=tmp_path / str(seed), progress=False).result["solved"]


@pytest.mark.parametrize("seed", range(5))
def test_tracks_get_harder_and_cars_learn_to_drive_them(seed, tmp_path):
    result = mw.run(example("racer"), seed=seed, out=tmp_path, progress=False).result
    print({name: round(value, 2) for name, value in result.items()})
    assert result["width_mean"] < 0.35 and result["bends_mean"] > 3  # from 0.4 and 0
    assert result["seed_share_solved"] < 0.1 and result["held_out_share"] > 0.5


@pytest.mark.parametrize(("debug", "count"), [(True, 5000), (False, 1000)])
def test_many_random_programs_mean_what_they_do_on_numpys_numbers(debug, count, tmp_path):
    seeds = range(100, 100 + count)
    assert sum(is_accepted(seed, tmp_path, debug) for seed in seeds) > 0.6 * count
