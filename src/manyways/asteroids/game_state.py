"""The state of games side by side, one a lane, and the events that change a single game's rocks."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manyways.asteroids.rules import FIELD, Physics
from manyways.lanes.jit import inlined
from manyways.lanes.operations import Lanes
from manyways.lanes.random_streams import between, in_disc, scramble
from manyways.lanes.rows import rows

# Rows of `motion`, of `counts`, and of each rock and shot. The ship's X and Y are counts.
HEADING, COS, SIN, SHIP_VX, SHIP_VY = range(5)
X, Y, LIVES, SAFE, IDLE, RELOAD, SCORE, AGE, ROCKS, WAVES_LEFT, FAST = range(11)
VX, VY, POINT, SHOT_REACH, SHIP_REACH, SIZE, BORN = range(2, 9)
LIFE = 4
MOTION, COUNTS, ROCK, SHOT = 5, 11, 9, 5
SMALL, MEDIUM, LARGE = range(3)


class GameState(NamedTuple):
    """The field's center is (0, 0). A rock's rows past a lane's count have no reach.

    A game is FAST if things in it can cross each other in one step. SCORE is unsigned: the most
    that the rules allow is 2.8e9.
    """

    motion: np.ndarray
    counts: np.ndarray
    rocks: np.ndarray
    shots: np.ndarray
    streams: np.ndarray

    @classmethod
    def of(cls, rocks: int, shots: int, rows: Callable[..., Any] = rows) -> "GameState":
        counts = [rows(count, np.int32) for count in (COUNTS, rocks * ROCK, shots * SHOT)]
        return cls(rows(MOTION), counts[0], counts[1], counts[2], rows(1, np.uint64))


class Openings(NamedTuple):
    """How games begin. One with rocks of its own is a level: it has one life and no waves."""

    seeds: np.ndarray
    rocks: np.ndarray  # rows of size, x, y, vx, vy
    starts: np.ndarray
    most_rocks: int  # that a game can ever hold


@inlined
def point(x: Lanes, y: Lanes) -> Lanes:
    """The top halves of both coordinates in one word. Lanes and plain integers both serve."""
    return (x >> 16) & 0xFFFF | y & -0x10000


@inlined
def clear(state: GameState, lane: int) -> None:
    for rock in range(state.counts[ROCKS, lane]):
        _erase(state, lane, rock)
    for shot in range(LIFE, len(state.shots), SHOT):
        state.shots[shot, lane] = 0
    for row in range(COUNTS):
        state.counts[row, lane] = 0
    for row in range(MOTION):
        state.motion[row, lane] = row == COS


@inlined
def begin(state: GameState, physics: Physics, lane: int, openings: Openings, game: int) -> None:
    clear(state, lane)
    state.streams[0, lane] = scramble(openings.seeds[game])
    fastest = 0.0
    for index in range(openings.starts[game], openings.starts[game + 1]):
        rock = openings.rocks[index]
        _add(state, physics, lane, rock[0], rock[1], rock[2], rock[3], rock[4])
        fastest = max(fastest, math.sqrt(rock[3] * rock[3] + rock[4] * rock[4]))
    state.counts[FAST, lane] = fastest > physics.slow_rock
    state.counts[LIVES, lane] = 1 if state.counts[ROCKS, lane] else physics.lives
    state.counts[WAVES_LEFT, lane] = 0 if state.counts[ROCKS, lane] else physics.last_wave
    next_wave(state, physics, lane)


@inlined
def next_wave(state: GameState, physics: Physics, lane: int) -> None:
    """If the field is empty and a wave is left, bring it on."""
    counts, stream = state.counts, state.streams[:, lane]
    if counts[ROCKS, lane] or not counts[WAVES_LEFT, lane]:
        return
    wanted = physics.first_rocks + physics.last_wave - counts[WAVES_LEFT, lane]
    counts[WAVES_LEFT, lane] -= 1
    while counts[ROCKS, lane] < wanted:
        dx, dy = between(stream, -FIELD / 2, FIELD / 2), between(stream, -FIELD / 2, FIELD / 2)
        if dx * dx + dy * dy >= physics.rock_distance * physics.rock_distance:
            vx, vy, square = in_disc(stream)
            scale = between(stream, physics.rock_slowest, physics.rock_fastest) / math.sqrt(square)
            x, y = counts[X, lane] + int(dx), counts[Y, lane] + int(dy)
            _add(state, physics, lane, np.int64(LARGE), x, y, int(vx * scale), int(vy * scale))


@inlined
def shatter(state: GameState, physics: Physics, lane: int, rock: int) -> None:
    """Score a rock. The last rock takes its place, and its two fragments, if any, go at the end."""
    counts, rocks, at, stream = state.counts, state.rocks, rock * ROCK, state.streams[:, lane]
    size = np.int64(rocks[at + SIZE, lane])
    x = np.int64(rocks[at + X, lane])
    y = np.int64(rocks[at + Y, lane])
    parent_vx, parent_vy = rocks[at + VX, lane], rocks[at + VY, lane]
    counts[SCORE, lane] += physics.points[size]
    counts[IDLE, lane] = 0
    counts[ROCKS, lane] -= 1
    for row in range(ROCK):
        rocks[at + row, lane] = rocks[counts[ROCKS, lane] * ROCK + row, lane]
    _erase(state, lane, counts[ROCKS, lane])
    for _ in range(0 if size == SMALL else 2):
        vx = parent_vx + between(stream, -physics.fragment_kick, physics.fragment_kick)
        vy = parent_vy + between(stream, -physics.fragment_kick, physics.fragment_kick)
        scale = physics.fragment_fastest / max(
            math.sqrt(vx * vx + vy * vy), physics.fragment_fastest
        )
        _add(state, physics, lane, size - 1, x, y, int(vx * scale), int(vy * scale))


@inlined
def _add(
    state: GameState, physics: Physics, lane: int, size: int, x: int, y: int, vx: int, vy: int
) -> None:
    rocks, at = state.rocks, state.counts[ROCKS, lane] * ROCK
    rocks[at + X, lane], rocks[at + Y, lane], rocks[at + POINT, lane] = x, y, point(x, y)
    rocks[at + VX, lane], rocks[at + VY, lane], rocks[at + SIZE, lane] = vx, vy, size
    rocks[at + SHOT_REACH, lane] = physics.shot_reaches[size]
    rocks[at + SHIP_REACH, lane] = physics.ship_reaches[size]
    rocks[at + BORN, lane] = state.counts[AGE, lane]
    state.counts[ROCKS, lane] += 1


@inlined
def _erase(state: GameState, lane: int, rock: int) -> None:
    state.rocks[rock * ROCK + SHOT_REACH, lane] = state.rocks[rock * ROCK + SHIP_REACH, lane] = 0
