"""What the worlds that run a step at a time have in common."""

from copy import deepcopy
from typing import Any, Self

import numpy as np

from manyways.base.arrays import finite_array
from manyways.base.errors import InputError
from manyways.base.frozen import Frozen

_LARGEST = 1e30  # as for a network's own outputs; it fits a float32


class Stepper(Frozen):
    """Only its `step` changes it. A copy goes its own way from the same moment."""

    _how_to_edit = "call step, or make a new one"

    def __copy__(self) -> Self:
        return deepcopy(self)


def checked_action(outputs: Any, count: int) -> np.ndarray:
    action = finite_array(outputs, "outputs")
    if action.shape != (count,):
        raise InputError(f"a step takes {count} outputs, not the shape {action.shape}")
    return np.minimum(np.maximum(action, -_LARGEST), _LARGEST)
