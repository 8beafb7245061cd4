"""Maze files: our JSON, lists of walls, drawings in text, tile maps and pictures."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import Field

from manyways.base.errors import InputError, about
from manyways.base.files import (
    AnyPath,
    TypedRecord,
    check_version,
    checked,
    parse_json,
    read_text,
    write_json,
)
from manyways.base.settings import Given, as_settings
from manyways.maze.formats.legend import Legend, place
from manyways.maze.formats.picture import read_picture
from manyways.maze.formats.text import COMMENT, parse_rows, parse_text
from manyways.maze.formats.tmx import parse_tmx, write_tmx
from manyways.maze.genomes.expanding import ExpandingMaze
from manyways.maze.maze import Maze
from manyways.maze.simulator.robot import Robot
from manyways.maze.simulator.trials import checked_mazes
from manyways.worlds.problem import checked_notes

FORMAT = 1
OUR_MAZE = Path(__file__).with_name("lure.txt")
_DRAWN = ("segments", "start", "goal", "heading")
_PICTURES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".webp")


class _File(TypedRecord):
    format_version: int = FORMAT
    genes: list[tuple[float, float, bool]] | None = Field(None, fail_fast=True)
    side: int = 10
    waypoints: list[tuple[int, int, bool]] | None = Field(None, fail_fast=True)
    segments: list[tuple[float, float, float, float]] | None = Field(None, fail_fast=True)
    start: tuple[float, float] | None = None
    goal: tuple[float, float] | None = None
    heading: float | None = None
    steps: int | None = None
    tiles: Any = None  # read only where there are no genes or segments
    route: Any = None  # these are for other readers
    path: Any = None
    solved_by: Any = None
    metadata: Any = None


def save(maze: Maze, path: AnyPath, /, **more: Any) -> None:
    """Write a maze as JSON, with `solved_by`, `path` or `metadata` if given.

    A name that ends in .tmx gives a map for the Tiled editor.
    """
    checked_mazes([maze])
    if Path(path).suffix.lower() == ".tmx":
        if more:
            raise InputError(f"{path}: a Tiled map cannot hold {', '.join(more)}; save as JSON")
        return write_tmx(maze, Path(path))
    notes = checked_notes(more, ("solved_by", "path", "metadata"))
    write_json(path, {"format_version": FORMAT, **maze.as_json(), **notes})


def load(
    path: AnyPath,
    steps: int | None = None,
    robot: Given[Robot] = None,
    *,
    default_steps: int | None = None,
    start: Any = None,
    goal: Any = None,
    wall: Any = None,
) -> Maze:
    """Read a maze from JSON, text, a Tiled map or a picture. `robot` must fit its start.

    `steps` replaces the file's own budget, and `default_steps` serves where it has none. `start`
    and `goal` are each a mark, such as "P", or a place, such as (3, 4). `wall` lists what is wall.
    """
    legend = Legend(start=start, goal=goal, wall=wall)
    is_picture = isinstance(path, str | PathLike) and Path(path).suffix.lower() in _PICTURES
    text, robot = "" if is_picture else read_text(path), as_settings(robot, Robot)
    with about(path):
        content = read_picture(path, legend) if is_picture else _content(text, legend)
        budgets = (n for n in (steps, content.get("steps"), default_steps) if n is not None)
        maze = _built(content, next(budgets, None), legend if content.get("listed") else Legend())
        maze.check(robot)
    return maze


def deceptive_maze(steps: int | None = None, robot: Given[Robot] = None) -> Maze:
    """That of the preset `maze-novelty`, in which heading for the goal fails."""
    return load(OUR_MAZE, steps, robot)


def _content(text: str, legend: Legend) -> dict[str, Any]:
    if text.lstrip().startswith("<"):
        return parse_tmx(text, legend)
    if not re.search(r"""\A\s*(\{|\[\s*[\["])|\{\s*["']""", COMMENT.sub("", text)):
        return parse_text(text, legend)
    content = parse_json(text)
    if isinstance(content, dict) and "tilesets" in content:
        raise InputError("this is Tiled's JSON format; save the map as .tmx")
    if isinstance(content, dict) and "topology" in content:
        raise InputError("this is a controller, not a maze")
    if isinstance(content, dict) and "task" in content:
        raise InputError("this is a task of your own domain, not a maze; mw.load_task reads it")
    file = checked(_File, {"tiles": content} if isinstance(content, list) else content)
    check_version(file.format_version, FORMAT)
    if file.tiles is None or file.genes is not None or file.segments is not None:
        return dict(file) | {"listed": True}
    if file.start or file.goal:
        raise InputError("with tiles alone, delete start and goal, and mark them as 2 and 3")
    own = file.model_dump(include={"heading", "steps"}, exclude_none=True)
    return parse_rows(file.tiles, legend) | own


def _built(content: dict[str, Any], steps: int | None, legend: Legend) -> Maze:
    """`legend` is what the reader has not used: a list of walls can only have its ends moved."""
    moved: dict[str, Any] = {name: place(given) for name, given in legend if given}
    if legend.wall or None in moved.values():
        raise InputError("a list of walls has no marks: give no wall, and start and goal as x,y")
    budget: dict[str, Any] = {} if steps is None else {"steps": steps}
    drawn = {name: content[name] for name in _DRAWN if content.get(name) is not None}
    if content.get("genes") is None:
        if not (drawn | moved).keys() >= {"segments", "start", "goal"}:
            raise InputError("a maze needs genes or tiles, or else segments, start and goal")
        return Maze(**drawn | moved, **budget)
    maze: Maze
    if content["waypoints"] is None:
        maze = Maze.from_genes(content["genes"], content["side"], **budget)
    else:
        maze = ExpandingMaze(content["genes"], content["side"], content["waypoints"], **budget)
    if drawn and maze.changed(**drawn).key != maze.key:
        raise InputError("its walls, ends or heading are not those of its genes; delete either")
    return maze.changed(**moved) if moved else maze
