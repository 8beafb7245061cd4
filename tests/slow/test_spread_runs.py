"""One run's episodes on other processes, and on a Dask cluster of our own at 127.0.0.1."""

import logging
import os
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import pytest
from conftest import ROOT, command, contents, differences
from toys import Listener, run, slow_archer

import manyways as mw
from manyways.workers.cluster import Cluster

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    from distributed import LocalCluster

    (tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    where = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **where) as own:
        yield own


@pytest.mark.parametrize("on_dask", [False, True])
def test_a_game_that_changes_before_and_during_a_run_and_a_study(on_dask, tmp_path, request):
    address = [request.getfixturevalue("cluster").scheduler_address] if on_dask else []
    line = [sys.executable, ROOT / "tests/changing_game.py", *address]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, "one core" in done.stderr) == (0, False), done.stderr
    assert mw.open(tmp_path / "two").steps < 199  # which it reaches if no worker ever plays
    assert differences(tmp_path / "one", tmp_path / "two") == []
    (found,) = tmp_path.glob("study/finds/*/seed-1/controllers")
    assert contents(found) == contents(tmp_path / "alone/controllers") != {}


@pytest.mark.parametrize("lost", ["a worker", "all workers", "the scheduler"])
def test_a_run_has_the_same_bytes_whatever_is_lost(lost, cluster, tmp_path):
    """The first episode that a worker plays after step `armed` kills it, or else waits."""
    parent, notes, heard, steps = os.getpid(), tmp_path / "notes", Listener(), []
    notes.mkdir()

    def play(network, seed, settings):
        if os.getpid() != parent:
            (notes / f"pid-{os.getpid()}").touch()
            if lost == "a worker" and (notes / "armed").exists():
                (notes / "armed").rename(notes / "killed")
                os.kill(os.getppid(), 9)
                time.sleep(60)
        time.sleep(0.002)
        return slow_archer.function(network, seed, settings)

    def on_step(step, row):
        assert len(steps) > 4 or "one core" not in str(heard.lines), heard.lines
        if played := list(notes.glob("pid-*")):
            steps.append(step)
        for path in played:
            path.unlink()
        if played and len(steps) == 4:
            steps.append(step)
            if lost == "a worker":
                (notes / "armed").touch()
            elif lost == "all workers":
                cluster.scale(0)
            else:
                cluster.sync(cluster.scheduler.close)
        return len(steps) > 4 and step == steps[4] + 20

    domain, length = slow_archer.changed(function=play), {"generations": 999, "population": 60}
    spread = {"scheduler": cluster.scheduler_address, "progress": heard}
    run(domain, tmp_path / "dask", **length, on_step=on_step, **spread)
    last = steps[4] + 20
    run(domain, tmp_path / "one", **length, on_step=lambda step, _: step == last)
    assert differences(tmp_path / "one", tmp_path / "dask") == []
    said = "\n".join(heard.lines)
    assert ("Using one core: the Dask scheduler is lost" in said) == (lost == "the scheduler")
    assert ("so this process plays" in said) == (lost == "all workers")
    if lost == "a worker":
        assert ((notes / "killed").exists(), steps[-1], "one core" in said) == (True, last, False)


def test_the_command_runs_and_resumes_lunar_lander_on_a_cluster(cluster, tmp_path):
    pytest.importorskip("Box2D")
    start = ["run", "gym", "--set", "env=LunarLander-v3", "--set", "render=false", "--set"]
    spread = ["--scheduler", cluster.scheduler_address]
    for line in (
        [*start, "generations=8", "--threads", 1, "--out", "one"],
        [*start, "generations=4", *spread, "--out", "dask"],
        ["resume", "dask", "--set", "generations=8", *spread],
    ):
        done = subprocess.run(command(*line), cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, "one core" in done.stderr) == (0, False), done.stderr
    assert cluster.scheduler.n_tasks > 10
    assert differences(tmp_path / "one", tmp_path / "dask") == []


def test_jobs_end_with_their_client(cluster, tmp_path):
    def sleeping(path):
        return partial(exec, f"import time; open({str(path)!r}, 'w'); time.sleep(999)")

    with closing(Cluster(cluster.scheduler_address)) as first:
        for name in "ab":
            first.submit(name, sleeping(tmp_path / name))
        while len(list(tmp_path.iterdir())) < 2:
            assert first.finished(0.05) == []
    with closing(Cluster(cluster.scheduler_address)) as second:
        second.submit("next", len, b"123")
        assert second.finished(60) == [("next", 3)]


def test_runs_and_a_study_in_a_multiprocessing_pool(tmp_path):
    (tmp_path / "seeds.py").write_text("""
import multiprocessing, os, time
import manyways as mw
def play(network, seed):
    open(f"pid-{os.getpid()}", "w").close()
    time.sleep(0.002)
    return float(network([1.0])[0])
def shared(step, row):
    return step > 20 and sum(name.startswith("pid") for name in os.listdir()) > 1
def one(seed):
    domain = mw.Domain(play, 1, 1)
    mw.run(domain, population=20, generations=999, threads=2, out="run", on_step=shared)
    return mw.study(domain, population=20, generations=2, runs=2, out="study").result["failed"]
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(one, [0]))
""")
    line = [sys.executable, "seeds.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.stdout, "one core" in done.stderr) == ("[0]\n", False), done.stderr
    assert mw.open(tmp_path / "run").steps < 999


def test_a_scheduler_that_is_of_no_use_is_refused_and_leaves_no_folder(cluster, tmp_path):
    with pytest.raises(mw.InputError, match="leave out --scheduler"):
        run("maze-novelty", tmp_path / "out", scheduler=cluster.scheduler_address)
    with pytest.raises(mw.InputError, match="no Dask scheduler answers"):
        run(slow_archer, tmp_path / "out", scheduler="no-such-protocol://127.0.0.1")
    assert not (tmp_path / "out").exists()
