"""A domain is the core: presets are written as a user's are, and results need just its run."""

import ast
import importlib
import json
import runpy

import pytest
from conftest import ROOT, SMALL, differences
from toys import AimSettings, archer, ranges, run

import manyways as mw
from manyways import lanes
from manyways.app.plans import plan_from
from manyways.app.presets import PRESETS
from manyways.domain.bound import Resources
from manyways.results.hand_out import hand_out

SOURCE = ROOT / "src/manyways"
PUBLIC = "manyways", "manyways.maze", "manyways.asteroids", "manyways.gym", "manyways.grid"
OTHERS = "self", "np", "lanes"  # whose attributes need no check
PRESET_FILES = sorted([*SOURCE.glob("*/presets/*.py"), *SOURCE.glob("grid/*.py")])


@pytest.mark.parametrize("file", PRESET_FILES, ids=lambda file: file.stem)
def test_a_preset_uses_only_public_names(file):
    public = {name: importlib.import_module(name).__all__ for name in PUBLIC}
    prefixes = {"mw": "manyways", "maze": PUBLIC[1], "asteroids": PUBLIC[2]}
    hidden = runpy.run_path(str(ROOT / "docs/reference.py"))["INTERNAL"]
    hidden = {name for names in hidden.values() for name in names.split()}
    hidden -= {"check", "start", "genes", "uses", "of"}  # public in other classes
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            assert not [each for each in node.names if each.name.startswith("manyways.")]
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("manyways"):
            names = {each.name for each in node.names}
            assert (
                ".presets." in node.module
                or ".grid." in node.module
                or names <= {*public[node.module]}
            )
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") not in OTHERS:
            assert not node.attr.startswith("_") and node.attr not in hidden, node.attr
            if prefix := prefixes.get(getattr(node.value, "id", "")):
                assert node.attr in public[prefix]


def test_the_source_makes_no_class_and_forges_no_module():
    for file in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Call):
                name = getattr(node.func, "id", getattr(node.func, "attr", ""))
                assert name not in ("create_model", "new_class", "make_dataclass"), file
                assert name != "type" or len(node.args) == 1, file
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                assert node.attr != "__module__", file


@pytest.mark.parametrize("source", [*PRESETS, archer, ranges], ids=lambda each: f"{each!s:.14}")
def test_every_domain_runs_on_one_of_the_two_documented_bases(source):
    with plan_from(source, {}).started(Resources()) as experiment:
        assert type(experiment) in (mw.SearchExperiment, mw.CoevolutionExperiment)


@pytest.mark.parametrize(
    ("source", "settings"), [(archer, {"generations": 3}), (ranges, {"batches": 7})]
)
def test_the_finds_follow_from_a_domain_and_an_opened_run(source, settings, tmp_path):
    done = run(source, tmp_path / "run", **settings)
    with plan_from(source, settings).bound(Resources()) as domain:
        outcome = hand_out(domain, mw.open(done.folder), tmp_path / "again")
    assert (outcome.result, outcome.message) == (done.result, done.message)
    assert differences(tmp_path / "again/controllers", done.folder / "controllers") == []


def test_a_new_title_changes_only_the_title(small_run, tmp_path):
    mine = mw.preset("mcc").changed(presentation=mw.Presentation(title="My mazes"))
    done = run(mine, tmp_path / "mine", seed=1, **SMALL["mcc"])
    labelled = {"config.toml", "summary.json", "files.sha256"}
    assert {*differences(done.folder, small_run("mcc"))} - labelled == {
        "history/exhibits.json",
        "report.html",
    }
    assert "My mazes, coevolved" in done.report.read_text()
    assert done.result == mw.open(small_run("mcc")).result
    for own in (None, mine):
        champion = done.folder / "controllers/champion.json"
        assert ": solved in" in mw.replay(champion, experiment=own, out=tmp_path / "a.svg").message


def test_a_presentation_changes_what_it_names_and_adds_to_terms_and_conclusions(tmp_path):
    def adding(word):
        return lambda found, folder, outcome: mw.Outcome({}, f"{outcome.message} {word}")

    first = mw.Presentation(agent="archer", title="A", terms={"a": "1"}, conclude=adding("One."))
    second = mw.Presentation(agent="agent", terms={"b": "2"}, conclude=adding("Two."))
    both = archer.changed(presentation=first).changed(presentation=second)
    shown = both.presentation
    assert (shown.agent, shown.title, shown.terms) == ("agent", "A", {"a": "1", "b": "2"})
    assert run(both, tmp_path, generations=1).message.endswith("evaluations. One. Two.")


def test_a_function_is_told_the_phase_whatever_its_seeds(tmp_path):
    heard = {}

    def play(network, seed, phase):
        heard.setdefault(phase, set()).add(seed)
        return float(network([1])[0])

    run(mw.Domain(play, 1, 1, seeds=(100, 200, 300)), tmp_path, generations=2, population=10)
    assert (heard["held_out"], heard["validation"]) == ({*range(50)}, {*range(100, 120)})
    assert {200} <= heard["training"] <= {*range(200, 300)}


def test_other_seeds_leave_the_rules_of_pilots_as_they_are(tmp_path):
    mine = mw.preset("pilots").changed(seeds=(1000, 2000, 3000))
    done = run(mine, tmp_path, **SMALL["pilots"] | {"generations": 1})
    champion = mw.load(done.folder / "controllers/champion.json")
    assert mw.open(tmp_path).metrics["game_steps"][0] <= SMALL["pilots"]["training.steps"]
    whole = mw.asteroids.play([champion], range(1000, 1004)).scores.mean()
    assert champion.metadata["validation_score"] == whole


def test_a_domains_settings_read_and_change_as_one_with_the_standard_ones():
    class Small(mw.SearchSettings):
        population: int = 7

    domain = archer.changed(settings=(AimSettings, Small), defaults={"wind": 0.5})
    settings = plan_from(domain, {"Novelty": "1/4"}).settings
    assert (settings.wind, settings.population, settings.novelty) == (0.5, 7, 0.25)
    assert len(settings.search(1, 1, 0).ask()) == 7
    assert settings.changed({"wind": 0}) != settings == settings.changed({})
    with pytest.raises(mw.InputError, match="wind should be less than or equal to 1"):
        settings.changed({"wind": 2})


def test_replay_does_not_guess_a_domain(tmp_path):
    mw.Search(12, 4, recurrent=True).ask()[0].save(file := tmp_path / "pilot.json")
    with pytest.raises(mw.InputError, match=r"names no domain.*--experiment maze, asteroids"):
        mw.replay(file)
    shown = mw.replay(file, experiment="asteroids", seed=3, out=tmp_path / "a.svg")
    score = mw.asteroids.play([mw.load(file)], [3]).scores.item()
    assert shown.message.startswith(f"game 3: {score:,} points in")
    assert "domain" not in json.loads(file.read_text())["metadata"]


def test_a_world_in_a_run_reads_its_settings_as_it_does_alone(tmp_path):
    class Cheats(mw.Settings):
        invincible: bool = mw.setting(True, "Take no damage.")

        @property
        def mortal(self):
            return ~self.invincible

    def reset(s, settings):
        s.damage = lanes.where(~settings.invincible, 1, 0) + lanes.where(settings.mortal, 2, 0)

    world = mw.World(
        reset,
        lambda s: [1],
        lambda s, o: True,
        lambda s: s.damage,
        outputs=1,
        steps=1,
        settings=Cheats,
    )
    assert run(world.domain(), tmp_path, generations=1, population=4).result["held_out_score"] == 0
