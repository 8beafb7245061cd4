"""A neuron's activation: the function from the sum of its inputs to its value.

They are neat-python's built-in ones, with its scales and cut-offs, except that the sigmoid and
tanh have NEAT's slope.
"""

import math
from typing import Literal, get_args

from manyways.lanes.elementary import clamp, exp2, log, sin
from manyways.lanes.jit import inlined
from manyways.lanes.operations import Lanes, fma, maximum, minimum, where
from manyways.lanes.rows import bitmask

# Stored genes hold an index into these, so a new one goes last.
Activation = Literal[
    "sigmoid", "tanh", "relu", "identity", "clamped", "abs", "hat", "square", "cube", "lelu",
    "inv", "sin", "gauss", "exp", "elu", "selu", "softplus", "log",
]  # fmt: skip
ACTIVATIONS: tuple[str, ...] = get_args(Activation)
SIGMOID, TANH, RELU, IDENTITY, CLAMPED, ABS, HAT, SQUARE, CUBE, LELU = range(10)
INV, SIN, GAUSS, EXP, ELU, SELU, SOFTPLUS, LOG = range(10, 18)
# Those that are about as ready to be negative as positive. The others' working range is 0 to 1.
SIGNED = (TANH, IDENTITY, CLAMPED, CUBE, INV, SIN, ELU, SELU, LOG)

SLOPE = 4.9
_LARGEST = 1e30  # keeps every value finite, so that a weight of 0 always adds 0
_SELU_GAIN, _SELU_DEPTH = 1.05070099, 1.75809934


@inlined
def neuron_value(total: Lanes, activation: Lanes) -> Lanes:
    """Each lane has its own activation. Rarer ones are computed only when some lane has one."""
    sigmoid = 1.0 / (1.0 + exp2(clamp(total * (-SLOPE / math.log(2)), 60.0)))
    if not bitmask(activation != SIGMOID):
        return sigmoid
    value = where(activation == RELU, maximum(total, 0.0), total)
    if bitmask(activation > IDENTITY):
        value = _rarer(value, activation)
    value = where(activation == TANH, fma(sigmoid, 2.0, -1.0), clamp(value, _LARGEST))
    return where(activation == SIGMOID, sigmoid, value)


@inlined
def _rarer(z: Lanes, activation: Lanes) -> Lanes:
    """Those after the identity. A lane that has none of them keeps its `z`."""
    square, negative = z * z, z < 0.0
    value = where(activation == CLAMPED, clamp(z, 1.0), z)
    value = where(activation == ABS, abs(z), value)
    value = where(activation == HAT, maximum(1.0 - abs(z), 0.0), value)
    value = where(activation == SQUARE, square, value)
    value = where(activation == CUBE, square * z, value)
    value = where((activation == LELU) & negative, 0.005 * z, value)
    value = where((activation == INV) & (z != 0.0), 1.0 / z, value)
    if not bitmask(activation > INV):
        return value

    steep = clamp(5.0 * z, 60.0)
    exponent = where(activation == GAUSS, -5.0 * minimum(square, 3.4**2), clamp(z, 60.0))
    power = exp2(where(activation == SOFTPLUS, steep, exponent) * (1 / math.log(2)))
    logarithm = log(where(activation == SOFTPLUS, 1.0 + power, maximum(z, 1e-7)))
    selu = where(negative, _SELU_DEPTH * (power - 1.0), _SELU_GAIN * z)
    value = where(activation == SIN, sin(steep), value)
    value = where((activation == GAUSS) | (activation == EXP), power, value)
    value = where((activation == ELU) & negative, power - 1.0, value)
    value = where(activation == SELU, selu, value)
    value = where(activation == SOFTPLUS, 0.2 * logarithm, value)
    return where(activation == LOG, logarithm, value)
