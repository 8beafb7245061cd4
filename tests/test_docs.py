"""Every command and code block in the docs runs, long ones shortened, and so do the examples."""

import os
import re
import runpy
import shlex
import shutil
import sys
from contextlib import redirect_stdout

import pytest
from conftest import ROOT, SMALL

import manyways as mw
from manyways import gym
from manyways.app import plans, presets
from manyways.app.cli import app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = runpy.run_path(str(ROOT / "docs/reference.py"))
# These need an install, a cluster, a GPU or a quiet machine. CI and the slow suite run their like.
ELSEWHERE = re.compile(
    r"make |pip install |source |dask |.*--scheduler|.*--device cuda|from dask_jobqueue"
)
BRIEF = {
    "mcc": 10,
    "mcc-control": 10,
    "mcc-expanding": 10,
    "mcc-winding": 10,
    "mcc-asteroids": 10,
    "asteroids": 2,
    "pilots": 2,
    "grid": 2,
}


def shortened(text):
    text = re.sub(
        r"(generations|batches)( ?= ?)\d+",
        lambda m: m[1] + m[2] + ("2" if m[1] == "generations" else "10"),
        text,
    )
    text = re.sub(r"(step_budget ?= ?)[\d_]+", r"\g<1>5000", text)
    return re.sub(r"(--runs |runs ?= ?)\d+", r"\g<1>1", text)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder with the examples, in which presets and studies are small."""
    for name, length in BRIEF.items():
        small = SMALL[name] | {"batches" if name.startswith("mcc") else "generations": length}
        monkeypatch.setattr(
            presets.PRESETS[name], "defaults", presets.PRESETS[name].defaults | small
        )
    for path in shutil.copytree(ROOT / "examples", tmp_path / "examples").glob("*.toml"):
        path.write_text(shortened(path.read_text()))
    shutil.copy(ROOT / "tests/fixtures/config-feedforward", tmp_path)
    for name in presets.STUDIES:
        text = re.sub(
            r'(= \["[^"]*"),.*\]', r"\1]", shortened(presets.study_file(name).read_text())
        )
        (tmp_path / f".{name}.toml").write_text(re.sub(r'("5x4 |plotted).*\n', "", text))
    monkeypatch.setattr(plans, "study_file", lambda name: tmp_path / f".{name}.toml")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "argv", ["manyways"])
    monkeypatch.chdir(tmp_path)
    return tmp_path


def shell(line):
    program, *arguments = shlex.split(line, comments=True)
    if arguments[-2:-1] == [">"]:
        with open(arguments[-1], "w") as file, redirect_stdout(file):
            return shell(shlex.join([program, *arguments[:-2]]))
    if program == "cd":
        return os.chdir(arguments[0])
    if program == "python":
        sys.argv[:] = arguments
        return runpy.run_path(arguments[0], run_name="__main__")
    assert program == "manyways"
    assert not app(arguments, standalone_mode=False)


def run_page(page, workplace, shortened=shortened):
    """Returns the names that its Python defined."""
    names = {"__name__": "__main__"}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M):
        assert language in ("sh", "python", "toml", "text")
        if language == "toml":  # its first line names the file
            (workplace / block.split()[1]).write_text(shortened(block))
        elif language == "python" and not ELSEWHERE.match(block):
            exec(shortened(block), names)
        elif language == "sh":
            for line in shortened(block).splitlines():
                if not ELSEWHERE.match(line):
                    shell(line)
    return names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, workplace):
    run_page(page, workplace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in map(
                REFERENCE["slug"], re.findall("^#+ (.*)", target.read_text(), re.M)
            )


@pytest.mark.parametrize(
    ("name", "pattern", "holds"),
    [
        ("arm", r"Found (\d+) poses", lambda poses: poses == 12),
        ("cartpole", r"Balanced for (\d+)", lambda steps: steps >= 475),
        ("poles", r"from ([\d.]+) to ([\d.]+) m", lambda least, most: most > 10 * least),
        ("compiled", r"in (\d+) steps", lambda steps: steps < 200),
    ],
)
def test_an_example_does_what_it_says(name, pattern, holds, workplace, capsys):
    shell(f"python examples/{name}.py")
    assert holds(*map(float, re.search(pattern, capsys.readouterr().out).groups()))
    assert len((ROOT / f"examples/{name}.py").read_text().splitlines()) < 60


@pytest.mark.parametrize(("name", "first"), [("racer", "def drive"), ("gravity", "def balance")])
def test_a_domain_takes_ten_lines_besides_its_game(name, first):
    text = (ROOT / f"examples/{name}.py").read_text()
    lines = [line for line in text[text.index(first) :].splitlines() if line]
    assert len(lines) + 1 <= 10  # with the import
    assert all(line in (ROOT / "docs/own-domain.md").read_text() for line in lines[:-2])


def test_the_settings_page_is_current():
    assert (
        runpy.run_path(str(ROOT / "docs/settings.py"))["page"]()
        == (ROOT / "docs/settings.md").read_text()
    ), "run docs/settings.py"


def test_the_reference_is_current():
    assert REFERENCE["page"]() == (ROOT / "docs/reference.md").read_text(), "run docs/reference.py"


def test_every_public_name_and_member_is_explained(monkeypatch):
    assert REFERENCE["unexplained"]() == []
    monkeypatch.setattr(mw.Search.ask, "__doc__", None)
    monkeypatch.setattr(mw.load, "__doc__", None)
    assert REFERENCE["unexplained"]() == ["mw.load", "mw.Search.ask"]


def undocumented(names, manual):
    """A name counts only where the manual shows it as a call or class of the library."""
    code = " ".join(re.findall(r"^```python\n(.*?)^```", manual, re.S | re.M))
    prose = re.sub(r"^```.*?^```", "", manual, flags=re.S | re.M)
    spans = re.findall(r"`([^`\n]+)`", prose)

    def shown(module, name):
        qualified = re.search(rf"\b{module}\.{name}\b", " ".join([code, *spans]))
        is_word = name.islower() and "_" not in name  # such as run, which may mean anything
        bare = rf"{name}\(.*" if is_word else rf"{name}\b(\(.*)?"
        return qualified or any(re.fullmatch(bare, span) for span in spans)

    return [name for module, name in names if not shown(module, name)]


def test_every_public_name_is_in_the_manual():
    modules = {"mw": mw, "maze": mw.maze, "asteroids": mw.asteroids, "gym": gym}
    modules |= {"grid": mw.grid, "lanes": mw.lanes}
    names = [(short, name) for short, module in modules.items() for name in module.__all__]
    names = [(short, name) for short, name in names if name not in modules]
    manual = "".join(page.read_text() for page in PAGES if page.name != "reference.md")
    assert undocumented(names, manual) == []
    assert undocumented([("mw", "run")], "A run: `manyways run`, or `run`.") == ["run"]
