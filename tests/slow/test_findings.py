"""The published results, on seeds that no default was tuned on. Run with -s to see the figures."""

import numpy as np
import pytest
from conftest import oracle_path
from tasks import recall, xor

import manyways as mw
from manyways.app.plans import plan_from
from manyways.domain.bound import Resources

pytestmark = pytest.mark.slow
FIRST = 70_000


def by_condition(rows, name):
    conditions = dict.fromkeys(row["condition"] for row in rows)
    values = [
        np.array([row[name] for row in rows if row["condition"] == each]) for each in conditions
    ]
    print(
        f"\n{name}:",
        *(f"{each} {found.round(3)}" for each, found in zip(conditions, values, strict=True)),
    )
    return values


def test_xor():
    evaluations = np.array([xor(FIRST + seed) for seed in range(100)])
    print(f"\nXOR: {np.count_nonzero(evaluations)} of 100, mean {evaluations.mean():.0f}")
    assert evaluations.all()
    assert evaluations.mean() <= 3500


def test_memory():
    with_memory, without = (
        [recall(FIRST + seed, recurrent) for seed in range(20)] for recurrent in (True, False)
    )
    print(
        f"\nrecall: {np.count_nonzero(with_memory)} of 20, mean {np.mean(with_memory):.0f};"
        f" feed-forward {np.count_nonzero(without)}"
    )
    assert all(with_memory)
    assert not any(without)


def classic(name, **changes):
    """The evaluations of those of 40 runs that solved the maze in 250,000."""
    path, solved = oracle_path(f"classic_mazes/lehman/{name}_maze.txt"), []
    for seed in range(FIRST, FIRST + 40):
        plan = plan_from("maze-novelty", {"maze": path, "steps": 400, "seed": seed, **changes})
        with plan.started(Resources(2)) as run:
            while not run.finished and run.search.evaluations < 250_000:
                run.step()
        solved += [run.state()["reached_at"]] * run.finished
    print(f"\n{name} {changes}: {len(solved)} of 40, mean {np.mean(solved or [0]):.0f}")
    return solved


@pytest.mark.parametrize(("name", "least", "most"), [("hard", 39, 25_000), ("medium", 40, 13_000)])
def test_novelty_solves_the_classic_mazes(name, least, most):
    solved = classic(name)
    assert len(solved) >= least
    assert np.mean(solved) <= most


def test_the_objective_mostly_fails_the_hard_maze():
    assert len(classic("hard", novelty=0)) < 20


def test_speciation_keeps_solutions_diverse_and_mazes_reach_full_complexity(tmp_path):
    rows = mw.study("mcc-paper", runs=5, seed=FIRST, out=tmp_path, progress=False).result["runs"]
    for name, sign in (("diversity", 1), ("run_diversity", 1), ("share_solved", -1)):
        control, speciated = by_condition(rows, name)
        assert sign * speciated.mean() > sign * control.mean()
    assert np.all(by_condition(rows, "full_mazes"))


def test_winding_routes_get_longer_and_the_criterion_makes_their_solvers_robust(tmp_path):
    conditions = {"robust": {}, "lucky": {"robust.starts": 0}}
    settings = {"conditions": conditions, "batches": 400, "runs": 2, "seed": FIRST}
    rows = mw.study("mcc-winding", out=tmp_path, progress=False, **settings).result["runs"]
    assert np.min(by_condition(rows, "route_max")) > 1.5 * 19
    robust, lucky = by_condition(rows, "shifted_starts_solved")
    assert robust.min() > 0.85 > lucky.max()


def test_evolved_pilots_beat_random_search(tmp_path):
    conditions = {"blend": {}, "random": {"selection": "random"}}
    done = mw.study(
        "asteroids",
        conditions=conditions,
        generations=200,
        runs=3,
        seed=FIRST,
        out=tmp_path,
        progress=False,
    )
    evolved, random = by_condition(done.result["runs"], "held_out_score")
    assert evolved.min() > 1.15 * random.max()


def test_every_family_of_expanding_mazes_lives_on_and_they_grow(tmp_path):
    rows = mw.study("mcc-expanding", runs=4, seed=FIRST, out=tmp_path, progress=False).result[
        "runs"
    ]
    assert by_condition(rows, "families")[0].tolist() == [10] * 4
    assert by_condition(rows, "route_diversity")[0].min() > 3  # in one family it is under 2
    assert by_condition(rows, "side_max")[0].min() > 15


def test_a_robust_search_has_steps_enough_by_default(tmp_path):
    done = mw.study(
        "maze-novelty", {"robust.starts": 16}, runs=10, seed=FIRST, out=tmp_path, progress=False
    )
    assert [row["solved"] for row in done.result["runs"]] == [True] * 10


def test_levels_get_harder(tmp_path):
    rows = mw.study(
        "mcc-asteroids", runs=2, batches=400, seed=FIRST, out=tmp_path, progress=False
    ).result["runs"]
    (first,) = by_condition(rows, "seed_share_of_first")
    (final,) = by_condition(rows, "seed_share_cleared")
    assert (final < first / 10).all()


def test_cartpole(tmp_path):
    rows = mw.study("gym", runs=10, seed=FIRST, out=tmp_path, progress=False).result["runs"]
    by_condition(rows, "evaluations")
    assert (by_condition(rows, "held_out_score")[0] >= 475).all()
