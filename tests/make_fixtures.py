"""Write the folders that later releases must open. Run it once for each new format version."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from conftest import SMALL

import manyways as mw

with tempfile.TemporaryDirectory() as folder:
    for preset, settings in SMALL.items():
        tiny = {key: 6 for key in settings if key.endswith("capacity")}
        mw.run(preset, settings | tiny, out=Path(folder, preset), progress=False)
    elites = SMALL["maze-novelty"] | {"selection": "elites", "cells": 100}
    mw.run("maze-novelty", elites, out=Path(folder, "elites"), progress=False)
    mw.study(
        "maze-novelty", SMALL["maze-novelty"], runs=2, out=Path(folder, "study"), progress=False
    )
    search = mw.Search(2, 1, population=10, novelty=0.5)
    for _ in range(3):
        search.tell(search.ask()([[0, 1]])[:, 0, 0], behaviors=np.arange(10))
    search.save(Path(folder, "search.npz"))
    for derived in [*Path(folder).rglob("report.html"), *Path(folder).glob("study/figures/*")]:
        derived.unlink()
    shutil.make_archive(
        str(Path(__file__).with_name("fixtures") / f"format-{sys.argv[1]}"), "xztar", folder
    )
