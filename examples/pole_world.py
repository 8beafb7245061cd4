"""Gymnasium's CartPole as a compiled world: push a cart left or right to keep its pole up.

python pole_world.py        or        manyways run pole_world:pole
"""

import math

import manyways as mw
from manyways import lanes

CART, POLE, TICK = 1.0, 0.1, 0.02  # kilograms, and seconds a step
TRACK, LEAN = 2.4, math.radians(12)  # how far the cart and the pole may go


class Physics(mw.Settings):
    gravity: float = mw.setting(9.8, "In metres a second squared.", 0, 100)
    force: float = mw.setting(10.0, "The push, in newtons.", 0, 100)
    height: float = mw.setting(1.0, "The pole's length, in metres.", 0.01, 10)


def reset(s):
    s.x, s.speed, s.angle, s.spin = (lanes.random(-0.05, 0.05) for _ in range(4))


def observe(s):
    return {"x": s.x, "speed": s.speed, "angle": s.angle, "spin": s.spin}


def act(s, outputs, settings):
    left, right = outputs
    force = lanes.where(right > left, settings.force, -settings.force)
    sin, cos = lanes.sin(s.angle), lanes.cos(s.angle)
    share, length = POLE / (CART + POLE), settings.height / 2
    push = force / (CART + POLE) + share * length * s.spin**2 * sin
    swing = (settings.gravity * sin - cos * push) / (length * (4 / 3 - share * cos**2))
    s.x += TICK * s.speed
    s.speed += TICK * (push - share * length * swing * cos)
    s.angle += TICK * s.spin
    s.spin += TICK * swing
    return (abs(s.x) > TRACK) | (abs(s.angle) > LEAN)


def finish(s):
    return mw.Result(s.steps, behavior=[s.x, s.speed])


def draw(states, settings):
    frames, tall = [], settings.height
    for s in states:
        tip = s.x + tall * math.sin(s.angle), -tall * math.cos(s.angle)
        cart = mw.Shape("lines", [s.x - 0.15, 0, s.x + 0.15, 0], "#2563eb", 0.2)
        pole = mw.Shape("lines", [s.x, 0, *tip], "#ea580c", 0.06)
        frames.append(mw.Frame([cart, pole], f"step {s.steps}"))
    rail = mw.Shape("lines", [-TRACK, 0.12, TRACK, 0.12], "#94a3b8", 0.03)
    return mw.Scene((-2.8, -tall - 0.4, 2.8, 0.5), [rail], frames=frames)


world = mw.World(
    reset, observe, act, finish, outputs=["left", "right"], steps=500, settings=Physics, draw=draw
)
pole = world.domain(target=475, defaults={"episodes": 10})

if __name__ == "__main__":
    print(mw.run(pole).message)
