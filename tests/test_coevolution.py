"""Algorithm 1 on numbers, where every step can be checked by hand."""

from functools import partial

import numpy as np
import pytest

import manyways as mw
from manyways.base.state import load_state, save_state
from manyways.coevolution.verdict_cache import Memo
from manyways.neat import networks


def near(agent, task):
    return abs(agent - task) < 0.4


def near_in_bulk(agents, tasks, pairs):
    return np.abs(np.array(agents)[pairs[:, 0]] - np.array(tasks)[pairs[:, 1]]) < 0.4


def drift(number, rng):
    return number + rng.normal(0, 0.5)


def coevolution(solves=near, niches=lambda: None, seed=0):
    seeds = [0.0, 10.0, 20.0]
    return mw.Coevolution(
        mw.Population(seeds, drift, 31, 7, niches()),
        mw.Population(seeds, drift, 12, 4, niches()),
        solves,
        seed,
    )


def snapshot(mcc):
    return [
        (m.id, m.genome, m.born, m.niche, m.partner, m.used)
        for side in (mcc.agents, mcc.tasks)
        for m in side.members
    ]


NICHES = [mw.Queue, lambda: mw.Species(lambda a, b: abs(a - b)), lambda: mw.ResourceLimit(2)]


def test_parents_go_round_the_queue_and_the_oldest_leave():
    agents = mw.Population("abc", lambda parent, rng: parent + "+", capacity=5, batch=2)
    mcc = mw.Coevolution(
        agents, mw.Population([0], lambda task, rng: task, 1, 1), lambda agent, task: True
    )
    queues = []
    for _ in range(3):
        mcc.step()
        queues.append([agents.genomes[at] for at in agents.state()["queue"]])
    assert queues == [
        ["c", "a", "b", "a+", "b+"],
        ["a+", "b+", "c", "c+", "a+"],
        ["c+", "a+", "b+", "a++", "b++"],
    ]
    assert [member.born for member in agents.members] == [1, 2, 2, 3, 3]


def test_children_are_judged_against_the_other_side_as_it_stood():
    agents, tasks = (mw.Population([0], lambda parent, rng: parent + 1, 5, 1) for _ in range(2))
    assert mw.Coevolution(agents, tasks, lambda agent, task: agent == task).step() == {
        "viable_agents": 0,
        "viable_tasks": 0,
    }
    assert list(agents) == list(tasks) == [0]


@pytest.mark.parametrize("niches", NICHES)
def test_members_keep_a_partner_and_both_forms_of_criterion_agree(niches):
    single, bulk = coevolution(near, niches), coevolution(mw.Batched(near_in_bulk, waves=4), niches)
    for _ in range(60):
        assert single.step() == bulk.step()
        assert len(single.agents) <= 31
        assert all(
            near(m.genome, m.partner)
            for side in (single.agents, single.tasks)
            for m in side.members
        )
    assert snapshot(single) == snapshot(bulk)
    assert single.agents.ids.max() > 12
    assert single.evaluations == bulk.evaluations > 0


@pytest.mark.parametrize("niches", NICHES[:2])
def test_a_child_is_admitted_exactly_if_some_member_suits_it(niches):
    mcc, children = coevolution(mw.Batched(near_in_bulk), niches), []
    mcc.agents.mutate = lambda parent, rng: children.append(drift(parent, rng)) or children[-1]
    for _ in range(50):
        children.clear()
        tasks = list(mcc.tasks)
        share = mcc.step()["viable_agents"]
        assert share == np.mean([any(near(child, task) for task in tasks) for child in children])


def test_species_share_capacity_and_batch_equally():
    mcc = coevolution(niches=NICHES[1])
    for _ in range(100):
        mcc.step()
    assert np.bincount([member.niche for member in mcc.agents.members]).tolist() == [10, 10, 10]
    assert all(round(member.genome / 10) == member.niche for member in mcc.agents.members)
    shares = [
        np.bincount([mcc.agents.members[at].niche for at in mcc.agents.next_parents(batch)])
        for batch in range(3)
    ]
    assert sorted(shares[0]) == [2, 2, 3]
    assert np.sum(shares, axis=0).tolist() == [7, 7, 7]


