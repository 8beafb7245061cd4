"""One game, a step at a time, by the same rules as the fast path: for replays and for Gymnasium."""

from collections.abc import Sequence

import numpy as np

from manyways.asteroids.fly import controls, sense
from manyways.asteroids.game_state import (
    AGE,
    HEADING,
    LIFE,
    LIVES,
    ROCK,
    ROCKS,
    SAFE,
    SCORE,
    SHIP_VX,
    SHIP_VY,
    SHOT,
    SIZE,
    VX,
    VY,
    GameState,
    Openings,
    X,
    Y,
    begin,
)
from manyways.asteroids.level import Level, checked_starts, openings_of
from manyways.asteroids.rules import FIELD, OUTPUTS, Physics, Rules, physics_of
from manyways.asteroids.step import advance, is_over, rock_rows
from manyways.base.errors import InputError
from manyways.base.settings import Given, as_settings
from manyways.lanes.jit import lean_kernel
from manyways.lanes.rows import bitmask, rows
from manyways.worlds.stepwise import BEGIN, Stepper, checked_action


class Game(Stepper):
    """The game of a seed or a level. Give a network its `inputs`, and `step` with the outputs.

    Positions are in field widths, from 0 to 1, with y downward; angles are in degrees.
    """

    rules: Rules
    over: bool  # whether the game has ended
    _state: GameState
    _physics: Physics
    _openings: Openings
    _inputs: np.ndarray
    _outputs: np.ndarray

    def __init__(self, start: int | Level = 0, rules: Given[Rules] = None) -> None:
        rules = as_settings(rules, Rules)
        openings = openings_of(checked_starts([start]), rules)
        self._fix(rules=rules, _physics=physics_of(rules), _openings=openings)
        self._fix(_state=GameState.of(openings.most_rocks, rules.shots))
        self._fix(_inputs=rows(len(rules.inputs)), _outputs=rows(2 * len(OUTPUTS)))
        self._advance(BEGIN)

    def step(self, outputs: Sequence[float] | np.ndarray) -> None:
        """Act on (4,) outputs: left, right, thrust and fire, each clipped to 0..1."""
        if self.over:
            raise InputError("the game is over")
        self._advance(checked_action(outputs, len(OUTPUTS)))

    def _advance(self, action: np.ndarray) -> None:
        game = self._state, self._physics, self._openings, self._inputs, self._outputs
        self._fix(over=play_step(*game, action))

    @property
    def inputs(self) -> np.ndarray:
        """The radar's readings, or else the dartboard: 1 for each cell with a rock's center."""
        return self._inputs[:, 0].astype(np.float32 if self.rules.radar else np.int64)

    @property
    def score(self) -> int:
        """The points so far."""
        return self._count(SCORE) % 2**32

    @property
    def steps(self) -> int:
        """How many it has taken."""
        return self._count(AGE)

    @property
    def lives(self) -> int:
        """How many are left."""
        return self._count(LIVES)

    @property
    def safe(self) -> bool:
        """Whether the ship cannot be hit just now, as after losing a life."""
        return self._count(SAFE) > 0

    @property
    def cleared(self) -> bool:
        """Whether the ship lives and no rock is left."""
        return self.lives > 0 and not self._count(ROCKS)

    @property
    def ship(self) -> tuple[float, float, float, float, float]:
        """x, y, vx, vy, heading."""
        vx, vy, heading = self._state.motion[[SHIP_VX, SHIP_VY, HEADING], 0].tolist()
        return (
            self._count(X) / FIELD + 0.5,
            self._count(Y) / FIELD + 0.5,
            vx / FIELD,
            vy / FIELD,
            heading,
        )

    @property
    def rocks(self) -> np.ndarray:
        """Rows of size, x, y, vx, vy, as in a Level."""
        table = self._state.rocks[: self._count(ROCKS) * ROCK, 0].reshape(-1, ROCK)
        return table[:, [SIZE, X, Y, VX, VY]] / (1, FIELD, FIELD, FIELD, FIELD) + (
            0,
            0.5,
            0.5,
            0,
            0,
        )

    @property
    def shots(self) -> np.ndarray:
        """Rows of x, y."""
        table = self._state.shots[:, 0].reshape(-1, SHOT)
        return table[table[:, LIFE] > 0][:, [X, Y]] / FIELD + 0.5

    def _count(self, row: int) -> int:
        return int(self._state.counts[row, 0])


@lean_kernel
def play_step(
    state: GameState,
    physics: Physics,
    openings: Openings,
    inputs: np.ndarray,
    outputs: np.ndarray,
    action: np.ndarray,
) -> bool:
    """Begin or advance the game in lane 0, and write its inputs. Returns whether it is over."""
    if not len(action):
        begin(state, physics, np.int64(0), openings, np.int64(0))
    else:
        for index in range(len(action)):
            outputs[2 * index, 0] = action[index]
        turn, thrust, fire, _ = controls(outputs, np.int64(0))
        advance(state, physics, rock_rows(state), turn, thrust, fire)
    sense(state, physics, rock_rows(state), inputs)
    return bitmask(is_over(state, physics)) & 1 != 0
