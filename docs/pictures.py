"""Draw a picture of the README from a run's folder: python docs/pictures.py mazes|pilots DIR"""

import sys
from dataclasses import replace
from pathlib import Path

import manyways as mw
from manyways import maze
from manyways.asteroids.presets.pilots import track_of
from manyways.drawing.render import figure_bytes, sheet
from manyways.drawing.shapes import PAPER


def mazes(folder):
    scenes = []
    for name, solved_by, route, *_ in mw.roster(folder, 10).rows:
        course, solver = maze.load(folder / "roster" / name), mw.load(folder / "roster" / solved_by)
        scenes.append(maze.draw(course, maze.navigate(solver, course), f"route: {route} cells"))
    return sheet(scenes, 5, 2.6)


def pilots(folder):
    gaps = mw.Shape("boxes", [(-20, 0, 20, 1000), (1000, 0, 20, 1000)], PAPER)
    scenes = [
        replace(
            scene,
            bounds=(-12, 0, 1012, 1000),
            shapes=[*scene.shapes, gaps],
            caption=scene.caption.partition(": ")[2],
        )
        for file in sorted(folder.glob("controllers/*.json"))
        for scene in [track_of(file.name, mw.load(file))]
    ]
    return sheet(scenes, 5, 2.6)


name, folder = sys.argv[1:]
figure = {"mazes": mazes, "pilots": pilots}[name](Path(folder))
(Path(__file__).with_name("pictures") / f"{name}.png").write_bytes(figure_bytes(figure, "png", 100))
