"""Write a controller or a maze in a format that a game can use."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyways.base.errors import InputError
from manyways.base.files import AnyPath, replacing, write_text
from manyways.neat.network import Network, load

if TYPE_CHECKING:
    from manyways.maze.maze import Maze

_LANGUAGES = {".js": "js", ".mjs": "js", ".cs": "cs"}
_ENDINGS = "a controller goes to .js, .mjs, .cs or .onnx, and a maze to .tmx, .json or .png"


def export(
    source: "AnyPath | Network | Maze",
    out: AnyPath,
    *,
    force: bool = False,
    start: Any = None,
    goal: Any = None,
    wall: Any = None,
) -> Path:
    """Write a controller or a maze, or the one in a file, in the format that `out` ends in.

    A controller goes to JavaScript (.js, .mjs), C# (.cs) or ONNX (.onnx). A maze goes to Tiled's
    format (.tmx), to ours (.json) or to a picture (.png). Only `force` replaces a file.
    `start`, `goal` and `wall` say how to read a maze's file, as for `maze.load`.
    """
    if not isinstance(out, str | PathLike):
        raise InputError(f"expected the name of a file, not {out!r:.60}")
    path = Path(out)
    ending = path.suffix.lower()
    if ending not in (*_LANGUAGES, ".onnx", ".tmx", ".json", ".png"):
        raise InputError(f"{path}: the name's ending chooses the format; {_ENDINGS}")
    if path.exists() and not force:
        raise InputError(f"{path} exists; to replace it, add --force (in Python, force=True)")
    is_controller = ending in (*_LANGUAGES, ".onnx")
    legend = {"start": start, "goal": goal, "wall": wall}
    is_maze_file = isinstance(source, str | PathLike) and not is_controller
    if not is_maze_file and any(each is not None for each in legend.values()):
        raise InputError("start, goal and wall are only for reading a maze's file")
    try:
        _controller(source, path, ending) if is_controller else _maze(source, path, ending, legend)
    except InputError as error:
        raise type(error)(f"cannot export to {ending}: {error}") from None
    return path


def _controller(source: object, path: Path, ending: str) -> None:
    network = load(source) if isinstance(source, str | PathLike) else source
    if not isinstance(network, Network):
        raise InputError(f"{source!r:.60} is not a controller; {_ENDINGS}")
    if ending == ".onnx":
        from manyways.exports.onnx_model import onnx_model

        with replacing(path) as file:
            file.write(onnx_model(network))
    else:
        from manyways.exports.source_code import source_code

        write_text(path, source_code(network, _LANGUAGES[ending], path.stem))


def _maze(source: object, path: Path, ending: str, legend: dict[str, Any]) -> None:
    from manyways import maze

    course = maze.load(source, **legend) if isinstance(source, str | PathLike) else source
    if not isinstance(course, maze.Maze):
        raise InputError(f"{source!r:.60} is not a maze; {_ENDINGS}")
    if ending == ".png":
        maze.draw(course).save(path)
    else:
        maze.save(course, path)
