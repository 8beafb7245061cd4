"""Each operation on lanes against NumPy, at full width and at one lane."""

import inspect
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
from manyways.lanes.tracing import functions  # noqa: F401
from manyways.lanes.tracing.emit import compiled
from manyways.lanes.tracing.trace import Trace
from manyways.lanes.tracing.values import as_value, operate

ROWS = list(operations.OPERATIONS.values())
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
    "product_wraps": lambda a, b: abs(a.astype(float) * b + 0.5) > 2**31,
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
    *(f"r = x {o} y" for o in ("//", "%")),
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
    *(f"r = i {o} j" for o in ("//", "%", "<<", ">>")),
    "r = where(product_wraps(i, j), 1, 0)",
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
        for name, value in vars(elementary).items()
        if callable(value) and value.__module__ == elementary.__name__ and name[0] != "_"
    }
    public |= {row.name for row in ROWS if row.name[0] != "_" and not row.formula}
    assert public == {*IN_NUMPY, "exp2", "log", "sin", "direction", "turned"}


def operands_of(row, kind, rng):
    """Edges, any bits at all, and ordinary sizes. A formula approximates, so it gets only those."""
    words = rng.integers(-(2**31), 2**31, (3, 2 * WIDTH), np.int32)
    usual = rng.normal(0, 5, (3, 2 * WIDTH)).astype(operations.DTYPES[kind])
    edges = {float: FLOATS, int: INTS, bool: np.bool_([0, 1])}[kind]
    pairs = np.resize(np.meshgrid(edges, edges), (2, len(edges) ** 2))
    pairs = np.tile([*pairs, rng.permutation(pairs[0])], 7 * WIDTH)[:, : 7 * WIDTH]
    others = [pairs, words > 0 if kind is bool else words.view(usual.dtype)]
    columns = usual if row.formula or row.name == "to_int" else np.hstack([*others, usual])
    if row.formula:
        count = min(len(inspect.signature(row.code).parameters), 3)
    elif row.name[0] == "_":
        count = len(inspect.signature(row.numpy).parameters)
    else:
        count = len(inspect.signature(row.code).parameters) - 1
    return [rng.random(columns.shape[1]) < 0.5] * row.masks + list(columns[: count - row.masks])


def test_each_row_of_the_table_means_its_numpy_when_traced_and_on_plain_numbers():
    rng, trace, inputs, stores, cases = np.random.default_rng(0), Trace(), [], {}, []
    for row in ROWS:
        for kind in row.takes:
            operands, loaded = operands_of(row, kind, rng), []
            for each in operands:
                loaded.append(trace.load((0, len(inputs)), operations.kind_of(each[0])))
                inputs.append(
                    np.resize(
                        each.astype("i4") if each.dtype == bool else each.view("i4"), 11 * WIDTH
                    )
                )
            result = stores[1, len(stores)] = operate(row, *loaded)
            cases.append((row, operands, result.kind))
    emitted = compiled(trace.routines([stores], (0, -1), (0, -1))[0][0])
    run = uncached(lambda tables, words: emitted(tables, words))
    inputs, got = np.array(inputs), np.zeros((11, len(cases), WIDTH), np.int32)
    for at, results in enumerate(got):
        run((inputs[:, at * WIDTH : (at + 1) * WIDTH].copy(), results), inputs[0])

    for (row, operands, kind), words in zip(cases, np.hstack(got), strict=True):
        dtype, each = operations.DTYPES[kind], list(zip(*operands, strict=True))
        traced = (words.view(dtype) if kind is float else words.astype(dtype))[: len(each)]
        plain = np.array([operate(row, *map(as_value, numbers)).number for numbers in each])
        with np.errstate(all="ignore"):
            wanted = np.array([dtype(row.numpy(*numbers)) for numbers in each])
        assert same_bits(traced, plain), row.name
        if row.formula:
            np.testing.assert_allclose(traced, wanted, 3e-6, 3e-6, err_msg=row.name)
        else:
            assert same_bits(traced, wanted), row.name


def same_bits(a, b):
    return np.array_equal(*(map(bits, (a, b)) if a.dtype.kind == "f" else (a, b)))


def test_a_row_says_exactly_when_a_whole_number_overflows():
    for row in (row for row in ROWS if row.overflows):
        for numbers in zip(*operands_of(row, int, np.random.default_rng(0)), strict=True):
            values, exact = list(map(as_value, numbers)), list(map(int, numbers))
            result = operate(row, *values)
            if exact[-1]:  # Python cannot divide by 0
                wrapped = int(result) != row.numpy(*exact)
                assert bool(row.overflows(*values, result)) == wrapped, (row.name, exact)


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
