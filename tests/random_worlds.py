"""Random small worlds, and what their source means as plain Python on NumPy's 32-bit numbers."""

import ast
import operator
import random
import re
import runpy
import warnings
from types import SimpleNamespace

import numpy as np

import manyways as mw
from manyways import lanes

STEPS = 5
SMALL = ["0", "1", "2", "3", "-1", "-7", "0.5", "-0.3", "0.7", "2.0", "True", "False"]
LARGE = [
    "4099",
    "-46_341",
    "5001",
    "100_000",
    "16_777_217",
    "2**31 - 1",
    "-2**31",
    "2**31",
    "3_000_000_000",
    "1e9",
]
NUMBERS = ["s.a", "s.b", "s.c", "s.row[0]", "s.row[1]", "s.other[-1]", "s.pair[1]", "s.grid[1][0]"]
GIVEN = ["s.steps", "outputs[0]", "outputs[1]", "settings.count", "settings.rate", "settings.flag"]
EXPRESSIONS = [
    *(f"(E {sign} E)" for sign in ["+", "+", "-", "-", "*", "*", "/", "//", "%"]),
    *("(-E)", "abs(E)", "(E ** 2)", "C", "lanes.where(C, E, E)", "lanes.minimum(E, E)"),
    *("lanes.floor(E)", "lanes.to_int(E)", "lanes.table([E, E, 4])[E]", "sum(s.row + s.other, E)"),
    *("(lanes.to_int(E) & 6)", "(lanes.to_int(E) >> lanes.to_int(E))", "len(s.pair * 2)"),
]
CONDITIONS = [
    "(E < K)",
    "(K >= E)",
    "(E == E)",
    "(~settings.flag)",
    "(~(K < E))",
    "(C & C)",
    "(C | C)",
]
STATEMENTS = [
    *(f"{place} {sign} E" for place in NUMBERS[:5] for sign in ["=", "+="]),
    *("s.a, s.b = s.b, s.a", "s.c *= E", "s.pair = (s.pair[1], E)", "s.row = s.row[1:] + [E]"),
    *("s.grid[0][0] = E", "s.other = list(s.row)", "row = s.row; row[0] = E", "s.row.reverse()"),
    *("s.other = [K + each for each in s.row]", "s.grid = [s.grid[1], [E]]"),
]
RISKY = [
    *("s.other = s.row", "s.grid[0] = s.grid[1]", "s.row = START", "s.pair = list(s.pair)"),
    *("START[0] += 1; s.a = START[0]", "s.row = s.row * 2", "s.c = s.pair == (E, 0)"),
    *("s.row = np.array([1, 2]); s.a = (s.row * 2)[1]", "Box.n += 1; s.b = Box.n"),
]
STARTS = [
    "s.other = s.row",
    "s.grid = [[K]] * 2",
    "s.row = START",
    "s.row = row = [0, 0]; row[1] = K",
]
SOURCE = """
START = [1, 2]
class Box: n = 0
def reset(s):
    s.a, s.b, s.c = K, K, K
    s.row, s.other, s.pair, s.grid = [K, K], [K, K], (K, K), [[K], [K]]
    {start}
def act(s, outputs, settings):
    {step}
"""


class Knobs(mw.Settings):
    flag: bool = mw.setting(True, "A truth value.")
    count: int = mw.setting(3, "A whole number.")
    rate: float = mw.setting(0.1, "A float.")


def source_of(rng):
    def filled(text, depth):
        def part(match):
            if match[0] == "K" or (match[0] == "E" and rng.random() < 0.15):
                return f"({rng.choice(LARGE if rng.random() < 0.03 else SMALL)})"
            if match[0] == "C":
                return filled(rng.choice(CONDITIONS[: 7 if depth else 5]), max(depth - 1, 0))
            deeper = depth and rng.random() < 0.8
            return filled(rng.choice(EXPRESSIONS if deeper else NUMBERS + GIVEN), max(depth - 1, 0))

        return re.sub(r"\b[KEC]\b", part, text)

    step = [rng.choice(RISKY if rng.random() < 0.03 else STATEMENTS) for _ in range(5)]
    start = rng.choice(STARTS) if rng.random() < 0.12 else "pass"
    return filled(SOURCE.format(start=start, step="\n    ".join(step)), 2)


def number(value):
    """An OverflowError if it does not fit."""
    if isinstance(value, bool | np.bool_):
        return np.bool_(value)
    return np.float32(value) if isinstance(value, float | np.floating) else np.int32(int(value))


def alike(*values):
    """Truth values count as 0 and 1, and a whole number becomes a float where it meets one."""
    fractional = any(isinstance(each, float | np.floating) for each in values)
    return [np.float32(each) if fractional else np.int32(int(each)) for each in values]


def ordinary(*values):
    return not any(isinstance(each, np.generic) for each in values)


