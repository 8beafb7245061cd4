"""A network gives one answer, however it is called, and cannot be changed under its program."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import grown

import manyways as mw
from manyways.maze import Robot


@pytest.fixture
def eager_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def test_threads_that_share_a_network_get_their_own_answers(eager_switches):
    network, rows = grown(1, 2, 1)[0], np.random.default_rng(0).uniform(-1, 1, (8, 1500, 2))
    with ThreadPoolExecutor(8) as pool:
        shared = list(pool.map(lambda part: [network(row) for row in part], rows))
    assert np.array_equal(np.concatenate(shared), mw.Networks.of([network])(rows.reshape(-1, 2))[0])


def test_any_ordered_container_gives_its_values_and_others_are_refused():
    network = grown(1, 2, 1)[0]
    for given in (
        (-3, 7),
        iter([-3, 7]),
        {0: -3, 1: 7}.values(),
        range(-3, 8, 10),
        np.ma.array([-3, 7]),
    ):
        assert network(given) == network([-3.0, 7.0])
    for given in (
        {0: -3.0, 1: 7.0},
        {1.0, 2.0},
        iter([1, np.nan]),
        np.ma.array([1, 2], mask=[0, 1]),
        "12",
    ):
        with pytest.raises(mw.InputError):
            network(given)


def test_an_edited_copy_runs_and_saves_what_its_genes_say(tmp_path):
    network = grown(1, 3, 2, 4)[0].described(
        domain="maze", settings={"radius": 4}, held_out_score=9
    )
    with pytest.raises(ValueError, match="read-only"):
        network.genes["weight"][0] = 1
    with pytest.raises(AttributeError, match=r"network\.changed"):
        network.genes = network.genes.copy()
    genes = network.genes.copy()
    assert network.changed(genes=genes[::-1]).key == network.key
    genes["weight"] *= 0.5
    edited = network.changed(genes=genes)
    genes["weight"] = 0
    edited.save(tmp_path / "edited.json")
    assert mw.load(tmp_path / "edited.json").key == edited.key != network.key
    assert edited.genes["weight"].any()
    assert edited.metadata == {"domain": "maze", "settings": {"radius": 4}}


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        ([(0, -1, 1, 0), (0, -1, 2, 0)], "twice"),
        ([(0, -1, 1, 0), (0, -2, 2, 1)], "activation"),
        ([(-1, 0, 1, 0)], "into an input"),
        ([(0, -9, 1, 0)], "does not exist"),
        ([(0, -1, np.nan, 0)], "weight"),
        ([(0, 600, 1, 0), (600, 0, 1, 0)], "cycle"),
        ([1, 2], "rows of"),
    ],
)
def test_unsound_genes_are_refused(genes, message):
    with pytest.raises(mw.InputError, match=message):
        mw.Network(genes, (2, 1, False))


def test_a_child_keeps_its_parents_rules_but_not_its_scores():
    parent = grown(1, 10, 2)[0].described(domain="maze", settings={"radius": 4}, held_out_score=9)
    rng, plain = np.random.default_rng(0), grown(1, 10, 2)[0]
    first, second = mw.Mutation().children(mw.Networks.of([plain, parent]), [1, 0], rng)
    for child in (mw.Mutation()(parent, rng), first, mw.Network.from_state(parent.state())):
        assert child.metadata == {"domain": "maze", "settings": {"radius": 4}}
        child.metadata["settings"]["radius"] = 5
    assert (second.metadata, parent.metadata["settings"]) == ({}, {"radius": 4})


def test_taking_and_joining_keep_networks_and_programs():
    networks = grown(12, 3, 2, recurrent=True)
    one, other = mw.Networks.of(networks[:7]), mw.Networks.of(networks[7:])
    picks = [11, 0, -3, 4, 4]
    taken, fresh = one.joined(other).take(picks), mw.Networks.of(networks[at] for at in picks)
    assert list(taken) == list(fresh)
    assert all(map(np.array_equal, taken.packed, fresh.packed))
    with pytest.raises(IndexError):
        one.take([7])


def test_a_copy_of_settings_is_checked():
    assert Robot().model_copy(update={"radius": 9}) == Robot(radius=9)
    for call in (
        lambda: Robot().model_copy(update={"max_speed": 500}),
        lambda: Robot.model_construct(radius=99),
    ):
        with pytest.raises(mw.InputError):
            call()


def test_another_default_keeps_the_rest_of_a_declaration():
    class First(mw.Settings):
        table: str = mw.file_setting("", "A file.")
        size: int = mw.setting(1, "A size.", 0, 9)

    class Plain(First):
        table: str = "a.txt"
        size: int = 2

    class Inherited(First):
        table: str = First.inherit("table", "a.txt")

    assert [kind().with_files(str.upper).table for kind in (Plain, Inherited)] == ["A.TXT"] * 2
    with pytest.raises(mw.InputError, match="less than or equal to 9"):
        Plain(size=10)
