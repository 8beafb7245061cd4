"""What each released format stored must open, resume and report."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import SMALL, differences

import manyways as mw
from manyways import asteroids, maze
from manyways.base.state import load_state

FORMATS = sorted(Path(__file__).with_name("fixtures").glob("format-*.tar.xz"))
RELEASED = (
    "mcc",
    "mcc-control",
    "mcc-expanding",
    "mcc-asteroids",
    "asteroids",
    "maze-novelty",
    "gym",
)
COEVOLUTIONS = [preset for preset in RELEASED if "batches" in SMALL[preset]]
# A later release may choose another champion, or count what an old one did not.
MAY_CHANGE = {"held_out_score", "action_distance_met", "action_distances_met"}


@pytest.fixture(params=FORMATS, ids=lambda path: path.name.split(".")[0])
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def first(tmp_path):
    shutil.unpack_archive(FORMATS[0], tmp_path, filter="data")
    return tmp_path


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def begins_with(longer, shorter):
    return all(old.items() <= new.items() for old, new in zip(shorter, longer, strict=False))


@pytest.mark.parametrize("preset", RELEASED)
def test_a_run_opens_resumes_and_reports(preset, stored):
    folder, key = stored / preset, "batches" if preset in COEVOLUTIONS else "generations"
    summary, before = (
        json.loads((folder / "summary.json").read_text()),
        rows(folder / "metrics.csv"),
    )
    page = re.sub("</?a[^>]*>", "", mw.write_report(folder).read_text())
    assert summary["message"].replace("'", "&#39;") in page
    assert all(mw.load(path).connections for path in folder.glob("controllers/*"))
    assert all(maze.load(path).steps for path in folder.glob("mazes/*"))
    assert all(asteroids.load_level(path).hits for path in folder.glob("levels/*"))
    assert mw.roster(folder, 2, progress=False).rows
    result = mw.resume(folder, progress=False).result
    assert {
        name for name, value in summary["result"].items() if result[name] != value
    } <= MAY_CHANGE

    at_once = shutil.copytree(folder, stored / "at once")
    mw.resume(at_once, {key: summary[key] + 4}, progress=False)
    for more in (1, 4):
        mw.resume(folder, {key: summary[key] + more}, progress=False)
    assert differences(folder, at_once) == []
    after = rows(folder / "metrics.csv")
    assert len(after) == len(before) + 4
    assert begins_with(after, before)


@pytest.mark.parametrize("archive", FORMATS[1:], ids=lambda path: path.name.split(".")[0])
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("elites", "generations"),
        ("pilots", "generations"),
        ("mcc-gym", "batches"),
        ("mcc-winding", "batches"),
    ],
)
def test_the_kinds_of_run_that_came_with_format_2_go_on(archive, name, key, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    before = rows(tmp_path / name / "metrics.csv")
    mw.resume(tmp_path / name, {key: len(before) + 2}, progress=False)
    after = rows(tmp_path / name / "metrics.csv")
    assert (len(after), begins_with(after, before)) == (len(before) + 2, True)


@pytest.mark.parametrize("archive", FORMATS[2:], ids=lambda path: path.name.split(".")[0])
def test_a_curriculum_of_format_3_goes_on(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    before = rows(tmp_path / "grid/metrics.csv")
    mw.resume(tmp_path / "grid", generations=len(before) + 2, progress=False)
    assert begins_with(rows(tmp_path / "grid/metrics.csv"), before)
    assert len(mw.open(tmp_path / "grid").tasks()) == SMALL["grid"]["episodes"]


def test_a_search_and_a_study_open_and_go_on(stored):
    search = mw.Search.load(stored / "search.npz")
    assert search.best([0, 1]) == pytest.approx(search.best_score)
    search.tell(search.ask()([[0, 1]])[:, 0, 0], behaviors=np.arange(10))
    assert search.generation == 4
    before = rows(stored / "study/runs.csv")
    mw.study("maze-novelty", SMALL["maze-novelty"], runs=3, out=stored / "study", progress=False)
    after = rows(stored / "study/runs.csv")
    assert len(after) == len(before) + 1
    assert begins_with(after, before)


@pytest.mark.parametrize("preset", COEVOLUTIONS)
def test_an_old_coevolution_gives_what_it_has_and_says_what_it_lacks(preset, first):
    untouched = shutil.copytree(first / preset, first / "untouched")
    old, run = load_state(untouched / "checkpoint.npz")["experiment"], mw.open(first / preset)
    assert differences(first / preset, untouched) == []
    agents, tasks = run.agents(), run.tasks()
    if preset == "mcc-asteroids":
        assert asteroids.play(agents, tasks).cleared.mean() == run.result["share_cleared"]
    else:
        assert (maze.solve_all(agents, tasks) > 0).mean() == run.result["share_solved"]
    assert "first 30 steps were made by manyways 0.1.0" in run.missing[0]
    with pytest.raises(mw.InputError, match=r"step 5 is not on record.*0\.1\.0"):
        run.agents(at=5)

    mw.resume(first / preset, batches=60, progress=False)
    run = mw.open(first / preset)
    assert [agent.key for agent in run.agents(at=30)] == [agent.key for agent in agents]
    with pytest.raises(mw.InputError, match=r"is not on record.*0\.1\.0"):
        run.lineage(run.ids()[-1])
    exhibits = json.loads((first / preset / "history/exhibits.json").read_text())
    (pages,) = [dict(each["pages"]) for each in exhibits if each["title"].endswith("over time")]
    for batch, finds in old["snapshots"].items():
        shown = {int(scene["caption"].split()[1][:-1]) for scene in pages[f"batch {batch}"]}
        assert set() < shown <= {find[0] for find in finds}


def test_an_old_search_gives_its_last_generation_and_keeps_its_end_points(first):
    run = mw.open(first / "maze-novelty")
    ends = load_state(first / "maze-novelty/checkpoint.npz")["experiment"]["ends"]
    assert np.array_equal(np.column_stack([run.births["x"], run.births["y"]]), ends)
    course = maze.load(first / "maze-novelty/maze.json")
    assert np.array_equal(maze.explore(run.agents(), course)[1], ends[-70:])
    assert "0.1.0" in run.missing[0]
    pilots = mw.open(first / "asteroids")
    assert pilots.genome(pilots.ids()[-1]).key == pilots.agents()[-1].key


def test_states_that_a_user_kept_are_restored(stored):
    saved = load_state(stored / "search.npz")
    search = mw.Search(*saved["shape"], **saved["settings"])
    search.restore(saved["search"])
    assert search.best_score == mw.Search.load(stored / "search.npz").best_score

    state = load_state(stored / "mcc/checkpoint.npz")["experiment"]["mcc"]
    agents = mw.Population(
        mw.open(stored / "mcc").agents()[:1], mw.Mutation(), 250, 5, mw.Species(mw.weight_distance)
    )
    mazes = mw.Population(
        mw.open(stored / "mcc").tasks()[:1],
        maze.MazeMutation(),
        50,
        5,
        mw.Species(maze.maze_distance),
    )
    mcc = mw.Coevolution(agents, mazes, lambda agent, task: True)
    mcc.restore(state)
    assert mcc.batches == state["batches"] > 0
    expected = mw.open(stored / "mcc").tasks()
    assert {each.key for each in mcc.tasks.genomes} == {each.key for each in expected}
