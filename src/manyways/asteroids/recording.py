"""A game played in compiled code, which notes what each frame of a film shows."""

from typing import NamedTuple

import numpy as np

from manyways.asteroids.game import Game, play_step
from manyways.asteroids.game_state import (
    AGE,
    HEADING,
    LIFE,
    LIVES,
    RELOAD,
    ROCK,
    ROCKS,
    SAFE,
    SCORE,
    SHOT,
    SIZE,
    VX,
    VY,
    GameState,
    Openings,
    X,
    Y,
)
from manyways.asteroids.rules import FIELD, OUTPUTS, Physics
from manyways.lanes.jit import inlined, lean_kernel
from manyways.neat.network import Network
from manyways.neat.phenotypes import activate, node_slot

A_SHOT = 3  # in place of a rock's size
_THRUST = OUTPUTS.index("thrust")
_AT_ONCE = 2048  # frames, and about as many legs, in one call of the kernel


class Moments(NamedTuple):
    """Positions are in field widths, from 0 to 1. A leg is a rock or shot on a straight course."""

    ships: np.ndarray  # a row a frame: x, y, heading
    states: np.ndarray  # a row a frame: score, lives, whether safe
    inputs: np.ndarray  # a row a frame
    deeds: np.ndarray  # a row a frame, of the step before it: thrust, whether a shot was fired
    legs: np.ndarray  # rows of x, y, size, vx, vy, and the first and last step that it is seen


class Recorder(Game):
    def record(self, pilot: Network, stride: int, frames: int) -> Moments:
        """Now, and then every `stride` steps, to the end of the game or of the frames."""
        state, values, parts = self._state, pilot.new_values(), []
        slots = len(state.rocks) // ROCK + len(state.shots) // SHOT
        done, action = 0, np.zeros(len(OUTPUTS))
        while done < frames and not (done and self.over):
            room = min(frames - done, _AT_ONCE)
            legs = np.empty((_AT_ONCE + slots, 7))
            ships, inputs, deeds = (np.empty((room, size)) for size in (3, len(self._inputs), 2))
            part = Moments(ships, np.empty((room, 3), np.int64), inputs, deeds, legs)
            count, used, over = _record(
                (state, self._physics, self._openings, self._inputs, self._outputs, action),
                (pilot.program, values),
                stride,
                done,
                part,
                np.full(slots, -1),
            )
            self._fix(over=over)
            parts.append((*(table[:count] for table in part[:-1]), legs[:used]))
            done += count
        return Moments(*map(np.concatenate, zip(*parts, strict=True)))


@lean_kernel
def _record(
    game: tuple[GameState, Physics, Openings, np.ndarray, np.ndarray, np.ndarray],
    pilot: tuple[np.ndarray, np.ndarray],
    stride: int,
    first: int,
    part: Moments,
    latest: np.ndarray,
) -> tuple[int, int, bool]:
    """Returns how many frames and legs it noted, and whether the game is over.

    `latest` has the leg that each slot for a shot or a rock was on in the last frame.
    """
    (state, physics, openings, inputs, outputs, action), (program, values) = game, pilot
    frames, legs, over, shots = 0, 0, False, len(state.shots) // SHOT
    while frames < len(part.ships) and legs + len(latest) <= len(part.legs) and not over:
        for _ in range(stride if first + frames else 0):
            for index in range(len(inputs)):
                values[index] = inputs[index, 0]
            activate(program, program, values)
            for index in range(len(action)):
                action[index] = values[node_slot(program[1], index)]
            over = play_step(state, physics, openings, inputs, outputs, action)
            if over:
                break
        part.ships[frames, 0] = state.counts[X, 0] / FIELD + 0.5
        part.ships[frames, 1] = state.counts[Y, 0] / FIELD + 0.5
        part.ships[frames, 2] = state.motion[HEADING, 0]
        row = part.states[frames]
        row[0], row[1] = np.uint32(state.counts[SCORE, 0]), state.counts[LIVES, 0]
        row[2] = state.counts[SAFE, 0] > 0
        for index in range(len(inputs)):
            part.inputs[frames, index] = inputs[index, 0]
        part.deeds[frames, 0] = min(max(action[_THRUST], 0.0), 1.0)
        part.deeds[frames, 1] = state.counts[RELOAD, 0] == physics.reload
        for slot in range(shots + state.counts[ROCKS, 0]):
            if slot >= shots:
                thing = state.rocks[(slot - shots) * ROCK :, 0]
                size = thing[SIZE]
            elif state.shots[slot * SHOT + LIFE, 0] > 0:
                thing, size = state.shots[slot * SHOT :, 0], A_SHOT
            else:
                latest[slot] = -1
                continue
            step = state.counts[AGE, 0]
            if latest[slot] < 0 or not _is_on(part.legs[latest[slot]], thing, size, step):
                leg, latest[slot], legs = part.legs[legs], legs, legs + 1
                leg[0], leg[1], leg[2] = thing[X] / FIELD + 0.5, thing[Y] / FIELD + 0.5, size
                leg[3], leg[4], leg[5] = thing[VX] / FIELD, thing[VY] / FIELD, step
            part.legs[latest[slot], 6] = step
        frames += 1
    return frames, legs, over


@inlined
def _is_on(leg: np.ndarray, thing: np.ndarray, size: int, step: int) -> bool:
    """Positions and speeds are whole numbers of 1 / FIELD, so floats compare them exactly."""
    same = leg[2] == size
    for axis in (X, Y):
        place = leg[axis] + leg[3 + axis] * (step - leg[5])
        same &= place - np.floor(place) == thing[axis] / FIELD + 0.5
        same &= leg[3 + axis] == thing[VX + axis] / FIELD
    return same
