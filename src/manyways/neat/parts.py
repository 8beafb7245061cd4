"""Things of different lengths that lie end to end in one array, as genomes and programs do."""

import numpy as np

from manyways.lanes.crew import place_for
from manyways.lanes.jit import inlined, kernel

Parts = tuple[np.ndarray, np.ndarray]  # items end to end; where each part starts, and the last ends


def take_parts(parts: Parts, indices: np.ndarray) -> Parts:
    """The parts at these indices, which must be in range."""
    items, starts = parts
    words, new_starts = _take(items.view(np.int32), starts, indices, items.itemsize // 4)
    return words.view(items.dtype), new_starts


def join_parts(first: Parts, second: Parts) -> Parts:
    # As words, since NumPy copies records field by field.
    words = np.concatenate([first[0].view(np.int32), second[0].view(np.int32)])
    return words.view(first[0].dtype), np.concatenate([first[1][:-1], second[1] + len(first[0])])


@kernel
def _take(words: np.ndarray, starts: np.ndarray, indices: np.ndarray, size: int) -> Parts:
    new_starts = np.zeros(len(indices) + 1, np.int64)
    for at, index in enumerate(indices):
        new_starts[at + 1] = new_starts[at] + starts[index + 1] - starts[index]
    taken = np.empty(new_starts[len(indices)] * size, np.int32)
    for at, index in enumerate(indices):
        part, place = words[starts[index] * size :], taken[new_starts[at] * size :]
        for word in range((new_starts[at + 1] - new_starts[at]) * size):
            place[word] = part[word]
    return taken, new_starts


@inlined
def hand_in(
    board: np.ndarray, turn: int, made: np.ndarray, ends: np.ndarray, items: np.ndarray
) -> None:
    """Put the parts that a thread has made behind those of earlier turns.

    `ends` is their stretch of the starts. It comes counted within `made`, and is moved on.
    """
    size = ends[len(ends) - 1]
    first = place_for(board, turn, size)
    place = items[first:]
    for at in range(size):
        place[at] = made[at]
    for part in range(len(ends)):
        ends[part] += first
