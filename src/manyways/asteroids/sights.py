"""What a radar shows, as lines. They are worked out from its readings alone."""

import numpy as np

from manyways.asteroids.radar import HALF_CLOSE
from manyways.asteroids.recording import Moments
from manyways.asteroids.rules import ROCK_SENSES, SHIP_SENSES, Rules
from manyways.drawing.reel import Track
from manyways.drawing.shapes import Shape

_SIGHT, _MOTION = "#22c55e", "#f472b6"
_STEPS_AHEAD = 30


def sights(moments: Moments, rules: Rules, side: float) -> list[Track]:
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
        shape = Shape("lines", side * lines[shown].view(float), color, 3)
        tracks.append(Track(shape, shown.sum(axis=1)))
    return tracks
