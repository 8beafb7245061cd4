"""A user's own function gets all that our domains get."""

import csv
import json
import shutil
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from conftest import SMALL, differences, manyways
from toys import Listener, aim, archer, ranges, reach, run

import manyways as mw
from manyways import maze


@pytest.fixture(scope="module")
def archers(tmp_path_factory):
    return run(archer, tmp_path_factory.mktemp("archers"), generations=25, novelty=0.3, wind=0.1)


@pytest.fixture(scope="module")
def shoots(tmp_path_factory):
    return run(ranges, tmp_path_factory.mktemp("ranges"), batches=60)


def test_the_champion_is_good_and_its_held_out_score_is_true(archers):
    champion = mw.load(archers.folder / "controllers/champion.json")
    assert champion.metadata["settings"] == {"wind": 0.1}
    assert (champion.metadata["domain"], champion.metadata["inputs"]) == ("toys:archer", ["mark"])
    scores = [aim(champion, seed, archer.settings(wind=0.1)).score for seed in range(50)]
    assert archers.result["held_out_score"] == pytest.approx(np.mean(scores))
    assert np.mean(scores) > -0.03
    assert "The roster at play" in archers.report.read_text()


def test_the_roster_differs_in_behavior_and_is_viable(archers):
    table = mw.roster(archers.folder, 3, experiment=archer, progress=False)
    styles = [mw.load(archers.folder / "roster" / row[0])([0.5])[1] for row in table.rows]
    run = mw.open(archers.folder)
    scores = run.births["score"].reshape(25, -1)
    top = [run.genome(n * 150 + np.nanargmax(scores[n]))([0.5])[1] for n in (22, 23, 24)]
    assert np.diff(np.sort(styles)).min() > np.diff(np.sort(top)).min()
    assert max(styles) < 0.9


def test_replay_draws_with_the_runs_settings(archers, shoots, tmp_path):
    champion = archers.folder / "controllers/champion.json"
    shown = mw.replay(champion, seed=3, experiment=archer, out=tmp_path / "a.gif")
    score = mw.load(champion).metadata["held_out_episodes"][3]
    assert shown.message == f"episode 3: score {score:.3g}"
    with pytest.raises(mw.InputError, match="--experiment toys:archer"):
        mw.replay(champion)
    task = max(shoots.folder.glob("tasks/*"))
    assert mw.replay(task, experiment=ranges, out=tmp_path / "b.png").message.endswith(": solved")


def test_every_task_names_a_solver_and_a_seed_and_the_population_is_marked(shoots):
    files = [json.loads(path.read_text()) for path in shoots.folder.glob("tasks/*")]
    for file in files:
        task = file["task"] | {"marks": np.array(file["task"]["marks"])}
        assert reach(mw.load(shoots.folder / file["solved_by"]), task, file["seed"]).solved
    assert len({file["seed"] for file in files}) > 3
    assert len(files) == 20
    with open(shoots.folder / "population.csv") as file:
        listed = {row["controller"] for row in csv.DictReader(file)}
    marked = {
        f"controllers/{path.name}"
        for path in shoots.folder.glob("controllers/agent-*")
        if mw.load(path).metadata["in_population"]
    }
    assert (
        listed == marked == {f"controllers/agent-{n:06}.json" for n in mw.open(shoots.folder).ids()}
    )
    assert 0 < shoots.result["held_out_share"] <= 1
    winds = [row[2] for row in mw.roster(shoots.folder, 4, experiment=ranges, progress=False).rows]
    assert len(set(winds)) == 4


@pytest.mark.parametrize(("domain", "key"), [(archer, "generations"), (ranges, "batches")])
@pytest.mark.parametrize("calls", [2500, 4100])
def test_an_exception_loses_nothing(domain, key, calls, tmp_path):
    def fragile(*arguments, **more):
        nonlocal calls
        calls -= 1
        return domain.function(*arguments, **more) if calls else 1 / 0

    if domain is archer:
        broken = domain.changed(function=lambda n, s, settings: fragile(n, s, settings=settings))
    else:
        broken = domain.changed(function=fragile)
    with pytest.raises(ZeroDivisionError) as caught:
        run(broken, tmp_path / "broken", **{key: 60})
    steps = mw.open(tmp_path / "broken").steps
    assert steps > 5
    assert f"The {steps} steps so far are kept" in caught.value.__notes__[0]
    mw.resume(tmp_path / "broken", experiment=broken, threads=1, progress=False)
    run(broken, tmp_path / "whole", **{key: 60})
    assert differences(tmp_path / "broken", tmp_path / "whole") == []


