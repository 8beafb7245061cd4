"""Drive our maze simulator from pyribs' MAP-Elites. It needs `pip install ribs`.

python examples/with_pyribs.py [MAZE_FILE]
"""

import sys

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler

import manyways as mw
from manyways import maze

LAYERS, WEIGHTS = (10, 2), (10 + 1) * 2
walls = [(0.3, 0.8, True), (0.5, 0.1, False), (0.6, 0.9, True)]
course = maze.load(sys.argv[1]) if sys.argv[1:] else maze.Maze.from_genes(walls, side=6)
corners = course.segments.reshape(-1, 2)

ranges = np.column_stack([corners.min(axis=0), corners.max(axis=0)])
archive = GridArchive(solution_dim=WEIGHTS, dims=(50, 50), ranges=ranges, seed=0)
emitter = IsoLineEmitter(archive, x0=np.zeros(WEIGHTS), iso_sigma=0.3, batch_size=500, seed=0)
scheduler = Scheduler(archive, [emitter])
for _ in range(100):
    steps, ends = maze.explore(mw.Networks.from_weights(scheduler.ask(), LAYERS), course)
    # Nearer the goal is better, and once there, sooner.
    left = np.linalg.norm(ends - course.goal, axis=1)
    scheduler.tell(np.where(steps > 0, course.steps - steps, -left), ends)

best = mw.Networks.from_weights([archive.best_elite["solution"]], LAYERS)[0]
best.save("pyribs-best.json")
trial = maze.navigate(best, course)
verdict = f"solves the maze in {trial.steps} steps" if trial.solved else "does not solve the maze"
print(f"Covered {archive.stats.coverage:.0%} of the cells. The best {verdict}.")
