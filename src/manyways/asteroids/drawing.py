"""Games and levels as scenes."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from manyways.asteroids.game import Game
from manyways.asteroids.level import Level
from manyways.asteroids.recording import Moments, Recorder
from manyways.asteroids.rules import OUTPUTS, Rules
from manyways.base.arrays import checked_int
from manyways.drawing.reel import Reel, Track
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import Frame, Kind, Shape
from manyways.neat.network import Network
from manyways.neat.networks import checked_networks, pack_all
from manyways.worlds.groups import Given, settings_of

_SIDE = 1000
WHOLE = _MOST_STEPS = 2**31  # as `frames`, it films a game to its end
_SPACE = "#0b1120"
_ROCK = "#cbd5e1"
_SHIP = "#38bdf8"
_SAFE = "#64748b"
_SHOT = "#fbbf24"
_BOARD = "#22c55e"
_HULL = np.array([3.2, -2 + 1.9j, -1, -2 - 1.9j]) * 0.0068  # drawn larger than it is, to be seen
_SHOT_RADIUS = 0.006
_SHIFTS = np.array([(x, y, 0) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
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
    game = Recorder(start, played)
    moments = game.record(network, stride, frames)
    ending = "cleared" if game.cleared else "game over" if game.over else "the game goes on"
    shown: Sequence[Frame] = _reel(moments, played, f", {ending}")
    if dartboard:
        boards = zip(shown, moments.ships.tolist(), moments.states[:, 3].tolist(), strict=True)
        shown = [
            Frame([*_dartboard(played, bits, *ship), *frame.shapes], frame.caption)
            for frame, ship, bits in boards
        ]
    return Scene((0, 0, _SIDE, _SIDE), [], frames=shown, background=_SPACE)


def still(game: Game) -> Scene:
    x, y, _, _, heading = game.ship
    now = Moments(
        np.array([(x, y, heading)]),
        np.array([(game.score, game.lives, game.safe, 0)]),
        np.insert(game.rocks[:, [1, 2, 0]], 0, 0, axis=1),
        np.insert(game.shots, 0, 0, axis=1),
    )
    return Scene((0, 0, _SIDE, _SIDE), _reel(now, game.rules)[0].shapes, background=_SPACE)


def draw_level(level: Level, rules: Rules, caption: str = "") -> Scene:
    """A level at its start, with a line for each rock's first 40 steps."""
    scene, places = still(Game(level, rules)), level.rocks[:, 1:3]
    ways = Shape("lines", _SIDE * np.hstack([places, places + 40 * level.rocks[:, 3:]]), _SHOT, 4)
    return Scene(scene.bounds, [ways, *scene.shapes], caption, background=_SPACE)


def _reel(moments: Moments, rules: Rules, ending: str = "") -> Reel:
    ships, states, rocks, shots = moments

    def track(kind: Kind, rows: np.ndarray, frames: np.ndarray, color: str) -> Track:
        return Track.of(Shape(kind, _SIDE * rows, color, 5), frames.astype(int), len(ships))

    circles = np.column_stack([rocks[:, 1:3], np.take(rules.radii, rocks[:, 3].astype(int))])
    circles, originals = _wrapped(circles)
    facings = np.exp(1j * np.radians(ships[:, 2:]))
    hulls = _points(ships[:, :1] + 1j * ships[:, 1:2] + facings * _HULL) / _SIDE
    tracks = [
        track("rings", circles, rocks[originals, 0], _ROCK),
        track("discs", np.insert(shots[:, 1:], 2, _SHOT_RADIUS, axis=1), shots[:, 0], _SHOT),
    ]
    for safe, color in enumerate((_SHIP, _SAFE)):
        frames = np.flatnonzero(states[:, 2] == safe)
        tracks.append(track("area", hulls[frames].reshape(-1, 2), frames.repeat(len(_HULL)), color))
    captions = [_caption(*state) for state in states[:, :2].tolist()]
    captions[-1] += ending
    return Reel(tracks, captions)


@lru_cache(1)  # most frames have the last one's
def _caption(score: int, lives: int) -> str:
    return f"score {score:,}, lives {lives}"


def _wrapped(circles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of x, y, radius, with copies of those that cross an edge; and where each row is from."""
    x, y, radii = circles.T
    crossing = np.flatnonzero(np.maximum(abs(x - 0.5), abs(y - 0.5)) + radii > 0.5)
    copies = circles[crossing, None] + _SHIFTS
    seen = (abs(copies[..., :2] - 0.5) - copies[..., 2:] < 0.5).all(axis=2)
    originals = np.concatenate([np.arange(len(circles)), crossing[seen.nonzero()[0]]])
    return np.concatenate([circles, copies[seen]]), originals


def _points(places: np.ndarray) -> np.ndarray:
    return _SIDE * np.stack([places.real, places.imag], axis=-1)


def _dartboard(rules: Rules, bits: int, x: float, y: float, heading: float) -> list[Shape]:
    facing = np.exp(1j * math.radians(heading))
    radii = np.linspace(0, rules.board_diameter / 2, rules.rings + 1)
    angle = math.tau / rules.sectors
    centers = _wrapped(np.array([(x, y, radii[-1])]))[0] @ (1, 1j, 0)
    shapes = []
    for cell in (cell for cell in range(rules.cells) if bits >> cell & 1):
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
