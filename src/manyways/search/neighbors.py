"""Exact distances to the k nearest points.

Lanes of float32 rule out nearly every pair; the few that may be near are measured in float64.
"""

import math

import numpy as np

from manyways.lanes.jit import inlined, kernel
from manyways.lanes.operations import Lanes, fma, where
from manyways.lanes.rows import WIDTH, bitmask, load, lowest_lane, of_thread, rows
from manyways.lanes.threads import fork, next_part, threads_for, together

_BLOCK = 4  # points that share one pass over the queries
_WORK_A_THREAD, _MOST_GROUPS = 500_000, 16  # pairs times numbers; groups of lanes at once
_EPSILON = 2.0**-23


def nearest_distances(
    queries: np.ndarray, archive: np.ndarray, k: int, hamming: bool, who: np.ndarray | None = None
) -> np.ndarray:
    """For each query, ascending distances to the k nearest of the other queries and the archive.

    `who`, of the same shape, gets their indices, with the archive counted after the queries.
    """
    count, size = queries.shape
    nearest = np.full((count, min(k, count - 1 + len(archive))), np.inf)
    if nearest.size:
        threads = threads_for(count * (count + len(archive)) * (size + 4) // _WORK_A_THREAD)
        groups = min(-(-count // (WIDTH * threads)), _MOST_GROUPS)
        tables = rows(groups * size, np.float32, threads), rows(groups, np.float32, threads)
        together(_search, (queries, archive, hamming, nearest, who, tables), threads)
    return nearest


@kernel
def _search(
    queries: np.ndarray,
    archive: np.ndarray,
    hamming: bool,
    nearest: np.ndarray,
    who: np.ndarray | None,
    tables: tuple[np.ndarray, np.ndarray],
    board: np.ndarray,
) -> None:
    thread = fork(board)
    if thread < 0:
        return
    (columns, bounds), (count, size) = of_thread(tables, thread), queries.shape
    slack = np.empty(
        bounds.size
    )  # how far rounding to float32 can move a query and a point near it
    block = np.zeros(_BLOCK * size, np.float32)
    while True:
        start = next_part(board) * bounds.size
        if start >= count:
            break
        own = min(bounds.size, count - start)
        for query in range(own):
            bounds[query // WIDTH, query % WIDTH], square = np.inf, 0.0
            for axis in range(size):
                columns[query // WIDTH * size + axis, query % WIDTH] = queries[start + query, axis]
                square += queries[start + query, axis] ** 2
            slack[query] = 2 * _EPSILON * math.sqrt(square) + 1e-15
        for same in (True, False):
            points = queries if same else archive
            _scan(
                queries,
                start,
                points,
                same,
                hamming,
                nearest,
                who,
                columns,
                bounds[: -(-own // WIDTH)],
                slack,
                block,
            )


@inlined
def _scan(
    queries: np.ndarray,
    start: int,
    points: np.ndarray,
    same: bool,
    hamming: bool,
    nearest: np.ndarray,
    who: np.ndarray | None,
    columns: np.ndarray,
    bounds: np.ndarray,
    slack: np.ndarray,
    block: np.ndarray,
) -> None:
    count, size = queries.shape
    for first in range(0, len(points), _BLOCK):
        filled = min(_BLOCK, len(points) - first)
        for index in range(filled):
            for axis in range(size):
                block[np.uint64(index * size + axis)] = points[first + index, axis]
        for group in range(len(bounds)):
            masks = _candidates(
                columns[group * size : (group + 1) * size], block, load(bounds, group), hamming
            )
            for index in range(filled):
                mask = masks[index]
                while mask:
                    lane = np.int64(lowest_lane(mask))
                    query, mask = start + group * WIDTH + lane, mask & mask - 1
                    if query < count and not (same and query == first + index):
                        gap = _distance(queries[query], points[first + index], hamming)
                        point = first + index + (0 if same else count)
                        worst = _insert(nearest[query], gap, who, query, point)
                        bounds[group, lane] = _bound(worst, slack[query - start], size, hamming)


@inlined
def _bound(worst: float, slack: float, size: int, hamming: bool) -> float:
    """The largest float32 total that a point nearer than `worst` can have."""
    if hamming or worst == 0:
        return worst - 1
    return (worst + slack) ** 2 * (1 + (size + 8) * _EPSILON)


@inlined
def _add(total: Lanes, column: Lanes, value: Lanes, hamming: bool) -> Lanes:
    if hamming:
        return where(column != value, total + 1.0, total)
    return fma(column - value, column - value, total)


@inlined
def _within(total: Lanes, bound: Lanes) -> int:
    return bitmask(~(total > bound))  # true also where float32 overflowed


@inlined
def _candidates(
    columns: np.ndarray, block: np.ndarray, bound: Lanes, hamming: bool
) -> tuple[int, int, int, int]:
    """For each point of the block, the lanes whose query it may be near enough to."""
    size = len(columns)
    a = b = c = d = where(bound < 0.0, 0.0, 0.0)
    for axis in range(size):
        column = load(columns, axis)
        a = _add(a, column, load(block, axis), hamming)
        b = _add(b, column, load(block, size + axis), hamming)
        c = _add(c, column, load(block, 2 * size + axis), hamming)
        d = _add(d, column, load(block, 3 * size + axis), hamming)
    return _within(a, bound), _within(b, bound), _within(c, bound), _within(d, bound)


@inlined
def _distance(a: np.ndarray, b: np.ndarray, hamming: bool) -> float:
    # Four sums, so that each addition need not wait for the last.
    first = second = third = fourth = 0.0
    whole = len(a) - len(a) % 4
    for axis in range(0, whole, 4):
        at = np.uint64(axis)
        first += _gap(a, b, at, hamming)
        second += _gap(a, b, at + np.uint64(1), hamming)
        third += _gap(a, b, at + np.uint64(2), hamming)
        fourth += _gap(a, b, at + np.uint64(3), hamming)
    total = first + second + third + fourth
    for axis in range(whole, len(a)):
        total += _gap(a, b, np.uint64(axis), hamming)
    return total if hamming else math.sqrt(total)


@inlined
def _gap(a: np.ndarray, b: np.ndarray, axis: int, hamming: bool) -> float:
    return 1.0 * (a[axis] != b[axis]) if hamming else (a[axis] - b[axis]) ** 2


@inlined
def _insert(
    ascending: np.ndarray, distance: float, who: np.ndarray | None, query: int, point: int
) -> float:
    """Keep the smallest distances, and return the largest of them."""
    at = len(ascending) - 1
    if distance < ascending[at]:
        while at and ascending[at - 1] > distance:
            ascending[at] = ascending[at - 1]
            if who is not None:
                who[query, at] = who[query, at - 1]
            at -= 1
        ascending[at] = distance
        if who is not None:
            who[query, at] = point
    return ascending[len(ascending) - 1]
