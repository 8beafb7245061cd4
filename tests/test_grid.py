"""The grid maze, against the episodes that JaxUED computed."""

import numpy as np
import pytest
from conftest import SMALL, manyways, options, oracle
from scipy import ndimage

import manyways as mw
from manyways import grid
from manyways.grid.world import VIEW

KINDS = {".": 1, "#": 2, "G": 8}


def image_of(view):
    """JaxUED's, from rows of text with the farthest first."""
    image = np.zeros((5, 5, 3), int)
    image[:, :, 0] = np.array([[KINDS.get(cell, 1) for cell in row] for row in view.split("/")]).T
    return image


class Listener:
    """In place of a network: it notes its inputs and takes given actions."""

    def __init__(self, actions):
        self.actions, self.inputs = iter(actions), []

    def copy(self):
        return self

    def __call__(self, inputs):
        self.inputs.append(list(inputs))
        return 9.0 * (np.arange(3) == "LRF".index(next(self.actions)))


def test_views_rewards_and_the_player_agree_with_jaxued():
    world = grid.world()
    for known in oracle("grid.json")["episodes"]:
        level = grid.from_text("\n".join(known["level"]))
        episode, inside = world.start(0, level), Listener(known["actions"])
        while not episode.over:
            episode.step(inside(episode.inputs))
        assert len(inside.inputs) == len(known["actions"])
        assert episode.result.score == pytest.approx(known["reward"], abs=1e-6)

        player, direction = grid.Player(outside := Listener(known["actions"])), level["facing"]
        for view, action, inputs in zip(
            known["views"], known["actions"], inside.inputs, strict=False
        ):
            rows = view.split("/")
            assert inputs[: len(VIEW)] == [
                rows[4 - ahead][2 + right] == "#" for ahead, right in VIEW
            ]
            assert player(image_of(view), direction) == "LRF".index(action)
            assert outside.inputs[-1] == inputs
            direction = (direction + {"L": -1, "R": 1, "F": 0}[action]) % 4


def is_solvable(level):
    parts = ndimage.label(~level["walls"])[0]
    return parts[*level["start"]] == parts[*level["goal"]] > 0 and level["start"] != level["goal"]


def test_new_and_edited_levels_are_solvable_and_come_back_from_text():
    rng = np.random.default_rng(0)
    levels = [grid.random_level(rng) for _ in range(200)]
    walls = np.mean([level["walls"][1:-1, 1:-1].sum() for level in levels])
    assert walls == pytest.approx(169 * (1 - (168 / 169) ** 60), abs=1)
    for _ in range(200):
        levels.append(grid.edit(levels[-1], rng))
    for level in [*levels, *(grid.perfect_maze(rng, side) for side in (3, 13, 51))]:
        again = grid.from_text(grid.to_text(level))
        assert is_solvable(level) and all(np.array_equal(level[key], again[key]) for key in level)


def test_the_wall_follower_solves_every_perfect_maze():
    rng, world, script = np.random.default_rng(0), grid.world(600), grid.WallFollower()
    for _ in range(10):
        episode = world.start(0, grid.perfect_maze(rng))
        script.reset()
        while not episode.over:
            episode.step(script(episode.inputs))
        assert episode.result.solved


@pytest.mark.parametrize(
    "text",
    ["\ufeff>.#\r\n..G\r\n", "My level\n\n> . #\n\n. . g\n", ">,.,#\n.,.,G", ">\t.\t#\n.\t.\tG"],
)
def test_a_level_as_people_type_it(text, tmp_path):
    (tmp_path / "level.txt").write_bytes(text.encode())
    assert grid.to_text(grid.load(tmp_path / "level.txt")) == ">.#\n..G\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">.#\n.G", "line 2: it has 2 cells"),
        (">x\n.G", "line 1: 'x'"),
        (">.\n..", "not 1 and 0"),
        ("", "rows"),
    ],
)
def test_a_bad_level_is_refused_with_its_place(text, message, tmp_path):
    (tmp_path / "level.txt").write_text(text)
    with pytest.raises(mw.InputError, match=rf"level\.txt: .*{message}"):
        grid.load(tmp_path / "level.txt")


def test_the_command_tests_and_replays_a_level_of_any_size(tmp_path):
    (tmp_path / "hall.txt").write_text(">G\n..\n")
    settings = options(SMALL["grid"] | {"tests": "hall.txt"})
    assert manyways("run", "grid", *settings, "--out", "run", cwd=tmp_path).returncode == 0
    assert (tmp_path / "run/tests.csv").read_text().splitlines()[-1].startswith("hall,")
    replay = "replay", "run/controllers/champion.json", "hall.txt", "--out", "hall.png"
    assert "hall.txt: solved" in manyways(*replay, cwd=tmp_path).stdout


def test_many_tasks_play_as_each_does_alone():
    rng, world = np.random.default_rng(0), grid.world()
    levels = [grid.random_level(rng), grid.perfect_maze(rng, 5), grid.random_level(rng)]
    networks = mw.Search(len(world.start(0, levels[0]).inputs), 3, selection="es").ask()
    together = world.play(networks, [3, 4], tasks=levels).score
    assert together.shape == (150, 3, 2) and together.any()
    for index, level in enumerate(levels):
        assert np.array_equal(together[:, index], world.play(networks, [3, 4], level).score)
