"""MCC on a domain of your own: pole lengths coevolve with controllers that balance them."""

import math

import manyways as mw


def survives(network, length, steps=150):
    """How many steps a pole of this length stays up on its cart."""
    x, speed, angle, spin = 0.0, 0.0, 0.1, 0.0
    for step in range(steps):
        push = 20 * (float(network([x, speed, 4 * angle, spin])[0]) - 0.5)
        spin += 0.02 * 1.5 * (9.8 * math.sin(angle) - push * math.cos(angle)) / length
        speed += 0.02 * push
        x, angle = x + 0.02 * speed, angle + 0.02 * spin
        if abs(x) > 2.4 or abs(angle) > 0.3:
            return step
    return steps


def attempt(networks, length):
    steps = [survives(network, length) for network in networks]
    return [each == 150 for each in steps], steps, None


def stretch(length, rng):
    return length * math.exp(rng.normal(0, 0.25))


class Octaves(mw.Queue):
    """Our own niches: one for each doubling of length, so that no size crowds out the rest."""

    def count(self, seeds):
        return 12

    def assign(self, length, seeds):
        return min(max(math.floor(math.log2(length)) + 6, 0), 11)


seeds, lengths = mw.bootstrap([1.0], attempt, lambda seed: mw.Search(4, 1, seed), agents=3)
agents = mw.Population(seeds, mw.Mutation(weight_sigma=0.3), capacity=20, batch=5)
poles = mw.Population(lengths, stretch, capacity=24, batch=12, niches=Octaves())
mcc = mw.Coevolution(agents, poles, lambda agent, length: survives(agent, length) == 150)
for _ in range(60):
    mcc.step()
print(f"Balanced poles from {min(poles):.2f} to {max(poles):.2f} m.")
