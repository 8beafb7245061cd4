"""Each activation as a formula of z, from which every target is written.

The kernels in `neat/activations.py` compute the same with polynomials, which nobody could read. A
formula is Python, with + - * /, the functions exp, log, sin, tanh, abs, min, max and clamp, and at
most one `if` around it all.
"""

from manyways.neat.activations import SLOPE

FORMULAS = {
    "sigmoid": f"1 / (1 + exp(-{SLOPE} * z))",
    "tanh": f"tanh({SLOPE / 2} * z)",
    "relu": "min(max(z, 0), 1e30)",
    "identity": "clamp(z, 1e30)",
    "clamped": "clamp(z, 1)",
    "abs": "min(abs(z), 1e30)",
    "hat": "max(1 - abs(z), 0)",
    "square": "min(z * z, 1e30)",
    "cube": "clamp(z * z * z, 1e30)",
    "lelu": "max(0.005 * z, -1e30) if z < 0 else min(z, 1e30)",
    "inv": "0 if z == 0 else clamp(1 / z, 1e30)",
    "sin": "sin(clamp(5 * z, 60))",
    "gauss": "exp(-5 * min(z * z, 11.56))",
    "exp": "exp(clamp(z, 60))",
    "elu": "exp(z) - 1 if z < 0 else min(z, 1e30)",
    "selu": "1.75809934 * (exp(z) - 1) if z < 0 else min(1.05070099 * z, 1e30)",
    "softplus": "log(1 + exp(clamp(5 * z, 60))) / 5",
    "log": "log(max(z, 1e-7))",
}
