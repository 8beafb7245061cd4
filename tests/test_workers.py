"""A plain function on several processes gives the results of one."""

import os
import pickle
import random
import sys
import threading
import time
from contextlib import closing
from functools import partial
from importlib import import_module
from textwrap import dedent

import cloudpickle
import pytest

import manyways as mw
from manyways.workers import sharing
from manyways.workers.executor import Failure
from manyways.workers.pickling import Sender, portable, referring
from manyways.workers.processes import Processes
from manyways.workers.sharing import Workers


@pytest.fixture(scope="module")
def worker():
    with closing(Processes(1)) as executor:
        yield executor


@pytest.fixture
def there(worker):
    """What a function of a job gives in another process."""

    def result(function, job=None):
        jobs = referring([job], (sender := Sender()).known)
        worker.submit(None, partial(sharing._work, jobs), sender.portable(function))
        ((_, outcome),) = worker.finished(120)
        return (
            outcome
            if isinstance(outcome, Failure)
            else sharing.referred(outcome[0], sender.known)[0]
        )

    return result


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes and imports one, by default in a folder of the user's own."""
    before = set(sys.modules)

    def imported(name, text, folder="own"):
        path = tmp_path / folder / f"{name.replace('.', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        monkeypatch.syspath_prepend(tmp_path / folder)
        return import_module(name)

    yield imported
    for name in set(sys.modules) - before:
        if str(tmp_path) in repr(sys.modules[name]):
            del sys.modules[name]


GAMES = {
    "a module and its functions share globals": """
        import game
        def get(): return LEVEL
        def play(_):
            game.LEVEL += 1
            return get() - 1
    """,
    "closures share cells": """
        def make():
            held = 0
            def put():
                nonlocal held
                held = LEVEL
            return lambda _: put() or held
        play = make()
    """,
    "named in text": """
        import pkgutil
        def play(_): return pkgutil.resolve_name("game:LEVEL")
    """,
    "found in globals()": "def play(_): return globals()['LEV' + 'EL']",
    "a lock, a cache and an idle file": """
        import functools, os, threading, game
        LOCK, LOG = threading.Lock(), open(os.devnull, "w")
        @functools.cache
        def level(): return game.LEVEL
        def play(_):
            with LOCK: return level()
    """,
    "dataclasses, enums and properties": """
        import abc, collections, dataclasses, enum
        Mode, Pair = enum.Enum("Mode", "EASY HARD"), collections.namedtuple("Pair", "a b")
        class Base(abc.ABC):
            @property
            def level(self): return LEVEL
        @dataclasses.dataclass(frozen=True)
        class Car(Base):
            pair: Pair = Pair(Mode.HARD, 0)
            @property
            def level(self): return super().level * (self.pair.a is Mode.HARD)
        def play(_): return dataclasses.replace(Car()).level
    """,
    "generic types": """
        import typing
        T, Level = typing.TypeVar("T"), typing.NewType("Level", int)
        class Box(typing.Generic[T]):
            def get(self, item: T) -> T | None: return Level(item)
        def play(_): return Box[int]().get(LEVEL)
    """,
    "a submodule": """
        import xml.dom.minicompat
        def play(_): return len(xml.dom.minicompat.NodeList(range(LEVEL)))
    """,
    "the shared generator": """
        import random
        from random import randrange
        def play(_):
            random.seed(1)
            return LEVEL * (randrange(10**9) == random.Random(1).randrange(10**9))
    """,
}


@pytest.mark.parametrize("case", GAMES)
def test_a_modules_code_means_the_same_in_a_worker(case, module, there):
    game = module("game", dedent(GAMES[case]) + "\nLEVEL = 1")
    for game.LEVEL in (7, 8):
        assert there(game.play) == game.LEVEL


def test_a_function_may_call_compiled_code_that_imports(module, there):
    game = module("game", "import time\ndef play(_): return time.strptime('7', '%d').tm_mday")
    assert there(game.play) == 7


def test_a_package_with_no_init_and_relative_imports(module, there):
    rules = module("kit.rules", "LEVEL = 1")
    game = module("kit.game", "def play(_):\n from .rules import LEVEL\n return LEVEL")
    rules.LEVEL = 7
    assert there(game.play) == 7


def test_tasks_and_results_may_be_of_a_users_classes(module, there):
    game = module("game", "class Task:\n size = 1\n def grown(self): return Task(), self.size")
    game.Task.size, method = 7, game.Task.grown
    task, size = there(lambda task: task.grown(), game.Task())
    assert (type(task), size, game.Task.grown) == (game.Task, 7, method)


def test_a_variable_of_the_environment_goes_if_code_names_it(there, monkeypatch):
    monkeypatch.setenv("TOY_LEVEL", "7")
    monkeypatch.setenv("TOY_SECRET", "xyzzy")
    assert there(lambda _: os.environ["TOY_LEVEL"]) == "7"
    assert b"xyzzy" not in portable(lambda: os.environ["TOY_LEVEL"])


