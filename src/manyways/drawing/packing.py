"""The numbers of shapes as a report holds them, with little more detail than can be seen."""

import base64
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_FEW = 24  # so many numbers stay a list
_STEPS = 2048  # across a scene, at least


def unit_of(width: float) -> float:
    """The step in which the numbers of a scene are packed."""
    return 2.0 ** math.floor(math.log2(width / _STEPS))


def packed(numbers: ArrayLike, kind: str = "<f4") -> str:
    """In base64, which is smaller and far quicker to write than decimals."""
    with np.errstate(over="ignore"):
        return base64.b64encode(np.asarray(numbers, kind).tobytes()).decode()


def stored(rows: ArrayLike, unit: float) -> str | list[Any]:
    numbers = np.asarray(rows, float).ravel()
    if len(numbers) > _FEW and abs(numbers).max() < unit * (2**15 - 1):
        return packed(np.rint(numbers / unit), "<i2")
    digits = math.ceil(-math.log10(4 * unit))
    # JSON has no word for a number that is not finite, and a canvas skips this one.
    return [
        (round(number, digits) if digits > 0 else round(number)) if math.isfinite(number) else "NaN"
        for number in numbers.tolist()
    ]


def restored(numbers: str | list[Any], unit: float) -> np.ndarray:
    if isinstance(numbers, str):
        return np.frombuffer(base64.b64decode(numbers), "<i2") * unit
    return np.array(numbers, float)


def stored_bytes(rows: ArrayLike) -> int:
    """About how many they take."""
    return count * 6 if (count := np.size(rows)) <= _FEW else count * 8 // 3
