"""A game in plain Python, and the few lines that evolve many different drivers for it.

python racer.py        or        manyways run racer:racer
"""

import math
import random
from itertools import pairwise

import manyways as mw

WIDTH, STEPS = 0.16, 300


class Race:
    """A car on a wavy ring, which the seed turns. It steers, and it slides when it is fast."""

    def __init__(self, seed):
        self.phase = random.Random(seed).uniform(0, math.tau)
        self.place, self.facing, self.velocity = complex(self.radius(0)), 1j, 0j
        self.laps = self.lane = self.slide = self.steps = 0
        self.crashed = self.over = False

    def radius(self, angle):
        return 1 + 0.2 * math.sin(3 * angle + self.phase)

    def offset(self, place):
        """From the middle of the road, which has its edges at -1 and 1."""
        return (abs(place) - self.radius(math.atan2(place.imag, place.real))) / WIDTH

    def senses(self):
        ahead = [self.offset(self.place + self.facing * far) for far in (0, 0.1, 0.2, 0.4)]
        motion = 20 * self.velocity / self.facing
        return [*ahead, motion.real, motion.imag]

    def step(self, outputs):
        steer, throttle = outputs.tolist()
        turn, before = 0.4 * (steer - 0.5), self.place
        self.facing *= complex(math.cos(turn), math.sin(turn))
        self.velocity = 0.92 * self.velocity + 0.006 * throttle * self.facing
        self.place += self.velocity
        self.laps += (self.place / before).imag / math.tau
        self.lane += self.offset(self.place) / STEPS
        self.slide += 20 * abs((self.velocity / self.facing).imag) / STEPS
        self.steps += 1
        self.crashed = abs(self.offset(self.place)) > 1
        self.over = self.crashed or self.steps == STEPS


def film(network, seed):
    race, frames = Race(seed), []
    angles = [math.tau * n / 120 for n in range(121)]
    road = [(race.radius(a) * math.cos(a), race.radius(a) * math.sin(a)) for a in angles]
    track = []
    while not race.over:
        race.step(network(race.senses()))
        car, nose = race.place, race.place + 0.09 * race.facing
        track.append((car.real, car.imag))
        body = mw.Shape("lines", [car.real, car.imag, nose.real, nose.imag], "#ea580c", 0.06)
        frames.append(mw.Frame([body], f"{race.laps:.2f} laps"))
    shapes = [
        mw.Shape("lines", [(*a, *b) for a, b in pairwise(road)], "#e2e8f0", 2 * WIDTH),
        mw.Shape("path", track, "#2563eb", 0.01),
    ]
    return mw.Scene((-1.5, -1.5, 1.5, 1.5), shapes, frames=frames)


# All that manyways needs:
def drive(network, seed):
    race = Race(seed)
    while not race.over:
        race.step(network(race.senses()))
    return mw.Result(race.laps, behavior=[race.lane, race.slide], viable=not race.crashed)


racer = mw.Domain(drive, inputs=6, outputs=2, draw=film)
if __name__ == "__main__":
    print(mw.run(racer, generations=50, novelty=0.5).message)
