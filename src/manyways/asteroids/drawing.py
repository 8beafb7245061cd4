"""Games and levels as scenes."""

import itertools
import math

import numpy as np

from manyways.asteroids.game import Game
from manyways.asteroids.level import Level
from manyways.asteroids.rules import OUTPUTS, Rules
from manyways.base.arrays import checked_int
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import Frame, Shape
from manyways.neat.network import Network
from manyways.neat.networks import checked_networks, pack_all
from manyways.worlds.groups import Given, settings_of

_SIDE = 1000
_MOST_STEPS = 2**31
_SPACE = "#0b1120"
_ROCK = "#cbd5e1"
_SHIP = "#38bdf8"
_SAFE = "#64748b"
_SHOT = "#fbbf24"
_BOARD = "#22c55e"
_HULL = np.array([3.2, -2 + 1.9j, -1, -2 - 1.9j]) * 0.0068  # drawn larger than it is, to be seen
REAL_TIME = 4  # steps a frame


def film(
    network: Network,
    start: int | Level,
    rules: Given[Rules] = None,
    stride: int = REAL_TIME,
    frames: int = 1000,
    dartboard: bool = False,
) -> Scene:
    """The first frames of a network's game, one every `stride` steps.

    Without `rules`, a network plays by those in its file.
    """
    (played,), _ = settings_of(checked_networks([network]), rules, "asteroids", Rules)
    pack_all([network], played.cells, len(OUTPUTS))  # refuses another shape
    checked_int(stride, "stride", 1, _MOST_STEPS)
    checked_int(frames, "frames", 1, _MOST_STEPS)
    game, pilot = Game(start, played), network.copy()
    shown = [frame(game, dartboard)]
    while not game.over and len(shown) < frames:
        game.step(pilot(game.inputs))
        if game.steps % stride == 0 or game.over:
            shown.append(frame(game, dartboard))
    return Scene((0, 0, _SIDE, _SIDE), [], frames=shown, background=_SPACE)


def still(game: Game, dartboard: bool = False) -> Scene:
    return Scene((0, 0, _SIDE, _SIDE), frame(game, dartboard).shapes, background=_SPACE)


def draw_level(level: Level, rules: Rules, caption: str = "") -> Scene:
    """A level at its start, with a line for each rock's first 40 steps."""
    scene, places = still(Game(level, rules)), level.rocks[:, 1:3]
    ways = Shape("lines", _SIDE * np.hstack([places, places + 40 * level.rocks[:, 3:]]), _SHOT, 4)
    return Scene(scene.bounds, [ways, *scene.shapes], caption, background=_SPACE)


def frame(game: Game, dartboard: bool = False) -> Frame:
    x, y, _, _, heading = game.ship
    place, facing = complex(x, y), np.exp(1j * math.radians(heading))
    radii = game.rules.radii
    rocks = [
        (copy_x, copy_y, radii[int(size)])
        for size, rock_x, rock_y, _, _ in game.rocks.tolist()
        for copy_x, copy_y in _copies(rock_x, rock_y, radii[int(size)])
    ]
    shapes = [
        *(_dartboard(game, place, facing) if dartboard else []),
        Shape("rings", _SIDE * np.array(rocks), _ROCK, 5),
        Shape(
            "discs", [(_SIDE * shot_x, _SIDE * shot_y, 6) for shot_x, shot_y in game.shots], _SHOT
        ),
        Shape("area", _points(place + facing * _HULL), _SAFE if game.safe else _SHIP),
    ]
    return Frame(shapes, f"score {game.score:,}, lives {game.lives}")


def _copies(x: float, y: float, radius: float) -> list[tuple[float, ...]]:
    """Where to draw a circle so that it wraps around the edges."""
    if radius < x < 1 - radius and radius < y < 1 - radius:
        return [(x, y)]
    return list(
        itertools.product(
            *(
                [v + shift for shift in (-1, 0, 1) if -radius < v + shift < 1 + radius]
                for v in (x, y)
            )
        )
    )


def _points(places: np.ndarray) -> np.ndarray:
    return _SIDE * np.stack([places.real, places.imag], axis=-1)


def _dartboard(game: Game, place: complex, facing: complex) -> list[Shape]:
    rules = game.rules
    radii = np.linspace(0, rules.board_diameter / 2, rules.rings + 1)
    angle = math.tau / rules.sectors
    centers = np.array([complex(*copy) for copy in _copies(place.real, place.imag, radii[-1])])
    shapes = []
    for cell in np.flatnonzero(game.inputs).tolist():
        sector, ring = divmod(cell, rules.rings)
        arc = facing * np.exp(1j * angle * (sector + np.linspace(-0.5, 0.5, 13)))
        outline = np.concatenate([arc * radii[ring], arc[::-1] * radii[ring + 1]])
        shapes += [Shape("area", _points(center + outline), _BOARD + "38") for center in centers]
    spokes = facing * radii[-1] * np.exp(1j * angle * (np.arange(rules.sectors) + 0.5))
    circles = [(center.real, center.imag, radius) for center in centers for radius in radii[1:]]
    return [
        *shapes,
        Shape(
            "lines",
            _points(np.array([(center, center + spoke) for center in centers for spoke in spokes])),
            _BOARD + "70",
            2,
        ),
        Shape("rings", _SIDE * np.array(circles), _BOARD + "70", 2),
    ]
