"""Scripted Asteroids pilots, as baselines for evolved ones: python examples/scripted.py [GAMES]"""

import math
import statistics
import sys

from manyways.asteroids import Game, Rules

RULES = Rules()


def sweep(cells):
    """On the dartboard: always fire, keep turning, and turn slowly while a rock is ahead."""
    return 0, 0.25 if any(cells[: RULES.rings]) else 1, 0, 1


def lead(readings):
    """On the radar: stay put, turn to where a shot would meet the first rock, and fire if near."""
    ahead, right, _, _, tangential = readings[2:7]
    drift = tangential * RULES.max_speed / RULES.shot_speed  # a shot must match it to hit
    error = math.degrees(math.atan2(right, ahead) + math.asin(min(max(drift, -1), 1)))
    return -error / RULES.turn_rate, error / RULES.turn_rate, 0, abs(error) < 10


def score(script, seed, senses):
    game = Game(seed, senses)
    while not game.over:
        game.step(script(game.inputs.tolist()))
    return game.score


games = int(sys.argv[1]) if sys.argv[1:] else 100  # seeds 0 to 99 are a run's held-out games
for script, senses in [(sweep, {}), (lead, {"radar": 1}), (lead, {"radar": 1, "foresight": 40})]:
    scores = [score(script, seed, senses) for seed in range(games)]
    error = statistics.pstdev(scores) / math.sqrt(games)
    print(f"{script.__name__} {senses}: {statistics.mean(scores):,.0f} +- {error:,.0f}")
