"""One agent for all levels: an evolution strategy on random levels and their edits."""

from pathlib import Path

import manyways as mw
from manyways import grid

GRID = grid.world().domain(
    new_task=grid.random_level,
    mutate=grid.edit,
    tests={path.stem: path for path in sorted(Path(__file__).with_name("tests").glob("*.txt"))},
    baselines={"left wall": grid.WallFollower()},
    live=("mean_score", "share_solved"),
    presentation=mw.Presentation(
        task="level",
        title="Agents in grid mazes",
        about="An agent must walk from the green dot to the red one within 250 steps. It sees only"
        " the 5 x 5 cells before it. Its way is blue if it gets there, and orange if not.",
        metadata={"domain": "grid"},
        handed_out=1,
        traits=lambda level: {"walls": int(level["walls"][1:-1, 1:-1].sum())},
        load=grid.load,
    ),
    defaults={
        "curriculum": "frontier",
        "step_budget": 4_500_000_000,
        "population": 257,
        "episodes": 32,
        "layers": [16],
        "memory": 4,
        "output_activation": "identity",
        "keep_every": 100,
        "validation_episodes": 1000,
    },
)
