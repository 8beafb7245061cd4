"""The family tree of some tasks, from the history."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count

import numpy as np

from manyways.base.wording import readable
from manyways.drawing.scene import Scene
from manyways.drawing.shapes import BLUE, FAINT, GREEN, INK, ORANGE, Shape

_WIDTH, _ROW, _LETTER = 1200, 20, 10


def branches(births: np.ndarray, ids: list[int]) -> Iterator[tuple[int, int | None, int]]:
    """For each id: the id, the earlier one that it shares its latest ancestor with, and that
    ancestor's step. One that is related to no earlier one has None, and its founder's step.

    Relatives come together, in an order in which no two branches cross.
    """
    known, steps = np.ascontiguousarray(births["id"]), births["step"]
    parents = np.searchsorted(known, births["parent"]).clip(max=len(known) - 1)
    parents[known[parents] != births["parent"]] = -1
    owners: dict[int, int] = {}
    forks: dict[int | None, list[tuple[int, int]]] = defaultdict(list)
    for number, at in zip(ids, np.searchsorted(known, ids).tolist(), strict=True):
        while at not in owners and parents.item(at) >= 0:
            owners[at], at = number, parents.item(at)
        forks[owners.get(at)].append((at, number))
        owners.setdefault(at, number)

    def below(stem: int | None) -> Iterator[tuple[int, int | None, int]]:
        for at, number in sorted(forks[stem], reverse=stem is not None):
            yield number, stem, int(steps[at])
            yield from below(number)

    return below(None)


def family_tree(births: np.ndarray, labels: Mapping[int, str], now: int) -> Scene:
    """A row for each labeled id, from where it leaves its relatives to `now`. Time runs across."""
    rows: dict[int, int] = {}
    families: list[list[tuple[float, ...]]] = []
    shapes, founders, margin = [], [], _LETTER * (2 + max(map(len, labels.values())))
    forks = list(branches(births, list(labels)))
    # All may part late in the run, so the time before that is left out.
    first = min((step for _, stem, step in forks if stem is not None), default=0)
    start = max(first - (now - first) // 10 - 1, 0)
    for number, stem, step in forks:
        x, y = (
            _WIDTH * max(step - start, 0) / (now - start),
            rows.setdefault(number, _ROW * len(rows)),
        )
        if stem is None:
            families.append([])
            founders += [(x, y, 5)] if step >= start else []
        else:
            families[-1].append((x, rows[stem], x, y))
        families[-1].append((x, y, _WIDTH, y))
        shapes.append(Shape("text", (_WIDTH + margin / 2, y), INK, 17, labels[number]))
    bottom = _ROW * len(rows)
    gaps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    gap = next(gap for gap in gaps if 6 * gap >= now - start)
    for step in range(-(-start // gap) * gap, now + 1, gap):
        x = _WIDTH * (step - start) / (now - start)
        shapes.append(Shape("lines", (x, -_ROW / 2, x, bottom), FAINT))
        shapes.append(Shape("text", (x, bottom + 16), INK, 19, readable(step)))
    shapes.append(Shape("text", (_WIDTH / 2, bottom + 44), INK, 19, "batch"))
    shapes += [
        Shape("lines", lines, (BLUE, ORANGE, GREEN)[place % 3], 2)
        for place, lines in enumerate(families)
    ]
    shapes.append(Shape("discs", founders, INK))
    return Scene((-35, -_ROW, _WIDTH + margin, bottom + 65), shapes)
