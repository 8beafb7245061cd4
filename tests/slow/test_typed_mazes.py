"""Winding 8 x 8 mazes, typed as a user would, are solved with no setting but the file's name."""

import numpy as np
import pytest
from conftest import ROOT

import manyways as mw
from manyways import maze
from manyways.maze.cells import route_figures

pytestmark = pytest.mark.slow

TYPED = {
    "example": (ROOT / "examples/maze.txt").read_text(),
    "spiral": """
        #################
        #S              #
        ############### #
        #             # #
        # ########### # #
        # #         # # #
        # # ####### # # #
        # # #     # # # #
        # # # ### # # # #
        # # # #G  # # # #
        # # # ##### # # #
        # # #       # # #
        # # ####### ### #
        # #             #
        # ########### ###
        #               #
        #################
    """,
    "micromouse": """
        o---o---o---o---o---o---o---o---o
        |               |               |
        o   o---o---o   o   o---o---o   o
        |   |       |       |       |   |
        o   o   o   o---o---o   o   o   o
        |   |   |           |   |       |
        o   o   o---o---o   o   o---o---o
        |   |   | G     |   |           |
        o   o   o---o   o   o---o---o   o
        |       |       |           |   |
        o---o   o   o---o---o---o   o   o
        |       |       |       |       |
        o   o---o---o   o   o   o---o   o
        |       |       |   |       |   |
        o---o   o   o---o   o---o   o   o
        | S     |           |           |
        o---o---o---o---o---o---o---o---o
    """,
    "blocks": """
        S..#....
        ##.#.##.
        ...#.#..
        .###.#.#
        .#...#..
        .#.####.
        ...#....
        ####G###
    """,
}


def carved(seed):
    """By a random depth-first walk, which gives long corridors."""
    rng, tiles, stack = np.random.default_rng(seed), np.full((17, 17), "#"), [(1, 1)]
    tiles[1, 1] = "S"
    while stack:
        y, x = stack[-1]
        near = [(y, x + 2), (y, x - 2), (y + 2, x), (y - 2, x)]
        if new := [to for to in near if 0 < min(to) <= max(to) < 17 and tiles[to] == "#"]:
            to_y, to_x = new[rng.integers(len(new))]
            tiles[to_y, to_x] = tiles[(y + to_y) // 2, (x + to_x) // 2] = " "
            stack.append((to_y, to_x))
        else:
            stack.pop()
    tiles[15, 15] = "G"
    return "\n".join(map("".join, tiles))


def route(text, folder):
    (folder / "maze.txt").write_text(text)
    return route_figures(maze.load(folder / "maze.txt"))["route"]


def solves(text, seed, folder):
    cells, out = route(text, folder), folder / f"run-{len(list(folder.iterdir()))}"
    done = mw.run("maze-novelty", maze=str(folder / "maze.txt"), seed=seed, out=out, progress=False)
    print(f"route {cells}, seed {seed}: {done.message}")
    return maze.navigate(
        mw.load(out / "controllers/best.json"), maze.load(folder / "maze.txt")
    ).solved


@pytest.mark.parametrize("name", TYPED)
def test_a_typed_maze_is_solved(name, tmp_path):
    assert all([solves(TYPED[name], seed, tmp_path) for seed in range(5)])  # noqa: C419


def test_random_mazes_with_twice_the_direct_route_are_solved(tmp_path):
    winding = [text for text in map(carved, range(100)) if route(text, tmp_path) >= 30][:20]
    assert sum(solves(text, 0, tmp_path) for text in winding) >= 19
