"""Mazes in pictures: dark walls on a light ground, a green start and a red goal."""

from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from scipy import ndimage

from manyways.base.errors import InputError
from manyways.base.files import AnyPath
from manyways.maze.formats.tilemap import GOAL, MAX_TILES, START, WALL, from_tiles
from manyways.maze.simulator.grid_walls import MAX_SIDE

MAX_PIXELS = 4096  # a side
_FORMATS = ("PNG", "BMP", "GIF", "JPEG", "WEBP")  # Pillow runs other programs for some of the rest
_MARKING = "paint a green dot on the start and a red one on the goal"
_TINT = 60  # by how much a mark's color outweighs the two others, of 255
_SLACK = 0.15  # how far a wall may lie from its line, as a share of a corridor

Marks = dict[int, np.ndarray]  # the row and column of START and of GOAL, in pixels


def read_picture(path: AnyPath) -> dict[str, Any]:
    """The arguments of a Maze."""
    picture = _opened(path)
    red, green, blue = (np.asarray(band, np.int16) for band in picture.split())
    paint = {
        START: green - np.maximum(red, blue) > _TINT,
        GOAL: red - np.maximum(green, blue) > _TINT,
    }
    dark = (np.asarray(picture.convert("L")) < 128) & ~paint[START] & ~paint[GOAL]
    (box,) = ndimage.find_objects(dark.view(np.int8), 1)
    if box is None or dark[box].all():
        raise InputError("the picture shows no maze; draw dark walls on a light ground")
    dark, corner = dark[box], [each.start for each in box]
    dots = {tile: _dot(pixels, tile) for tile, pixels in paint.items() if pixels.any()}
    last = np.subtract(dark.shape, 1)
    marks = {tile: (middle - corner).clip(0, last) for tile, (middle, _) in dots.items()}
    width = min((width for _, width in dots.values()), default=1)
    # A dot may overlap a wall, or tint it, so the edges near one tell nothing.
    near = ndimage.maximum_filter((paint[START] | paint[GOAL])[box], 1 + 2 * int(width / 4))
    edges = [
        (np.diff(each, axis=0) & ~hidden[1:]).any(axis=1).nonzero()[0] + 1
        for each, hidden in ((dark, near), (dark.T, near.T))
    ]
    grid = _grid(dark, edges, max(width / 2, 1))
    tiles = _sampled(dark, marks, *grid) if grid else _freehand(dark, marks)
    return from_tiles(tiles, _MARKING)


def _opened(path: AnyPath) -> Image.Image:
    too_large = InputError(f"the picture is over the limit of {MAX_PIXELS:,} pixels a side")
    try:
        with Image.open(path, formats=_FORMATS) as file:
            if max(file.size) > MAX_PIXELS:
                raise too_large
            picture = ImageOps.exif_transpose(file).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except (UnidentifiedImageError, SyntaxError):
        raise InputError("this is not a PNG, BMP, GIF, JPEG or WebP picture") from None
    except OSError as error:
        raise InputError(error.strerror or f"the picture is damaged: {error}") from None
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def _dot(pixels: np.ndarray, tile: int) -> tuple[np.ndarray, float]:
    """The middle and width of the one patch of a color. Much smaller ones are noise."""
    labels = ndimage.label(pixels, np.ones((3, 3)))[0]
    sizes = np.bincount(labels[pixels])
    if (count := np.count_nonzero(4 * sizes > sizes.max())) > 1:
        color = "green" if tile == START else "red"
        raise InputError(f"the picture has {count} {color} patches; {_MARKING}")
    return np.argwhere(labels == sizes.argmax()).mean(axis=0), float(np.sqrt(sizes.max()))


def _runs(pixels: np.ndarray) -> np.ndarray:
    """How many runs of true pixels there are of each length, across and down."""
    edges = [np.diff(np.pad(each, 1).ravel()).nonzero()[0] for each in (pixels, pixels.T)]
    return np.bincount(np.concatenate([at[1::2] - at[::2] for at in edges]))


def _grid(dark: np.ndarray, edges: list[np.ndarray], least: float) -> tuple[np.ndarray, int] | None:
    """The coarsest grid that all edges lie on: of cells between walls, or else of tiles.

    Returns the counts of rows and columns, and the walls' thickness, which is 0 for tiles. No grid
    is tried whose corridors would be under `least` pixels wide.
    """
    size, runs = np.array(dark.shape), _runs(dark)
    usual, thinnest = int(runs.argmax()), runs.nonzero()[0][0]
    for wall in (usual, 0):
        for count in range(2, MAX_TILES + 1):
            pitch = (size.max() - wall) / count
            if pitch - wall < max(least, 0.7 * wall):
                break
            counts = np.maximum(((size - wall) / pitch).round(), 1).astype(int)
            pitches, slack = (size - wall) / counts, _SLACK * (pitch - wall)
            slack += slack > 1  # resizing rounds corners off by a pixel
            slack = slack if wall else min(slack, thinnest / 3)  # no wall may slip between tiles
            if np.ptp(pitches) <= slack and all(
                _on_lines(at, each, wall, slack) for at, each in zip(edges, pitches, strict=True)
            ):
                return counts, wall
    return None


def _on_lines(edges: np.ndarray, pitch: float, wall: int, slack: float) -> bool:
    misses = [abs((edges - side + pitch / 2) % pitch - pitch / 2) for side in (0, wall)]
    return bool((np.minimum(*misses) <= slack).all())


def _sampled(dark: np.ndarray, marks: Marks, counts: np.ndarray, wall: int) -> np.ndarray:
    """A tile is its middle pixel. Two cells have a wall if any pixel between theirs is dark."""
    pitches = (np.array(dark.shape) - wall) / counts
    for axis in (0, 1):
        middles = (wall / 2 + (np.arange(counts[axis]) + 0.5) * pitches[axis]).astype(int)
        if wall:
            starts = np.append(0, np.column_stack([middles, middles + 1]))
            dark = np.logical_or.reduceat(dark, starts, axis)
        else:
            dark = dark.take(middles, axis)
    tiles = dark * np.int8(WALL)
    for tile, place in marks.items():
        cell = ((place + 0.5 - wall / 2) // pitches).clip(0, counts - 1).astype(int)
        tiles[tuple(2 * cell + 1 if wall else cell)] = tile
    return tiles


def _freehand(dark: np.ndarray, marks: Marks) -> np.ndarray:
    """The largest tiles, up to a third of a corridor, that leave a way from start to goal.

    A tile with any dark pixel is wall, so no wall is lost.
    """
    if len(marks) < 2:
        raise InputError(f"the maze has no {'goal' if START in marks else 'start'}; {_MARKING}")
    least = -(-max(dark.shape) // MAX_SIDE)
    corridor = min(int(_runs(~dark).argmax()), min(dark.shape) // 4)
    for size in range(max(corridor // 3, least), least - 1, -1):
        solid = dark
        for axis in (0, 1):
            solid = np.logical_or.reduceat(solid, np.arange(0, dark.shape[axis], size), axis)
        start, goal = (tuple((marks[tile] // size).astype(int)) for tile in (START, GOAL))
        rooms = ndimage.label(~solid)[0]
        if rooms[start] == rooms[goal] != 0:
            tiles = solid * np.int8(WALL)
            tiles[start], tiles[goal] = START, GOAL
            return tiles
    raise InputError("no light way leads from the green dot to the red one")
