"""The longest game that the rules allow."""

import numpy as np
import pytest

import manyways as mw
from manyways import asteroids
from manyways.neat.activations import IDENTITY
from manyways.neat.genes import GENE, Layout

pytestmark = pytest.mark.slow


def test_the_highest_score_does_not_overflow():
    rules = {"first_rocks": 100, "last_wave": 200, "lives": 1000, "safe_steps": 10_000}
    rules |= {"shots": 64, "reload": 1}
    for size in ("small", "medium", "large"):
        rules |= {f"{size}_points": 10_000, f"{size}_radius": 0.2}
    genes = np.array([(0, -13, 1, IDENTITY), (3, -13, 1, IDENTITY)], GENE)
    spinner, game = mw.Network(genes, Layout(12, 4, False)), asteroids.Game(0, rules)
    while not game.over:
        game.step(spinner(game.inputs))
    most = 7 * 10_000 * sum(range(100, 300))  # a large rock takes seven hits
    assert game.score == asteroids.play([spinner], [0], settings=rules).scores == most > 2**31
