"""CartPole as a World, beside gymnax under JAX and Gymnasium with neat-python, on one core.

All three run the same networks of 4 hidden neurons, and count only the steps before a fall.
"""

import os
import runpy
import subprocess
import sys
from operator import matmul
from pathlib import Path

import numpy as np
from timing import best_times, show

import manyways as mw

NETWORKS, SLOPE, STEPS = 150, 4.9, 500
EXAMPLES = Path(__file__).parent.parent / "examples"


def balancers(rng):
    """Each layer's weights, with the biases last: noisy copies of a controller that stays up."""
    hidden = [0.05, 0.2, 2.0, 0.5, 0] * rng.uniform(0.7, 1.3, (NETWORKS, 4, 5))
    hidden[..., 4] = rng.normal(0, 0.005, (NETWORKS, 4))
    right = rng.uniform(0.5, 1.5, (NETWORKS, 1, 4))
    right = np.concatenate([right, -right.sum(axis=2, keepdims=True) / 2], axis=2)
    return hidden.astype(np.float32), np.concatenate([-right, right], axis=1).astype(np.float32)


def neurons(hidden, output):
    """(id, bias, [(source, weight)]) for each, numbered as in neat-python."""
    for ids, sources, rows in (
        ((2, 3, 4, 5), (-1, -2, -3, -4), hidden),
        ((0, 1), (2, 3, 4, 5), output),
    ):
        for number, (*weights, bias) in zip(ids, rows.tolist(), strict=True):
            yield number, bias, list(zip(sources, weights, strict=True))


def ours(world, layers, episodes):
    def network(hidden, output):
        genes = [
            (number, source, weight, 0)
            for number, bias, links in neurons(hidden, output)
            for source, weight in [(-5, bias), *((s if s > 0 else -5 - s, w) for s, w in links)]
        ]
        blank = mw.Search(4, 2).ask()[0]
        return blank.changed(np.array(sorted(genes), blank.genes.dtype))

    state = mw.Networks.of(map(network, *layers)).state()

    def play():  # from bare genomes, so that packing counts
        return world.play(mw.Networks.from_state(state), range(episodes), threads=1).steps.sum()

    return play


def written_out(matrix, vector):
    return sum(matrix[:, at] * vector[at] for at in range(4))


def with_gymnax(layers, episodes, resets, flat, product):
    """`step` also prepares a reset at every step. `step_env` leaves that out, and is faster."""
    import gymnax
    import jax
    import jax.numpy as jnp

    env, params = gymnax.make("CartPole-v1")

    def episode(weights, key):
        def step(carry, key):
            seen, state, alive, steps = carry
            for layer in weights:
                seen = jax.nn.sigmoid(SLOPE * (product(layer[:, :4], seen) + layer[:, 4]))
            action = (seen[1] > seen[0]).astype(jnp.int32)
            seen, state, _, fell, *_ = (env.step if resets else env.step_env)(
                key, state, action, params
            )
            return (seen, state, alive & ~fell, steps + alive), None

        start = (*env.reset(key, params), True, 0)
        return jax.lax.scan(step, start, jax.random.split(key, STEPS))[0][3]

    copies = episodes if flat else 1
    weights = [jnp.asarray(layer.repeat(copies, axis=0)) for layer in layers]
    keys = jax.random.split(jax.random.key(0), NETWORKS * episodes if flat else episodes)
    rollouts = jax.jit(
        jax.vmap(episode) if flat else jax.vmap(jax.vmap(episode, (None, 0)), (0, None))
    )
    return lambda: int(rollouts(weights, keys).sum())


def with_neat_python(layers):
    import gymnasium
    from neat.activations import sigmoid_activation
    from neat.aggregations import sum_aggregation
    from neat.nn import FeedForwardNetwork

    def network(hidden, output):  # its sigmoid has the slope 5
        nodes = [
            (number, sigmoid_activation, sum_aggregation, bias * SLOPE / 5, SLOPE / 5, links)
            for number, bias, links in neurons(hidden, output)
        ]
        return FeedForwardNetwork([-1, -2, -3, -4], [0, 1], nodes)

    env, networks = gymnasium.make("CartPole-v1"), list(map(network, *layers))[:10]

    def play():
        steps = 0
        for network in networks:
            (seen, _), fell, timed_out = env.reset(seed=0), False, False
            while not (fell or timed_out):
                left, right = network.activate(seen.tolist())
                seen, _, fell, timed_out, _ = env.step(int(right > left))
                steps += 1
        return steps

    return play


def compare():
    world = runpy.run_path(str(EXAMPLES / "pole_world.py"))["world"].compiled()
    layers = balancers(np.random.default_rng(0))
    # XLA's speed depends much on how a rollout is written, so the fastest of these counts.
    forms = (False, matmul), (False, written_out), (True, written_out)
    for episodes in (3, 30):
        peers = [
            with_gymnax(layers, episodes, resets, *form)
            for resets in (True, False)
            for form in forms
        ]
        players = [ours(world, layers, episodes), *peers, with_neat_python(layers)]
        steps = np.array([play() for play in players])
        assert steps[:-1].min() > 0.95 * NETWORKS * episodes * STEPS, "the poles must stay up"
        own, *rates, slowest = steps / best_times(*players, repeats=15)
        others = max(rates[: len(forms)]), max(rates[len(forms) :]), slowest
        names = "gymnax's `step`", "its `step_env`", "Gymnasium with neat-python"
        show(
            f"`world.play`, CartPole, {NETWORKS} x {episodes}, 4 hidden, 1 core",
            f"{own / 1e6:.0f} M steps/s",
            "; ".join(
                f"{own / rate:,.1f} x {name} at {rate / 1e6:.3g} M"
                for name, rate in zip(names, others, strict=True)
            ),
        )


def run(yardsticks):
    """In a process of its own, since JAX sizes its threads by the cores that it may use."""
    subprocess.run(
        [sys.executable, __file__], check=True, env=os.environ | {"JAX_PLATFORMS": "cpu"}
    )


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    compare()
