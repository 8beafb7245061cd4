"""A hint about an unknown name is right or absent."""

import fnmatch
import re

import pytest
from conftest import ROOT

import manyways as mw
from manyways.app.plans import preset_plan
from manyways.app.presets import PRESETS
from manyways.base.hints import NEAT_PYTHON, hint


def refusal(preset, key):
    with pytest.raises(mw.InputError) as caught:
        preset_plan(preset).settings.changed({key: 1})
    return str(caught.value)


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("Popluaton", "'population'"),
        ("pop", "'population'"),
        ("neighbours", "'neighbors'"),
        ("addneuron", "'add_neuron'"),
        ("sectors", "'game.sectors'"),
        ("sectros", "'game.sectors'"),
        ("gaem.lives", "'game.lives'"),
        ("add", "'add_connection' or 'add_neuron'"),
    ],
)
def test_a_typo_gets_its_setting(key, meant):
    assert refusal("asteroids", key).endswith(f"; did you mean {meant}?")


@pytest.mark.parametrize(
    "key", ["speed", "size", "min_speed", "weight_scale", "names", "lambda", "game.foo", "k", ""]
)
@pytest.mark.parametrize("preset", ["mcc", "asteroids"])
def test_another_word_gets_no_guess(preset, key):
    assert refusal(preset, key) == f"unknown setting {key!r}"


def test_any_one_slip_in_any_setting_finds_it():
    for preset in PRESETS:
        known = [key for key, _ in preset_plan(preset).settings.declared()]
        for key in known[::3]:
            for typo in (key[:-1], key + key[-1], key[:-2] + key[-1] + key[-2]):
                assert typo in known or repr(key) in hint(typo, known), typo


def test_a_few_choices_are_listed_in_place_of_a_guess():
    assert hint("novelty=0.7", ["novelty=0.5", "random"]) == "; use 'novelty=0.5' or 'random'"
    with pytest.raises(mw.InputError, match=r"'chess' is no preset or file; use 'mcc', "):
        mw.run("chess")


def test_neat_pythons_keys_get_their_counterpart_or_none():
    for key, ours in NEAT_PYTHON.items():
        said = f"is {ours!r} here" if ours else "has no counterpart"
        with pytest.raises(mw.InputError, match=rf"{key} {said}.*docs/neat-python\.md"):
            mw.Search(2, 1, **{key: 1})
    assert "is 'bootstrap.population' here" in refusal("mcc", "NEAT.pop_size")
    assert "is 'agents.add_neuron' here" in refusal("mcc", "agents.node_add_prob")
    assert "opposite" in refusal("asteroids", "feed_forward")


def test_the_table_of_counterparts_is_the_codes():
    table = {}
    page = (ROOT / "docs/neat-python.md").read_text().partition("## Config keys")[2]
    for theirs, ours in re.findall(r"^\| (`.*?) \| (\S+) \|", page, re.M):
        for pattern in re.findall("`(.*?)`", theirs):
            for key in fnmatch.filter(NEAT_PYTHON, pattern) or [pattern]:
                table[key] = None if ours == "none" else ours.strip("`")
    assert table == NEAT_PYTHON | {"seed": "seed", "elitism": "elitism"}
