"""Draw the README's pictures from two run folders: python docs/pictures.py MCC_DIR ASTEROIDS_DIR"""

import json
import sys
from pathlib import Path

import manyways as mw
from manyways import asteroids, maze
from manyways.drawing.render import figure_bytes, sheet

mazes, pilots = map(Path, sys.argv[1:])
pictures, scenes = Path(__file__).with_name("pictures"), []
for name, *_ in mw.roster(mazes, 12).rows:
    course = maze.load(mazes / "roster" / name)
    solver = mw.load(
        mazes / "roster" / json.loads((mazes / "roster" / name).read_text())["solved_by"]
    )
    scenes.append(maze.draw(course, maze.navigate(solver, course)))
(pictures / "mazes.png").write_bytes(figure_bytes(sheet(scenes, 4, 2), "png", dpi=100))
champion = mw.load(pilots / "controllers/champion.json")
asteroids.film(champion, 0, asteroids.Rules(), frames=150, dartboard=True).save(
    pictures / "pilot.gif"
)
