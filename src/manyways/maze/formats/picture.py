"""Mazes in pictures: dark walls on a light ground, a green start and a red goal."""

import warnings
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import scipy
from PIL import Image, ImageColor, ImageOps

from manyways.base.errors import InputError
from manyways.base.files import AnyPath
from manyways.maze.formats.legend import ENDS, Legend, listed, place, unclear
from manyways.maze.formats.tilemap import MAX_SIDE, MAX_TILES, free_tile, from_tiles

MAX_PIXELS = 4096  # a side
_FORMATS = ("PNG", "BMP", "GIF", "JPEG", "WEBP")  # Pillow runs other programs for some of the rest
_HOW = "the color of its dot, or its pixel x,y"
_TINT = 60  # by how much more a dot's color outweighs the two others than the ground's, of 255
_SLACK = 0.15  # how far a wall may lie from its line, as a share of a corridor


def read_picture(path: AnyPath, legend: Legend) -> dict[str, Any]:
    """The arguments of a Maze."""
    picture = _opened(path)
    pixels, gray = np.asarray(picture, np.int16)[..., :3], np.asarray(picture.convert("L"))
    dark = _colored(pixels, legend.wall) if legend.wall else gray < 128
    paint, ends, width = _dots(pixels, dark, legend)
    # A dot may overlap a wall, or have a dark fringe, so the edges near one tell nothing.
    near = scipy.ndimage.maximum_filter(paint, 1 + 2 * int(width / 4))
    dark = scipy.ndimage.binary_propagation(dark & ~near, mask=dark & ~paint)
    (box,) = scipy.ndimage.find_objects(dark.view(np.int8), 1)
    if box is None or dark[box].all():
        raise unclear("the picture shows no maze", "wall", "the walls' color")
    # Gray that is not the blurred edge of something may be a wall drawn thinly, or a stain.
    edged = scipy.ndimage.maximum_filter(dark | paint, 5 + 2 * (_runs(dark).argmax() // 2))
    faint, _ = _largest(((gray < 0.92 * np.median(gray[~dark])) & ~edged)[box])
    corner, dark = [each.start for each in box], dark[box]
    if len(faint) > 4 and not legend.wall:
        y, x = faint[len(faint) // 2] + corner
        cause = f"pixel {x},{y} is #{bytes(pixels[y, x].tolist()).hex()}, between wall and floor"
        raise unclear(cause, "wall", "the walls' colors, such as black or black,gray")
    ends = {end: (at - corner).clip(0, np.subtract(dark.shape, 1)) for end, at in ends.items()}
    least = max(width / 2 or min(_runs(~dark).argmax() / 4, 4), 1)
    tiles = _regular(dark, ends, near[box], least) or _freehand(dark, ends)
    if not tiles or not (maze := from_tiles(tiles[0], tiles[1], _HOW))["steps"]:
        raise unclear("no light way leads from the start to the goal", "wall", "the walls' color")
    return maze


def _dots(pixels: np.ndarray, dark: np.ndarray, legend: Legend) -> tuple[np.ndarray, dict, float]:
    """Their pixels, each end's row and column, and the width of the smaller dot."""
    paint, ends, widths = np.zeros_like(dark), {}, []
    for end, band in (("start", 1), ("goal", 0)):
        xy = place(given := getattr(legend, end))
        tint = pixels[..., band] - np.maximum(pixels[..., 1 - band], pixels[..., 2])
        usual = tint > _TINT + max(np.median(np.append(tint[~dark], 0)), 0)
        color = _colored(pixels, given) if given and not xy else usual
        patch, count = _largest(color := color & ~dark if legend.wall else color)
        longest = min(3 * len(patch) ** 0.5, max(dark.shape) / 2)  # or it is a wall, or the floor
        if is_dot := count and np.ptp(patch, axis=0).max() < longest:
            paint, ends[end] = paint | color, patch.mean(axis=0)
            widths.append(len(patch) ** 0.5)
        if xy:
            ends[end] = np.array(free_tile(dark & ~paint, end, *xy))
        elif (count or given) and not (is_dot and count == 1):
            raise unclear(f"the picture has no single dot of the {end}'s color", end, _HOW)
    return paint, ends, min(widths, default=0)


def _opened(path: AnyPath) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            if max(file.size) > MAX_PIXELS:
                raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels a side")
            picture = file.copy()
            with suppress(Exception):  # a damaged note on which way is up does not harm the pixels
                picture = ImageOps.exif_transpose(picture)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read this as PNG, BMP, GIF, JPEG or WebP: {error}") from None
    if picture.mode.startswith("I"):  # 16 bits of gray, which Pillow would clip to 8
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))


def _colored(pixels: np.ndarray, names: str) -> np.ndarray:
    """The pixels that are nearer to one of these colors than to the rest of the picture."""
    try:
        colors = [np.array(ImageColor.getrgb(name)[:3], np.int16) for name in listed(names)]
    except ValueError as error:
        raise InputError(f"{error}; give a color as a name or as #rrggbb") from None
    gaps = (abs(pixels - color).max(axis=2) for color in colors)
    return np.any([gap < np.median(np.append(gap[gap > 30], 30)) / 2 for gap in gaps], axis=0)


def _largest(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """The places of the largest patch, and how many patches are not much smaller."""
    labels = scipy.ndimage.label(pixels, np.ones((3, 3)))[0]
    sizes = np.bincount(labels[pixels], minlength=1)
    return np.argwhere(pixels & (labels == sizes.argmax())), (4 * sizes > sizes.max()).sum()


def _runs(pixels: np.ndarray) -> np.ndarray:
    """How many runs of true pixels there are of each length, across and down."""
    edges = [np.diff(np.pad(each, 1).ravel()).nonzero()[0] for each in (pixels, pixels.T)]
    return np.bincount(np.concatenate([at[1::2] - at[::2] for at in edges]))


def _regular(dark: np.ndarray, ends: dict, near: np.ndarray, least: float) -> tuple | None:
    """The coarsest grid that all edges lie on, if its corridors are at least this many pixels."""
    size, runs = np.array(dark.shape), _runs(dark)
    usual, thinnest = int(runs.argmax()), runs.nonzero()[0][0]
    rim = (4 * runs[: 4 * usual] > runs[usual]).nonzero()[0][-1]  # it is often drawn thicker
    steps = np.diff(dark, axis=0) & ~near[1:], np.diff(dark.T, axis=0) & ~near.T[1:]
    edges = [np.flatnonzero(each.sum(axis=1) > usual // 3) + 1 for each in steps]  # not mere nicks
    # Cells between walls of some thickness, or else tiles.
    for wall, count in product((usual, rim, 0), range(2, MAX_TILES + 1)):
        if (pitch := (size.max() - wall) / count) - wall < max(least, 0.7 * wall):
            continue
        counts = np.maximum(((size - wall) / pitch).round(), 1).astype(int)
        pitches, slack = (size - wall) / counts, _SLACK * (pitch - wall)
        slack += slack > 1  # resizing rounds corners off by a pixel
        slack = slack if wall else min(slack, thinnest / 3)  # no wall may slip between tiles
        past = np.concatenate([(edges[axis] + slack) % pitches[axis] for axis in (0, 1)])
        if np.ptp(pitches) <= slack and (past <= wall + 2 * slack).all():
            break
    else:
        return None
    # A tile is its middle pixel. Two cells have a wall if any pixel between theirs is dark.
    for axis in (0, 1):
        middles = (wall / 2 + (np.arange(counts[axis]) + 0.5) * pitches[axis]).astype(int)
        starts = np.append(0, np.column_stack([middles, middles + 1]))
        dark = np.logical_or.reduceat(dark, starts, axis) if wall else dark.take(middles, axis)
    cells = {e: ((at + 0.5 - wall / 2) // pitches).clip(0, counts - 1) for e, at in ends.items()}
    return dark, {end: [2 * cell + 1 if wall else cell] for end, cell in cells.items()}


def _freehand(dark: np.ndarray, ends: dict) -> tuple | None:
    """The largest tiles, up to a third of a corridor, that keep the ways of tiles half as large."""
    if len(ends) < 2:
        raise unclear("the maze needs a green start and a red goal", min({*ENDS} - {*ends}), _HOW)
    least = -(-max(dark.shape) // MAX_SIDE)
    corridor = min(int(_runs(~dark).argmax()), min(dark.shape) // 4)
    for size in range(max(corridor // 3, least), least - 1, -1):
        tiles = {end: [tuple((at // size).astype(int))] for end, at in ends.items()}
        solid, reached, islands = _pooled(dark, size, ends["start"])
        _, finer, finer_islands = _pooled(dark, half := -(-size // 2), ends["start"])
        kept = scipy.ndimage.maximum_filter(reached, 5)[*(np.argwhere(finer) * half // size).T]
        if reached[tiles["goal"][0]] and islands == finer_islands and kept.mean() > 0.995:
            return solid, tiles
    return None


def _pooled(dark: np.ndarray, size: int, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Tiles that are wall if any pixel is, those that the start reaches, and its ways round."""
    for axis in (0, 1):
        dark = np.logical_or.reduceat(dark, np.arange(0, dark.shape[axis], size), axis)
    rooms = scipy.ndimage.label(~dark)[0]
    reached = ~dark & (rooms == rooms[*(start // size).astype(int)])
    return dark, reached, scipy.ndimage.label(~np.pad(reached, 1), np.ones((3, 3)))[1]
