"""A game played in compiled code, which notes what each frame of a film shows."""

from typing import NamedTuple

import numpy as np

from manyways.asteroids.game import Game, play_step
from manyways.asteroids.rules import FIELD, OUTPUTS, Physics
from manyways.asteroids.world import (
    HEADING,
    LIFE,
    LIVES,
    ROCK,
    ROCKS,
    SAFE,
    SCORE,
    SHOT,
    SIZE,
    Openings,
    World,
    X,
    Y,
)
from manyways.lanes.jit import inlined, lean_kernel
from manyways.neat.network import Network
from manyways.neat.program import activate, node_slot

_AT_ONCE = 1 << 18  # rocks that one call of the kernel has room for


class Moments(NamedTuple):
    """Positions are in field widths, from 0 to 1."""

    ships: np.ndarray  # a row a frame: x, y, heading
    states: np.ndarray  # a row a frame: score, lives, whether safe, the dartboard's bits
    rocks: np.ndarray  # rows of frame, x, y, size
    shots: np.ndarray  # rows of frame, x, y


class Recorder(Game):
    def record(self, pilot: Network, stride: int, frames: int) -> Moments:
        """Now, and then every `stride` steps, to the end of the game or of the frames."""
        world, values, parts = self._world, pilot.new_values(), []
        most_rocks, most_shots = len(world.rocks) // ROCK, len(world.shots) // SHOT
        done, action = 0, np.zeros(len(OUTPUTS))
        while done < frames and not (done and self.over):
            room = min(frames - done, _AT_ONCE // (most_rocks + most_shots) + 1)
            part = Moments(
                np.empty((room, 3)),
                np.empty((room, 4), np.int64),
                np.empty((room * most_rocks, 4)),
                np.empty((room * most_shots, 3)),
            )
            count, rocks, shots, board, over = _record(
                (world, self._physics, self._openings, self._outputs, action),
                (pilot.program, values),
                self._board,
                stride,
                done,
                part,
            )
            self._fix(_board=board, over=over)
            used = count, count, rocks, shots
            parts.append([table[:end] for table, end in zip(part, used, strict=True)])
            done += count
        return Moments(*map(np.concatenate, zip(*parts, strict=True)))


@lean_kernel
def _record(
    game: tuple[World, Physics, Openings, np.ndarray, np.ndarray],
    pilot: tuple[np.ndarray, np.ndarray],
    board: int,
    stride: int,
    first: int,
    part: Moments,
) -> tuple[int, int, int, int, bool]:
    """Returns how many frames, rocks and shots it noted, the dartboard, and whether it is over."""
    (world, physics, openings, outputs, action), (program, values) = game, pilot
    frames, rocks, shots, over = 0, 0, 0, False
    while frames < len(part.ships) and not over:
        for _ in range(stride if first + frames else 0):
            for cell in range(program[1]):
                values[cell] = board >> cell & 1
            activate(program, program, values)
            for index in range(len(action)):
                action[index] = values[node_slot(program[1], index)]
            board, over = play_step(world, physics, openings, outputs, action)
            if over:
                break
        _place(part.ships[frames], world.counts, 0)
        part.ships[frames, 2] = world.motion[HEADING, 0]
        state = part.states[frames]
        state[0], state[1] = np.uint32(world.counts[SCORE, 0]), world.counts[LIVES, 0]
        state[2], state[3] = world.counts[SAFE, 0] > 0, board
        for at in range(0, world.counts[ROCKS, 0] * ROCK, ROCK):
            part.rocks[rocks, 0], part.rocks[rocks, 3] = first + frames, world.rocks[at + SIZE, 0]
            _place(part.rocks[rocks, 1:], world.rocks, at)
            rocks += 1
        for at in range(0, len(world.shots), SHOT):
            if world.shots[at + LIFE, 0] > 0:
                part.shots[shots, 0] = first + frames
                _place(part.shots[shots, 1:], world.shots, at)
                shots += 1
        frames += 1
    return frames, rocks, shots, board, over


@inlined
def _place(row: np.ndarray, table: np.ndarray, at: int) -> None:
    row[0], row[1] = table[at + X, 0] / FIELD + 0.5, table[at + Y, 0] / FIELD + 0.5
