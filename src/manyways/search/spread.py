"""Choose the items that differ most."""

from collections.abc import Callable

import numpy as np


def most_different(distances_from: Callable[[int], np.ndarray], count: int) -> list[int]:
    """Item 0, then each time the item farthest from all chosen so far; never a duplicate."""
    chosen, gaps = [0], distances_from(0)
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, distances_from(chosen[-1]))
        gaps[chosen[-1]] = 0
    return chosen


def good_and_different(
    scores: np.ndarray, bar: float, distances_from: Callable[[int], np.ndarray], count: int
) -> list[int]:
    """The most different among items that reach the bar, which drops if too few do.

    The items must be in order of falling score.
    """
    good = max(count, int(np.count_nonzero(scores >= bar)))
    while True:
        chosen = most_different(lambda index: distances_from(index)[:good], count)  # noqa: B023
        if len(chosen) == count or good >= len(scores):
            return chosen
        good += count - len(chosen)
