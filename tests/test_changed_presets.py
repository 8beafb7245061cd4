"""A preset with parts of the user's own."""

import json

import pytest
from conftest import SMALL
from toys import run

import manyways as mw
from manyways import maze


def test_the_criterion_mutation_and_niches_of_mcc_can_be_changed(tmp_path):
    def quickly(agents, mazes, pairs, seed):
        steps = maze.solve_pairs(agents, mazes, pairs)
        return (steps > 0) & (steps <= 350)

    class Parity(mw.Queue):
        def count(self, seeds):
            return 2

        def assign(self, course, seeds):
            return len(course.genes) % 2

    ours = mw.preset("mcc").changed(
        function=mw.Batched(quickly), mutate=maze.MazeMutation(add_wall=0), niches=Parity()
    )
    mw.run(ours, SMALL["mcc"], out=tmp_path, progress=False)
    files = [json.loads(path.read_text()) for path in tmp_path.glob("mazes/*")]
    assert [(len(file["genes"]), len(file["path"]) <= 350) for file in files] == [(3, True)] * 5


def test_a_changed_preset_keeps_its_defaults_gains_settings_and_refuses_idle_ones(tmp_path):
    class Hurry(mw.Settings):
        most: int = mw.setting(600, "Steps.")

    def quickly(agents, mazes, pairs, seed, settings):
        steps = maze.solve_pairs(agents, mazes, pairs)
        return (steps > 0) & (steps <= settings.most)

    ours = mw.preset("mcc-control").changed(
        function=mw.Batched(quickly),
        settings=Hurry,
        mutate=maze.MazeMutation(),
        defaults=SMALL["mcc"],
    )
    opened = mw.open(run(ours, tmp_path / "a", most=380, batches=3).folder)
    assert (opened.settings["niches"], opened.settings["most"]) == ("queue", 380)
    with pytest.raises(mw.InputError, match=r"mazes\.add_wall has no effect"):
        run(ours, tmp_path / "b", **{"mazes.add_wall": 1})
