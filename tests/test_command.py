"""The command and settings files, as people type and save them."""

import resource
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from conftest import SMALL, command, manyways, options
from PIL import Image

import manyways as mw
from manyways.app.plans import plan_from
from manyways.app.presets import PRESETS
from manyways.base.config import config_text, parse_assignments, parse_toml

CLEAN = 'preset = "asteroids"\nnovelty = 0.5\nbehavior = "GC"\n[game]\nsectors = 5\n'


def test_help_loads_no_heavy_library():
    check = (
        "import sys, manyways.app.cli; print({'numba', 'numpy', 'matplotlib', 'pydantic'} &"
        " set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
    assert "resume" in manyways("--help").stdout


def test_a_run_says_what_it_found_and_where_in_plain_text(tmp_path):
    for folder in ("runs/mcc-seed2", "runs/mcc-seed2-2"):
        done = manyways("run", "MCC", "--seed", 2, *options(SMALL["mcc"]), cwd=tmp_path)
        assert done.returncode == 0
        assert "solved mazes" in done.stdout
        assert f"Report: {folder}/report.html" in done.stdout
        assert "30/30" in done.stderr
        assert not {"\x1b", "\r"} & set(done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run mcx", "did you mean 'mcc'"),
        ("run missing.toml", "missing.toml: No such file"),
        ("run mcc-paper", "use `manyways study mcc-paper`"),
        ("run mcc --set batchs=5", "did you mean 'batches'"),
        ("run mcc --set batches", "expected KEY=VALUE"),
        ("run mcc --set agents.weights=2", "agents.weights should be less than or equal to 1"),
        ("run mcc --threads 0", "threads must be"),
        ("run maze-novelty --set maze=none.txt", "none.txt: No such file"),
        ("run gym --set env=os:system", "would import a module"),
        ("run gym --set env=CartPol-v1", "CartPole"),
        ("run nowhere:Thing", "cannot import nowhere:Thing"),
        ("resume .", "not a run folder"),
        ("replay none.json", "none.json: No such file"),
        ("study mcc-paper --set niches=queue", "differs between this study's conditions"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, message, tmp_path):
    refused = manyways(*arguments.split(), cwd=tmp_path)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (2, "", 1)
    assert message in refused.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        "run asteroids --set population=1000000000",
        "run asteroids --set population=900000 --set games=10000",
        "run asteroids --set game.sectors=30",
        "run mcc --set side=100000",
        "run mcc --set agents.capacity=100000 --set mazes.capacity=100000",
        "run maze-novelty --set maze=/dev/zero",
        "replay /dev/zero",
    ],
)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(arguments, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    refused = subprocess.run(
        command(*arguments.split()), cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True
    )
    assert refused.returncode == 2
    assert "limit" in refused.stderr or "less than or equal to" in refused.stderr


@pytest.mark.parametrize("preset", PRESETS)
def test_a_printed_preset_reads_back_the_same(preset, tmp_path):
    plan = plan_from(preset, {})
    text = config_text(preset, plan.settings)
    (tmp_path / "mine.toml").write_text(text)
    assert dict(plan_from(tmp_path / "mine.toml", {}).settings) == dict(plan.settings)
    given = plan.settings.flatten({k: v for k, v in tomllib.loads(text).items() if k != "preset"})
    unset = [line for line in text.splitlines() if line.startswith("# ") and line.endswith(" =")]
    assert len(given) + len(unset) == len(list(plan.settings.declared()))
    assert all(field.description for _, field in plan.settings.declared())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.upper(),
        CLEAN.replace("0.5", "3/6  # or 1/6"),
        CLEAN.replace("0.5", '"1 / 2"').replace("= 5", '= "5"'),
        CLEAN.replace("[game]\n", "game.").replace("GC", "gc"),
    ],
)
def test_a_settings_file_as_people_save_it(text, tmp_path):
    (tmp_path / "mine.toml").write_bytes(text.encode())
    settings = plan_from(tmp_path / "mine.toml", {}).settings
    assert (settings.novelty, settings.behavior, settings.game.sectors, settings.game.rings) == (
        0.5,
        "GC",
        5,
        3,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("0.5", "0,5").encode(), "line 2"),
        (CLEAN.replace("0.5", "1/0").encode(), "novelty should be a valid number"),
        (CLEAN.replace("[game]\n", "").encode(), "did you mean 'game.sectors'"),
        (CLEAN.replace("novelty", "Behavior").encode(), "twice"),
        ((CLEAN + "Sectors = 6\n").encode(), "twice"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        ((CLEAN + "seed = 6\n").encode(), "belongs above the first"),
        (b"novelty = 0.5", "preset ="),
        (b'preset = "antigravity:fly"', "may not import code"),
        (b'preset = "mcc"\nruns = 3', "manyways study"),
        (b'preset = "mcc"\nkeep = true', "manyways study"),
    ],
)
def test_a_bad_settings_file_names_the_cause(content, message, tmp_path):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(mw.InputError, match=rf"mine\.toml.*{message}"):
        plan_from(tmp_path / "mine.toml", {})
    assert "antigravity" not in sys.modules


