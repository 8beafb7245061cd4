"""What the worlds that run a step at a time have in common."""

import math
from copy import deepcopy
from typing import Any, Self

import numpy as np

from manyways.base.arrays import finite_array, number_array
from manyways.base.errors import InputError
from manyways.base.frozen import Frozen

BEGIN = np.zeros(0)  # in place of an action, it asks a kernel to begin


class Stepper(Frozen):
    """Only its `step` changes it. A copy goes its own way from the same moment."""

    _how_to_edit = "call step, or make a new one"

    def __copy__(self) -> Self:
        return deepcopy(self)


def checked_action(outputs: Any, count: int) -> np.ndarray:
    """Any finite size will do: the kernels clip it."""
    action = number_array(outputs, "outputs")
    if action.shape != (count,):
        raise InputError(f"a step takes {count} outputs, not the shape {action.shape}")
    # For a few numbers, Python tests faster than NumPy.
    return action if all(map(math.isfinite, action.tolist())) else finite_array(action, "outputs")