def test_the_command_shows_only_the_users_traceback(tmp_path):
    lines = ["import manyways as mw", "def play(net, seed):", "    open('absent.txt')"]
    (tmp_path / "mine.py").write_text("\n".join([*lines, "game = mw.Domain(play, 1, 1)"]))
    failed = manyways("run", "mine:game", cwd=tmp_path)
    assert failed.returncode == 1
    assert 'mine.py", line 3, in play' in failed.stderr
    assert failed.stderr.count('File "') == 1
    assert failed.stderr.endswith("manyways resume runs/game-seed0 --experiment mine:game\n")


def test_the_batch_form_gives_the_same_run(tmp_path):
    def one(network, seed):
        return -abs(float(network([seed % 7 / 7])[0]) - 0.3)

    def many(networks, seeds):
        return -abs(networks([[seed % 7 / 7] for seed in seeds])[:, :, 0].astype(float) - 0.3)

    for name, function in (("one", one), ("many", mw.Batched(many))):
        run(mw.Domain(function, 1, 1), tmp_path / name, generations=5, episodes=3)
    assert "metrics.csv" not in differences(tmp_path / "one", tmp_path / "many")


def test_self_play_crowns_a_late_network(tmp_path):
    def auction(networks, seeds):
        bids = networks([[1]])[:, 0, 0]
        return (bids[:, None] > bids).mean(axis=1)

    domain = mw.Domain(
        mw.Batched(auction), 1, 1, defaults={"activation": "identity", "weight_limit": 99}
    )
    run(domain, tmp_path, generations=30)
    top = mw.open(tmp_path).agents()([[1]]).max()
    assert mw.load(tmp_path / "controllers/champion.json")([1])[0] == top


def test_a_result_that_is_not_a_number_is_not_viable_and_the_log_says_so(tmp_path):
    def shaky(network, seed):
        (output,) = network([1])
        return mw.Result(np.nan if output > 0.8 else output, metrics={"height": output})

    listener = Listener()
    done = run(mw.Domain(shaky, 1, 1), tmp_path, generations=9, progress=listener)
    assert 0.79 < done.result["held_out_score"] <= 0.8
    assert sum("not viable" in line for line in listener.lines) == 1
    assert {"not_viable", "height"} <= mw.open(tmp_path).metrics.keys()


def test_runs_with_nothing_viable_or_no_scores_end_well(tmp_path):
    never = mw.Domain(lambda network, seed: mw.Result(1, viable=False), 1, 1)
    assert "no champion" in run(never, tmp_path / "never", generations=2).message
    assert len(mw.open(tmp_path / "never").agents()) == 150
    roam = mw.Domain(lambda network, seed: mw.Result(behavior=network([1])), 1, 2)
    result = run(roam, tmp_path / "roam", generations=3, novelty=1).result
    assert (result.keys(), result["evaluations"]) == ({"evaluations", "coverage"}, 450)


def test_a_target_ends_the_run(tmp_path):
    done = run(archer.changed(target=-0.05), tmp_path)
    assert done.result["solved"]
    assert mw.open(tmp_path).steps < 50


def test_a_domains_own_settings_sweep_and_its_finds_are_kept(tmp_path):
    small = {"generations": 2, "population": 10}
    done = mw.study(
        archer,
        small,
        sweep={"wind": [0, 0.9]},
        runs=1,
        keep=True,
        out=tmp_path / "s",
        progress=False,
    )
    alone = run(archer, tmp_path / "alone", wind=0.9, **small)
    assert done.result["runs"][1]["held_out_score"] == alone.result["held_out_score"]
    assert len(list(tmp_path.glob("s/finds/*/*/controllers/champion.json"))) == 2


@dataclass
class Gap:
    width: float

    def state(self):
        return {"width": self.width}

    @classmethod
    def from_state(cls, state):
        return cls(**state)


@pytest.mark.parametrize("first", [Gap(0.1), (0.1, "a"), np.float32([0.1, 0]), [0.1, {"b": None}]])
def test_any_kind_of_task_survives_checkpoints_files_and_species(first, tmp_path):
    def width(task):
        assert type(task) is type(first)
        return task.width if isinstance(task, Gap) else task[0]

    def widen(task, rng):
        wider = float(width(task)) + rng.uniform(0, 0.1)
        if isinstance(task, Gap | np.ndarray):
            return Gap(wider) if isinstance(task, Gap) else np.float32([wider, 0])
        return type(task)([wider, task[1]])

    jumps = mw.Domain(
        lambda net, task, seed: net([1])[0] > width(task), 1, 1, tasks=[first], mutate=widen
    )
    run(jumps, tmp_path / "whole", batches=9, niches="species")
    run(jumps, tmp_path / "parts", batches=4, niches="species")
    mw.resume(tmp_path / "parts", batches=9, experiment=jumps, progress=False)
    assert differences(tmp_path / "whole", tmp_path / "parts") == []
    run(jumps, tmp_path / "next", batches=1, start=tmp_path / "whole/tasks/*.json")
    assert repr(mw.open(tmp_path / "next").tasks(at=0)) == repr(mw.open(tmp_path / "whole").tasks())


