"""Try every assignment to and into the public attributes of public objects, and then use them.

An edit may be refused, or make a later call raise. If it is taken, the object must still do what
its saved file does. Each edit is printed first, so that a crash has a name; faults go to stderr.
"""

import copy
import inspect
import pickle
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import manyways as mw
from manyways import asteroids, maze
from manyways.maze.formats.files import OUR_MAZE

CASES = np.random.default_rng(0).random((4, 10))
DEPTH = 2  # an attribute's own attributes are edited too


class Subject(NamedTuple):
    make: Callable
    use: Callable  # gives numbers
    stored: Callable = lambda subject, path: pickle.loads(pickle.dumps(subject))


def new_networks(inputs=10, outputs=2, count=6):
    return mw.Search(inputs, outputs, population=count, recurrent=True).ask()


crowd = cache(new_networks)


def new_maze():
    return maze.Maze.from_genes([(0.5, 0.2, True)], side=3, steps=100)


def new_level():
    return asteroids.Level([(1, 0.6, 0.5, 0, 0), (0, 0.2, 0.3, 0.001, 0)])


def new_search():
    search = mw.Search(10, 2, population=8, novelty=0.5)
    advance(search)
    return search


def new_novelty():
    novelty = mw.Novelty()
    novelty(CASES)
    return novelty


def advance(search):
    outputs = search.ask()(CASES)[:, 0]
    search.tell(outputs[:, 0], behaviors=outputs)
    return np.append(search.ask()(CASES), search.best.copy()(CASES[0]))


def drive(course, robot=None):
    return maze.explore(crowd(), course, 1, robot)[1]


def fly(start, rules=None):
    return asteroids.play(crowd(12, 4), [start], 1, rules or {"timer": 50}).steps


def stepped(world, outputs):
    world = copy.copy(world)
    for _ in range(30):
        world.step(outputs)
    return world.inputs


def through(save, load):
    def stored(subject, path):
        save(subject, path)
        return load(path)

    return stored


MAZE = drive, through(maze.save, maze.load)


def judged(simulator):
    return (
        simulator.criterion().function(crowd(), [new_maze()], np.array([[0, 0], [1, 0]]), 0).steps
    )


SUBJECTS = {
    "Network": Subject(
        lambda: new_networks()[0].described(domain="maze", settings={"max_turn": 9}),
        lambda network: np.append(
            maze.navigate(network, new_maze()).path, network.copy()(CASES[0])
        ),
        through(mw.Network.save, mw.load),
    ),
    "Networks": Subject(
        new_networks,
        lambda networks: np.append(maze.explore(networks, new_maze())[1], networks(CASES)),
    ),
    "Search": Subject(new_search, advance, through(mw.Search.save, mw.Search.load)),
    "Novelty": Subject(new_novelty, lambda novelty: novelty(CASES / 2)),
    "Mutation": Subject(
        mw.Mutation, lambda mutate: mutate(crowd()[0], np.random.default_rng(0))(CASES[0])
    ),
    "Maze": Subject(lambda: maze.load(OUR_MAZE, 100), *MAZE),
    "MazeOnGrid": Subject(lambda: new_maze().changed(start=(48, 16)), *MAZE),
    "DividedMaze": Subject(new_maze, *MAZE),
    "ExpandingMaze": Subject(lambda: maze.ExpandingMaze([(0, 0, 0)], 4, [(1, 1, 1)], 99), *MAZE),
    "WindingMaze": Subject(
        lambda: maze.random_winding_maze(np.random.default_rng(0), 4, 3, 20), *MAZE
    ),
    "WindingMutation": Subject(
        maze.WindingMutation,
        lambda mutate: drive(mutate(SUBJECTS["WindingMaze"].make(), np.random.default_rng(0))),
    ),
    "MazeMutation": Subject(
        maze.MazeMutation, lambda mutate: drive(mutate(new_maze(), np.random.default_rng(0)))
    ),
    "ExpandingMutation": Subject(
        maze.ExpandingMutation,
        lambda mutate: drive(mutate(SUBJECTS["ExpandingMaze"].make(), np.random.default_rng(0))),
    ),
    "Legend": Subject(maze.Legend, lambda legend: drive(maze.load(OUR_MAZE, 100, **dict(legend)))),
    "Robustness": Subject(
        lambda: maze.Robustness(starts=2), lambda robust: judged(maze.Simulator(robust=robust))
    ),
    "Simulator": Subject(maze.Simulator, judged),
    "LevelMutation": Subject(
        asteroids.LevelMutation,
        lambda each: fly(each.mutate(new_level(), np.random.default_rng(0), asteroids.Rules())),
    ),
    "Robot": Subject(maze.Robot, lambda robot: drive(new_maze(), robot)),
    "Walk": Subject(lambda: maze.Walk(new_maze()), lambda walk: stepped(walk, (0.4, 1))),
    "Trial": Subject(
        lambda: maze.navigate(crowd()[0], new_maze()),
        lambda trial: [
            maze.diversity([trial.path, CASES[:, :2]]),
            *maze.draw(new_maze(), trial).bounds,
        ],
    ),
    "Rules": Subject(lambda: asteroids.Rules(timer=50), lambda rules: fly(0, rules)),
    "Level": Subject(new_level, fly, through(asteroids.Level.save, asteroids.load_level)),
    "Game": Subject(lambda: asteroids.Game(new_level()), lambda game: stepped(game, (0, 0, 0, 1))),
    "Games": Subject(
        lambda: asteroids.play(crowd(12, 4), [new_level()]), lambda games: games.scores
    ),
}


