"""A plain function on several processes."""

import subprocess
import sys

import numpy as np
from conftest import ROOT, differences
from toys import run, slow_archer

import manyways as mw
from manyways.workers import sharing as workers


def test_a_script_with_no_guard_uses_other_processes_to_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_PIDS", str(tmp_path / "pids"))
    until_shared = "lambda step, row: len(set(open('pids'))) > 2 and step > 3"
    call = f"mw.run(slow_archer, out='two', threads=2, generations=999, on_step={until_shared})"
    (tmp_path / "toys.py").write_text((ROOT / "tests/toys.py").read_text() + call)
    subprocess.run([sys.executable, "toys.py"], cwd=tmp_path, check=True, capture_output=True)
    steps = mw.open(tmp_path / "two").steps
    assert steps < 999
    run(slow_archer, tmp_path / "one", generations=999, on_step=lambda step, _: step == steps)
    assert differences(tmp_path / "one", tmp_path / "two") == []


def test_workers_stay_home_where_others_would_give_other_results(monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE", 0)
    monkeypatch.setattr(np, "set_by_this_test", 7, raising=False)
    log, function = [], lambda job: job + getattr(np, "set_by_this_test", 0)
    pool = workers.Workers(2, log.append)
    while not log:
        assert pool.map(function, range(50)) == list(range(7, 57))
    assert log[0].startswith("Using one core: the domain's function gives other results")


def test_a_changed_global_of_a_helper_module_reaches_other_processes(tmp_path):
    (tmp_path / "rules.py").write_text(
        "BONUS = 1\nclass Oops(Exception):\n    def __init__(self, a, b): ..."
    )
    script = """
import os, time, rules
from manyways.workers import sharing as workers
workers._PATIENCE, rules.BONUS, log = 0, 100, []
def play(job):
    time.sleep(0.002)
    if job < 0:
        raise rules.Oops(1, 2)
    return (rules.BONUS, os.getpid()) if job == 39 else job
pool = workers.Workers(2, print)
while (last := pool.map(play, range(40))[-1])[1] == os.getpid():
    pass
print(last[0])
pool.map(play, [*range(30), -1])
"""
    (tmp_path / "game.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "game.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert done.stdout == "100\n"
    assert "raise rules.Oops(1, 2)\nrules.Oops" in done.stderr
