"""The programs of each released manual still run, unchanged but for their length."""

import shutil
import subprocess

import pytest
from conftest import ROOT
from test_docs import run_page, shell, workplace  # noqa: F401

pytestmark = pytest.mark.slow
RELEASES = {"0.1.0": "3e4159f"}


@pytest.fixture(params=RELEASES)
def released(request, workplace):  # noqa: F811
    archive = workplace / "released.tar"
    line = [
        "git",
        "archive",
        "-o",
        archive,
        RELEASES[request.param],
        "README.md",
        "docs",
        "examples",
    ]
    if subprocess.run(line, cwd=ROOT).returncode:
        pytest.skip("this is not a clone with the release's commit")
    shutil.unpack_archive(archive, workplace / "released", filter="data")
    shutil.copytree(
        workplace / "released/examples",
        workplace / "examples",
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("*.toml"),
    )
    return workplace / "released"


def test_the_pages(released):
    pages = [released / "README.md", *sorted(released.glob("docs/*.md"))]
    for page in pages:
        run_page(page, released.parent)
    assert len(pages) > 10


def test_the_examples(released, capsys):
    for name, said in {
        "arm": "Found 12",
        "cartpole": "Balanced",
        "poles": "poles",
        "compiled": "flag",
    }.items():
        shell(f"python examples/{name}.py")
        assert said in capsys.readouterr().out
