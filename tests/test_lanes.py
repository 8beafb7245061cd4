"""Each operation on lanes against NumPy, at full width and at one lane."""

import math
from fractions import Fraction

import numpy as np
import pytest

from manyways.lanes import elementary, operations
from manyways.lanes.jit import uncached
from manyways.lanes.rows import (
    WIDTH,
    bitmask,
    item,
    load,
    lowest_lane,
    rows,
    store,
    width,
)

RNG = np.random.default_rng(0)
FLOATS = np.float32(
    [0, -0.0, np.nan, np.inf, -np.inf, 1, -1, 0.5, -2.5, 1e-45, -1e-38, 3.4e38, -3.4e38, 2**24]
)
INTS = np.int32(
    [0, 1, -1, 2, 31, -(2**31), 2**31 - 1, 2**15, -(2**15), 2**16 - 1, 0x7FFF7FFF, -0x7FFF8000]
)


def triples(edges, others):
    """Every three edge values, then ordinary ones, in whole rows of lanes."""
    grid = np.stack(np.meshgrid(edges, edges, edges)).reshape(3, -1)
    return np.hstack([grid, others])[:, : (grid.shape[1] + others.shape[1]) // WIDTH * WIDTH]


X, Y, Z = triples(FLOATS, RNG.normal(0, 50, (3, 1000)).astype(np.float32))
I, J, K = (  # noqa: E741
    np.resize(each, len(X))
    for each in triples(INTS, RNG.integers(-(2**31), 2**31, (3, 1000), np.int32))
)
OPERANDS = {"x": X, "y": Y, "z": Z, "i": I, "j": J, "k": K}


def exact_fma(a, b, c):
    """Rounded once: to odd in float64, which then rounds to float32 as the exact value would."""
    result = a.astype(float) * b + c
    for n in np.flatnonzero(np.isfinite(result)):
        exact = Fraction(a.item(n)) * Fraction(b.item(n)) + Fraction(c.item(n))
        if exact != result.item(n) and not result.view(np.int64)[n] & 1:
            result[n] = math.nextafter(result[n], math.inf if exact > result.item(n) else -math.inf)
    return result.astype(np.float32)


def pairs(words):
    return words.view(np.int16).reshape(-1, 2)


def rotated(words, count):
    twice = words.view(np.uint32).astype(np.uint64) * np.uint64(2**32 + 1)
    return (twice >> (32 - count % 32).astype(np.uint64)).astype(np.int32)


IN_NUMPY = {
    "where": np.where,
    "minimum": lambda a, b: np.where(a < b, a, b),
    "maximum": lambda a, b: np.where(a > b, a, b),
    "fma": exact_fma,
    "floor": np.floor,
    "sqrt": np.sqrt,
    "quotient": lambda a, b: np.int32(a / b),
    "rotate_left": rotated,
    "to_int": np.int32,
    "to_float": np.float32,
    "bits_as_int": lambda a: a.view(np.int32),
    "bits_as_float": lambda a: a.view(np.float32),
    "unsigned_less": lambda a, b: a.view(np.uint32) < b.view(np.uint32),
    "subtract_pairs": lambda a, b: (pairs(a) - pairs(b)).view(np.int32).ravel(),
    "dot_pairs": lambda a, b: (pairs(a).astype(int) * pairs(b)).sum(axis=1).astype(np.int32),
    "clamp": lambda a, limit: np.where(np.isnan(a), -limit, a.clip(-limit, limit)),
}
# Statements that leave a result in `r`. The same text runs on lanes and on NumPy's arrays.
ORDERS = ["<", "<=", ">", ">=", "==", "!="]
ON_FLOATS = [
    *(f"r = {a} {o} {b}" for o in "+-*/" for a, b in [("x", "y"), ("x", 0.1), (3, "y")]),
    *(f"r = x * 1; r {o}= y" for o in "+-*/"),
    *(f"r = {call}" for call in ["-x", "abs(x)", "floor(x)", "sqrt(x)", "clamp(x, 2.0)"]),
    *(f"r = {call}" for call in ["minimum(x, y)", "maximum(x, y)", "minimum(x, 0)"]),
    "r = fma(x, y, z)",
    "r = x * y + z",  # rounded twice, never fused
    "r = to_float(i)",
    "r = bits_as_float(i)",
    "r = where(i < j, x, y)",
    "r = where(x < y, 1.5, 0)",
    "r = where(x < y, 0, 1.5)",
]
ON_INTS = [
    *(f"r = {a} {o} {b}" for o in "+-*&|^" for a, b in [("i", "j"), ("i", 77), (-5, "j")]),
    *(f"r = i * 1; r {o}= j" for o in "+-*&|^"),
    *(f"r = {a} {o} (j & 31)" for o in ("<<", ">>") for a in ("i", -3)),
    *(f"r = i * 1; r {o}= 7" for o in ("<<", ">>")),
    *(f"r = {call}" for call in ["-i", "~i", "abs(i)", "minimum(i, j)", "maximum(i, j)"]),
    *(f"r = {name}(i, j)" for name in ["rotate_left", "subtract_pairs", "dot_pairs"]),
    "r = to_int(clamp(x, 2147483520.0))",
    "r = quotient(i, where((j == 0) | (j == -1), 7, j))",
    "r = bits_as_int(x)",
    "r = where(x < y, i, k)",
    *(f"r = where({a} {o} {b}, 1, 0)" for o in ORDERS for a, b in ["xy", "ij", "x0", "1j"]),
    *(f"r = where((x < y) {o} (i < j), 1, 0)" for o in ["&", "|", "^", "==", "!="]),
    "r = where(~(x < y), 1, 0)",
    "r = where(unsigned_less(i, j), 1, 0)",
]


def on_lanes(statements, operands, dtype):
    """Each statement's results at full width and at one lane, from one kernel for them all."""
    lines = [
        f"def run(out, {', '.join(f'all_{name}' for name in operands)}):",
        "  for row in range(len(out[0])):",
        *(f"    {name} = load(all_{name}, row)" for name in operands),
        *(f"    {each}; store(out[{n}], row, r)" for n, each in enumerate(statements)),
    ]
    names = vars(operations) | vars(elementary) | {"load": load, "store": store}
    exec("\n".join(lines), names)
    run, results = uncached(names["run"]), []
    for shape in [(-1, WIDTH), (-1,)]:
        tables = [values.reshape(shape) for values in operands.values()]
        out = tuple(np.zeros(tables[0].shape, dtype) for _ in statements)
        run(out, *tables)
        results.append([each.ravel() for each in out])
    return zip(*results, strict=True)


def bits(values):
    """Signed zeros differ, and all NaNs are alike."""
    return np.where(np.isnan(values), -1, values.view(np.int32))


@pytest.mark.parametrize(
    ("statements", "dtype"), [(ON_FLOATS, np.float32), (ON_INTS, np.int32)], ids=["float", "int"]
)
def test_operations_give_numpys_bits(statements, dtype):
    wrong = []
    for statement, results in zip(statements, on_lanes(statements, OPERANDS, dtype), strict=True):
        names = IN_NUMPY | OPERANDS
        with np.errstate(all="ignore"):
            exec(statement, names)
        if not all(np.array_equal(bits(got), bits(names["r"].astype(dtype))) for got in results):
            wrong.append(statement)
    assert wrong == []


def test_elementary_functions_are_accurate_and_alike_at_any_width():
    def between(low, high):
        return np.float32([0, -0.0, *np.linspace(low, high, 100 * WIDTH - 2)])

    tiny, huge = np.finfo(np.float32).tiny, np.finfo(np.float32).max
    operands = {
        "p": between(-126, 126),
        "v": np.float32(
            [1, *np.geomspace(float(tiny), float(huge), 1599), *np.linspace(0.5, 2, 1600)]
        ),
        "a": between(-60, 60),
        "d": between(-180, 180),
        "t": RNG.uniform(-180, 180, 100 * WIDTH).astype(np.float32),
    }
    p, v, a, d, t = (values.astype(float) for values in operands.values())
    expected = {  # with the relative and the absolute error allowed
        "r = exp2(p)": (2**p, 3e-7, 0),
        "r = log(v)": (np.log(v), 3e-7, 0),
        "r = sin(a)": (np.sin(a), 0, 6e-6),
        "r = direction(d)[0]": (np.cos(np.radians(d)), 0, 3e-7),
        "r = direction(d)[1]": (np.sin(np.radians(d)), 0, 3e-7),
        "r = turned(d, t)": ((d + t + 180) % 360 - 180, 0, 2e-5),
    }
    for statement, (wide, one) in zip(
        expected, on_lanes(expected, operands, np.float32), strict=True
    ):
        assert wide.tobytes() == one.tobytes()
        np.testing.assert_allclose(wide, *expected[statement], err_msg=statement)


def test_every_function_of_lanes_is_among_those_tested():
    public = {
        name
        for module in (operations, elementary)
        for name, value in vars(module).items()
        if callable(value) and value.__module__ == module.__name__ and not name.startswith("_")
    }
    assert public == {*IN_NUMPY, "exp2", "log", "sin", "direction", "turned", "float_bits"}


def test_rows_are_zeroed_and_start_on_a_cache_line():
    for count, dtype in [(1, np.float32), (3, np.int32), (50, np.float32)]:
        table = rows(count, dtype)
        assert (table.shape, table.dtype, table.ctypes.data % 64) == ((count, WIDTH), dtype, 0)
        assert not table.any()


@uncached
def _inspect(table, row, lane):
    lanes = load(table, row)
    mask, value = bitmask(lanes < 0.0), item(lanes, lane)
    return width(table), mask, lowest_lane(mask | 1 << 40), operations.float_bits(value)


def test_from_lanes_to_plain_numbers():
    table = np.vstack([RNG.choice(FLOATS, (20, WIDTH)), np.float32([[1], [-1]]).repeat(WIDTH, 1)])
    for row, lane in np.ndindex(table.shape):
        negative, word = np.flatnonzero(table[row] < 0), table.view(np.int32)[row, lane]
        mask, lowest = (1 << negative).sum(), negative.min(initial=40)
        assert _inspect(table, row, lane) == (WIDTH, mask, lowest, word)
        alone = (1, 1, 0, word) if lane in negative else (1, 0, 40, word)
        assert _inspect(table[row], lane, 0) == alone
        assert _inspect(table[:, lane : lane + 1], row, 0) == alone
