"""Cars with rangefinders coevolve with their tracks, which start as a wide ring.

python racer_world.py        or        manyways run racer_world:racer
"""

import math
from itertools import pairwise

import numpy as np

import manyways as mw
from manyways import lanes

GATES = 24  # a track has a row for each: its distance from the center, and half its width
RAYS, SIGHT = (-1.2, -0.5, 0, 0.5, 1.2), 0.6
TOP_SPEED, GRIP, NOSE = 0.06, 0.006, 0.03


def posts(track, gate):
    radius, half = track[gate % GATES]
    cos, sin = lanes.cos(gate * math.tau / GATES), lanes.sin(gate * math.tau / GATES)
    return [(reach * cos, reach * sin) for reach in (radius - half, radius + half)]


def distance(car, track, heading):
    """To the first wall in a direction, among those between the nearest gates."""
    dx, dy, nearest = lanes.cos(heading), lanes.sin(heading), SIGHT
    for gate, following in pairwise(posts(track, car.gate + n) for n in range(-1, 4)):
        for (x1, y1), (x2, y2) in zip(gate, following, strict=True):
            x, y, ex, ey = x1 - car.x, y1 - car.y, x2 - x1, y2 - y1
            per = 1 / (dx * ey - dy * ex)
            far, along = (x * ey - y * ex) * per, (x * dy - y * dx) * per
            met = (far > 0) & (abs(along - 0.5) < 0.501)
            nearest = lanes.minimum(nearest, lanes.where(met, far, SIGHT))
    return nearest


def reset(car, track):
    car.x, car.y, car.heading = track[0, 0], 0, math.pi / 2 + lanes.random(-0.1, 0.1)
    car.speed = car.laps = car.gate = 0
    car.crashed = False


def observe(car, track):
    ranges = [distance(car, track, car.heading + ray) / SIGHT for ray in RAYS]
    return [*ranges, car.speed / TOP_SPEED]


def act(car, outputs, track):
    steer, throttle = (2 * output - 1 for output in outputs)
    car.speed = lanes.clip(car.speed + 0.004 * throttle, 0.01, TOP_SPEED)
    car.heading += steer * lanes.minimum(0.3, GRIP / car.speed)  # a fast car turns wide
    car.crashed = distance(car, track, car.heading) < car.speed + NOSE
    x = car.x + car.speed * lanes.cos(car.heading)
    y = car.y + car.speed * lanes.sin(car.heading)
    car.laps += lanes.atan2(car.x * y - car.y * x, car.x * x + car.y * y) / math.tau
    car.x, car.y, car.gate = x, y, lanes.to_int(lanes.floor(car.laps * GATES))
    return car.crashed | (car.laps >= 1)


def finish(car):
    solved = (car.laps >= 1) & ~car.crashed
    return mw.Result(car.laps, behavior=[car.steps / 100, car.speed / TOP_SPEED], solved=solved)


def draw(states, track):
    inner, outer = zip(*(posts(track, gate) for gate in range(GATES + 1)), strict=True)
    shapes = [mw.Shape("area", outer, "#cbd5e1"), mw.Shape("area", inner, "#ffffff")]
    shapes.append(mw.Shape("path", [(car.x, car.y) for car in states], "#2563eb", 0.012))
    frames = []
    for car in states:
        beams = zip(car.heading + np.array(RAYS), SIGHT * np.array(car.inputs[:-1]), strict=True)
        rays = [(car.x, car.y, car.x + r * math.cos(a), car.y + r * math.sin(a)) for a, r in beams]
        body = mw.Shape("discs", [car.x, car.y, 0.04], "#ea580c")
        frames.append(mw.Frame([mw.Shape("lines", rays, "#f59e0b", 0.008), body]))
    return mw.Scene((-1.8, -1.8, 1.8, 1.8), shapes, frames=frames)


def mutate(track, rng):
    """Push a stretch of the road in or out, and make it narrower, or at times wider."""
    bump = np.roll([0.4, 1, 0.4] + [0] * (GATES - 3), rng.integers(GATES))
    track += np.outer(bump, rng.normal((0, -0.005), (0.2, 0.02)))
    return track.clip((0.6, 0.08), (1.5, 0.25))


def traits(track):
    return {"width": 2 * track[:, 1].mean(), "bends": abs(np.diff(track[:, 0], 2)).sum()}


world = mw.World(reset, observe, act, finish, outputs=["steer", "throttle"], steps=300, draw=draw)
racer = world.domain(
    tasks=[np.tile([1.0, 0.2], (GATES, 1))],
    mutate=mutate,
    presentation=mw.Presentation(agent="car", task="track", traits=traits),
    defaults={"batches": 1000},
)

if __name__ == "__main__":
    print(mw.run(racer).message)
