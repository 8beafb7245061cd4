"""A pilot's style in one still picture: where it flew, and where it aimed."""

import numpy as np

from manyways.asteroids.drawing import SHIP, SHOT, SIDE, SPACE, recorder_for
from manyways.asteroids.level import Level
from manyways.asteroids.rules import Rules
from manyways.base.arrays import checked_int
from manyways.base.settings import Given
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import Shape
from manyways.neat.network import Network

TRACK_STEPS = 3000
_MOST_STEPS = 10**6
_STRIDE = 4  # steps between two points of the line
_ENGINE = (SHIP, "#818cf8", "#e879f9", "#f43f5e")  # from no thrust to full
_TICK = 0.035  # in field widths


def track(
    network: Network, start: int | Level, rules: Given[Rules] = None, steps: int = TRACK_STEPS
) -> Scene:
    """The ship's way through a game's first steps, from blue where it coasts to red under thrust.

    A yellow tick shows how each shot was aimed. Without `rules`, a network plays by its file's.
    """
    checked_int(steps, "steps", 1, _MOST_STEPS)
    moments = recorder_for(network, start, rules).record(network, 1, steps + 1)
    (x, y, headings), (thrust, fired) = moments.ships.T, moments.deeds.T
    places = x + 1j * y
    aims = _lines(places, _TICK * np.exp(1j * np.radians(headings)))[fired > 0]

    places, lives = places[::_STRIDE], moments.states[::_STRIDE, 1]
    jumps = np.diff(places)
    ways = jumps - jumps.round()
    flown = np.diff(lives) == 0  # a collision puts the ship back at the center
    shades = (np.sqrt(thrust[_STRIDE::_STRIDE]) * (len(_ENGINE) - 1)).round()
    shapes = [Shape("lines", aims, SHOT + "a0", 3)]
    for shade, color in enumerate(_ENGINE):
        own = flown & (shades == shade)
        wraps = own & (ways != jumps)  # these are drawn from both ends
        lines = [_lines(places[:-1], ways)[own], _lines(places[1:], -ways)[wraps]]
        shapes.append(Shape("lines", np.vstack(lines), color, 8))
    return Scene((0, 0, SIDE, SIDE), shapes, background=SPACE)


def _lines(starts: np.ndarray, ways: np.ndarray) -> np.ndarray:
    return SIDE * np.column_stack([starts, starts + ways]).view(float)
