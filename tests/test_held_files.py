"""Windows refuses to replace a checkpoint that another program has open."""

import math
import os

import pytest
from conftest import contents, differences
from own_domain import Walk
from toys import Listener, run

import manyways as mw


@pytest.fixture
def refusals(monkeypatch):
    """A list with how many more times the checkpoint cannot be replaced."""
    left, replace = [0], os.replace

    def as_on_windows(source, path):
        if os.path.basename(path) == "checkpoint.npz" and os.path.exists(path) and left[0]:
            left[0] -= 1
            raise PermissionError(13, "Access is denied")
        replace(source, path)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr("manyways.base.files._PAUSES", (0, 0))
    monkeypatch.setattr("manyways.runs.background._SECONDS", 0)
    monkeypatch.setattr("manyways.runs.background._SHARE", math.inf)
    monkeypatch.setattr("manyways.runs.background._TRIES", 4)
    monkeypatch.setattr("manyways.report.run.write_run_report", lambda *_: None)
    return left


@pytest.mark.parametrize("on_step", [None, lambda *_: False])
@pytest.mark.parametrize(("count", "waits"), [(1, 0), (5, 0), (11, 1)])
def test_a_run_tries_again_skips_or_waits(count, waits, on_step, refusals, tmp_path):
    run(Walk, tmp_path / "free", generations=5)
    refusals[0], heard = count, Listener()
    run(Walk, tmp_path / "held", generations=5, on_step=on_step, progress=heard)
    assert (refusals, differences(tmp_path / "free", tmp_path / "held")) == ([0], [])
    assert sum("open in another program" in line for line in heard.lines) == waits


def test_a_checkpoint_that_is_held_for_good_stays_whole(refusals, tmp_path):
    run(Walk, tmp_path / "free", generations=5)
    before = contents(run(Walk, tmp_path / "held", generations=2).folder)["checkpoint.npz"]
    refusals[0] = 999
    with pytest.raises(PermissionError, match=r"open in another program.*checkpoint\.npz"):
        mw.resume(tmp_path / "held", generations=5, experiment=Walk, progress=False)
    assert contents(tmp_path / "held")["checkpoint.npz"] == before
    refusals[0] = 0
    mw.resume(tmp_path / "held", experiment=Walk, progress=False)
    assert differences(tmp_path / "free", tmp_path / "held") == []
