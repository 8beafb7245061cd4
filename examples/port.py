"""Run a controller file with none of manyways: all that a port to another engine needs."""

import json
import math
import sys


def clamp(z, limit):
    return max(-limit, min(limit, z))


FUNCTIONS = {  # the common ones; docs/formats.md defines the rest
    "sigmoid": lambda z: 1 / (1 + math.exp(-clamp(5 * z, 60))),
    "tanh": lambda z: math.tanh(2.5 * z),
    "relu": lambda z: max(z, 0),
    "identity": lambda z: z,
    "clamped": lambda z: clamp(z, 1),
}


def step(net, values, inputs):
    """One update. `values` is the memory; start each game with an empty one."""
    values.update(zip(net["topology"]["input_keys"], inputs, strict=True))
    read = dict(values) if net["network_type"] == "recurrent" else values
    for node in net["nodes"]:  # manyways lists them in an order that can be evaluated
        if node["type"] != "input":
            links = [link for link in net["connections"] if link["to"] == node["id"]]
            total = sum(link["weight"] * read.get(link["from"], 0) for link in links)
            function = FUNCTIONS[node["activation"]["name"]]
            values[node["id"]] = function(node["bias"] + node["response"] * total)
    return [values[key] for key in net["topology"]["output_keys"]]


with open(sys.argv[1]) as file:
    net = json.load(file)
trace, memory = net["metadata"]["trace"], {}
for inputs, expected in zip(trace["inputs"], trace["outputs"], strict=True):
    assert math.dist(step(net, memory, inputs), expected) < 1e-4
print("The port matches the file's trace.")
