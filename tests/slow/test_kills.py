"""Kill runs and studies at random moments; each must end in the same bytes."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import ROOT, SMALL, command, differences, manyways, options

from manyways.base.state import load_state

pytestmark = pytest.mark.slow

# Checkpoints come far more often than usual, so that kills also fall in the middle of them.
EAGER = """
from manyways.app import cli
cli.stop_on_interrupt()
from manyways.runs import background
background._SECONDS, background._SHARE = 0.05, 0.5
cli.app()
"""


def stop_after(line, marker, seconds, how):
    """Stop a command some time after a file appears. Returns its messages, or None if it ended."""
    process = subprocess.Popen(
        line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    while not marker.exists() and process.poll() is None:
        time.sleep(0.005)
    try:
        assert process.wait(seconds) == 0, process.stderr.read()
        return None
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, how)
        asked = time.monotonic()
        code = process.wait()
        assert time.monotonic() - asked < 2
        return process.stderr.read() if code in (130, -signal.SIGKILL) else None


def steps_kept(folder):
    if not (folder / "checkpoint.npz").exists():
        return 0
    return len(next(iter(load_state(folder / "checkpoint.npz")["metrics"].values())))


@pytest.mark.parametrize(
    ("preset", "settings", "kills"),
    [
        ("mcc", {"batches": 150}, 14),  # with the whole bootstrap
        ("mcc-expanding", SMALL["mcc-expanding"] | {"batches": 400}, 6),
        ("mcc-asteroids", SMALL["mcc-asteroids"] | {"batches": 100}, 6),
        ("asteroids", SMALL["asteroids"] | {"generations": 200}, 8),
        ("maze-novelty", {"generations": 250, "stop_when_solved": False}, 6),
        ("toys:slow_archer", {"generations": 60, "novelty": 0.5}, 6),
        ("toys:ranges", {"batches": 300}, 6),
    ],
)
def test_runs(preset, settings, kills, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "tests")
    own = ["--experiment", preset] if ":" in preset else []
    rng, start = np.random.default_rng(0), ["run", preset, *options(settings)]
    assert manyways(*start, "--out", tmp_path / "whole").returncode == 0
    attempt = 0
    while kills:
        attempt += 1
        folder, kept = tmp_path / str(attempt), 0
        arguments = [*start, "--out", folder]
        while kills:
            how = signal.SIGINT if kills % 3 == 0 else signal.SIGKILL
            line = [
                sys.executable,
                "-c",
                EAGER,
                *map(str, arguments),
                "--threads",
                str(1 + kills % 2),
            ]
            said = stop_after(line, folder / "config.toml", rng.uniform(0.5, 3), how)
            if said is None:
                break
            assert "Traceback" not in said
            assert how == signal.SIGKILL or "Stopped." in said
            assert steps_kept(folder) >= kept
            kills, kept, arguments = kills - 1, steps_kept(folder), ["resume", folder, *own]
        assert manyways("resume", folder, *own).returncode == 0
        assert differences(folder, tmp_path / "whole") == []


def untimed_differences(one, other):
    """Only the records and the page hold how long the runs took, and the manifest its digest."""
    timed = ("records/", "report.html", "files.sha256")
    return [name for name in differences(one, other) if not name.startswith(timed)]


def test_studies(tmp_path):
    rng, kills, attempt = np.random.default_rng(0), 10, 0
    start = ["study", "mcc-paper", "--runs", 4, *options(SMALL["mcc"])]
    assert manyways(*start, "--out", tmp_path / "whole").returncode == 0
    while kills:
        attempt += 1
        folder, kept = tmp_path / str(attempt), set()
        while kills:
            how = signal.SIGINT if kills % 3 == 0 else signal.SIGKILL
            said = stop_after(
                command(*start, "--out", folder), folder / "study.json", rng.uniform(1, 7), how
            )
            if said is None:
                break
            assert how == signal.SIGKILL or said.endswith("give the same command.\n")
            assert kept <= (kept := set(folder.glob("records/*/*.json")))
            kills -= 1
        assert manyways(*start, "--out", folder).returncode == 0
        assert untimed_differences(folder, tmp_path / "whole") == []


def test_a_killed_study_goes_on_from_its_checkpoints(tmp_path):
    start = ["study", "mcc", "--runs", 1, "--keep", *options(SMALL["mcc"] | {"batches": 6000})]
    assert manyways(*start, "--out", tmp_path / "whole").returncode == 0
    folder, kept = tmp_path / "killed", [0]
    for _ in range(2):
        study = subprocess.Popen(command(*start, "--out", folder))
        seen = kept[-1]
        while seen == kept[-1]:
            assert study.poll() is None
            time.sleep(0.05)
            seen = max(map(steps_kept, folder.glob("unfinished/*/seed-0")), default=0)
        study.kill()
        kept.append(seen)
    assert kept == sorted(kept)
    assert manyways(*start, "--out", folder).returncode == 0
    assert untimed_differences(folder, tmp_path / "whole") == []


def test_ctrl_c_answers_inside_a_long_kernel_and_says_how_to_go_on(tmp_path):
    folder = tmp_path / "my run"
    line = command(
        "run", "asteroids", "--set", "population=5000", "--set", "games=100", "--out", folder
    )
    assert stop_after(line, folder / "config.toml", 3, signal.SIGINT).endswith(
        f"manyways resume '{folder}'\n"
    )
