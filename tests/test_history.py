"""A run that can be opened: its populations, births and lineages."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import SMALL, differences
from own_domain import Walk
from toys import archer, ranges, reach

import manyways as mw
from manyways import asteroids, maze
from manyways.runs import background


def keys(genomes):
    return [genome.key for genome in genomes]


@pytest.mark.parametrize("preset", ["mcc", "mcc-expanding", "mcc-asteroids"])
def test_the_population_at_a_batch_is_that_of_a_run_that_ended_there(preset, small_run, tmp_path):
    run = mw.open(small_run(preset))
    mw.run(preset, SMALL[preset], batches=13, seed=1, out=tmp_path, progress=False)
    files = [mw.load(path) for path in sorted(tmp_path.glob("controllers/*-*"))]
    assert keys(run.agents(at=13)) == keys(each for each in files if each.metadata["in_population"])
    load = asteroids.load_level if "asteroids" in preset else maze.load
    paths = sorted([*tmp_path.glob("mazes/*"), *tmp_path.glob("levels/*")])
    assert keys(run.tasks(at=13)) == keys(map(load, paths))
    assert keys(run.agents(at=13)) != keys(run.agents())


def test_births_hang_together(small_run):
    run = mw.open(small_run("mcc"))
    births = run.births
    assert np.array_equal(births["id"], np.arange(len(births["id"])))
    for kind in ("agent", "task"):
        for at in (0, 1, 17, 30):
            present = (births["step"] <= at) & ((births["left"] > at) | (births["left"] == -1))
            assert np.array_equal(
                births["id"][present & (births["kind"] == kind)], run.ids(kind, at)
            )
        for number in run.ids(kind):
            line = run.lineage(number)
            assert (births["step"][line[-1]], set(births["kind"][line])) == (0, {kind})
            assert (np.diff(births["step"][line]) < 0).all()
    for number in run.ids("task"):
        assert maze.navigate(run.genome(births["partner"][number]), run.genome(number)).solved
    for number in run.ids():
        child, parent = (run.genome(each) for each in [*run.lineage(number), number][:2])
        assert abs(child.connections - parent.connections) <= 1
    assert run.missing == []


def test_the_agents_against_the_tasks_give_the_summarys_share(tmp_path):
    mw.run("mcc", SMALL["mcc"], robot={"goal_radius": 30}, out=tmp_path / "mcc", progress=False)
    run = mw.open(tmp_path / "mcc")
    assert (maze.solve_all(run.agents(), run.tasks()) > 0).mean() == run.result["share_solved"]
    mw.run(ranges, batches=20, out=tmp_path / "own", progress=False)
    run = mw.open(tmp_path / "own")
    solved = [[reach(agent, task, 0).solved for task in run.tasks()] for agent in run.agents()]
    assert np.mean(solved) == run.result["share_solved"]
    check = "import manyways as mw; print(mw.open('own').tasks()[0]['marks'].shape)"
    assert (
        subprocess.check_output([sys.executable, "-c", check], cwd=tmp_path, text=True) == "(2,)\n"
    )


def test_a_search_keeps_every_birth_and_says_which_genomes(tmp_path):
    small = {"generations": 12, "population": 20, "progress": False}
    some = mw.open(mw.run(archer, out=tmp_path / "some", **small).folder)
    every = mw.open(mw.run(archer, out=tmp_path / "every", keep_every=1, **small).folder)
    assert [keys(some.agents(at)) for at in (10, None)] == [
        keys(every.agents(at)) for at in (10, 12)
    ]
    with pytest.raises(mw.InputError, match="keep_every = 1"):
        some.agents(at=7)
    scores = some.births["score"].reshape(12, 20)
    assert np.array_equal(np.nanmax(scores, axis=1), some.metrics["max_score"])
    assert some.genome(some.ids()[5]).key == every.agents()[5].key
    top = 6 * 20 + np.nanargmax(scores[6])
    assert some.genome(top).key == every.agents(at=7)[top % 20].key
    champion = mw.load(tmp_path / "some/controllers/champion.json")
    assert every.genome(champion.metadata["id"]).key == champion.key
    assert [number // 20 for number in some.lineage(239)] == list(range(12))[::-1]
    assert some.metrics["evaluations"].tolist() == list(range(20, 241, 20))


@pytest.mark.parametrize("preset", SMALL)
def test_every_run_counts_its_evaluations(preset, small_run):
    counts = mw.open(small_run(preset)).metrics["evaluations"]
    assert counts[0] > 0
    assert (np.diff(counts) > 0).all()


def test_on_step_sees_each_row_and_a_run_in_progress_and_can_end_it(
    small_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(background, "_SECONDS", 0)
    monkeypatch.setattr(background, "_SHARE", 1e9)
    rows, whole = [], mw.open(small_run("mcc"))

    def watch(step, row):
        rows.append(row)
        so_far = mw.open(tmp_path)
        assert so_far.steps == step - 1
        assert step == 1 or keys(so_far.agents()) == keys(whole.agents(at=step - 1))
        return step == 4 or "any other answer goes on"

    done = mw.run("mcc", SMALL["mcc"], seed=1, out=tmp_path, on_step=watch, progress=False)
    assert [row["batch"] for row in rows] == [1, 2, 3, 4]
    assert rows[-1]["walls_mean"] == whole.metrics["walls_mean"][3] == done.result["walls_mean"]
    monkeypatch.undo()
    mw.resume(tmp_path, progress=False)
    assert differences(tmp_path, small_run("mcc")) == []


def test_a_resume_cuts_the_history_back_and_refuses_a_damaged_one(small_run, tmp_path):
    folder = shutil.copytree(small_run("mcc"), tmp_path / "run")
    for path in folder.glob("history/*.bin"):
        path.write_bytes(path.read_bytes() + b"written after the checkpoint")
    assert len(mw.open(folder).births["id"]) == len(mw.open(small_run("mcc")).births["id"])
    mw.resume(folder, progress=False)
    assert differences(folder, small_run("mcc")) == []
    path = folder / "history/genomes.bin"
    for damaged in (path.read_bytes()[:-1], path.read_bytes()[::-1]):
        path.write_bytes(damaged)
        for call in (mw.open, mw.resume):
            with pytest.raises(mw.InputError, match=r"genomes\.bin is missing or damaged"):
                call(folder)
        assert path.read_bytes() == damaged


def test_a_bare_experiment_opens_with_its_metrics(tmp_path):
    run = mw.open(mw.run(Walk, out=tmp_path, progress=False).folder)
    assert (len(run.metrics["walk"]), len(run.births["id"]), run.settings["drift"]) == (20, 0, 0)
    assert run.missing == ["Its experiment keeps no history."]
    with pytest.raises(mw.InputError, match="keeps none"):
        run.agents()