def attributes(subject, route=()):
    """The route to each public attribute that is not a method, and its value."""
    for name in dir(subject):
        if name.startswith(("_", "model_")) or inspect.isroutine(value := getattr(subject, name)):
            continue
        yield (*route, name), value
        if len(route) + 1 < DEPTH and type(value).__module__.startswith("manyways"):
            yield from attributes(value, (*route, name))


def replacements(value):
    if isinstance(value, np.ndarray):
        return [np.zeros_like(value), value[:1].copy() if value.ndim else None]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [value + 1, -5000, 5000]
    if type(value) is tuple:
        return [(-5000,) * len(value)]
    return [None]


def edits(value):
    """Each has a name, and a function of the attribute's owner and name."""
    for other in replacements(value):
        yield f"= {other!r:.20}", lambda owner, name, other=other: setattr(owner, name, other)
    if isinstance(value, np.ndarray):
        for filler in (0, 30_000):
            yield (
                f"[...] = {filler}",
                lambda owner, name, filler=filler: fill(getattr(owner, name), filler),
            )
    if isinstance(value, list | dict):
        yield ".clear()", lambda owner, name: getattr(owner, name).clear()
    if isinstance(value, dict) and "settings" in value:
        yield "settings", lambda owner, name: getattr(owner, name)["settings"].update(max_turn=1)


def fill(array, filler):
    """As someone would who has met NumPy's refusal before."""
    array.setflags(write=True)
    array[...] = np.array(filler).astype(array.dtype)


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except Exception as error:
        return error


def fault(subject, route, edit, used, path):
    """What is wrong after an edit, if anything."""
    owner = edited = subject.make()
    if used:  # its caches are then full
        subject.use(edited)
    for name in route[:-1]:
        owner = getattr(owner, name)
    if isinstance(outcome(edit, owner, route[-1]), Exception):
        return None
    stored = outcome(subject.stored, edited, path)
    result = outcome(subject.use, edited)
    if isinstance(result, Exception):
        return None
    if isinstance(stored, Exception):
        return f"it runs, but is not stored and read again: {stored!r}"
    return None if np.array_equal(result, outcome(subject.use, stored)) else "its file differs"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for kind, subject in SUBJECTS.items():
        subject.use(subject.stored(subject.make(), Path(sys.argv[1], kind)))
        for route, value in attributes(subject.make()):
            for label, edit in edits(value):
                print(name := f"{kind} {'.'.join(route)} {' '.join(label.split())}", flush=True)
                for used in (False, True):
                    if wrong := fault(subject, route, edit, used, Path(sys.argv[1], kind)):
                        print(f"{name}: {wrong}", file=sys.stderr)
