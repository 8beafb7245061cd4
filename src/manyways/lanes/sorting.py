"""A sort for kernels. Numba's own take seconds to compile."""

import numpy as np

from manyways.lanes.jit import kernel


@kernel
def stable_order(keys: np.ndarray) -> np.ndarray:
    """The indices that sort small whole numbers from 0, with equals as they came."""
    most = 0
    for key in keys:
        most = max(most, key)
    places, order = np.zeros(most + 2, np.int64), np.empty(len(keys), np.int64)
    for key in keys:
        places[key + 1] += 1
    for key in range(most):
        places[key + 1] += places[key]
    for index, key in enumerate(keys):
        order[places[key]] = index
        places[key] += 1
    return order
