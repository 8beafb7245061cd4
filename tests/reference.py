"""Plain, slow versions of what the kernels do, to test them against."""

import math

import numpy as np

import manyways as mw
from manyways.neat.controller_file import encode, evaluation_order
from manyways.neat.genes import MAX_OUTPUTS, SEQUENTIAL


def clamp(z, limit):
    return max(-limit, min(limit, z))


FUNCTIONS = {
    "sigmoid": lambda z: 1 / (1 + math.exp(-clamp(5 * z, 60))),
    "tanh": lambda z: math.tanh(2.5 * z),
    "relu": lambda z: max(z, 0),
    "identity": lambda z: z,
    "clamped": lambda z: clamp(z, 1),
    "abs": abs,
    "hat": lambda z: max(1 - abs(z), 0),
    "square": lambda z: z * z,
    "cube": lambda z: z * z * z,
    "lelu": lambda z: max(z, z / 200),
    "inv": lambda z: z and 1 / z,
    "sin": lambda z: math.sin(clamp(5 * z, 60)),
    "gauss": lambda z: math.exp(-5 * clamp(z, 3.4) ** 2),
    "exp": lambda z: math.exp(clamp(z, 60)),
    "elu": lambda z: max(z, 0) + math.expm1(min(z, 0)),
    "selu": lambda z: 1.050701 * max(z, 0) + 1.758099 * math.expm1(min(z, 0)),
    "softplus": lambda z: math.log1p(math.exp(clamp(5 * z, 60))) / 5,
    "log": lambda z: math.log(max(z, 1e-7)),
}


class PlainNetwork:
    """Runs a network from the content of its file."""

    def __init__(self, network):
        self.file = encode(network.genes, network.layout, {})
        self.values = {}

    def __call__(self, inputs):
        self.values.update(zip(self.file["topology"]["input_keys"], inputs, strict=True))
        read = dict(self.values) if self.file["network_type"] == "recurrent" else self.values
        for node in self.file["nodes"]:
            if node["type"] != "input":
                links = [link for link in self.file["connections"] if link["to"] == node["id"]]
                total = sum(link["weight"] * read.get(link["from"], 0) for link in links)
                self.values[node["id"]] = FUNCTIONS[node["activation"]["name"]](
                    node["bias"] + node["response"] * total
                )
        return [self.values[key] for key in self.file["topology"]["output_keys"]]


def check_genome(network):
    """Every invariant of a genome."""
    pairs = [gene[:2] for gene in network.genes.tolist()]
    targets = {target for target, _ in pairs}
    assert pairs == sorted(set(pairs))
    assert all(0 <= target < network.outputs or target >= MAX_OUTPUTS for target in targets)
    assert all(
        network.layout.bias <= source < network.outputs or source in targets for _, source in pairs
    )
    assert np.isfinite(network.genes["weight"]).all()
    if not network.recurrent:
        evaluation_order(network.genes, network.layout)


def grown(count, inputs, outputs, seed=0, changes=30, **settings):
    """Unrelated networks of many sizes."""
    rng = np.random.default_rng(seed)
    mutate = mw.Mutation(
        weights=0.2, add_connection=0.5, add_neuron=0.25, delete_connection=0.05, weight_limit=2
    )
    networks = list(
        mw.Search(inputs, outputs, seed, population=count, weight_start=1, **settings).ask()
    )
    for index in range(count):
        for _ in range(rng.integers(changes + 1)):
            networks[index] = mutate(networks[index], rng)
    return networks


def sequential(network):
    return mw.Network(network.genes, network.layout._replace(recurrent=SEQUENTIAL))


def senses(maze, x, y, heading, sight=100, angles=(-180, -90, -45, 0, 45, 90)):
    inputs = []
    for angle in angles:
        dx, dy = math.cos(math.radians(heading + angle)), math.sin(math.radians(heading + angle))
        nearest = sight
        for x1, y1, x2, y2 in maze.segments.tolist():
            if cross := dx * (y2 - y1) - dy * (x2 - x1):
                distance = ((x1 - x) * (y2 - y1) - (y1 - y) * (x2 - x1)) / cross
                if distance >= 0 and 0 <= ((x1 - x) * dy - (y1 - y) * dx) / cross <= 1:
                    nearest = min(nearest, distance)
        inputs.append(nearest / sight)
    bearing = math.degrees(math.atan2(maze.goal[1] - y, maze.goal[0] - x)) - heading
    return inputs + [float(int((bearing + 45) % 360 // 90) == quadrant) for quadrant in range(4)]


def wall_distance(maze, x, y):
    gaps = []
    for x1, y1, x2, y2 in maze.segments.tolist():
        share = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2)
        share = min(max(share, 0), 1)
        gaps.append(math.dist((x, y), (x1 + share * (x2 - x1), y1 + share * (y2 - y1))))
    return min(gaps)


def drive(network, maze, steps, robot):
    think, (x, y), heading = PlainNetwork(network), maze.start, maze.heading
    inputs, turn, speed, path = [0] * network.inputs, 0, 0, []
    for _ in range(steps):
        outputs = think(inputs)
        turn = np.clip(turn + outputs[0] - 0.5, -robot.max_turn, robot.max_turn)
        speed = np.clip(speed + outputs[1] - 0.5, -robot.max_speed, robot.max_speed)
        to = (
            x + speed * math.cos(math.radians(heading)),
            y + speed * math.sin(math.radians(heading)),
        )
        heading += turn
        if wall_distance(maze, *to) >= robot.radius:
            x, y = to
        path.append((x, y))
        inputs = senses(maze, x, y, heading, robot.sight, robot.rangefinders)
    return np.array(path)


def novelty(behaviors, archive, k, distance):
    everyone = [*behaviors, *archive]
    return [
        np.mean(
            sorted(distance(own, other) for at, other in enumerate(everyone) if at != index)[:k]
            or [0]
        )
        for index, own in enumerate(behaviors)
    ]
