"""Games and levels as scenes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from manyways.asteroids.game import Game
from manyways.asteroids.level import Level
from manyways.asteroids.radar import HALF_CLOSE
from manyways.asteroids.recording import A_SHOT, Moments, Recorder
from manyways.asteroids.rules import OUTPUTS, ROCK_SENSES, SHIP_SENSES, Rules
from manyways.base.arrays import checked_int
from manyways.base.settings import Given
from manyways.drawing.reel import Drift, Reel, Track, wrapped
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import Frame, Shape
from manyways.neat.network import Network
from manyways.neat.networks import checked_networks, pack_all
from manyways.worlds.grouping import settings_of

SIDE = 1000
WHOLE = _MOST_STEPS = 2**31  # as `frames`, it films a game to its end
SPACE = "#0b1120"
_ROCK = "#cbd5e1"
SHIP = "#38bdf8"
_SAFE = "#64748b"
SHOT = "#fbbf24"
_BOARD = "#22c55e"
_HULL = np.array([3.2, -2 + 1.9j, -1, -2 - 1.9j]) * 0.0068  # drawn larger than it is, to be seen
_SHOT_RADIUS = 0.006
_SIGHT, _MOTION = "#22c55e", "#f472b6"
_STEPS_AHEAD = 30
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

    Without `rules`, a network plays by those in its file. `dartboard` draws what it senses, by
    dartboard or radar.
    """
    game = recorder_for(network, start, rules)
    checked_int(stride, "stride", 1, _MOST_STEPS)
    checked_int(frames, "frames", 1, _MOST_STEPS)
    played, moments = game.rules, game.record(network, stride, frames)
    ending = "cleared" if game.cleared else "game over" if game.over else "the game goes on"
    reel = _reel(moments, played, stride, game.steps, f", {ending}")
    shown: Sequence[Frame] = reel
    if dartboard and played.radar:
        shown = replace(reel, tracks=[*_radar_lines(moments, played), *reel.tracks])
    elif dartboard:
        boards = zip(reel, moments.ships.tolist(), moments.inputs, strict=True)
        shown = [
            Frame([*_dartboard(played, inputs, *ship), *frame.shapes], frame.caption)
            for frame, ship, inputs in boards
        ]
    return Scene((0, 0, SIDE, SIDE), [], frames=shown, background=SPACE)


def recorder_for(network: Network, start: int | Level, rules: Given[Rules]) -> Recorder:
    """A new game by these rules, or else the network's own."""
    (played,), _ = settings_of(checked_networks([network]), rules, "asteroids", Rules)
    pack_all([network], len(played.inputs), len(OUTPUTS))  # refuses another shape
    return Recorder(start, played)


def still(game: Game) -> Scene:
    x, y, _, _, heading = game.ship
    rocks, hull = game.rocks, _hulls(np.array([(x, y, heading)]))[0]
    circles = np.column_stack([rocks[:, 1:3], np.take(game.rules.radii, rocks[:, 0].astype(int))])
    shapes = [
        Shape("rings", SIDE * wrapped(circles, 1), _ROCK, 5),
        Shape("discs", [(SIDE * x, SIDE * y, SIDE * _SHOT_RADIUS) for x, y in game.shots], SHOT),
        Shape("area", hull, _SAFE if game.safe else SHIP),
    ]
    return Scene((0, 0, SIDE, SIDE), shapes, background=SPACE)


def draw_level(level: Level, rules: Rules, caption: str = "") -> Scene:
    """A level at its start, with a line for each rock's first 40 steps."""
    scene, places = still(Game(level, rules)), level.rocks[:, 1:3]
    ways = Shape("lines", SIDE * np.hstack([places, places + 40 * level.rocks[:, 3:]]), SHOT, 4)
    return Scene(scene.bounds, [ways, *scene.shapes], caption, background=SPACE)


def _reel(moments: Moments, rules: Rules, stride: int, end: int, ending: str) -> Reel:
    ships, states, *_, legs = moments
    sizes, rows = legs[:, 2].astype(int), legs * (*[SIDE] * 5, 1, 1)
    rows[:, 2] = SIDE * np.take([*rules.radii, _SHOT_RADIUS], sizes)
    drifts = [
        Drift(Shape("rings", rows[sizes != A_SHOT], _ROCK, 5), SIDE),
        Drift(Shape("discs", rows[sizes == A_SHOT], SHOT), SIDE),
    ]
    hulls, safe = _hulls(ships), states[:, 2] > 0
    tracks = [
        Track(Shape("area", hulls[shown].reshape(-1, 2), color), len(_HULL) * shown)
        for shown, color in ((~safe, SHIP), (safe, _SAFE))
    ]
    captions = [_caption(*state) for state in states[:, :2].tolist()]
    captions[-1] += ending
    return Reel(drifts, tracks, captions, stride, end)


@lru_cache(1)  # most frames have the last one's
def _caption(score: int, lives: int) -> str:
    return f"score {score:,}, lives {lives}"


def _hulls(ships: np.ndarray) -> np.ndarray:
    """The corners for each row of x, y, heading."""
    facings = np.exp(1j * np.radians(ships[:, 2:]))
    return _points(ships[:, :1] + 1j * ships[:, 1:2] + facings * _HULL)


def _points(places: np.ndarray) -> np.ndarray:
    return SIDE * np.stack([places.real, places.imag], axis=-1)


def _dartboard(rules: Rules, inputs: np.ndarray, x: float, y: float, heading: float) -> list[Shape]:
    facing = np.exp(1j * math.radians(heading))
    radii = np.linspace(0, rules.board_diameter / 2, rules.rings + 1)
    angle = math.tau / rules.sectors
    centers = wrapped(np.array([(x, y, radii[-1])]), 1) @ (1, 1j, 0)
    shapes = []
    for cell in np.flatnonzero(inputs).tolist():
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
        Shape("rings", SIDE * np.array(circles), _BOARD + "70", 2),
    ]


def _radar_lines(moments: Moments, rules: Rules) -> list[Track]:
    """A line to each rock in view, and on from it the way that it moves relative to the ship."""
    readings = moments.inputs[:, len(SHIP_SENSES) :].reshape(-1, rules.radar, len(ROCK_SENSES))
    ahead, right, closeness, radial, tangential = readings.transpose(2, 0, 1)
    x, y, heading = moments.ships.T[..., None]
    seen, ship = closeness > 0, x + 1j * y
    bearing = np.exp(1j * np.radians(heading)) * (ahead + 1j * right)
    rock = ship + bearing * (HALF_CLOSE / np.where(seen, closeness, 1) - HALF_CLOSE)
    way = bearing * (radial + 1j * tangential) * rules.max_speed * _STEPS_AHEAD

    # A rock that is seen across an edge gets its lines on both sides.
    over = np.floor(rock.real) + 1j * np.floor(rock.imag)
    shifts, shown = np.hstack([0 * over, over]), np.hstack([seen, seen & (over != 0)])
    tracks = []
    for ends, color in (((ship, rock), _SIGHT), ((rock, rock + way), _MOTION)):
        lines = np.tile(np.stack(np.broadcast_arrays(*ends), -1), (2, 1)) - shifts[..., None]
        shape = Shape("lines", SIDE * lines[shown].view(float), color, 3)
        tracks.append(Track(shape, shown.sum(axis=1)))
    return tracks
