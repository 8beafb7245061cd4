"""Objects that cannot change, so that kernels and caches can trust what was once checked."""

from typing import Any, ClassVar

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    """The same memory, in an array that cannot be made writable. Keep no other reference to it."""
    memory = array.ravel().view(np.uint8).data.toreadonly()
    return np.frombuffer(memory, array.dtype).reshape(array.shape)


class Frozen:
    """Refuses assignment. Its own code sets attributes with `_fix` or a `cached_property`."""

    _how_to_edit: ClassVar[str] = "make a new one"

    def _fix(self, **values: Any) -> None:
        vars(self).update(values)

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise AttributeError(f"{type(self).__name__}.{name} cannot be changed; {self._how_to_edit}")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name)
