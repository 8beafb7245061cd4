"""The grid's rules. An agent sees 5 x 5 cells, and turns left, turns right or goes forward."""

from typing import Any

import numpy as np

import manyways as mw
from manyways import lanes

ACTIONS = "left", "right", "forward"
NOISE = 0.5  # up to this is added to each output, so that an agent can act at random
# The walls that a network is given. Those farther off made it slower, and no better.
VIEW = [(ahead, right) for ahead in range(3) for right in range(-1, 2) if ahead or right]
_STEPS = 250
_FACINGS = (0, 1), (1, 0), (0, -1), (-1, 0)  # a step in rows and columns, by JaxUED's direction
INPUTS = (
    *(f"wall {ahead} {right:+}" for ahead, right in VIEW),
    *("goal seen", "goal ahead", "goal right"),
    *(f"went {name}" for name in ACTIONS),
)


def senses(walls: list[Any], goal: Any, action: Any) -> dict[str, Any]:
    """A network's inputs. `goal` is how far ahead and to the right it lies, even if out of view."""
    seen = (goal[0] >= 0) & (goal[0] <= 4) & (abs(goal[1]) <= 2)
    place = [lanes.where(seen, each, 0) for each in goal]
    went = [action == number for number in range(len(ACTIONS))]
    return dict(zip(INPUTS, [*walls, seen, *place, *went], strict=True))


def _reset(s: Any, level: Any) -> None:
    s.y, s.x = map(lanes.to_int, level["start"])
    facing = lanes.to_int(level["facing"])
    s.dy, s.dx = (lanes.table(axis)[facing] for axis in zip(*_FACINGS, strict=True))
    s.action, s.won = -1, False


def _observe(s: Any, level: Any) -> dict[str, Any]:
    def wall(ahead: int, right: int) -> Any:  # an index stops at the rim
        y, x = s.y + ahead * s.dy + right * s.dx, s.x + ahead * s.dx - right * s.dy
        return level["walls"][lanes.maximum(y, 0), lanes.maximum(x, 0)]

    y, x = level["goal"][0] - s.y, level["goal"][1] - s.x
    goal = y * s.dy + x * s.dx, y * s.dx - x * s.dy
    return senses([wall(*cell) for cell in VIEW], goal, s.action)


def _act(s: Any, outputs: Any, level: Any) -> Any:
    left, right, forward = (each + lanes.random(-NOISE, NOISE) for each in outputs)
    s.action = lanes.where(forward > lanes.maximum(left, right), 2, lanes.where(right > left, 1, 0))
    goes = (s.action == 2) & (level["walls"][s.y + s.dy, s.x + s.dx] == 0)
    s.y, s.x = s.y + goes * s.dy, s.x + goes * s.dx
    turn, turns = 2 * s.action - 1, s.action < 2
    s.dy, s.dx = lanes.where(turns, turn * s.dx, s.dy), lanes.where(turns, -turn * s.dy, s.dx)
    s.won = (s.y == level["goal"][0]) & (s.x == level["goal"][1])
    return s.won


def _draw(states: list[Any], level: Any) -> mw.Scene:
    height, width = level["walls"].shape
    boxes = [(x, y, 1.02, 1.02) for y, x in np.argwhere(level["walls"]).tolist()]
    way = [(s.x + 0.5, s.y + 0.5) for s in states]
    (y, x), last = level["goal"], states[-1]
    shapes = [
        mw.Shape("boxes", boxes, "#475569"),
        mw.Shape("discs", [*way[0], 0.3], "#16a34a"),
        mw.Shape("discs", [x + 0.5, y + 0.5, 0.38], "#dc2626"),
        mw.Shape("path", way, "#2563eb" if last.won else "#ea580c", 0.16),
    ]
    caption = f"{'solved' if last.won else 'not solved'} in {last.steps:,} steps"
    return mw.Scene((0, 0, width, height), shapes, caption)


def world(steps: int = _STEPS) -> mw.World:
    """The grid, whose tasks are levels. The goal scores 1 - 0.9 x the share of `steps` used."""

    def finish(s: Any) -> mw.Result:
        return mw.Result(lanes.where(s.won, 1 - 0.9 * s.steps / steps, 0), solved=s.won)

    return mw.World(_reset, _observe, _act, finish, outputs=ACTIONS, steps=steps, draw=_draw)