@pytest.mark.parametrize(
    "solves", [lambda a, t: t < 2, mw.Batched(lambda a, t, pairs: np.array(t)[pairs[:, 1]] < 2)]
)
def test_uses_go_in_child_order_and_are_never_refunded(solves):
    agents = mw.Population(range(5), lambda parent, rng: parent + 100, 50, 5)
    tasks = mw.Population([0, 1], lambda task, rng: 9, 5, 1, mw.ResourceLimit(2))
    mcc = mw.Coevolution(agents, tasks, solves)
    assert [mcc.step()["viable_agents"] for _ in range(2)] == [0.8, 0]
    assert list(agents)[5:] == [100, 101, 102, 103]
    assert [task.used for task in tasks.members] == [2, 2]


@pytest.mark.parametrize("niches", NICHES)
def test_a_restored_coevolution_goes_on_exactly(niches, tmp_path):
    whole, restored = coevolution(niches=niches), coevolution(niches=niches, seed=9)
    for batch in range(40):
        whole.step()
        if batch == 14:
            save_state(tmp_path / "mcc.npz", whole.state())
    restored.restore(load_state(tmp_path / "mcc.npz"))
    for _ in range(25):
        restored.step()
    assert snapshot(restored) == snapshot(whole)


def test_mistakes_are_named():
    class Astray(mw.Queue):
        def assign(self, genome, seeds):
            return 1

    for call, message in [
        (lambda: mw.Population([], drift), "at least one seed"),
        (lambda: mw.Population([1, 2, 3], drift, 2, niches=NICHES[1]()), "between 3 niches"),
        (lambda: mw.Population([1], drift, niches=Astray()), "from 0 to 0"),
        (lambda: coevolution(lambda agent, task: False).step(), "no seed agent solves"),
        (
            lambda: coevolution(mw.Batched(lambda agents, tasks, pairs: [True])).step(),
            "for each of the",
        ),
        (lambda: coevolution(lambda agent, task: float("nan")).step(), "nan"),
        (lambda: coevolution(lambda agent, task: None).step(), "None"),
        (lambda: coevolution(mw.Batched(lambda a, t, pairs: pairs[:, 0] * np.nan)).step(), "nan"),
        (lambda: coevolution(niches=lambda: mw.Species(lambda a, b: np.ones(2))), "a number"),
        (lambda: coevolution(niches=lambda: mw.Species(lambda a, b: np.nan)), "a number"),
        (
            lambda: mw.bootstrap([1], lambda n, _: ([np.nan] * 150,) * 3, partial(mw.Search, 1, 1)),
            "nan",
        ),
    ]:
        with pytest.raises(mw.InputError, match=message):
            call()


def test_a_memo_asks_once_and_answers_the_same():
    def above(agents, tasks, pairs):
        asked.append(len(pairs))
        return agents([[1]])[pairs[:, 0], 0, 0] > np.array(tasks)[pairs[:, 1]]

    first, asked = mw.Search(1, 1).ask(), []
    low_and_high = first.take(first([[1]])[:, 0, 0].argsort()[[0, -1]])
    memo = Memo(above, repr)
    assert memo(low_and_high, [0.5, -1], np.array([[0, 0], [0, 1]])).tolist() == [False, True]
    again = memo(low_and_high.take([1, 0]), [-1, 0.5], np.array([[1, 0], [0, 1], [1, 1], [0, 1]]))
    assert (again.tolist(), asked) == ([True, True, False, True], [2, 1])


