"""Studies on a real Dask scheduler and workers, all on 127.0.0.1."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from functools import partial

import pytest
from conftest import ROOT, SMALL, command, contents, manyways, options

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, its process and two workers', and a way to start another."""
    (home := tmp_path / "cluster").mkdir()
    processes = []

    def dask(*arguments):
        line = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        processes.append(subprocess.Popen(line, cwd=home, stderr=subprocess.DEVNULL))

    try:
        dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        while not (home / "scheduler.json").exists() or not (
            home / "scheduler.json"
        ).read_text().endswith("}"):
            assert processes[0].poll() is None
            time.sleep(0.1)
        address = json.loads((home / "scheduler.json").read_text())["address"]
        for _ in range(2):
            dask("worker", address, "--nthreads", "1", "--no-nanny")
        yield address, processes, partial(dask, "worker", address, "--nthreads", "1")
    finally:
        for process in processes:
            process.kill()


def test_a_killed_worker_changes_no_result(cluster, tmp_path):
    address, (_, *workers), _ = cluster
    start = ["study", "mcc-paper", "--runs", 6, *options(SMALL["mcc"] | {"batches": 300})]
    assert manyways(*start, "--out", tmp_path / "local").returncode == 0
    study = subprocess.Popen(command(*start, "--out", tmp_path / "dask", "--scheduler", address))
    while len(list(tmp_path.glob("dask/records/*/*.json"))) < 3 and study.poll() is None:
        time.sleep(0.02)
    workers[0].kill()
    assert len(list(tmp_path.glob("dask/records/*/*.json"))) < 10
    assert study.wait(300) == 0
    for name in ("runs.csv", "statistics.csv", "curves.csv"):
        assert (tmp_path / "dask" / name).read_bytes() == (tmp_path / "local" / name).read_bytes()


def test_own_code_input_files_and_gymnasium_reach_the_workers(cluster, tmp_path):
    shutil.copy(ROOT / "examples/arm.py", tmp_path)
    shutil.copy(ROOT / "src/manyways/maze/formats/lure.txt", tmp_path)
    for start in (
        ["arm:Arm"],
        ["maze-novelty", "--set", "maze=lure.txt"],
        ["gym", *options(SMALL["gym"])],
    ):
        tables = []
        for out, where in (("local", []), ("dask", ["--scheduler", cluster[0]])):
            done = manyways(
                "study",
                *start,
                "--set",
                "generations=3",
                "--runs",
                2,
                "--keep",
                "--out",
                out,
                *where,
                cwd=tmp_path,
            )
            assert done.returncode == 0, done.stderr
            finds = contents(tmp_path / out / "finds")
            assert len(finds) > 4
            tables.append([(tmp_path / out / "runs.csv").read_text(), finds])
            shutil.rmtree(tmp_path / out)
        assert tables[0] == tables[1]


def long_study(address, folder):
    """A study under way that has finished a run, and the file with what it says."""
    shutil.copy(ROOT / "tests/own_domain.py", folder)
    start = ["study", "own_domain:Walk", "--runs", 8, "--set", "generations=200000"]
    with open(folder / "said", "w") as said:
        line = command(*start, "--out", "out", "--scheduler", address)
        study = subprocess.Popen(line, cwd=folder, stderr=said)
    wait_until(lambda: list(folder.glob("out/records/*/*.json")), study)
    return study, folder / "said"


def wait_until(holds, study):
    while not holds():
        assert study.poll() is None
        time.sleep(0.02)


def test_a_lost_scheduler_gets_a_message_and_the_report_so_far(cluster, tmp_path):
    address, (scheduler, *_), _ = cluster
    study, said = long_study(address, tmp_path)
    scheduler.kill()
    assert study.wait(120) == 2
    assert "lost the Dask scheduler" in said.read_text()
    assert "Traceback" not in said.read_text()
    done = len(list(tmp_path.glob("out/records/*/*.json")))
    assert f"{done} of 8 runs are done" in (tmp_path / "out/report.html").read_text()


def test_a_study_says_when_workers_leave_and_join(cluster, tmp_path):
    address, (_, *workers), start_worker = cluster
    study, said = long_study(address, tmp_path)
    wait_until(lambda: "2 at a time" in said.read_text(), study)
    for worker in workers:
        worker.kill()
    wait_until(lambda: "All workers have left" in said.read_text(), study)
    assert "of 8 runs are done" in (tmp_path / "out/report.html").read_text()
    start_worker()
    assert study.wait(300) == 0
    assert "1 at a time" in said.read_text().partition("All workers have left")[2]
    assert len((tmp_path / "out/runs.csv").read_text().splitlines()) == 9


def test_a_run_that_crashes_kills_no_worker(cluster, tmp_path):
    address, processes, _ = cluster
    shutil.copy(ROOT / "tests/own_domain.py", tmp_path)
    start = ["study", "own_domain:Walk", "--runs", 4, "--set", "crash_on=0"]
    done = manyways(*start, "--scheduler", address, cwd=tmp_path)
    assert (done.returncode, "3 of 4 runs" in done.stdout) == (1, True)
    assert [process.poll() for process in processes] == [None] * 3


def test_the_slurm_example_with_a_stand_in_for_slurm(tmp_path):
    """sbatch runs the job script here, in the background."""
    for name, script in {
        "sbatch": 'cp "$1" job.sh; setsid bash job.sh >/dev/null 2>&1 & echo $!',
        "scancel": 'kill -- -"$1"',
    }.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (code,) = [
        block
        for block in re.findall(
            r"```python\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.S
        )
        if "SLURM" in block
    ]
    for long, short in {
        'interface="ib0"': 'interface="lo", scheduler_options={"dashboard_address": "127.0.0.1:0"}',
        "cores=32, processes=32": "cores=1, processes=1",
        "jobs=8": "jobs=1",
        '"asteroids-paper"': f'"asteroids", {SMALL["asteroids"]}, runs=2',
    }.items():
        assert long in code
        code = code.replace(long, short)
    subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        check=True,
        timeout=300,
    )
    assert len((tmp_path / "runs/asteroids-study/runs.csv").read_text().splitlines()) == 3
