"""The built-in experiments by name, imported only when chosen, and studies."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Preset:
    about: str
    experiment: str
    settings: dict[str, Any] = field(default_factory=dict)


PRESETS = {
    "mcc": Preset(
        "Coevolve mazes and the agents that solve them, with species.", "manyways.maze.mcc:Mcc"
    ),
    "mcc-control": Preset(
        "The same with one plain queue a population: the paper's control.",
        "manyways.maze.mcc:Mcc",
        {"niches": "queue"},
    ),
    "asteroids": Preset(
        "Evolve Asteroids pilots on blended novelty and score.",
        "manyways.asteroids.blend:Asteroids",
    ),
    "mcc-expanding": Preset(
        "Mazes that grow without bound, under a resource limit.",
        "manyways.maze.expanding:MccExpanding",
    ),
    "mcc-asteroids": Preset(
        "Coevolve Asteroids levels and pilots that clear them.",
        "manyways.asteroids.mcc:MccAsteroids",
    ),
    "gym": Preset(
        "Evolve controllers for a Gymnasium environment.", "manyways.gym.evolve:GymSearch"
    ),
    "maze-novelty": Preset(
        "Novelty search in one deceptive maze, ours or yours.", "manyways.maze.novelty:MazeNovelty"
    ),
}

STUDIES = {
    "mcc-paper": "Study: the MCC paper's 20 runs with and without species.",
    "asteroids-paper": "Study: the Asteroids paper's 32 conditions of 40 runs, and its Table 1.",
}


def study_file(name: str) -> Path:
    return Path(__file__).with_name("studies") / f"{name.lower()}.toml"
