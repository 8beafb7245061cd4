"""What a world computes with: right against NumPy, and the same bits however it is run."""

import math

import numpy as np
import pytest
from scipy import stats

import manyways as mw
from manyways import lanes

RNG = np.random.default_rng(0)
EDGES = [0, -0.0, 1, -1, 0.5, -7, 33, 1e-40, 3e38, -(2.0**31), 2.0**31, np.inf, -np.inf, np.nan]
PAIRS = np.float32([*((a, b) for a in EDGES for b in EDGES), *RNG.normal(0, 8, (100, 2))])
ORDINARY = slice(len(EDGES) ** 2, None)
GRID = np.arange(12).reshape(3, 4) * 7
NOBODY = mw.Search(1, 1).ask()[:1]

# x and y are floats, and i and j whole. These give exactly what NumPy does for the same text.
EXACT = [
    *(f"i {sign} j" for sign in ["&", "|", "^", "<", ">=", "==", "%", "<<", ">>"]),
    *(f"(i >> 16) {sign} (j >> 17)" for sign in ["+", "-", "*", "//"]),  # these cannot overflow
    *("i // 3", "i % -4", "7 // j", "i // 0", "-5 >> j", "(i >> 17) ** 2"),
    *(f"x {sign} y" for sign in ["+", "-", "*", "/", "//", "%", "<", "<=", "!="]),
    *("-x", "abs(x)", "x**2", "1 / x", "np.float32(2) * x", "np.float32(2) < x", "floor(x)"),
    *("sqrt(x)", "clip(x, -1, 2)", "where(x > y, x, 3)", "~(x > 0) | (y > 0) & True"),
]
CLOSE = ["sin(x)", "cos(x)", "atan2(y, x)", "exp(x)", "log(x)", "tanh(x)", "hypot(x, y)", "sign(x)"]
CLOSE += ["x**-3", "abs(x) ** 0.5", "i / 4", "minimum(x, y)", "maximum(x, i)"]
OTHERS = ["to_int(x)", "table(GRID)[i, y]", "table([x, y, 5])[j]", "(x > y) - (x < y)"]
TEXTS = EXACT + CLOSE + OTHERS
NAMES = {name: getattr(lanes, name) for name in lanes.__all__} | {"np": np, "GRID": GRID}


def reset(s, task):
    s.values, s.draws = [0] * len(TEXTS), [lanes.random(), lanes.normal()]


def act(s, outputs, task):
    x, y = task[s.steps]
    names = NAMES | {"x": x, "y": y, "i": lanes.to_int(x), "j": lanes.to_int(y)}
    s.values = [eval(text, names) for text in TEXTS]
    s.draws = [lanes.random(), lanes.normal()]
    return s.steps + 1 >= lanes.length(task)


def finish(s):
    return mw.Result(0, s.draws, metrics=dict(zip(TEXTS, s.values, strict=True)))


WORLD = mw.World(reset, lambda s: 0, act, finish, outputs=1, steps=1000).compiled()


def bits(values):
    values = np.float32(values)
    return np.where(np.isnan(values), -1, values.view(np.int32)).tolist()


@pytest.fixture(scope="module")
def computed():
    states = WORLD.states(NOBODY[0], 0, PAIRS)[1:]
    return {text: np.array([s.values[at] for s in states]) for at, text in enumerate(TEXTS)}


def in_numpy(text, computed, dtype):
    x, y = PAIRS.astype(dtype).T
    whole = np.nan_to_num(PAIRS).clip(-(2**31), 2**31 - 128).astype(np.int32)
    with np.errstate(all="ignore"):
        return eval(text, vars(np) | {"np": np, "x": x, "y": y, "i": whole[:, 0], "j": whole[:, 1]})


def test_operators_give_numpys_bits(computed):
    for text in EXACT:
        wanted = in_numpy(text, computed, np.float32)
        same = bits(computed[text]) == bits(wanted)
        assert same if wanted.dtype.kind == "f" else np.array_equal(computed[text], wanted), text


