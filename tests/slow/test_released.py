"""The programs of the last release's manual still run, unchanged but for their length."""

import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT
from test_docs import run_page, shell, shortened, workplace  # noqa: F401

pytestmark = pytest.mark.slow
RELEASE = "f825037"  # 0.2.0
# What each example says at its end. The pages run port.py and scripted.py.
EXAMPLES = {
    "arm": "Found 12",
    "cartpole": "Balanced",
    "compiled": "flag",
    "gravity": "solved tasks",
    "pole_world": "champion",
    "poles": "poles",
    "racer": "champion",
    "racer_world": "solved tracks",
    "with_pyribs": "Covered",
}


def git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        pytest.skip("this is not a clone with the release's commit", allow_module_level=True)
    return done.stdout


FILES = git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").split()


@pytest.fixture
def released(workplace, tmp_path_factory):  # noqa: F811
    """The release's pages. Its examples take the place of today's, on disk and as modules."""
    folder = tmp_path_factory.mktemp("released")
    git("archive", "-o", folder / "all.tar", RELEASE, "README.md", "docs", "examples")
    shutil.unpack_archive(folder / "all.tar", folder, filter="data")
    shutil.rmtree(workplace / "examples")
    for path in shutil.copytree(folder / "examples", workplace / "examples").glob("*.toml"):
        path.write_text(shortened(path.read_text()))
    for name in list(sys.modules):
        if name.partition(".")[0] in ("examples", *EXAMPLES):
            del sys.modules[name]
    return folder


@pytest.mark.parametrize("page", [name for name in FILES if name.endswith(".md")])
def test_a_page(page, released, workplace):  # noqa: F811
    run_page(released / page, workplace)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example(name, released, workplace, capsys):  # noqa: F811
    if name == "with_pyribs":
        pytest.importorskip("ribs")
    if name in ("gravity", "racer"):  # plain Python, and long
        path = workplace / f"examples/{name}.py"
        path.write_text(shortened(path.read_text()))
    shell(f"python examples/{name}.py")
    assert re.search(EXAMPLES[name], capsys.readouterr().out)
