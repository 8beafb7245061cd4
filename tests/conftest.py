import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import manyways as mw

ROOT = Path(__file__).parent.parent
ORACLES = ROOT.parent / "shared" / "oracles"

# The first example of a property may wait for a kernel to compile.
settings.register_profile(
    "quick",
    deadline=None,
    derandomize=True,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# Settings under which each preset takes about a second.
_SEEDS = {"bootstrap.agents": 4, "bootstrap.population": 100}
_MAZES = _SEEDS | {
    "bootstrap.mazes": 2,
    "measure_every": 10,
    "agents.capacity": 40,
    "mazes.capacity": 10,
}
SMALL = {
    "mcc": _MAZES | {"batches": 30, "seed_walls": 3},
    "mcc-control": _MAZES | {"batches": 30, "seed_walls": 3},
    "mcc-expanding": _MAZES | {"batches": 30, "side": 6, "seed_waypoints": 1},
    "mcc-winding": _MAZES | {"batches": 30, "width": 5, "height": 4, "rungs": 3},
    "mcc-asteroids": (
        _SEEDS
        | {
            "batches": 30,
            "bootstrap.levels": 2,
            "measure_every": 10,
            "agents.capacity": 30,
            "levels.capacity": 8,
        }
    ),
    "asteroids": {
        "generations": 6,
        "population": 20,
        "games": 4,
        "validation_games": 4,
        "held_out_games": 5,
    },
    "pilots": {
        "generations": 6,
        "population": 20,
        "training.steps": 300,
        "validation_games": 4,
        "held_out_games": 5,
    },
    "maze-novelty": {"generations": 6, "population": 70},
    "grid": {
        "generations": 6,
        "population": 21,
        "episodes": 8,
        "keep_every": 2,
        "validation_episodes": 8,
        "held_out_episodes": 4,
        "test_episodes": 1,
    },
    "mcc-gym": {
        "batches": 6,
        "measure_every": 5,
        "env": "Pendulum-v1",
        "vary": {"g": [1.0, 10.0, 20.0]},
        "goal": -150,
        "max_steps": 15,
        "render": False,
        "held_out_episodes": 1,
        "bootstrap.agents": 2,
        "bootstrap.population": 10,
        "agents.capacity": 10,
        "tasks.capacity": 6,
    },
    "gym": {
        "generations": 4,
        "population": 10,
        "stop_when_solved": False,
        "validation_episodes": 2,
        "held_out_episodes": 3,
        "max_steps": 60,
    },
}


def oracle_path(name):
    if not ORACLES.is_dir():
        pytest.skip("the outside answers in ../shared/oracles are not here")
    return ORACLES / name


def oracle(name):
    return json.loads(oracle_path(name).read_text())


def command(*arguments):
    return [sys.executable, "-m", "manyways", *map(str, arguments)]


def manyways(*arguments, cwd=None):
    return subprocess.run(command(*arguments), cwd=cwd, capture_output=True, text=True, timeout=600)


def options(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }


def differences(one, other):
    one, other = contents(one), contents(other)
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """A finished small run of a preset. Tests must copy it before they change it."""
    folders = {}

    def folder(preset):
        if preset not in folders:
            out = tmp_path_factory.mktemp(preset)
            folders[preset] = mw.run(
                preset, SMALL[preset], seed=1, out=out, threads=1, progress=False
            ).folder
        return folders[preset]

    return folder
