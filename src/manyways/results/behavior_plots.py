"""Pictures of a search's behaviors: its map, and a dot for each network."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from manyways.base.wording import readable
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, FAINT, INK, Shape
from manyways.results.outcome import Gallery
from manyways.search.behavior_map import Map

_SIZE, _SHADES, _MOST_SIDE = 1000, 12, 100
_RAMP = np.array([(191, 219, 254), (59, 130, 246), (30, 27, 110)])  # from low scores to high
_COLORS = [
    "#" + bytes(int(np.interp(at, (0, 0.5, 1), part)) for part in _RAMP.T).hex()
    for at in np.linspace(0, 1, _SHADES)
]


def map_gallery(cells: Map, names: Sequence[str], backdrop: Scene | None) -> Gallery:
    scores, size = cells.scores, len(cells.behavior_at(0.5))
    filled = scores[~np.isnan(scores)]
    finite = filled[np.isfinite(filled)]
    span = np.array([finite.min(), finite.max()] if len(finite) else [0.0, 0.0])
    note = (
        "Each cell stands for a kind of behavior, and is colored if some network had it. The search"
        f" reached {len(filled):,} of {scores.size:,} cells."
    )
    if len(finite):
        note += " The darker a cell, the higher its best score: from {} to {}.".format(
            *map(readable, span.tolist())
        )
    if backdrop and scores.ndim == size == 2:
        low, high = cells.behavior_at(0), cells.behavior_at(1)
        under = _shaded(scores, span, [*low, *(high - low)])
        scenes = [replace(backdrop, shapes=[*under, *backdrop.shapes])]
    elif scores.ndim < size:
        note += f" A behavior has {size} numbers, so the cells lie here in no particular order."
        side = math.ceil(math.sqrt(scores.size))
        tiles = np.append(scores, np.full(side**2 - scores.size, np.nan)).reshape(side, side)
        scenes = [_plotted(names, cells, (), tiles, span)]
    elif size == 1:
        scenes = [_plotted(names, cells, (0,), scores[:, None], span)]
    else:
        note += " Each picture has the best over the other numbers." if size > 2 else ""
        scenes = [
            _plotted(
                names, cells, axes, np.fmax.reduce(scores, tuple({*range(size)} - {*axes})), span
            )
            for axes in combinations(range(size), 2)
        ]
    if not cells.bounded:
        note += " No bounds were given, so the map spans the behaviors that the search met."
    return Gallery("The map of behaviors", {"": scenes}, note)


def _shaded(scores: np.ndarray, span: np.ndarray, box: Sequence[float]) -> list[Shape]:
    """Cells, (across, down), in a box of left, top, width and height. A fine grid is merged."""
    for axis, count in enumerate(scores.shape):
        scores = np.fmax.reduceat(scores, np.arange(0, count, -(-count // _MOST_SIDE)), axis)
    places, size = np.argwhere(~np.isnan(scores)), np.divide(box[2:], scores.shape)
    low, high = span / 2
    shades = np.interp(scores[tuple(places.T)] / 2, (low, high), (0, _SHADES - 1)).round()
    # They overlap a little, or a seam would show.
    boxes = np.column_stack([box[:2] + places * size, np.tile(1.04 * size, (len(places), 1))])
    return [
        Shape("boxes", boxes[shades == shade], color)
        for shade, color in enumerate(_COLORS)
        if shade in shades
    ]


def _plotted(
    names: Sequence[str], cells: Map, axes: Sequence[int], scores: np.ndarray, span: np.ndarray
) -> Scene:
    """As a chart, with the second axis upward."""
    height = _SIZE // 8 if len(axes) == 1 else _SIZE
    corners = [(0, 0), (_SIZE, 0), (_SIZE, height), (0, height)]
    frame = Shape("lines", np.hstack([corners, np.roll(corners, 1, 0)]), FAINT, 3)
    shapes = [frame, *_shaded(scores[:, ::-1], span, (0, 0, _SIZE, height))]
    for share in (0, 0.5, 1):
        spots = (share * _SIZE, height + 40), (-85, (1 - share) * height)
        shapes += [
            Shape("text", spot, INK, 36, _tick(cells, share, axis))
            for axis, spot in zip(axes, spots, strict=False)
        ]
    return _chart(shapes, [_name(names, axis) for axis in axes], height)


def _chart(shapes: list[Shape], names: Sequence[str], height: int = _SIZE) -> Scene:
    """With the names of its axes, across and upward."""
    spots = (_SIZE / 2, height + 90), (0, -60)
    labels = [Shape("text", spot, INK, 36, name) for spot, name in zip(spots, names, strict=False)]
    return Scene((-170, -100, _SIZE + 80, height + 125), shapes + labels)


def _tick(cells: Map, share: float, axis: int) -> str:
    value, low, high = (cells.behavior_at(each).item(axis) for each in (share, 0.25, 0.75))
    return _rounded(value, high - low)


def _rounded(value: float, span: float) -> str:
    """With as many decimals as tell the parts of a span apart."""
    return f"{round(value, 2 - math.floor(math.log10(span or 1))) + 0.0:,g}"


def _name(names: Sequence[str], axis: int) -> str:
    return names[axis] if axis < len(names) else f"behavior {axis}"


def dots_on(backdrop: Scene, places: np.ndarray) -> Scene:
    radius = (backdrop.bounds[2] - backdrop.bounds[0]) / 300
    dots = Shape("discs", np.column_stack([places, np.full(len(places), radius)]), BLUE + "50")
    return replace(backdrop, shapes=[dots, *backdrop.shapes], caption="behaviors")


def scatter(places: np.ndarray, names: Sequence[str]) -> Gallery:
    low, high = places.min(axis=0), places.max(axis=0)
    points = _SIZE * (places - low) / np.maximum(high - low, 1e-30)
    dots = np.column_stack([points[:, 0], _SIZE - points[:, 1], np.full(len(points), 4)])
    shapes = [
        Shape("lines", [(0, 0, 0, _SIZE), (0, _SIZE, _SIZE, _SIZE)], FAINT, 3),
        Shape("discs", dots, BLUE + "40"),
    ]
    for share in (0, 0.5, 1):
        spots = (share * _SIZE, _SIZE + 40), (-85, (1 - share) * _SIZE)
        shapes += [
            Shape("text", spot, INK, 32, _rounded(least + share * (most - least), most - least))
            for spot, least, most in zip(spots, low.tolist(), high.tolist(), strict=True)
        ]
    note = "A dot is one network, placed by the first two numbers of its behavior."
    scene = _chart(shapes, [_name(names, 0), _name(names, 1)])
    return Gallery("The behaviors that the search met", {"": [scene]}, note)