def test_a_warm_start_takes_files_folders_or_networks(archers, small_run, tmp_path):
    champion = archers.folder / "controllers/champion.json"
    for name, start in (("file", champion), ("network", mw.load(champion))):
        run(archer, tmp_path / name, generations=1, start=start, wind=0.1)
        assert mw.open(tmp_path / name).agents()[0].key == mw.load(champion).key
    with pytest.raises(mw.InputError, match=r"^start\[0\]: its input 'mark' matches no"):
        run("mcc", tmp_path / "unfit", start=mw.load(champion))
    last = mw.open(small_run("mcc"))
    run("mcc", tmp_path / "objects", start=[*last.agents(), *last.tasks()[:3]], batches=1)
    assert [each.key for each in mw.open(tmp_path / "objects").tasks(0)] == [
        each.key for each in last.tasks()[:3]
    ]

    old = shutil.copytree(small_run("mcc"), tmp_path / "old")
    mw.roster(old, 4, progress=False)
    mw.run(
        "mcc", SMALL["mcc"], batches=1, start=old / "roster", out=tmp_path / "new", progress=False
    )
    new = mw.open(tmp_path / "new")
    assert [each.key for each in new.tasks(at=0)] == [
        maze.load(path).key for path in sorted(old.glob("roster/mazes/*"))
    ]
    given = {mw.load(path).key for path in old.glob("roster/controllers/*")}
    assert given & {agent.key for agent in new.agents(at=0)}
    assert new.metrics["evaluations"][0] < 1000


def test_an_episode_without_a_behavior_costs_only_itself(tmp_path):
    def drive(network, seed):
        crashed = seed % 10 == 0
        return mw.Result(99, viable=False) if crashed else mw.Result(1, network([1]), solved=True)

    result = run(mw.Domain(drive, 1, 1), tmp_path, generations=4).result
    assert [result[f"held_out_{name}"] for name in ("score", "viable", "solved")] == [1, 0.9, 0.9]


def test_a_batch_gets_cleared_networks_and_tasks_of_its_own(tmp_path):
    def judge(networks, tasks, pairs, seed):
        firsts = [network([1]) for network in networks]
        assert np.array_equal(firsts, networks([[1]])[:, 0])
        for task in tasks:
            assert task.pop() >= 0
        return np.ones(len(pairs), bool)

    counting = mw.Domain(mw.Batched(judge), 1, 1, tasks=[[0]], mutate=lambda task, _: [task[0] + 1])
    run(counting, tmp_path, batches=30, **{"bootstrap.recurrent": True, "agents.add_connection": 1})
    assert min(mw.open(tmp_path).tasks())[0] > 2


def test_a_users_names_clash_with_none_of_ours(tmp_path):
    @dataclass
    class Room(Gap):
        key = "under the mat"

    def widen(room, rng):
        return Room(room.width + rng.random())

    def narrow(networks, rooms, pairs, seed):
        return [rooms[at].width < 2 for _, at in pairs]

    traits = mw.Presentation(traits=lambda room: {"hidden": 70 + room.width})
    rooms = mw.Domain(
        mw.Batched(narrow, deterministic=True),
        1,
        1,
        tasks=[Room(0.0)],
        mutate=widen,
        presentation=traits,
    )
    result = run(rooms, tmp_path / "rooms", batches=15).result
    assert (result["distinct_tasks"], result["task_hidden_max"] < 72) == (20, True)
    assert mw.open(tmp_path / "rooms").metrics["hidden_max"].max() < 9
    run(
        mw.Domain(lambda n, s: mw.Result(1, metrics={"generation": 7.5}), 1, 1),
        tmp_path / "a",
        generations=2,
    )
    assert (tmp_path / "a/metrics.csv").read_text().splitlines()[-1].startswith("2,")


def test_a_subclass_may_use_any_name_for_its_own_parts(tmp_path):
    class Mine(mw.SearchExperiment):
        class settings_type(mw.SearchRunSettings):
            bonus: float = 0.5

        def new_search(self):
            self.history, self.domain, self.solver, self.steps = [], 1, 2, 3
            return self.settings.search(1, 1, 0)

        def evaluate(self, networks):
            self.history.append(self.settings.bonus)
            return networks([[1]])[:, 0, 0], None

        def hand_out(self, folder):
            return mw.Outcome({"total": sum(self.history)})

    assert run(Mine, tmp_path, generations=3, bonus=2).result == {"total": 6}