@pytest.mark.parametrize(
    "text",
    [
        'a = """\nuse 1/2\n"""',
        "a = '''\nit's 1/2\n'''",
        'a = """say "1/2" \\""" 1/3""""\nb = "1/4"',
        "a = '1/2' # it's 1/3",
    ],
)
def test_text_in_toml_is_never_altered(text):
    assert parse_toml(text) == tomllib.loads(text)
    assert parse_toml(f"{text}\nz = [0, 1/2]") == tomllib.loads(text) | {"z": [0, "1/2"]}


@pytest.mark.parametrize("call", [mw.run, mw.study])
@pytest.mark.parametrize("line", ["fitness_criterion = mean", "pop_size = 9"])
def test_a_neat_python_config_is_named_as_one(call, line, tmp_path):
    (tmp_path / "config-xor").write_text(f"# XOR\n[NEAT]\n{line}\n")
    with pytest.raises(mw.InputError, match=r"config-xor: .*neat-python config.*neat-python\.md"):
        call(tmp_path / "config-xor")


def test_set_values_are_read_by_the_settings_type():
    typed = ["Novelty = 1/6", "recurrent=No", "game.last-wave=1_0", "behavior='mad'"]
    settings = plan_from("asteroids", parse_assignments(typed)).settings
    assert (settings.novelty, settings.recurrent, settings.game.last_wave, settings.behavior) == (
        1 / 6,
        False,
        10,
        "MAD",
    )


def test_changing_one_key_of_a_section_keeps_the_presets_others():
    agents = plan_from("mcc-expanding", {"agents.capacity": 99}).settings.agents
    assert (agents.capacity, agents.weights) == (99, 0.6)


def test_input_files_are_found_from_the_file_that_names_them(tmp_path):
    (tmp_path / "mine.toml").write_text('preset = "maze-novelty"\nmaze = "1/2 maze.txt"')
    assert plan_from(tmp_path / "mine.toml", {}).settings.maze == str(tmp_path / "1/2 maze.txt")


def test_replay_finds_a_problem_that_the_controller_solves(small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("manyways.asteroids.domain_parts._MOST_FRAMES", 20)
    for preset, part, verdict in (
        ("mcc", "mazes", ": solved in"),
        ("mcc-asteroids", "levels", ": cleared"),
    ):
        problem = max((small_run(preset) / part).iterdir())
        controller = (
            small_run(preset) / problem.read_text().split('"solved_by": "')[1].split('"')[0]
        )
        first, second = mw.replay(controller), mw.replay(controller, problem)
        assert verdict in first.message
        assert second.message.startswith(problem.name + verdict)
        assert first.picture != second.picture
        if part == "mazes":
            assert mw.replay(problem).message == second.message


def test_a_film_leaves_no_trail(tmp_path):
    frames = [mw.Frame([mw.Shape("discs", [x, 0, 0.1])]) for x in (0.2, 0.8)]
    mw.Scene((0, 0, 1, 1), [], "caption", frames).save(tmp_path / "film.gif")
    with Image.open(tmp_path / "film.gif") as film:
        film.seek(1)
        top = np.array(film.convert("L"))[0]
    assert top[:200].min() > 250 and top[384] < 100
