"""The checks of what a search is told."""

from collections.abc import Sized
from typing import Any

import numpy as np

from manyways.base.arrays import finite_array, in_order, truth_values
from manyways.base.errors import InputError
from manyways.search.blend import Blend
from manyways.search.hall_of_fame import UNSCORED
from manyways.search.selection import Selection


def checked_results(
    scores: Any, behaviors: Any, viable: Any, count: int, selection: Selection
) -> tuple[np.ndarray, np.ndarray, Any]:
    """The indices of the viable, the scores, and behaviors that still need their own check."""
    members, is_blend = np.arange(count), type(selection) is Blend
    if scores is None and selection.needs_scores:
        reason = "unless novelty is 1" if is_blend else "for this selection"
        raise InputError(f"tell() needs scores, {reason}")
    if viable is not None:
        viable = truth_values(viable, "viable", count)
        scores, behaviors = (_blanked(each, viable) for each in (scores, behaviors))
        members = members[viable]
    if scores is None:
        scores = np.full(count, UNSCORED)
    elif (scores := finite_array(scores, "scores")).shape not in ((count,), (count, 1)):
        raise InputError(
            f"scores must have one value for each of the {count} networks, not the shape"
            f" {scores.shape}"
        )
    if behaviors is None and selection.needs_behaviors and len(members):
        reason = "since novelty is above 0" if is_blend else "for this selection"
        raise InputError(f"tell() needs behaviors=, {reason}")
    return members, scores.ravel(), behaviors if len(members) else None


def _blanked(results: Any, viable: np.ndarray) -> Any:
    """With a viable network's result in place of each that will not be read, and may be NaN."""
    results = in_order(results, "the results")
    if viable.all() or not isinstance(results, Sized) or len(results) != len(viable):
        return results
    rows = list(results)  # type: ignore[call-overload]
    stand_in = rows[viable.argmax()] if viable.any() else 0.0
    return [row if counts else stand_in for row, counts in zip(rows, viable, strict=True)]
