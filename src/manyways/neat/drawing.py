"""A network as a scene: inputs on the left, outputs on the right, hidden nodes by depth."""

from collections import defaultdict
from typing import Any

import numpy as np

from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, FAINT, INK, ORANGE, Shape
from manyways.neat.genes import Layout

_WIDTH, _MARGIN, _ROW, _RADIUS = 400, 75, 26, 6


def draw_network(genes: np.ndarray, layout: Layout, metadata: dict[str, Any]) -> Scene:
    links = genes.tolist()
    columns = _columns(links, layout)
    height = _ROW * max(6, *(len(column) + 1 for column in columns))
    places = {
        node: (
            _MARGIN + (_WIDTH - 2 * _MARGIN) * depth / (len(columns) - 1),
            height * (row + 0.5) / len(column),
        )
        for depth, column in enumerate(columns)
        for row, node in enumerate(column)
    }
    strongest = float(np.abs(genes["weight"]).max(initial=1e-9))
    shapes = []
    for target, source, weight, _ in links:
        color, width = (BLUE if weight >= 0 else ORANGE) + "b0", 0.3 + 2 * abs(weight) / strongest
        (x, y), (to_x, to_y) = places.get(source, places[target]), places[target]
        if source == target:
            shapes.append(Shape("rings", [x, y - 1.5 * _RADIUS, _RADIUS], color, width))
        elif to_x > x:
            shapes.append(Shape("lines", [x, y, to_x, to_y], color, width))
        else:
            shapes.append(Shape("lines", _arc(x, y, to_x, to_y), color, width))
    shapes.append(Shape("discs", [(*place, _RADIUS) for place in places.values()], FAINT))
    shapes.append(Shape("rings", [(*place, _RADIUS) for place in places.values()], INK))
    names = [
        *_names(metadata, "inputs", layout.inputs),
        "bias",
        *_names(metadata, "outputs", layout.outputs),
    ]
    for node, name in zip(columns[0] + columns[-1], names, strict=True):
        x = _MARGIN / 2 - 3 if node < 0 else _WIDTH - _MARGIN / 2 + 8
        shapes.append(Shape("text", [x, places[node][1]], INK, 9, name))
    return Scene(
        (0, -_RADIUS, _WIDTH, height),
        shapes,
        "blue: positive, orange: negative" + ", curved: backward" * layout.recurrent,
    )


def _columns(links: list[tuple[int, int, float, int]], layout: Layout) -> list[list[int]]:
    """From the outputs leftward, each node before all that it feeds."""
    sources = defaultdict(list)
    for target, source, *_ in links:
        sources[target].append(source)
    columns = [list(range(layout.outputs))]
    waiting = {node for node in sources if node >= layout.outputs}
    while waiting:
        feeding = {source for node in waiting for source in sources[node] if source != node}
        nearest = waiting & {source for node in columns[0] for source in sources[node]}
        column = waiting - feeding or nearest or waiting  # only a cycle needs the last two
        columns.insert(0, sorted(column))
        waiting = waiting - column
    return [[*range(-layout.inputs, 0), layout.bias], *columns]


def _arc(x: float, y: float, to_x: float, to_y: float) -> np.ndarray:
    t = np.linspace(0, 1, 13)[:, None]
    points = (1 - t) * (x, y) + t * (to_x, to_y) + 0.6 * t * (1 - t) * (to_y - y, x - to_x)
    return np.hstack([points[:-1], points[1:]])


def _names(metadata: dict[str, Any], key: str, count: int) -> list[str]:
    names = metadata.get(key)
    given = isinstance(names, list | tuple) and len(names) == count
    return [str(metadata[key][index]) if given else f"{key[:-1]} {index}" for index in range(count)]
