"""Run folders: what they hold, and that nothing changes their bytes or loses them."""

import csv
import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import SMALL, command, contents, differences, manyways, options
from own_domain import Walk, WalkSettings

import manyways as mw
from manyways import asteroids, maze
from manyways.app.presets import PRESETS
from manyways.base.state import load_state, save_state
from manyways.maze.formats.files import OUR_MAZE
from manyways.runs.folder import locked

FIXTURES = Path(__file__).with_name("fixtures")


def run(preset, out, **more):
    return mw.run(preset, SMALL[preset] | {"seed": 1} | more, out=out, progress=False)


def length_of(preset):
    return next(
        (key, SMALL[preset][key]) for key in ("batches", "generations") if key in SMALL[preset]
    )


def test_every_preset_is_tested():
    assert SMALL.keys() == PRESETS.keys()


@pytest.mark.parametrize("preset", SMALL)
def test_threads_and_a_resume_change_no_byte(preset, small_run, tmp_path):
    key, length = length_of(preset)
    mw.run(
        preset,
        SMALL[preset] | {key: length // 2 - 1},
        seed=1,
        out=tmp_path,
        threads=2,
        progress=False,
    )
    mw.resume(tmp_path, {key: length}, threads=2, progress=False)
    assert differences(tmp_path, small_run(preset)) == []
    with open(tmp_path / "metrics.csv") as file:
        assert [row[0] for row in csv.reader(file)][1:] == [str(step + 1) for step in range(length)]


def test_a_run_stopped_before_its_first_checkpoint_resumes_from_its_config(small_run, tmp_path):
    shutil.copy(small_run("mcc") / "config.toml", tmp_path)
    mw.resume(tmp_path, progress=False)
    assert differences(tmp_path, small_run("mcc")) == []


def test_a_runs_config_repeats_it_even_when_its_input_is_gone(tmp_path):
    shutil.copy(OUR_MAZE, tmp_path / "my maze.txt")
    run("maze-novelty", tmp_path / "a", maze=tmp_path / "my maze.txt")
    (tmp_path / "my maze.txt").unlink()
    mw.run(tmp_path / "a/config.toml", out=tmp_path / "b", progress=False)
    assert differences(tmp_path / "a", tmp_path / "b") == []


def test_measuring_does_not_change_the_course_of_a_run(small_run, tmp_path):
    run("mcc", tmp_path, measure_every=7, sample=5)
    assert not [
        name
        for name in differences(tmp_path, small_run("mcc"))
        if name.startswith(("controllers", "mazes"))
    ]


def test_variants_of_equal_seed_share_their_bootstrap(small_run):
    one, other = (
        load_state(small_run(preset) / "checkpoint.npz")["experiment"]["mcc"]
        for preset in ("mcc", "mcc-control")
    )
    for side in ("agents", "tasks"):
        assert [seed["genes"].tobytes() for seed in one[side]["seeds"]] == [
            seed["genes"].tobytes() for seed in other[side]["seeds"]
        ]


def test_every_problem_names_its_solver_in_a_new_process(small_run, tmp_path):
    folders = [
        shutil.copytree(small_run(preset), tmp_path / preset)
        for preset in ("mcc", "mcc-control", "mcc-expanding", "mcc-winding", "mcc-asteroids")
    ]
    for folder in folders:
        assert len({row[0] for row in mw.roster(folder, 3, progress=False).rows}) == 3
    script = Path(__file__).with_name("check_solvers.py")
    checked = subprocess.run(
        [sys.executable, script, *folders, *(f / "roster" for f in folders)],
        capture_output=True,
        text=True,
    )
    assert checked.returncode == 0, checked.stderr
    assert int(checked.stdout) > 30


def test_a_changed_robot_travels_with_its_controllers(tmp_path):
    run("mcc", tmp_path, robot={"radius": 5, "max_speed": 4}, steps=300)
    script = Path(__file__).with_name("check_solvers.py")
    assert int(subprocess.check_output([sys.executable, script, tmp_path])) > 1


def test_a_saved_pilot_replays_its_recorded_scores(small_run, tmp_path):
    folder = shutil.copytree(small_run("asteroids"), tmp_path / "run")
    table = mw.roster(folder, 3, progress=False)
    pilots = [mw.load(folder / "roster" / row[0]) for row in table.rows]
    assert len({pilot.key for pilot in pilots}) == 3
    assert pilots[1].key == mw.load(folder / "controllers/pilot-2.json").key
    assert pilots[0].key == mw.load(folder / "controllers/champion.json").key
    assert asteroids.play(pilots, range(5)).scores.tolist() == [
        pilot.metadata["held_out_games"] for pilot in pilots
    ]
    assert (
        json.loads((folder / "summary.json").read_text())["result"]["held_out_score"]
        == table.rows[0][1]
    )
    shown = manyways(
        "replay", folder / "roster/pilot-2.json", "--seed", 3, "--dartboard", cwd=tmp_path
    )
    assert f"game 3: {pilots[1].metadata['held_out_games'][3]:,} points" in shown.stdout
    assert (tmp_path / "pilot-2.gif").read_bytes().startswith(b"GIF89a")


@pytest.mark.parametrize(
    "changes",
    [{"behavior": name, "novelty": "1/2"} for name in ("AC", "gc", "MAD", "NA")]
    + [{"selection": "random"}, {"game.sectors": 5, "game.rings": 4}],
)
def test_asteroids_variants(changes, small_run, tmp_path):
    result = run("asteroids", tmp_path, **changes).result
    assert result["best_score"] > 0
    assert np.array(result["action_distances"]).shape == (4, 4)
    ours, usual = (mw.open(folder).metrics for folder in (tmp_path, small_run("asteroids")))
    assert not np.array_equal(ours["mean_score"], usual["mean_score"])


def test_each_behavior_gives_a_course_of_its_own(tmp_path):
    courses = [
        mw.open(run("asteroids", tmp_path / name, behavior=name, novelty=1).folder).metrics[
            "mean_score"
        ]
        for name in ("AC", "GC", "MAD", "MTR", "NA")
    ]
    assert len({course[0] for course in courses}) == 1
    assert len({course[-1] for course in courses}) == 5


def test_seed_mazes_are_used_and_never_replaced(tmp_path):
    easy = maze.Maze.from_genes([(0.1, 0, True)])
    maze.save(easy, tmp_path / "easy.json")
    run("mcc", tmp_path / "good", seed_mazes=[tmp_path / "easy.json"])
    (seed,) = load_state(tmp_path / "good/checkpoint.npz")["experiment"]["mcc"]["tasks"]["seeds"]
    assert np.array_equal(seed["genes"], easy.genes)
    with pytest.raises(mw.InputError, match=r"easy\.json was not solved in 200 evaluations"):
        run(
            "mcc",
            tmp_path / "hopeless",
            seed_mazes=tmp_path / "easy.json",
            steps=170,
            **{"bootstrap.budget": 200},
        )
    with pytest.raises(mw.InputError, match="a seed maze needs genes"):
        run("mcc", tmp_path / "refused", seed_mazes=OUR_MAZE)
    assert not (tmp_path / "refused").exists()


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("mcc", {"side": 50}, "at side = 50: the goal is out of reach in 600 steps"),
        ("maze-novelty", {"maze": "closed.txt"}, r"closed\.txt: the goal .* is walled off"),
    ],
)
def test_a_hopeless_run_is_refused_at_once(preset, changes, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    walls = "0 0 200 0\n200 0 200 90\n200 90 0 90\n0 90 0 0\n100 0 100 90"
    (tmp_path / "closed.txt").write_text(f"5\n30 30\n0\n170 30\n{walls}")
    with pytest.raises(mw.InputError, match=message):
        run(preset, "out", **changes)
    assert not (tmp_path / "out").exists()


def test_a_run_overwrites_nothing(small_run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out, message in (
        (tmp_path, "other data"),
        (tmp_path / "notes.txt", "other data"),
        (small_run("mcc"), "resume"),
    ):
        with pytest.raises(mw.InputError, match=message):
            run("mcc", out)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_extending_a_run_keeps_the_users_files_and_drops_only_its_own(small_run, tmp_path):
    folder = shutil.copytree(small_run("mcc"), tmp_path / "run")
    (folder / "controllers/mine.json").write_text("{}")
    mw.resume(folder, batches=80, progress=False)
    assert differences(folder, run("mcc", tmp_path / "whole", batches=80).folder) == [
        "controllers/mine.json"
    ]


def test_resume_refuses_other_changes(small_run, tmp_path):
    folder = shutil.copytree(small_run("mcc"), tmp_path / "run")
    for changes, message in (
        ({"steps": 100}, "only batches and step_budget can change"),
        ({"batches": 3}, "has done 30"),
    ):
        with pytest.raises(mw.InputError, match=message):
            mw.resume(folder, changes, progress=False)
    assert differences(folder, small_run("mcc")) == []
    (folder / "config.toml").write_text(
        (folder / "config.toml").read_text().replace("steps = 600", "steps = 500")
    )
    with pytest.raises(mw.InputError, match="made with steps = 600, not 500"):
        mw.resume(folder, progress=False)


def test_a_second_process_on_a_folder_is_refused(small_run):
    with locked(small_run("maze-novelty")):
        refused = manyways("resume", small_run("maze-novelty"))
    assert (refused.returncode, "another manyways process" in refused.stderr) == (2, True)


def test_a_full_disk_leaves_the_last_checkpoint_whole(small_run, tmp_path):
    folder = shutil.copytree(small_run("maze-novelty"), tmp_path / "run")
    before = (folder / "checkpoint.npz").read_bytes()

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2,) * 2)

    failed = subprocess.run(
        command("resume", folder, *options({"generations": 8})),
        preexec_fn=little_room,
        capture_output=True,
        text=True,
    )
    assert (failed.returncode, "checkpoint.npz" in failed.stderr, "Traceback" in failed.stderr) == (
        1,
        True,
        False,
    )
    assert (folder / "checkpoint.npz").read_bytes() == before
    assert mw.resume(folder, progress=False).result["evaluations"] == 8 * 70