def test_functions_are_accurate_and_keep_a_nan(computed):
    for text in CLOSE:
        wanted = in_numpy(text, computed, float)
        np.testing.assert_allclose(
            computed[text][ORDINARY], wanted[ORDINARY], 3e-6, 3e-6, True, text
        )
        assert "x" not in text or np.isnan(computed[text][np.isnan(PAIRS[:, 0])]).all(), text
    for text in ("exp(x)", "log(x)", "tanh(x)", "atan2(y, x)", "hypot(x, y)", "sign(x)"):
        normal = (np.float32(1e-40) != PAIRS).all(axis=1) & ~np.isnan(PAIRS).any(axis=1)
        wanted = in_numpy(text, computed, np.float32)[normal]
        np.testing.assert_allclose(computed[text][normal], wanted, 3e-6, 3e-7, err_msg=text)


def test_whole_numbers_saturate_and_indices_stay_inside(computed):
    i, j, y = (in_numpy(text, computed, float) for text in ("i", "j", "nan_to_num(y)"))

    def inside(index, size):
        from_end = (index < 0) & (index == np.floor(index))
        return np.where(from_end, index + size, index).clip(0, size - 1).astype(int)

    assert np.array_equal(computed["to_int(x)"], i)
    assert np.array_equal(computed["table(GRID)[i, y]"], GRID[inside(i, 3), inside(y, 4)])
    chosen = np.choose(inside(j, 3), [*PAIRS.T, 5])
    assert bits(computed["table([x, y, 5])[j]"]) == bits(chosen)
    assert set(computed["(x > y) - (x < y)"]) == {-1, 0, 1}


def test_vector_lanes_single_steps_and_plain_numbers_give_the_same_bits(computed):
    rows = np.float32(list(computed.values())).T
    for pair, row in zip(PAIRS, rows, strict=True):
        assert bits(np.ravel(list(WORLD.play(NOBODY, [0], [pair]).metrics.values()))) == bits(row)
    plain = WORLD.states(NOBODY[0], 0, PAIRS[::3], debug=True)[1:]
    assert [bits(state.values) for state in plain] == list(map(bits, rows[::3]))
    assert [s.draws for s in plain] == [s.draws for s in WORLD.states(NOBODY[0], 0, PAIRS[::3])[1:]]


def test_on_ordinary_numbers_they_give_ordinary_numbers():
    names = NAMES | {"x": 0.3, "y": -2.0, "i": 4}
    for text in [*CLOSE, "floor(y)", "clip(x, 0, 1)", "where(x > y, x, 3)", "sqrt(x)"]:
        assert eval(text, names) == eval(text, names | vars(np)), text
        assert type(eval(text, names)) in (int, float)
    assert (lanes.to_int(-2.7), lanes.to_int(math.nan), lanes.table(GRID)[9, -1]) == (-2, 0, 77)
    for index in [np.s_[1:, 2], np.s_[::-1, -1], np.s_[1, 3:0:-2], np.s_[2:1, 0]]:
        assert list(lanes.table(GRID)[index]) == GRID[index].tolist()
    assert [list(row) for row in lanes.table(GRID)[::2, 1:][::-1]] == GRID[::2, 1:][::-1].tolist()


def test_random_numbers_are_well_spread_over_seeds_steps_and_draws():
    seeds = [*range(2000), *(n << 32 for n in range(1, 2000)), 2**64 - 1]
    by_seed = WORLD.play(NOBODY, seeds, [[0, 0]]).behavior[0]
    by_step = np.array([s.draws for s in WORLD.states(NOBODY[0], 7, np.zeros((1000, 2)))])
    for uniform, normal in (by_seed.T, by_step.T):
        assert stats.kstest(uniform, "uniform").pvalue > 0.001
        assert stats.kstest(normal, "norm").pvalue > 0.001
        assert abs(np.corrcoef([uniform[1:], uniform[:-1], normal[1:]]) - np.eye(3)).max() < 0.12
