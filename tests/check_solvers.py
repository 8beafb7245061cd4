"""Check that every maze and level in some folders is solved by the controller that it names."""

import json
import sys
from pathlib import Path

import numpy as np

import manyways as mw
from manyways import asteroids, maze

count = 0
for folder in map(Path, sys.argv[1:]):
    for path in [*folder.glob("mazes/*.json"), *folder.glob("levels/*.json")]:
        content = json.loads(path.read_text())
        solver = mw.load(folder / content["solved_by"])
        if "rocks" in content:
            assert asteroids.play([solver], [asteroids.load_level(path)]).cleared.all(), path
        else:
            trial = maze.navigate(solver, maze.load(path))
            assert trial.solved, path
            assert np.allclose(trial.path, content["path"], atol=0.006), path
        count += 1
print(count)
