"""What an exported file says of its controller, so that it can be used without the manual."""

import json
import textwrap
from typing import Any, NamedTuple

import numpy as np

from manyways.neat.drawing import names_in
from manyways.neat.network import Network

# By domain and by the first word of an input's or output's name.
_MEANINGS = {
    ("maze", "range"): (
        "range A: the distance from the robot's center to a wall, A degrees to the right of its"
        " heading, divided by sight and at most 1. All inputs are 0 on the first step."
    ),
    ("maze", "goal"): "goal ...: 1 for the quarter around the robot that holds the goal, else 0.",
    ("maze", "turn"): (
        "turn: less 0.5, it is added to the turn rate, in degrees a step to the right, which stays"
        " within max_turn either way."
    ),
    ("maze", "speed"): (
        "speed: less 0.5, it is added to the speed, in units a step, which stays within max_speed"
        " either way. The robot moves unless it would end within radius of a wall, and then turns."
    ),
    ("asteroids", "sector"): (
        "sector S ring R: 1 if a rock's center lies in that part of a disc around the ship, of"
        " board_diameter field widths, else 0. Sector 0 is centered ahead, and sectors count to the"
        " right. Rings are equally wide, and count outward."
    ),
    ("asteroids", "ship"): (
        "ship forward, sideways: the ship's velocity along its heading and to the right of it,"
        " divided by max_speed. With y downward, to the right of the direction (x, y) is (-y, x)."
    ),
    ("asteroids", "rock"): (
        "rock N ...: the Nth nearest rock, by its center and across the field's edges, if it and"
        " the ship kept their velocities for foresight steps; all 0 if there is none. The readings"
        " are of the present."
        " ahead, right: the cosine and sine of its bearing, to the right of the"
        " heading. closeness: 0.1 / (0.1 + its distance in field widths). radial, tangential: its"
        " velocity less the ship's, along the line from the ship to it and to the right of that"
        " line, divided by max_speed."
    ),
    (
        "asteroids",
        "left",
    ): "left, right: the ship turns right by (right - left) * turn_rate degrees.",
    ("asteroids", "thrust"): "thrust: the share of full thrust, along the ship's heading.",
    ("asteroids", "fire"): "fire: the ship fires while this is over 0.5.",
    ("gym", "input"): "The inputs are the observation, as gymnasium.spaces.flatten gives it.",
    ("gym", "output"): (
        "A discrete action is the largest of its outputs. For a box, an output's range spans the"
        " bounds: 0 to 1, or -1 to 1 if its activation is signed, like tanh."
    ),
}
_WIDTH = 96


class Legend(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    notes: list[str]  # lines of plain ASCII


def literal(value: Any) -> str:
    """JSON that is safe as a string or in a comment of any target, and inside a web page."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    return json.dumps(value, default=plain).replace("<", "\\u003c")


def legend_of(network: Network) -> Legend:
    metadata = network.metadata
    inputs = names_in(metadata, "inputs", network.inputs)
    outputs = names_in(metadata, "outputs", network.outputs)
    domain = metadata.get("domain")
    kind = network.layout.kind
    notes = [
        f"A {kind} controller{f' for the domain {literal(domain)}' if domain else ''}, exported by"
        f" manyways. It takes {network.inputs} inputs and gives {network.outputs} outputs."
    ]
    world = "gym" if "env" in metadata else str(domain)
    names = ["input", "output"] if world == "gym" else inputs + outputs
    words = dict.fromkeys((world, name.split(" ")[0]) for name in names)
    notes += [_MEANINGS[word] for word in words if word in _MEANINGS]
    if metadata.get("settings"):
        notes.append(f"It evolved with these settings: {literal(metadata['settings'])}")
    lines = [line for note in notes for line in ["", *textwrap.wrap(note, _WIDTH)]]
    return Legend(inputs, outputs, lines[1:])
