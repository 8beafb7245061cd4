"""By default no family of tasks takes over, and a robust search has steps to spare."""

from collections import Counter

import numpy as np
import pytest
from conftest import SMALL

import manyways as mw
from manyways import maze


@pytest.mark.parametrize(("first", "sizes"), [([0, 1, 2, 3, 4], [4] * 5), ([0], [5] * 4)])
def test_no_family_of_tasks_takes_over(first, sizes, tmp_path):
    def solves(network, task, seed):
        """The children of the first family are solved most often."""
        return task[0] == 0 or task[1] < 0.5

    def mutate(task, rng):
        return [task[0], rng.random()]

    domain = mw.Domain(solves, 1, 1, tasks=[[family, 0.0] for family in first], mutate=mutate)
    small = {"batches": 60, "bootstrap.population": 5, "agents.capacity": 5, "agents.batch": 1}
    mw.run(domain, small, out=tmp_path, threads=1, progress=False)
    run = mw.open(tmp_path)
    niches = dict(zip(run.births["id"].tolist(), run.births["niche"].tolist(), strict=True))
    final = run.ids("task")
    assert list(Counter(niches[each] for each in final).values()) == sizes
    assert {task[0] for task in run.tasks()} == set(first)
    assert all(niches[each] == niches[run.lineage(each)[1]] for each in final)  # its parent's


def test_first_children_found_the_families_that_have_no_seed():
    def drift(number, rng):
        return number + rng.random()

    tasks = mw.Population([0.0, 100.0], drift, capacity=8, batch=4, niches=mw.Families(4))
    mcc = mw.Coevolution(mw.Population([0.0], drift), tasks, lambda agent, task: True, seed=0)
    for _ in range(5):
        mcc.step()
    kin = Counter((member.niche, member.genome >= 100) for member in tasks.members)
    assert kin == {(0, False): 2, (1, True): 2, (2, False): 2, (3, True): 2}


def test_expanding_mazes_and_their_solvers_keep_their_families(small_run):
    run = mw.open(small_run("mcc-expanding"))
    for kind, count in (("task", "bootstrap.mazes"), ("agent", "bootstrap.agents")):
        founders = {run.lineage(each)[-1] for each in run.ids(kind)}
        assert len(founders) == SMALL["mcc-expanding"][count]


@pytest.mark.parametrize(("starts", "own", "steps"), [(0, 0, 400), (2, 0, 800), (2, 450, 450)])
def test_a_robust_search_has_twice_the_usual_steps(starts, own, steps, tmp_path):
    settings = {"robust.starts": starts, "generations": 1, "population": 5, "finalists": 2}
    if own:
        course = maze.random_maze(np.random.default_rng(0), walls=1, side=4).changed(steps=own)
        maze.save(course, tmp_path / "own.json")
        settings["maze"] = str(tmp_path / "own.json")
    mw.run("maze-novelty", settings, out=tmp_path / "run", threads=1, progress=False)
    assert mw.load(tmp_path / "run/controllers/best.json").metadata["steps"] == steps


def test_a_robust_search_that_was_stored_before_keeps_its_steps(tmp_path):
    settings = {"robust.starts": 2, "robust_steps": 400, "generations": 1, "population": 5}
    mw.run("maze-novelty", settings, out=tmp_path, threads=1, progress=False)
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace("robust_steps = 400", ""))
    assert "robust_steps" not in config.read_text()
    mw.resume(tmp_path, generations=2, threads=1, progress=False)
    assert mw.load(tmp_path / "controllers/best.json").metadata["steps"] == 400
