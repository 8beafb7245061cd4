"""Films of Asteroids show the game that was played."""

import numpy as np
import pytest
from reference import grown
from test_asteroids import FAR, IDLE, constant

from manyways import asteroids
from manyways.asteroids import Game, Level
from manyways.asteroids.drawing import still


def test_a_film_has_the_pilots_own_rules():
    pilot = constant(IDLE).described(domain="asteroids", settings={"timer": 8})
    assert len(asteroids.film(pilot, Level([FAR])).frames) == 3


@pytest.mark.parametrize("start", [3, Level([(2, 0.01, 0.99, 0.001, 0), (1, 0.8, 0.5, 0, 0)])])
def test_a_film_is_the_game_played_a_step_at_a_time(start, monkeypatch):
    monkeypatch.setattr("manyways.asteroids.recording._AT_ONCE", 50)
    for pilot in [constant((0, 0.3, 0.1, 1)), *grown(3, 12, 4)]:
        game, frames = Game(start), iter(asteroids.film(pilot, start, stride=7, frames=9999).frames)
        while True:
            if game.steps % 7 == 0 or game.over:
                frame = next(frames)
                assert frame.caption.startswith(f"score {game.score:,}, lives {game.lives}")
                rings = [
                    (1000 * (x + dx), 1000 * (y + dy), 1000 * radius)
                    for size, x, y, *_ in game.rocks
                    for radius in [game.rules.radii[int(size)]]
                    for dx, dy in np.argwhere(np.ones((3, 3))) - 1
                    if -radius < x + dx < 1 + radius and -radius < y + dy < 1 + radius
                ]
                drawn = {shape.kind: np.array(shape.rows) for shape in frame.shapes}
                assert np.allclose(sorted(drawn.get("rings", np.zeros(0)).tolist()), sorted(rings))
                shots = drawn.get("discs", np.zeros((0, 3)))[:, :2] % 1000 / 1000
                assert {*map(tuple, shots.round(5))} == {*map(tuple, game.shots.round(5))}
                assert np.allclose(drawn["area"], still(game).shapes[-1].rows)
            if game.over:
                break
            game.step(pilot(game.inputs))
        assert next(frames, None) is None
        assert frame.caption.endswith("cleared" if game.cleared else "game over")
    assert asteroids.film(pilot, 3, frames=5).frames[-1].caption.endswith("the game goes on")