def test_a_stopped_run_has_a_report(small_run, tmp_path):
    for name in ("config.toml", "checkpoint.npz", "metrics.csv"):
        shutil.copy(small_run("mcc") / name, tmp_path)
    shutil.copytree(small_run("mcc") / "history", tmp_path / "history")
    (tmp_path / "config.toml").write_text(
        (tmp_path / "config.toml").read_text().replace("batches = 30", "batches = 99")
    )
    assert "(unfinished)" in mw.write_report(tmp_path).read_text()


def test_a_newer_format_is_refused(small_run, tmp_path):
    folder = shutil.copytree(small_run("maze-novelty"), tmp_path / "run")
    save_state(folder / "checkpoint.npz", load_state(folder / "checkpoint.npz") | {"format": 4})
    (folder / "summary.json").write_text(
        (folder / "summary.json").read_text().replace('"format_version": 3', '"format_version": 4')
    )
    before = contents(folder)
    for call in (mw.resume, mw.write_report, mw.open):
        with pytest.raises(mw.InputError, match="format version is 4"):
            call(folder)
    assert contents(folder) == before


class Brief(Walk):
    """Ends early, has odd settings, and hands out what it is told to."""

    class settings_type(WalkSettings):
        K: int | None = mw.setting(None, "A capital, and no value.")

    def step(self):
        self.finished = True
        return super().step()

    def hand_out(self, folder):
        (folder / self.settings.label).write_text("ours")
        return mw.Outcome({"nothing": float("nan")})


