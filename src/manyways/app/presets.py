"""The built-in domains by name, imported only when chosen, and studies."""

import pkgutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyways.base.errors import InputError
from manyways.base.hints import hint

if TYPE_CHECKING:
    from manyways.domain.domain import Domain


@dataclass
class Preset:
    about: str
    domain: str
    defaults: dict[str, Any] = field(default_factory=dict)


PRESETS = {
    "mcc": Preset(
        "Coevolve mazes and the agents that solve them, with species.",
        "manyways.maze.presets.mcc:MCC",
    ),
    "mcc-control": Preset(
        "The same with one plain queue a population: the paper's control.",
        "manyways.maze.presets.mcc:MCC",
        {"niches": "queue"},
    ),
    "asteroids": Preset(
        "Evolve Asteroids pilots on blended novelty and score.",
        "manyways.asteroids.presets.blend:BLEND",
    ),
    "pilots": Preset(
        "Strong Asteroids pilots that fly in different ways, by radar and MAP-Elites.",
        "manyways.asteroids.presets.pilots:PILOTS",
    ),
    "mcc-expanding": Preset(
        "Families of mazes that grow without bound.",
        "manyways.maze.presets.expanding:EXPANDING",
    ),
    "mcc-winding": Preset(
        "Mazes whose routes get longer, with solvers that are robust.",
        "manyways.maze.presets.winding:WINDING",
    ),
    "mcc-asteroids": Preset(
        "Coevolve Asteroids levels and pilots that clear them.",
        "manyways.asteroids.presets.levels:LEVELS",
    ),
    "gym": Preset(
        "Evolve controllers for a Gymnasium environment.", "manyways.gym.presets.evolve:GYM"
    ),
    "mcc-gym": Preset(
        "Coevolve a Gymnasium environment's keywords and its controllers.",
        "manyways.gym.presets.coevolve:KEYWORDS",
    ),
    "grid": Preset(
        "One agent for mazes that it has never seen, as in JaxUED.", "manyways.grid.preset:GRID"
    ),
    "maze-novelty": Preset(
        "Novelty search in one deceptive maze, ours or yours.",
        "manyways.maze.presets.novelty:NOVELTY",
    ),
}

# By the domain that a controller's file names: what replays it, with tasks and then without.
REPLAYS = {
    "maze": ["manyways.maze.presets.any_maze:ANY_MAZE"],
    "asteroids": [PRESETS["mcc-asteroids"].domain, PRESETS["asteroids"].domain],
    "grid": [PRESETS["grid"].domain],
    "gym": [PRESETS["gym"].domain],
    "mcc-gym": [PRESETS["mcc-gym"].domain],
}

STUDIES = {
    "mcc-paper": "Study: the MCC paper's 20 runs with and without species.",
    "asteroids-paper": "Study: the Asteroids paper's 32 conditions of 40 runs, and its Table 1.",
    "selections": "Study: objective, novelty, blend, MAP-Elites and local competition in a maze.",
}


def preset(name: str) -> "Domain":
    """The domain of a preset, such as "mcc". Its `changed` gives one with parts of your own."""
    if not (known := PRESETS.get(key := str(name).strip().lower())):
        raise InputError(f"unknown preset {name!r}{hint(key, PRESETS)}")
    return pkgutil.resolve_name(known.domain).changed(defaults=known.defaults)


def study_file(name: str) -> Path:
    return Path(__file__).with_name("studies") / f"{name.lower()}.toml"
