"""MCC on a parameter of a Gymnasium task: CartPole's gravity coevolves with its controllers.

python gravity.py        or        manyways run gravity:planets
"""

import gymnasium

import manyways as mw
from manyways.gym import episode


def balance(network, gravity, seed):
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.gravity = gravity
    return episode(network, env, seed)


planets = mw.Domain(balance, 4, 2, tasks=[9.8], mutate=lambda g, rng: g * rng.lognormal(0.1, 0.2))
if __name__ == "__main__":
    print(mw.run(planets, batches=60).message)