def test_what_a_script_set_in_gymnasium_is_set_and_then_unset(there, monkeypatch):
    gymnasium = pytest.importorskip("gymnasium")
    from gymnasium.envs.classic_control import pendulum

    def play(_):
        env = gymnasium.make("Pendulum-v1")
        start, _ = env.reset(seed=0)
        return start.tolist(), env.step([1.0])[1], env.spec.max_episode_steps, env.metadata

    usual = pickle.loads(pickle.dumps(play(None)))
    with monkeypatch.context() as patch:
        patch.setattr(pendulum, "DEFAULT_X", 0.1)
        patch.setattr(pendulum, "angle_normalize", lambda angle: 7.0)
        patch.setattr(gymnasium.spec("Pendulum-v1"), "max_episode_steps", 7)
        patch.setitem(pendulum.PendulumEnv.metadata, "render_fps", 7)
        assert there(play) == play(None)
        assert all(one != other for one, other in zip(play(None), usual, strict=True))
    assert there(play) == usual


def test_an_environment_keeps_what_was_set_after_it_was_made(module, there):
    pytest.importorskip("gymnasium")
    text = """
        from gymnasium.utils import EzPickle
        class Env(EzPickle):
            def __init__(self):
                EzPickle.__init__(self)
                self.gravity = 1
    """
    env = module("game", text).Env()
    env.gravity = 7
    assert there(lambda _: env.gravity) == 7


def test_only_what_code_reaches_is_sent_and_only_a_change_anew(module):
    game = module("game", "LEVEL, ROWS = 1, []\ndef play(_): return LEVEL\nclass Car: ...")
    module("tools", "NOTE = 'xyzzy'", folder="own-tools")
    cloudpickle.register_pickle_by_value(game)
    try:
        sender, value = Sender(), (game.play, game.Car)
        first = [sender.portable(value) for _ in range(2)][-1]
        assert "game" in cloudpickle.list_registry_pickle_by_value()
    finally:
        cloudpickle.unregister_pickle_by_value(game)
    game.ROWS.append(1)
    assert (b"xyzzy" in first, sender.portable(value) is first) == (False, True)
    game.LEVEL = 2
    assert sender.portable(value) is not first


def slow(function):
    return lambda job: time.sleep(0.001) or function(job)


def counting():
    calls = [0]

    def count(job):
        calls[0] += 1
        return calls[0] // 1000  # which a short trial would not see

    return count


def drawing():
    random.seed(0)
    return lambda job: random.random()


def holding():
    state = threading.local()
    state.level = 7
    return lambda job: state.level


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (counting, "changes a global or an attribute from one episode to the next"),
        (drawing, "gives other results in other processes"),
        (holding, "uses a _thread._local, which cannot be sent"),
    ],
)
def test_one_core_does_what_others_cannot_repeat(make, reason):
    log, results, function = [], [], slow(make())
    with closing(Workers(2, log.append)) as workers:
        while not log:
            results += workers.map(function, range(20))
    assert log[0].startswith(f"Using one core: the domain's function {reason}")
    assert results == list(map(make(), range(len(results))))


def shared(workers, last):
    """Map until a worker does the last job, and then with `last` in its place."""
    parent = os.getpid()

    def function(job):
        time.sleep(0.005)
        return last(parent) if job < 0 else job == 9 and os.getpid() != parent

    while not workers.map(function, range(10))[-1]:
        pass
    return workers.map(function, [*range(9), -1])


def test_an_error_in_a_worker_is_raised_here_and_a_crash_is_named():
    log = []
    with closing(Workers(2, log.append)) as workers, pytest.raises(KeyError, match=r"^\d+$"):
        shared(workers, lambda parent: {}[parent])
    with closing(Workers(2, log.append)) as workers, pytest.raises(mw.InputError, match="died"):
        shared(workers, lambda parent: os.getpid() == parent or os._exit(1))
    assert log == []


@pytest.mark.parametrize("hidden", [threading.local(), os])
def test_a_study_that_others_cannot_repeat_is_done_here(hidden, tmp_path, monkeypatch):
    from own_domain import Walk
    from toys import Listener

    class Secret(Walk):
        def step(self):
            self.place = getattr(hidden, "level", 1)
            return {"place": self.place}

    monkeypatch.setattr(hidden, "level", 7, raising=False)
    monkeypatch.setattr("manyways.report.study._Report.save", lambda *_: [])
    monkeypatch.setattr("manyways.report.study.data_uri", lambda _: "")
    done = mw.study(Secret, runs=2, workers=1, out=tmp_path, progress=(heard := Listener()))
    assert [run["place"] for run in done.result["runs"]] == [7, 7]
    assert sum(line.startswith("Using one core") for line in heard.lines) == 1