def test_an_early_end_survives_a_resume_and_nan_is_null(tmp_path):
    mw.run(Brief, out=tmp_path, progress=False)
    before = contents(tmp_path)
    mw.resume(tmp_path, experiment=Brief, progress=False)
    assert contents(tmp_path) == before
    assert json.loads(before["summary.json"])["result"] == {"nothing": None}


def test_an_experiment_cannot_overwrite_the_checkpoint(tmp_path):
    with pytest.raises(mw.InputError, match=r"may not write checkpoint\.npz"):
        mw.run(Brief, label="checkpoint.npz", k=3, out=tmp_path, progress=False)
    assert load_state(tmp_path / "checkpoint.npz")["settings"]["K"] == 3


def test_a_users_file_in_the_way_is_set_aside(small_run, tmp_path):
    folder = shutil.copytree(small_run("maze-novelty"), tmp_path / "run")
    (folder / "roster").mkdir()
    (folder / "roster/agent-1.json").write_text("mine")
    mw.roster(folder, 2, progress=False)
    assert (folder / "roster/agent-1.json.kept-1").read_text() == "mine"
    assert "not solved" in mw.replay(folder / "roster/agent-1.json", out=tmp_path / "a.svg").message


def test_a_start_that_was_killed_can_be_given_again(tmp_path):
    (tmp_path / "inputs").mkdir()
    with pytest.raises(mw.InputError, match="other data"):
        run("maze-novelty", tmp_path)
    (tmp_path / ".lock").touch()
    assert run("maze-novelty", tmp_path).report.exists()


def test_state_keeps_types_exactly(tmp_path):
    state = {
        "a": [np.arange(6, dtype="f4").reshape(2, 3), np.zeros((0, 2)), np.int8(3)],
        7: (1, None),
        "$array": 2**100,
        "x": float("inf"),
    }
    save_state(tmp_path / "state.npz", state)
    assert repr(load_state(tmp_path / "state.npz")) == repr(state)
    with pytest.raises(mw.InputError, match="a set cannot be stored"):
        save_state(tmp_path / "state.npz", {"bad": {1}})