def test_a_memo_learns_nothing_from_a_call_that_raised():
    def numbered(agents, tasks, pairs):
        return np.array([210 // tasks[task] for task in pairs[:, 1]])

    memo, agent = Memo(numbered, repr), mw.Search(1, 1).ask().take([0])
    with pytest.raises(ZeroDivisionError):
        memo(agent, [5, 6, 0], np.array([[0, 0], [0, 1], [0, 2]]))
    again = memo(agent, [5, 6, 7], np.array([[0, 2], [0, 1], [0, 0], [0, 1]]))
    assert again.tolist() == [30, 35, 42, 35]


def plain_batch(sides, limit, rng):
    """Algorithm 1 under a resource limit, on lists. Returns the pairs that it judged."""
    broods, judged = [], 0
    for (queue, batch, _), (other, *_) in (sides, sides[::-1]):
        children = [drift(parent["genome"], rng) for parent in queue[:batch]]
        queue[:] = queue[batch:] + queue[:batch]
        judges = sorted((j for j in other if j["used"] < limit), key=lambda judge: judge["age"])
        broods.append((children, judges, rng.random((len(children), len(judges))).argsort(axis=1)))
    for (queue, _, capacity), (children, judges, orders) in zip(sides, broods, strict=True):
        for child, order in zip(children, orders, strict=True):
            for judge in (judges[at] for at in order if judges[at]["used"] < limit):
                judged += 1
                if near(child, judge["genome"]):
                    judge["used"] += 1
                    age = 1 + max(member["age"] for member in queue)
                    queue.append({"genome": child, "used": 0, "age": age})
                    break
        oldest_kept = sorted(member["age"] for member in queue)[-capacity:][0]
        queue[:] = [member for member in queue if member["age"] >= oldest_kept]
    return judged


@pytest.mark.parametrize("waves", [1, 2, 6])
@pytest.mark.parametrize("seed", range(3))
def test_the_arrays_do_what_plain_lists_do(seed, waves):
    mcc = coevolution(mw.Batched(near_in_bulk, waves), lambda: mw.ResourceLimit(4), seed)
    mcc.introduce_seeds()
    rng, judged = np.random.default_rng(seed), mcc.evaluations
    sides = [
        ([{"genome": 10.0 * n, "used": 0, "age": n} for n in range(3)], batch, capacity)
        for batch, capacity in ((7, 31), (4, 12))
    ]
    for _ in range(40):
        mcc.step()
        judged += plain_batch(sides, 4, rng)
        for population, (queue, *_) in zip((mcc.agents, mcc.tasks), sides, strict=True):
            plain = sorted(queue, key=lambda member: member["age"])
            assert [(m.genome, m.used) for m in population.members] == [
                (member["genome"], member["used"]) for member in plain
            ]
    assert mcc.evaluations == judged


def test_a_step_that_raises_changes_nothing():
    def fails(agent, task):
        raise ZeroDivisionError

    whole, broken = coevolution(), coevolution()
    for _ in range(20):
        whole.step()
        broken.solves = fails
        with pytest.raises(ZeroDivisionError):
            broken.step()
        broken.solves = near
        broken.step()
    assert snapshot(broken) == snapshot(whole)


def test_networks_in_arrays_and_in_lists_evolve_alike_and_are_packed_once(monkeypatch):
    def run(mutate):
        agents = mw.Population(mw.Search(1, 1).ask()[:5], mutate, 20, 5)
        mcc = mw.Coevolution(agents, mw.Population([0.0], drift, 5, 2), mw.Batched(above))
        for _ in range(30):
            mcc.step()
        return [agent.genes.tobytes() for agent in agents]

    def above(agents, tasks, pairs):
        return agents([[1]])[pairs[:, 0], 0, 0] > np.array(tasks)[pairs[:, 1]]

    mutation, packed, pack = mw.Mutation(weight_sigma=0.3, add_neuron=0.3), [], networks.pack
    one_by_one = run(lambda network, rng: mutation(network, rng))
    monkeypatch.setattr(networks, "pack", lambda *a: packed.append(len(a[1]) - 1) or pack(*a))
    assert run(mutation) == one_by_one
    assert sum(packed) == 5 + 30 * 5


def reach(agents, target):
    outputs = agents([[1]])[:, 0, 0]
    return np.abs(outputs - target) < 0.01, -np.abs(outputs - target), None


def test_the_bootstrap_replaces_a_random_task_and_names_a_given_one():
    log = []
    common = {
        "attempt": reach,
        "new_search": lambda seed: mw.Search(1, 1, seed),
        "agents": 5,
        "budget": 1500,
    }
    agents, tasks = mw.bootstrap([0.2, 7], **common, new_task=lambda rng: 0.6, log=log.append)
    assert tasks == [0.2, 0.6]
    assert [agent([1])[0] for agent in agents] == pytest.approx([0.2] * 3 + [0.6] * 2, abs=0.01)
    assert len({agent.key for agent in agents}) == 5
    assert log == ["Replaced seed task 2: unsolved after 1,500 evaluations."]
    with pytest.raises(mw.InputError, match="mine was not solved in 1,500"):
        mw.bootstrap([0.2, 7], **common, names=["easy", "mine"])
