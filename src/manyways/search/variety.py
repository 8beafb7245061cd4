"""Choose the items that differ most."""

from collections.abc import Callable

import numpy as np


def most_different(
    distances_from: Callable[[int], np.ndarray], count: int, good: int | None = None
) -> list[int]:
    """Item 0, then each time the item farthest from all chosen so far; never a duplicate.

    Only once the first `good` items are used up does it take the next ones, in order. A shorter
    choice is always the start of a longer one.
    """
    chosen, gaps = [0], distances_from(0).copy()
    gaps[0] = 0
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps[:good].argmax() if gaps[:good].any() else (gaps > 0).argmax()))
        gaps = np.minimum(gaps, distances_from(chosen[-1]))
        gaps[chosen[-1]] = 0
    return chosen