def applied(name, *values):
    function = getattr(operator, name)
    logical = name in ("and_", "or_", "invert") and all(type(v) in (bool, np.bool_) for v in values)
    if ordinary(*values) or logical or isinstance(values[0], list | tuple):
        return function(*values)
    values = list(map(np.float32, values)) if name == "truediv" else alike(*values)
    if values[0].dtype == np.int32 and name in ("add", "sub", "mul", "neg", "abs", "pow"):
        return number(function(*map(int, values)))
    if name == "floordiv" and values[0].dtype == np.int32 and values[1]:
        return number(int(values[0]) // int(values[1]))
    return values[0] * values[0] if name == "pow" else function(*values)


def where(condition, a, b):
    if ordinary(condition, a, b):
        return np.where(condition, a, b).item()
    truths = all(isinstance(each, bool | np.bool_) for each in (a, b))
    return (np.bool_([a, b]) if truths else alike(a, b))[0 if condition else 1]


def to_int(x):
    if isinstance(x, float | np.floating):
        whole = 0 if x != x else int(min(max(float(x), -(2**31)), 2**31 - 128))
    else:
        whole = int(x)
    return whole if ordinary(x) else number(whole)


def floor(x):
    if isinstance(x, float | np.floating):
        return np.floor(x).item() if ordinary(x) else np.floor(x)
    return int(x) if ordinary(x) else np.int32(x)


class Table:
    def __init__(self, items):
        self.items = alike(*items)

    def __getitem__(self, index):
        at = to_int(index) + 3 * (index < 0 and np.floor(float(index)) == index)
        return self.items[min(max(at, 0), 2)]


class OnNumpy(ast.NodeTransformer):
    """Each operator becomes a call of `applied`; nothing else changes."""

    def call(self, sign, *operands):
        name = type(sign).__name__.lower()
        other = {"mult": "mul", "div": "truediv", "bitand": "and_", "bitor": "or_", "usub": "neg"}
        name = (other | {"gte": "ge"}).get(name, name)
        text = ", ".join(ast.unparse(self.visit(each)) for each in operands)
        return ast.parse(f"applied({name!r}, {text})", mode="eval").body

    def visit_BinOp(self, node):
        return self.call(node.op, node.left, node.right)

    def visit_UnaryOp(self, node):
        return self.call(node.op, node.operand)

    def visit_Compare(self, node):
        return self.call(node.ops[0], node.left, *node.comparators)

    def visit_AugAssign(self, node):
        return ast.Assign([node.target], self.call(node.op, node.target, node.value), lineno=0)


class State:
    def __setattr__(self, name, value):
        vars(self)[name] = value if isinstance(value, list | tuple | np.ndarray) else number(value)


def stored(new, old):
    """What has been a float stays one. Any list that needs no such change keeps its aliases."""
    if not isinstance(new, list | tuple):
        return np.float32(number(new)) if isinstance(old, np.floating) else number(new)
    items = [stored(*pair) for pair in zip(new, old, strict=True)]
    kinds = [[isinstance(each, float | np.floating) for each in side] for side in (new, items)]
    if isinstance(new, tuple) or kinds[0] != kinds[1]:
        return type(new)(items)
    new[:] = items
    return new


def copied(tree):
    return type(tree)(map(copied, tree)) if isinstance(tree, list | tuple) else tree


def agree(got, wanted):
    """Signed zeros differ. A compiled field that will hold a float shows one from the start."""
    if isinstance(wanted, list | tuple):
        return (
            type(got) is type(wanted) and len(got) == len(wanted) and all(map(agree, got, wanted))
        )
    return repr(float(got)) == repr(float(np.float32(wanted) if type(got) is float else wanted))


def fields_of(s):
    return [copied(getattr(s, name)) for name in ["a", "b", "c", "row", "other", "pair", "grid"]]


def in_python(source, settings, actions):
    """The fields after each step, for as long as the program has a meaning in 32 bits."""

    def total(items, start):
        for item in items:
            start = applied("add", start, item)
        return start

    def minimum(a, b):
        return min(a, b) if ordinary(a, b) else min(alike(a, b))

    names = {"np": np, "applied": applied, "abs": lambda x: applied("abs", x), "sum": total}
    names["lanes"] = SimpleNamespace(
        where=where, minimum=minimum, floor=floor, to_int=to_int, table=Table
    )
    exec(ast.unparse(OnNumpy().visit(ast.parse(source))), names)
    s, states = State(), []
    settings = SimpleNamespace(**settings | {"flag": np.bool_(settings["flag"])})
    try:
        names["reset"](s)
        vars(s).update({name: stored(field, field) for name, field in vars(s).items()})
        for step, action in enumerate(np.float32(actions)):
            s.steps, before = step, {name: copied(field) for name, field in vars(s).items()}
            with np.errstate(all="ignore"):
                names["act"](s, tuple(action), settings)
            vars(s).update(
                {n: stored(getattr(s, n), old) for n, old in before.items() if n != "steps"}
            )
            states.append(fields_of(s))
    except (ArithmeticError, AttributeError, TypeError, ValueError):
        pass
    return states


def is_accepted(seed, folder, debug):
    """Every state that the world gives must be Python's. Otherwise it must name a line."""
    rng, path = random.Random(seed), folder / f"world{seed}.py"
    path.write_text(source := source_of(rng))
    settings = {"flag": rng.random() < 0.5, "count": rng.randint(-3, 3), "rate": rng.random()}
    actions = [[rng.choice([0, 1, rng.uniform(-3, 3)]) for _ in "xy"] for _ in range(STEPS)]
    wanted, got = in_python(source, settings, actions), []
    names = runpy.run_path(str(path), {"lanes": lanes, "np": np})
    world = mw.World(
        names["reset"],
        lambda s: 0,
        names["act"],
        lambda s: 0,
        outputs=2,
        steps=STEPS,
        settings=Knobs,
    )
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            episode = world.compiled(settings).start(debug=debug)
            while not episode.over:
                episode.step(actions[episode.steps])
                got += [] if warned else [fields_of(episode.state)]
            assert episode.result.viable == (not warned), source
        except mw.InputError as error:
            assert re.match(rf"{path.name}, line \d+ `", str(error)), source
        except (ArithmeticError, ValueError):  # Python's own, on constants
            assert wanted == [], source
    assert all(each.filename == str(path) for each in warned), source
    assert agree(got, wanted[: len(got)]), source
    return len(got) == STEPS
