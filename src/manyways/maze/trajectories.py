"""How different trajectories are: equation 2 of Brant and Stanley (2017)."""

from collections.abc import Iterable, Sequence

import numpy as np

from manyways.base.arrays import finite_array, mean_between
from manyways.base.errors import InputError
from manyways.lanes.jit import lean_kernel
from manyways.lanes.rows import WIDTH
from manyways.lanes.threads import fork, next_part, threads_for, together


def path_distances(paths: Sequence[np.ndarray]) -> np.ndarray:
    """Each two paths' mean gap over the longer one's steps, the shorter held at its end."""
    lengths = np.array([len(path) for path in paths], np.int32)
    points = np.empty((2, lengths.max(initial=0), len(paths)), np.float32)
    for index, path in enumerate(paths):
        points[:, : len(path), index], points[:, len(path) :, index] = path.T, path[-1:].T
    totals = np.zeros((len(paths), len(paths)))
    together(_sum_gaps, (*points, lengths, totals), threads_for(len(paths) // WIDTH))
    return (totals + totals.T) / np.maximum.outer(lengths, lengths)


def diversity(paths: Iterable[np.ndarray]) -> float:
    """The mean distance from a path, of shape (steps, 2), to another; 0 for fewer than two."""
    if not isinstance(paths, Iterable):
        raise InputError(f"expected a list of paths, not {paths!r:.60}")
    arrays = [finite_array(path, f"paths[{n}]", np.float32) for n, path in enumerate(paths)]
    for index, path in enumerate(arrays):
        if path.shape[1:] != (2,) or not len(path):
            raise InputError(f"paths[{index}] must be rows of x, y, not the shape {path.shape}")
    return mean_between(path_distances(arrays))


@lean_kernel
def _sum_gaps(
    x: np.ndarray, y: np.ndarray, lengths: np.ndarray, totals: np.ndarray, board: np.ndarray
) -> None:
    if fork(board) < 0:
        return
    while True:
        one = next_part(board)
        if one >= len(lengths):
            break
        row, length = totals[one], lengths[one]
        for step in range(len(x)):
            xs, ys, own_x, own_y = x[step], y[step], x[step, one], y[step, one]
            for other in range(one):  # innermost, so that it vectorizes with no change of order
                dx, dy = xs[other] - own_x, ys[other] - own_y
                row[other] += (
                    np.sqrt(dx * dx + dy * dy) if step < max(length, lengths[other]) else 0
                )
