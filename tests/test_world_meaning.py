"""A world means what its Python means, compiled and in debug, or names the line that it refuses."""

import runpy

import numpy as np
import pytest
from random_worlds import is_accepted

import manyways as mw
from manyways import lanes

NOBODY = mw.Search(1, 1).ask()[:1]
TASK = {"fuel": 5, "row": [1, 2, 3, 4]}
SOURCE = """\
import collections, functools, itertools, random, types
{before}
def reset(s):
    s.x = 0
    {reset}
def act(s, outputs, task, settings):
    {act}
"""


class Deeper(mw.Settings):
    fly: bool = mw.setting(False, "A truth value in a section.")


class Cheats(mw.Settings):
    safe: bool = mw.setting(True, "A truth value.")
    deeper: Deeper = Deeper()


def world_of(folder, before, reset, act):
    """It takes three steps, and scores `s.x`."""
    (path := folder / "game.py").write_text(SOURCE.format(before=before, reset=reset, act=act))
    names = runpy.run_path(str(path), {"lanes": lanes, "np": np})
    return mw.World(
        names["reset"],
        lambda s: 0,
        names["act"],
        lambda s: s.x,
        outputs=1,
        steps=3,
        settings=Cheats,
    )


def played(world, debug):
    episode = world.start(0, TASK, debug)
    while not episode.over:
        episode.step([0.5])
    return episode.result


@pytest.mark.parametrize(
    ("before", "reset", "act", "score"),
    [
        ("", "s.row = row = [0, 0]; row[1] = 5", "s.x = s.row[1]", 5),
        ("", "s.a = s.b = [1, 2]", "s.a = [s.a[0] + 1, 0]; s.x = 10 * s.a[0] + s.b[0]", 41),
        ("", "s.row = [1]", "row = s.row; s.row = row; row[0] *= 2; s.x = s.row[0]", 8),
        (
            "",
            "s.at = (1, 2)",
            "s.at = s.at[1:] + (s.x,); s.x += s.at[0] + (type(s.at) is tuple)",
            8,
        ),
        ("P = collections.namedtuple('P', 'x y')", "s.p = P(1, 2)", "s.x += s.p.y", 6),
        ("", "", "s.x += lanes.where(~settings.safe, 1, 0) + 10 * ~settings.deeper.fly", 30),
        (
            "",
            "",
            "s.x += 0.1 * s.steps + ~(0.5 < s.steps) + (True + (s.steps > 9))",
            np.float32(4.3),
        ),
        ("", "s.x = -0.3", "s.x = lanes.table([10, 20, 30])[s.x - 30 * (s.steps > 0)]", 10),
        ("", "s.best = 10**9", "s.best = lanes.minimum(s.best, 2.5); s.x = s.best", 2.5),
        (
            "",
            "s.v = 0",
            "s.x += lanes.atan2(-s.v, -1) * (s.steps == 0); s.v += 0.5",
            np.float32(np.pi),
        ),
        ("f = functools.lru_cache(2)(abs)", "", "s.x += sum(map(f, range(4)))", 18),
        ("known = {}", "", "s.x += known.setdefault('once', 2)", 6),
        ("", "", "s.x += random.Random(1).randrange(4, 5)", 12),
    ],
)
def test_it_means_what_python_does(before, reset, act, score, tmp_path):
    world = world_of(tmp_path, before, reset, act)
    assert played(world, True).score == played(world, False).score == pytest.approx(score, 1e-6)


OUTSIDE = "outside the state"
CLOSURE = (
    "def counter(n=0):\n def count():\n  nonlocal n\n  n += 1\n return count\ncount = counter()"
)


