"""What docs/neat-python.md says of neat-python, checked against neat-python itself."""

import fnmatch
import pickle
import random
import re

import neat
import numpy as np
import pytest
from conftest import ROOT
from neat.export import export_network_json
from test_docs import run_page, workplace  # noqa: F401

import manyways as mw
from manyways.base.hints import NEAT_PYTHON

PAGE = ROOT / "docs/neat-python.md"
ACTIVATIONS = ["sigmoid", "tanh", "relu", "gauss", "clamped"]
ROWS = np.random.default_rng(0).uniform(-1, 1, (6, 2)).tolist()


@pytest.fixture
def config():
    kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    return neat.Config(neat.DefaultGenome, *kinds, str(ROOT / "tests/fixtures/config-feedforward"))


def agree(ours, theirs):
    return np.allclose(
        [ours(row) for row in ROWS], [theirs.activate(row) for row in ROWS], rtol=1e-3, atol=1e-4
    )


def test_each_program_solves_xor(workplace):  # noqa: F811
    names = run_page(PAGE, workplace, shortened=str)
    assert names["winner"].fitness >= 3.9
    assert names["fitness"](names["ours"]) == pytest.approx(names["winner"].fitness, abs=1e-4)
    assert names["done"].result["solved"]
    assert agree(names["champion"], names["theirs"])


def test_the_table_has_every_key(config):
    sections = config.genome_config, config.reproduction_config, config.stagnation_config
    keys = {key.name for each in (*sections, config.species_set_config) for key in each._params}
    keys |= {key.name for key in neat.Config._Config__params}
    listed = re.findall(r"`([\w*]+)`", PAGE.read_text().partition("## Config keys")[2])
    assert {key for key in keys if not any(fnmatch.fnmatch(key, each) for each in listed)} == set()
    assert NEAT_PYTHON.keys() <= keys


@pytest.mark.parametrize("recurrent", [False, True])
def test_its_grown_networks_run_here(recurrent, config, tmp_path):
    genes = config.genome_config
    genes.feed_forward, genes.node_add_prob = not recurrent, 0.5
    genes.activation_options, genes.activation_mutate_rate = ACTIVATIONS, 0.2
    kind = neat.nn.RecurrentNetwork if recurrent else neat.nn.FeedForwardNetwork
    for genome in list(neat.Population(config).population.values())[:30]:
        for _ in range(15):
            genome.mutate(genes)
        export_network_json(theirs := kind.create(genome, config), tmp_path / "net.json")
        assert agree(mw.load(tmp_path / "net.json"), theirs)


@pytest.mark.parametrize("recurrent", [False, True])
def test_our_grown_networks_run_there(recurrent, tmp_path):
    names = {"neat": neat}
    exec(re.search(r"^import json.*?(?=^theirs)", PAGE.read_text(), re.S | re.M)[0], names)
    search = mw.Search(
        2, 2, population=30, recurrent=recurrent, add_neuron=0.5, mixed_activations=ACTIVATIONS
    )
    for _ in range(15):
        search.tell([network.connections for network in search.ask()])
    for network in search.ask():
        network.save(tmp_path / "net.json")
        assert agree(network, names["to_neat_python"](tmp_path / "net.json"))


def test_the_small_differences():
    before = random.getstate()
    network = mw.Search(2, 1, hidden=2, recurrent=True).ask()[0]
    assert random.getstate() == before
    assert (network.genes["source"] != network.genes["target"]).all()
    assert pickle.loads(pickle.dumps(network))([1, 0]) == network([1, 0])
