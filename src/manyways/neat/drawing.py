"""A network as a scene: inputs on the left, outputs on the right, hidden nodes by depth."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, FAINT, INK, ORANGE, Kind, Shape
from manyways.neat.genes import Layout

_WIDTH, _MARGIN, _ROW, _RADIUS, _LETTERS = 400, 75, 26, 6, 9
_TALLEST = 3 * _WIDTH  # past it, rows move closer
_MOST_LINKS = 2_000  # more would only paint the picture over

Places = dict[int, tuple[float, float]]


def draw_network(genes: np.ndarray, layout: Layout, metadata: dict[str, Any]) -> Scene:
    """Every node, and the strongest connections, each as wide as its weight."""
    columns = _columns(genes, layout)
    height = min(_ROW * max(6, *(len(column) + 1 for column in columns)), _TALLEST)
    gap = (_WIDTH - 2 * _MARGIN) / (len(columns) - 1)
    places, circles = {}, []
    for depth, column in enumerate(columns):
        hidden = 0 < depth < len(columns) - 1
        room = min(height / len(column), gap if hidden else math.inf)
        for row, node in enumerate(column):
            places[node] = _MARGIN + gap * depth, height * (row + 0.5) / len(column)
            circles.append((*places[node], min(max(0.4 * room, 1), _RADIUS)))
    shown = genes[np.argsort(abs(genes["weight"]), kind="stable")[-_MOST_LINKS:]]
    shapes = [
        *_links(shown, places),
        Shape("discs", circles, FAINT),
        Shape("rings", circles, INK),
        *_labels([*names_in(metadata, "inputs", layout.inputs), "bias"], _MARGIN / 2 - 3, height),
        *_labels(names_in(metadata, "outputs", layout.outputs), _WIDTH - _MARGIN / 2 + 8, height),
    ]
    caption = "blue: positive, orange: negative"
    if len(shown) < len(genes):
        caption += f"; strongest {len(shown):,} of {len(genes):,}"
    elif layout.recurrent:
        caption += ", curved: backward"
    return Scene((0, -_RADIUS, _WIDTH, height), shapes, caption)


def _columns(genes: np.ndarray, layout: Layout) -> list[list[int]]:
    """From the outputs leftward, each node before all that it feeds."""
    sources = defaultdict(list)
    for target, source, *_ in genes.tolist():
        sources[target].append(source)
    waiting = {node for node in sources if node >= layout.outputs}
    feeds = Counter(source for node in waiting for source in sources[node] if source != node)
    columns = [list(range(layout.outputs))]
    ready = {node for node in waiting if not feeds[node]}
    nearest = {source for node in columns[0] for source in sources[node]} & waiting
    while waiting:
        columns.append(sorted(ready or nearest or waiting))  # only a cycle needs the last two
        waiting.difference_update(columns[-1])
        read = [source for node in columns[-1] for source in sources[node] if source in waiting]
        feeds.subtract(read)
        ready, nearest = {node for node in read if not feeds[node]}, set(read)
    return [[*range(-layout.inputs, 0), layout.bias], *reversed(columns)]


def _links(genes: np.ndarray, places: Places) -> Iterator[Shape]:
    """Links that look alike share a shape, since a shape costs far more than a row."""
    strongest = float(np.abs(genes["weight"]).max(initial=1e-9))
    heaviest = 2 * math.sqrt(200 / max(len(genes), 200))  # a crowd is drawn finer
    rows: dict[tuple[Kind, str, float], list[Any]] = defaultdict(list)
    for target, source, weight, _ in genes.tolist():
        color = (BLUE if weight >= 0 else ORANGE) + "b0"
        width = round(heaviest * (0.15 + abs(weight) / strongest), 2)
        (x, y), (to_x, to_y) = places.get(source, places[target]), places[target]
        if source == target:
            rows["rings", color, width].append((x, y - 1.5 * _RADIUS, _RADIUS))
        elif to_x > x:
            rows["lines", color, width].append((x, y, to_x, to_y))
        else:
            rows["lines", color, width].extend(_arc(x, y, to_x, to_y))
    for (kind, color, width), alike in rows.items():
        yield Shape(kind, np.array(alike), color, width)


def _arc(x: float, y: float, to_x: float, to_y: float) -> np.ndarray:
    t = np.linspace(0, 1, 13)[:, None]
    points = (1 - t) * (x, y) + t * (to_x, to_y) + 0.6 * t * (1 - t) * (to_y - y, x - to_x)
    return np.hstack([points[:-1], points[1:]])


def _labels(names: list[str], x: float, height: float) -> Iterator[Shape]:
    """A column's names, or as many of them as fit."""
    row = height / len(names)
    every = math.ceil(1.2 * _LETTERS / row)
    for index in range(every // 2, len(names) - every // 2, every):
        yield Shape("text", [x, row * (index + 0.5)], INK, _LETTERS, names[index])


def names_in(metadata: dict[str, Any], key: str, count: int) -> list[str]:
    names = metadata.get(key)
    given = isinstance(names, list | tuple) and len(names) == count
    return [str(metadata[key][index]) if given else f"{key[:-1]} {index}" for index in range(count)]