@pytest.mark.parametrize(
    ("before", "reset", "act", "line", "fix"),
    [
        ("", "s.at = np.zeros(2)", "", "s.at = np", "make a list"),
        ("", "s.at = [1, map(abs, [2])]", "", "s.at = [", "make a list"),
        ("", "s.at = [0, 0]", "s.at = task['row'][:2]", "s.at = task", "make a list"),
        ("", "", "s.x = (task['row'][:2] + task['row'][2:])[0]", "s.x = (", "item by item"),
        ("", "", "return task['row'] == [1, 2, 3, 4]", "return", "item by item"),
        ("", "", "task['fuel'] -= 1", "task[", "only be read"),
        ("", "s.at = (0, 0)", "return s.at == (2, 0)", "return", "item by item"),
        ("", "s.at = (0, 0)", "s.at = [1, 2]", "def act", "a list or a tuple"),
        ("", "s.a = s.b = [0, 0]", "s.a[0] += 1", "s.a[0]", "two places"),
        ("", "s.grid = [[0] * 2] * 2", "s.grid[0][1] = 1", "s.grid[0]", "two places"),
        ("", "s.a, s.b, s.c = [0], [0], [0]", "s.c[0] = 1; s.c, s.b = s.b, s.a", "s.c[0]", "two"),
        ("START = [0, 0]", "s.at = START", "s.at[0] += 1", "s.at[0]", "two places"),
        ("class car: fuel = 0", "car.fuel = 9", "car.fuel -= 1", "car.fuel", OUTSIDE),
        ("n = 0", "", "global n; n += 1; s.x = n > 100", "global n", OUTSIDE),
        ("car = types.SimpleNamespace(x=0)", "", "car.x = s.x", "car.x = s.x", OUTSIDE),
        ("def note(log=[]): log.append(1)", "", "note()", "def note", OUTSIDE),
        (CLOSURE, "", "count()", "n += 1", OUTSIDE),
        ("box = functools.cache(lambda: [0])", "", "box()[0] += 1", "box()", OUTSIDE),
        ("seen = np.zeros(3)", "", "seen[0] += 1", "seen[0]", OUTSIDE),
        ("push = collections.deque().append", "", "push(1)", "push(1)", OUTSIDE),
        ("rng = np.random.default_rng(0)", "", "s.x += rng.random() > 0.999", "s.x +=", OUTSIDE),
        ("waves = itertools.cycle([1, 1, 1, 2])", "", "s.x += next(waves)", "def act", OUTSIDE),
        ("first = [1]", "", "s.x += first[0]; first[0] = 0", "s.x +=", "called again"),
        ("", "s.y = random.random()", "", "s.y =", "called again"),
        ("", "", "s.x += 3_000_000_000", "s.x +=", "as a float"),
        ("", "s.far = 2**31", "", "s.far", "as a float"),
        ("", "", "s.x = lanes.table([1, 2**31])[s.steps]", "s.x = lanes", "as a float"),
        ("SAFE = True", "", "s.x += lanes.where(~SAFE, 1, 0)", "s.x +=", "write not for ~"),
        ("SAFE = True", "", "return (s.x > 5) | ~SAFE", "return", "write not for ~"),
        ("", "", "s.x += settings.safe is True", "s.x +=", "the condition itself"),
    ],
)
def test_what_it_cannot_mean_is_refused_with_its_line(before, reset, act, line, fix, tmp_path):
    with pytest.raises(mw.InputError, match=r"game.py, line \d+ `") as caught:
        world_of(tmp_path, before, reset, act or "pass").start(0, TASK)
    assert str(caught.value).partition("`")[2].startswith(line) and fix in str(caught.value)


@pytest.mark.parametrize(
    ("before", "reset", "act", "score"),
    [
        ("class car: fuel = 0", "car.fuel = 9", "car.fuel -= 1; s.x = car.fuel", 6),
        ("", "s.at = (0, 0)", "s.at = s.at[0] + 1, 0; s.x += 1; return s.at == (2, 0)", 2),
        ("", "s.r = 5001", "s.x += s.r * s.r % 2 * (s.steps == 0); s.r += 0.5", 1),
    ],
)
def test_debug_means_pythons_where_it_runs_more(before, reset, act, score, tmp_path):
    assert played(world_of(tmp_path, before, reset, act), True).score == score


def test_debug_too_refuses_to_change_a_global_list_that_the_state_holds(tmp_path):
    world = world_of(tmp_path, "START = [0]", "s.at = START", "START[0] += 1; s.x = s.at[0]")
    with pytest.raises(mw.InputError, match=r"game.py, line 6 .* two places"):
        played(world, True)


def test_an_overflow_names_its_line_and_ends_only_its_own_episode(tmp_path):
    act = "s.x += lanes.where(s.lucky, 1, 10**9)"
    world = world_of(tmp_path, "", "s.lucky = lanes.random() < 0.5", act).compiled()
    lucky = np.array([world.start(seed, TASK).state.lucky for seed in range(8)])
    with pytest.warns(RuntimeWarning, match="outgrew 32 bits") as warned:
        result = world.play(NOBODY, range(8), TASK)
    assert [(each.filename, each.lineno) for each in warned] == [(str(tmp_path / "game.py"), 7)]
    assert 0 < lucky.sum() < 8 and (result.viable == lucky).all()
    assert (result.score[0, lucky] == 3).all() and np.isnan(result.score[0, ~lucky]).all()
    for debug in (False, True):
        with pytest.warns(RuntimeWarning, match="outgrew 32 bits"):
            assert world.states(NOBODY[0], lucky.argmin(), TASK, debug)[-1].steps == 3


def test_a_whole_field_that_becomes_a_float_is_never_rounded_in_silence(tmp_path):
    world = world_of(tmp_path, "", "s.r = 5001", "s.x += s.r * s.r % 2; s.r += 0.5")
    with pytest.warns(RuntimeWarning, match="start it as a float"):
        assert not played(world, False).viable


@pytest.mark.parametrize(("debug", "count"), [(True, 100), (False, 12)])
def test_random_programs_mean_what_they_do_on_numpys_numbers(debug, count, tmp_path):
    assert sum(is_accepted(seed, tmp_path, debug) for seed in range(count)) > count / 2
