"""Asteroids in plain Python and float64. It shares only the random stream with the fast game."""

import math
from dataclasses import dataclass

import numpy as np

MOMENTS = np.linspace(0, 1, 2001)  # of a step, counted back from its end


def scramble(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def offset(to, start):
    """The shortest way between two places on the torus, as complex numbers."""
    way = to - start
    return complex((way.real + 0.5) % 1 - 0.5, (way.imag + 0.5) % 1 - 0.5)


@dataclass
class Body:
    place: complex
    velocity: complex
    size: int = 0
    life: int = 0
    moved: bool = False


class PlainGame:
    def __init__(self, seed, rules):
        self.rules, self.stream = rules, scramble(seed)
        self.ship, self.heading = Body(0.5 + 0.5j, 0j), 0.0
        self.rocks, self.shots = [], [Body(0j, 0j) for _ in range(rules.shots)]
        self.lives, self.score, self.steps, self.wave = rules.lives, 0, 0, 0
        self.idle = self.wait = self.safe = 0
        self.closest_call = math.inf  # how near any hit or collision came to going the other way
        rock_speed = max(rules.rock_fastest, rules.fragment_fastest)
        self.fast = rules.shot_speed + rules.max_speed + rock_speed >= 2 * min(rules.radii)
        self.next_wave()

    def uniform(self, low, high):
        self.stream = (self.stream + 0x9E3779B97F4A7C15) % 2**64
        return low + (high - low) * (scramble(self.stream) >> 11) / 2**53

    def pair(self, limit):
        return complex(self.uniform(-limit, limit), self.uniform(-limit, limit))

    def next_wave(self):
        rules = self.rules
        self.wave += 1
        while self.wave <= rules.last_wave and len(self.rocks) < rules.first_rocks + self.wave - 1:
            if abs(away := self.pair(0.5)) >= rules.rock_distance:
                while abs(way := self.pair(1)) >= 1:
                    pass
                speed = self.uniform(rules.rock_slowest, rules.rock_fastest)
                self.rocks.append(Body(self.ship.place + away, way / abs(way) * speed, size=2))

    @property
    def facing(self):
        return complex(math.cos(math.radians(self.heading)), math.sin(math.radians(self.heading)))

    @property
    def over(self):
        return not self.lives or not self.rocks or self.idle >= self.rules.timer

    def foreseen_distance(self, rock):
        way = (rock.velocity - self.ship.velocity) * self.rules.foresight
        return abs(offset(rock.place + way, self.ship.place))

    @property
    def radar(self):
        top, own = self.rules.max_speed, self.ship.velocity / self.facing
        readings = [own.real / top, own.imag / top]
        for rock in sorted(self.rocks, key=self.foreseen_distance)[: self.rules.radar]:
            way = offset(rock.place, self.ship.place)
            line = way / abs(way)
            bearing, motion = line / self.facing, (rock.velocity - self.ship.velocity) / line / top
            closeness = 0.1 / (0.1 + abs(way))
            readings += [bearing.real, bearing.imag, closeness, motion.real, motion.imag]
        return readings + [0] * (2 + 5 * self.rules.radar - len(readings))

    @property
    def inputs(self):
        rules, cells = self.rules, [0] * self.rules.cells
        for rock in self.rocks:
            seen = offset(rock.place, self.ship.place) / self.facing
            ring = int(abs(seen) / (rules.board_diameter / 2) * rules.rings)
            sector = math.floor(math.atan2(seen.imag, seen.real) / math.tau * rules.sectors + 0.5)
            if ring < rules.rings:
                cells[sector % rules.sectors * rules.rings + ring] = 1
        return cells

    def touched(self, body, radius):
        """The rocks that a body meets, the one that counts last. A fast game tries many moments."""
        met = []
        for index, rock in enumerate(self.rocks):
            way = rock.velocity - body.velocity if self.fast and rock.moved and body.moved else 0
            place, reach = offset(rock.place, body.place), self.rules.radii[rock.size] + radius
            gaps = abs(place - way * MOMENTS) - reach if way else None
            gap = gaps.min() if way else abs(place) - reach
            self.closest_call = min(self.closest_call, abs(gap))
            if gap < 0:
                met.append((MOMENTS[gaps < 0].max() if way else 0, index))
        if len(met) > 1 and self.fast:
            *_, (second, _), (first, _) = sorted(met)
            self.closest_call = min(self.closest_call, (first - second) * 0.01 or math.inf)
        return [index for _, index in sorted(met)]

    def step(self, outputs):
        (left, right, thrust, fire), rules, ship = outputs, self.rules, self.ship
        self.steps, self.idle, self.wait = self.steps + 1, self.idle + 1, self.wait - 1
        self.heading += (right - left) * rules.turn_rate
        ship.velocity = capped(ship.velocity + thrust * rules.thrust * self.facing, rules.max_speed)
        for body in [ship, *self.shots, *self.rocks]:
            body.place, body.moved = body.place + body.velocity, True
        for shot in self.shots:
            shot.life -= 1
            if fire > 0.5 and self.wait <= 0 and shot.life <= 0:
                shot.place, shot.moved = ship.place, False
                shot.velocity = ship.velocity + rules.shot_speed * self.facing
                shot.life, self.wait = rules.shot_life, rules.reload
        for shot in self.shots:
            if shot.life > 0 and (hit := self.touched(shot, 0)):
                shot.life = 0
                self.shatter(hit[-1])
        if not self.rocks:
            self.next_wave()
        if self.safe:
            self.safe -= 1
        elif self.touched(ship, rules.ship_radius):
            self.ship = Body(0.5 + 0.5j, 0j)
            self.lives = self.lives - 1
            self.safe = rules.safe_steps

    def shatter(self, index):
        rock, rules = self.rocks[index], self.rules
        self.rocks[index] = self.rocks[-1]
        self.rocks.pop()
        self.score += (rules.small_points, rules.medium_points, rules.large_points)[rock.size]
        self.idle = 0
        for _ in range(2 if rock.size else 0):
            velocity = capped(
                rock.velocity + self.pair(rules.fragment_kick), rules.fragment_fastest
            )
            self.rocks.append(Body(rock.place, velocity, rock.size - 1))


def capped(velocity, limit):
    return velocity if abs(velocity) <= limit else velocity / abs(velocity) * limit
