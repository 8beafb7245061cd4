"""Seeded damage to every kind of file: a clear error or a sound result, and nothing else."""

import contextlib
import json
import re
import shutil

import numpy as np
import pytest
from reference import grown

import manyways as mw
from manyways import asteroids, maze
from manyways.app.plans import check_plan, design_from, plan_from
from manyways.app.presets import study_file
from manyways.base.state import load_state, save_state
from manyways.maze.formats.files import OUR_MAZE

ODD_WORDS = [
    "",
    "-1",
    "0",
    "1e400",
    "9" * 30,
    "NaN",
    "null",
    "true",
    "[]",
    "{}",
    '"x"',
    "0.5",
    "[[1]]",
    "2147483648",
]


def damaged(content, rng):
    if rng.random() < 0.7:
        word = rng.choice(list(re.finditer(rb'-?[\d.]+|"[^"]*"|true|false|\[[^][]*\]', content)))
        return content[: word.start()] + rng.choice(ODD_WORDS).encode() + content[word.end() :]
    at, other = sorted(rng.integers(len(content), size=2))
    return [
        content[:at],
        content[:at] + rng.bytes(1) + content[at + 1 :],
        content[:at] + content[other:],
    ][rng.integers(3)]


def survive(content, path, use, times=300):
    """Returns how many damaged files were refused; each refusal must name the file."""
    rng, refused = np.random.default_rng(len(content)), 0
    for _ in range(times):
        path.write_bytes(damaged(content, rng))
        try:
            use(path)
        except mw.InputError as error:
            missing = re.fullmatch(
                rf"{re.escape(str(path.parent))}/\w+: No such file.*", str(error)
            )
            assert path.name in str(error) or missing  # damage can make it name another file
            refused += 1
    return refused


def test_controller_files(tmp_path):
    course = maze.Maze.from_genes([])

    def use(path):
        network = mw.load(path)
        assert np.isfinite(network([0.5] * 10)).all()
        assert maze.navigate(network, course).steps <= 600
        assert mw.Mutation()(network, np.random.default_rng(0)).program.size

    for recurrent in (False, True):
        grown(1, 10, 2, 3, recurrent=recurrent)[0].save(tmp_path / "agent.json")
        assert survive((tmp_path / "agent.json").read_bytes(), tmp_path / "agent.json", use) > 100


def test_maze_and_level_files(tmp_path):
    rng, agents, pilots = np.random.default_rng(0), grown(3, 10, 2), grown(3, 12, 4)

    def drive(path):
        assert np.isfinite(maze.explore(agents, maze.load(path))[1]).all()

    for course in (
        maze.random_maze(rng, 3, 4),
        maze.random_expanding_maze(rng),
        maze.load(OUR_MAZE),
    ):
        kept = {
            key: value
            for key, value in course.as_json().items()
            if key not in ("tiles", "route", "segments" * bool(course.side))
        }
        assert (
            survive(
                json.dumps(kept, default=np.ndarray.tolist).encode(), tmp_path / "maze.json", drive
            )
            > 100
        )
    assert survive(OUR_MAZE.read_bytes(), tmp_path / "maze.txt", drive) > 100
    asteroids.Level([(2, 0.1, 0.2, 0.001, 0), (0, 1, 1, 0, 0)]).save(tmp_path / "level.json")
    assert (
        survive(
            (tmp_path / "level.json").read_bytes(),
            tmp_path / "level.json",
            lambda path: asteroids.play(pilots, [asteroids.load_level(path)]),
        )
        > 100
    )


@pytest.mark.parametrize("preset", ["mcc", "asteroids"])
def test_settings_files(preset, small_run, tmp_path):
    content = re.sub(rb"#.*\n", b"", (small_run(preset) / "config.toml").read_bytes())

    def check(path):
        check_plan(plan_from(path, {}), path)

    assert survive(content, tmp_path / "mine.toml", check, 150) > 50


def test_study_files(tmp_path):
    assert (
        survive(
            study_file("asteroids-paper").read_bytes(),
            tmp_path / "mine.toml",
            lambda path: design_from(path, {}),
            100,
        )
        > 30
    )


def test_damaged_bytes_of_a_checkpoint_are_refused_or_harmless(small_run, tmp_path):
    original = small_run("mcc") / "checkpoint.npz"
    content, rng = original.read_bytes(), np.random.default_rng(0)
    places = [
        *range(0, 700, 3),
        *range(len(content) - 700, len(content), 3),
        *rng.integers(len(content), size=100),
    ]
    for at in places:
        (tmp_path / "checkpoint.npz").write_bytes(
            content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
        )
        with contextlib.suppress(mw.InputError):
            save_state(tmp_path / "again.npz", load_state(tmp_path / "checkpoint.npz"))
            assert (tmp_path / "again.npz").read_bytes() == content


def test_an_edited_or_foreign_checkpoint_is_refused(small_run, tmp_path):
    folder = shutil.copytree(small_run("mcc"), tmp_path / "run")
    arrays = dict(np.load(folder / "checkpoint.npz"))
    for change in ({"pool0": arrays["pool0"] + 1}, {"pool0": np.array([print], object)}):
        np.savez(folder / "checkpoint.npz", **arrays | change)
        with pytest.raises(mw.InputError, match=r"checkpoint\.npz: .*damaged"):
            mw.resume(folder, progress=False)
    shutil.copy(small_run("asteroids") / "checkpoint.npz", folder)
    with pytest.raises(mw.InputError, match=r"checkpoint\.npz: "):
        mw.resume(folder, progress=False)


def leaves(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from leaves(value) if isinstance(value, dict | list) else [(tree, key)]


@pytest.mark.parametrize("selection", ["blend", pytest.param("local", marks=pytest.mark.slow)])
def test_forged_arrays_in_a_saved_search_never_reach_a_kernel(selection, tmp_path):
    search = mw.Search(2, 1, population=12, novelty=0.5, add_neuron=0.5, selection=selection)
    rng = np.random.default_rng(0)
    refused = 0

    def advance(each):
        outputs = np.nan_to_num(each.ask()([[0, 1], [1, 1]])[:, :, 0])
        each.tell(outputs[:, 0], outputs)

    for _ in range(5):
        advance(search)
    search.save(tmp_path / "search.npz")
    for _ in range(400):
        state = load_state(tmp_path / "search.npz")
        del state["search"]["hall"]["entries"][1:]
        arrays = [
            (tree, key)
            for tree, key in leaves(state)
            if isinstance(tree[key], np.ndarray) and tree[key].size
        ]
        tree, key = arrays[rng.integers(len(arrays))]
        if rng.random() < 0.3:
            tree[key] = tree[key][1:]
        else:
            words = tree[key].reshape(-1).view(np.int32)
            words[rng.integers(len(words))] = rng.choice([-(2**31), -5, -1, 0, 1, 13, 2**20, 2**30])
        save_state(tmp_path / "forged.npz", state)
        try:
            loaded = mw.Search.load(tmp_path / "forged.npz")
        except mw.InputError:
            refused += 1
        else:
            advance(loaded), advance(loaded)
            assert len(loaded.ask()) == 12
    assert refused > 100
