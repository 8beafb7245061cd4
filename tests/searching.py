"""What the tests of searches share."""

import numpy as np
from tasks import XOR_CASES

DISTANCES = {
    "euclidean": lambda a, b: np.sqrt(((a - b) ** 2).sum()),
    "hamming": lambda a, b: (a != b).sum(),
}


def results(networks):
    outputs = networks(XOR_CASES)[:, :, 0].astype(float)
    return -np.abs(outputs - [0, 1, 1, 0]).sum(axis=1), outputs


def advance(search, generations, change=lambda scores: scores):
    for _ in range(generations):
        scores, behaviors = results(search.ask())
        search.tell(change(scores), behaviors)
    return search


def genes(search):
    return search.ask().genes.tobytes()
