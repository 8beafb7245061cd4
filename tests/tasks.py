"""Small tasks with known answers. Each returns the evaluations to a solution, or 0."""

import numpy as np

import manyways as mw

XOR_CASES, XOR_ANSWERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def xor(seed, generations=300):
    search = mw.Search(2, 1, seed)
    for _ in range(generations):
        outputs = search.ask()(XOR_CASES)[:, :, 0]
        search.tell((4 - np.abs(outputs - XOR_ANSWERS).sum(axis=1)) ** 2)
        if ((outputs > 0.5) == XOR_ANSWERS).all(axis=1).any():
            return search.evaluations
    return 0


def recall(seed, recurrent, generations=100):
    """Give the sign of a cue after five blank steps."""
    search = mw.Search(1, 1, seed, recurrent=recurrent)
    for _ in range(generations):
        low, high = (search.ask()([[cue]] + [[0]] * 5)[:, -1, 0] for cue in (-1, 1))
        search.tell(high - low)
        if ((low < 0.1) & (high > 0.9)).any():
            return search.evaluations
    return 0
