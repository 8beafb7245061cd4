"""A domain made fast with Numba: the whole episode, network included, is one compiled loop."""

import math

from numba import njit

import manyways as mw

update = mw.update  # Numba reads globals when it compiles, so name the function itself


@njit
def mountain_car(program, values):
    """Minus the steps to the flag, less the height still missing."""
    position, speed, highest = -0.5, 0.0, -0.5
    for step in range(200):
        values[0], values[1] = position, 15 * speed
        update(program, values)
        push = 2 * values[2] - 1  # output j is at values[inputs + 2 * j]
        speed = min(max(speed + 0.001 * push - 0.0025 * math.cos(3 * position), -0.07), 0.07)
        position = max(position + speed, -1.2)
        highest = max(highest, position)
        if position >= 0.5:
            return -step
    return -200 - (0.5 - highest)


search = mw.Search(inputs=2, outputs=1)
for _ in range(50):
    search.tell([mountain_car(network.program, network.new_values()) for network in search.ask()])
print(f"Reached the flag in {-search.best_score:.0f} steps.")
