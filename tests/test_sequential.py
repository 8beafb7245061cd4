"""Sequential networks, whose neurons are updated in order, work wherever a network does."""

import pickle

import numpy as np
import pytest
from reference import FUNCTIONS, PlainNetwork, check_genome, grown, sequential
from test_worlds import BALANCER, CROWD

import manyways as mw
from manyways.history.genomes import network_from, networks_bytes
from manyways.neat.layered import weight_count
from manyways.neat.rewiring import rewired

NETWORKS = list(map(sequential, grown(30, 4, 2, changes=50, recurrent=True, activation="tanh")))
CASES = np.random.default_rng(0).normal(size=(5, 4))


def episode(network, cases=CASES):
    return np.array(list(map(network.copy(), cases)))


def plainly(network):
    """From the genes alone: each neuron in turn overwrites its value."""
    values, genes = {network.layout.bias: 1}, network.genes.tolist()
    hidden = sorted({gene[0] for gene in genes} - {0, 1})
    for case in CASES:
        values |= dict(enumerate(case, -len(case)))
        for node in (*hidden, 0, 1):
            total = sum(w * values.get(source, 0) for to, source, w, _ in genes if to == node)
            values[node] = FUNCTIONS["tanh"](0.98 * total)
        yield values[0], values[1]


def test_every_way_of_calling_agrees_with_a_plain_network():
    for network, together in zip(NETWORKS, mw.Networks.of(NETWORKS)(CASES), strict=True):
        assert np.array_equal(episode(network), together)
        assert together == pytest.approx(np.array(list(plainly(network))), abs=1e-3)
        assert together == pytest.approx(np.array([*map(PlainNetwork(network), CASES)]), abs=1e-3)


def test_the_kind_is_kept_in_every_store(tmp_path):
    for network, data in zip(NETWORKS, networks_bytes(mw.Networks.of(NETWORKS)), strict=True):
        network.save(tmp_path / "network.json")
        for back in (
            mw.load(tmp_path / "network.json"),
            mw.Network.from_state(network.state()),
            pickle.loads(pickle.dumps(network)),
            network_from(data),
        ):
            assert (back.layout.kind, back.key) == ("sequential", network.key)
    assert "curved: backward" in network.draw().caption


def test_rewiring_keeps_the_order_in_which_outputs_read_each_other():
    names = {"inputs": list("abcd"), "outputs": list("xyz")}
    for network in map(sequential, grown(20, 4, 3, changes=60, recurrent=True)):
        moved = rewired(network.described(**names), list("dcba"), list("zxy"))
        assert moved.layout == network.layout
        wanted = episode(network)[:, [2, 0, 1]]
        assert episode(moved, CASES[:, ::-1]) == pytest.approx(wanted, abs=1e-4)


def test_a_search_breeds_them_and_goes_on_from_its_file(tmp_path):
    search = mw.Search(4, 2, start=NETWORKS, population=40, add_neuron=0.5)
    for _ in range(3):
        search.tell(search.ask()(CASES).sum(axis=(1, 2)))
    search.save(tmp_path / "search.npz")
    twin = mw.Search.load(tmp_path / "search.npz")
    for each in (search, twin):
        each.tell(each.ask()(CASES).sum(axis=(1, 2)))
    assert networks_bytes(twin.ask()) == networks_bytes(search.ask())
    for child in search.ask():
        check_genome(child)
        assert child.layout.kind == "sequential"
    with pytest.raises(mw.InputError, match="start holds"):
        mw.Search(4, 2, start=NETWORKS, recurrent=False)


@pytest.mark.parametrize("has_tasks", [False, True])
def test_a_run_starts_from_one_and_resumes(has_tasks, tmp_path):
    kinds = set()

    def play(network, *_):
        kinds.add(network.layout.kind)
        return mw.Result(network(CASES[0])[0], solved=has_tasks)

    NETWORKS[0].save(tmp_path / "start.json")
    parts = {"tasks": [0], "mutate": lambda task, _: task + 1} if has_tasks else {}
    domain = mw.Domain(play, 4, 2, **parts)
    length, key = ("batches", "bootstrap.recurrent") if has_tasks else ("generations", "recurrent")
    given = {"start": tmp_path / "start.json", "threads": 1, "progress": False}
    with pytest.raises(mw.InputError, match=f"set {key} = true"):
        mw.run(domain, out=tmp_path / "refused", **given)
    mw.run(domain, out=tmp_path / "run", **given, **{key: True, length: 2})
    mw.resume(tmp_path / "run", experiment=domain, threads=1, progress=False, **{length: 3})
    assert kinds == {agent.layout.kind for agent in mw.open(tmp_path / "run").agents()}
    assert kinds == {"sequential"}


def test_lanes_give_each_network_its_own_result_whichever_it_follows():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(80, weight_count((4, 6, 2), 2)))
    dense = [
        *mw.Networks.from_weights(matrix[:40], (4, 6, 2), "tanh", memory=2),
        *mw.Networks.from_weights(matrix[40:], (4, 6, 2), "relu", memory=2),
    ]
    # As long as the others, but with another link in place of one.
    cousins = [each.changed([(0, -1, 1, 0), *each.genes.tolist()[1:]]) for each in dense[:20]]
    for networks in (dense, dense + cousins, dense + NETWORKS + CROWD):
        together = BALANCER.play(networks, range(3), threads=1).behavior
        for network, behaviors in zip(networks, together, strict=True):
            assert np.array_equal(BALANCER.play([network], range(3)).behavior[0], behaviors)
    for network in (dense[0], *NETWORKS[:3]):
        played, think = BALANCER.start(1), network.copy()
        while not played.over:
            played.step(think(played.inputs))
        assert played.result.score == BALANCER.play([network], [1]).score.item()