def test_a_mistake_in_a_picture_holds_back_no_find(tmp_path):
    with pytest.raises(ZeroDivisionError) as caught:
        run(archer.changed(draw=lambda network, seed: 1 / 0), tmp_path, generations=2)
    assert "The finds are in" in caught.value.__notes__[0]
    assert mw.load(tmp_path / "controllers/champion.json").metadata["held_out_score"] < 0
    assert "at play" in mw.resume(tmp_path, experiment=archer, progress=False).report.read_text()


class Clash(mw.Settings):
    threshold: float = mw.setting(1.0, "Not NEAT's.")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: aim, "a function becomes one by Domain"),
        (lambda: mw.Domain(aim, "six", 2), "inputs must be a count"),
        (lambda: mw.Domain(reach, 1, 1, mutate=abs), "needs tasks= or new_task="),
        (lambda: ranges.changed(tasks=1.0), "list of first tasks"),
        (lambda: ranges.changed(tasks=[{1, 2}]), "a task must be JSON"),
        (lambda: archer.changed(nichs=1), "did you mean 'niches'"),
        (lambda: archer.changed(settings={"wind": 1}), "subclass of manyways.Settings"),
        (lambda: archer.changed(settings=Clash), "name of a standard setting"),
        (lambda: archer.changed(defaults={"wnd": 1}), "defaults: unknown setting"),
        (lambda: mw.Domain(lambda network: 1, 1, 1), r"function is called with \(network, seed\)"),
        (lambda: ranges.changed(tasks={"wind": 0.0}), "list of first tasks"),
        (lambda: ranges.changed(target=1), "no use under the curriculum mcc"),
        (lambda: ranges.changed(function=lambda *_: mw.Result(solved=0.01)), "true or false"),
        (lambda: archer.changed(draw=lambda *_: mw.Shape("rect", [])), "lines, path, area, boxes"),
        (lambda: mw.Domain(lambda network, seed: None, 1, 1), "returned None"),
        (lambda: mw.Domain(lambda network, seed: (1, [2]), 1, 1), r"Result\(score, behavior"),
        (lambda: mw.Domain(lambda n, s: mw.Result([1, 2]), 1, 1), "score must be one number"),
        (lambda: mw.Domain(lambda n, s: 1, 1, 1, defaults={"novelty": 1}), "for novelty"),
        (lambda: mw.Domain(mw.Batched(lambda n, s: [1]), 1, 1), "a row for each of the 150"),
        (lambda: ranges.changed(function=lambda n, t, s: 5.0), "true or false"),
        (lambda: ranges.changed(mutate=lambda task, rng: None), "must return the new task"),
    ],
)
def test_mistakes_are_named(make, message, tmp_path):
    with pytest.raises(mw.InputError, match=message):
        run(make(), tmp_path, on_step=lambda *_: True)


def test_a_domains_setting_may_be_named_length_but_not_after_a_runs_own_part(tmp_path):
    class Pole(mw.Settings):
        length: float = mw.setting(0.5, "Metres.")

    class Clashing(mw.Settings):
        breed: int = mw.setting(1, "Of the dog.")

    domain = mw.Domain(lambda network, seed, settings: settings.length, 1, 1, settings=Pole)
    done = run(domain, tmp_path / "a", length=7, generations=2, population=10)
    assert (done.result["held_out_score"], len(mw.open(done.folder).metrics["generation"])) == (
        7,
        2,
    )
    with pytest.raises(mw.InputError, match=r"Clashing\.breed has a name that runs use"):
        run(domain.changed(settings=Clashing), tmp_path / "b")


def test_steps_count_every_episode_asked_for_whether_or_not_it_is_recalled(tmp_path):
    asked = {False: [], True: []}

    def judge(agents, tasks, pairs, seed, remembered):
        asked[remembered].append(len(pairs))
        lengths = np.array(tasks)[pairs[:, 1]]
        return mw.Result(solved=agents([[1]])[pairs[:, 0], 0, 0] > 0.1, steps=lengths)

    def counted(remembered):
        function = mw.Batched(partial(judge, remembered=remembered), deterministic=remembered)
        domain = mw.Domain(function, 1, 1, tasks=[3], mutate=lambda _, rng: int(rng.integers(3, 6)))
        done = run(domain, tmp_path / str(remembered), batches=30, held_out_episodes=1)
        return mw.open(done.folder).metrics["steps"].tolist()

    assert counted(True) == counted(False)
    assert sum(asked[True]) < 0.9 * sum(asked[False])
