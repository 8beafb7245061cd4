"""Each activation as a formula of z, from which every target is written.

They take the steps of `neat/activations.py` and `lanes/elementary.py`, so that they round alike. A
formula is Python in float32: assignments, and then its value. Besides each other they call
min, max, clamp, fma, `times2(z, n)`, which is z * 2**n, and `exponent`, the nearest such n.
"""

import ast
import math

from manyways.neat.activations import SLOPE

_LOG2E = 1 / math.log(2)
_ROUNDER = 1.5 * 2**23
_P = [math.log(2) ** n / math.factorial(n) for n in range(7)]
_S = [(-1) ** n * (math.pi / 2) ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(6)]

_FORMULAS = {
    "exp2": (
        f"n = z + {_ROUNDER} - {_ROUNDER}; x = z - n; x2 = x * x;"
        f" high = fma(x2, {_P[6]}, fma(x, {_P[5]}, {_P[4]}));"
        f" rest = fma(x2, high, fma(x, {_P[3]}, {_P[2]}));"
        f" times2(fma(x2, rest, fma(x, {_P[1]}, 1)), n)"
    ),
    "ln": (
        "n = exponent(z); near = times2(z, -n); x = (near - 1) / (near + 1); x2 = x * x;"
        f" high = fma(x2, fma(x2, {2 / 7}, {2 / 5}), {2 / 3});"
        f" fma(n, {math.log(2)}, x * fma(x2, high, 2))"
    ),
    "sine": (
        f"turns = z * {1 / math.tau}; angle = 360 * (turns - (turns + {_ROUNDER} - {_ROUNDER}));"
        f" x = max(min(angle, 180 - angle), -180 - angle) * {1 / 90}; x2 = x * x; x4 = x2 * x2;"
        f" high = fma(x2, {_S[5]}, {_S[4]}); rest = fma(x4, high, fma(x2, {_S[3]}, {_S[2]}));"
        f" clamp(x * fma(x4, rest, fma(x2, {_S[1]}, {_S[0]})), 1)"
    ),
    "sigmoid": f"1 / (1 + exp2(clamp(z * {-SLOPE * _LOG2E}, 60)))",
    "tanh": "fma(sigmoid(z), 2, -1)",
    "relu": "min(max(z, 0), 1e30)",
    "identity": "clamp(z, 1e30)",
    "clamped": "clamp(z, 1)",
    "abs": "min(max(z, -z), 1e30)",
    "hat": "max(1 - max(z, -z), 0)",
    "square": "min(z * z, 1e30)",
    "cube": "clamp(z * z * z, 1e30)",
    "lelu": "clamp(0.005 * z if z < 0 else z, 1e30)",
    "inv": "0 if z == 0 else clamp(1 / z, 1e30)",
    "sin": "sine(clamp(5 * z, 60))",
    "gauss": "exp(-5 * min(z * z, 11.56))",
    "exp": f"exp2(clamp(z, 60) * {_LOG2E})",
    "elu": "exp(z) - 1 if z < 0 else min(z, 1e30)",
    "selu": "1.75809934 * (exp(z) - 1) if z < 0 else min(1.05070099 * z, 1e30)",
    "softplus": "0.2 * ln(1 + exp(5 * z))",
    "log": "ln(min(max(z, 1e-7), 3.4028234e38))",
}
FORMULAS: dict[str, list] = {name: ast.parse(text).body for name, text in _FORMULAS.items()}


def needed(names: set[str]) -> list[str]:
    """These formulas and all that they call, in order."""
    called = {
        node.id
        for name in names
        for line in FORMULAS[name]
        for node in ast.walk(line)
        if isinstance(node, ast.Name) and node.id in FORMULAS
    }
    return (
        [name for name in FORMULAS if name in names] if called <= names else needed(names | called)
    )
