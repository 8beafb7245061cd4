"""Evolve a controller for a Gymnasium task, and use it in an ordinary loop."""

import gymnasium

import manyways as mw
from manyways.gym import Policy

finished = mw.run("gym", env="CartPole-v1")
env = gymnasium.make("CartPole-v1")
policy = Policy(mw.load(finished.folder / "controllers/champion.json"), env)

(observation, _), total, over = env.reset(seed=12345), 0, False
while not over:
    observation, reward, terminated, truncated, _ = env.step(policy(observation))
    total, over = total + reward, terminated or truncated
print(f"Balanced for {total:.0f} steps.")
