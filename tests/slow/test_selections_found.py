"""What the manual says of the selections, over many seeds."""

import runpy
import sys

import pytest
from conftest import ROOT, oracle_path

import manyways as mw

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("selection", ["elites", "local"])
def test_the_hard_maze_is_solved(selection, tmp_path):
    hard = oracle_path("classic_mazes/lehman/hard_maze.txt")
    done = mw.study(
        "maze-novelty", maze=hard, selection=selection, seed=900, out=tmp_path, progress=False
    )
    assert sum(run["solved"] for run in done.result["runs"]) >= 9


def test_pyribs_solves_a_maze_of_ours(tmp_path, monkeypatch, capsys):
    pytest.importorskip("ribs", reason="pyribs comes with the bench extra")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["with_pyribs.py"])
    runpy.run_path(str(ROOT / "examples/with_pyribs.py"))
    assert "solves the maze in" in capsys.readouterr().out
    assert mw.load("pyribs-best.json").connections == 22
