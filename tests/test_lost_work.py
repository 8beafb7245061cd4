"""A user's edits, copied folders, failed starts and files that another program holds open."""

import itertools
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import ROOT, contents, differences
from own_domain import Walk

import manyways as mw
from manyways.runs.loop import Watcher


class Finder(Walk):
    """Hands out a file for each of its last three steps."""

    def setup(self):
        super().setup()
        self.steps = 0

    def step(self):
        self.steps += 1
        return super().step()

    def state(self):
        return super().state() | {"steps": self.steps}

    def restore(self, state):
        super().restore(state)
        self.steps = state["steps"]

    def hand_out(self, folder):
        (folder / "finds").mkdir()
        for step in range(self.steps - 2, self.steps + 1):
            (folder / f"finds/find-{step}.txt").write_text(f"find {step}")
        (folder / "best.txt").write_text(str(self.place))
        return mw.Outcome({"place": self.place})

    def roster(self, folder, size):
        for rank in range(size):
            (folder / f"pick-{rank}.txt").write_text(f"{rank} of {size}")
        return mw.Table("", ["size"], [[size]])


class Listener(Watcher):
    said = ""

    def log(self, message):
        self.said += message + "\n"


def run(folder, generations=5, **more):
    return mw.run(Finder, generations=generations, out=folder, progress=False, **more).folder


def resume(folder, generations=7):
    heard = Listener()
    mw.resume(folder, generations=generations, experiment=Finder, progress=heard)
    return heard.said


def without_digests(folder):
    """Give a folder the manifest of 0.1.0."""
    names = [line[66:] for line in (folder / "files.sha256").read_text().splitlines()]
    listed = [name for name in names if name not in ("metrics.csv", "report.html")]
    (folder / ".files.json").write_text(json.dumps({"files": listed}))
    (folder / "files.sha256").unlink()


def copied_by_glob(folder, copy):
    return shutil.copytree(folder, copy, ignore=shutil.ignore_patterns(".*"))


@pytest.mark.parametrize(
    "name",
    [
        "finds/find-3.txt",
        "finds/find-5.txt",
        "best.txt",
        "summary.json",
        "metrics.csv",
        "report.html",
    ],
)
def test_a_resume_keeps_an_edit_and_says_where(name, tmp_path):
    folder = run(tmp_path / "run")
    (folder / name).write_text("mine")
    assert f"{folder / name} is kept as {Path(name).name}.kept-1" in resume(folder)
    assert (folder / f"{name}.kept-1").read_text() == "mine"
    assert differences(folder, run(tmp_path / "whole", 7)) == [f"{name}.kept-1"]


def test_extending_keeps_comments_in_the_config(tmp_path):
    config = run(tmp_path) / "config.toml"
    text = "# mine\n" + config.read_text().replace("generations = 5", "Generations = 5  # short")
    config.write_text(text)
    resume(tmp_path)
    assert config.read_text() == text.replace("= 5 ", "= 7 ")


def test_a_roster_and_a_report_keep_every_edit(tmp_path):
    run(tmp_path)
    for number in (1, 2):
        mw.roster(tmp_path, 3, experiment=Finder, progress=False)
        names = ["roster/pick-0.txt", "roster/pick-2.txt", "report.html"]
        for name in names:
            (tmp_path / name).write_text(f"edit {number}")
        mw.roster(tmp_path, 2, experiment=Finder, progress=False)
        mw.write_report(tmp_path, progress=False)
    assert {name: text for name, text in contents(tmp_path).items() if b"edit " in text} == {
        f"{name}.kept-{number}": b"edit %d" % number for name in names for number in (1, 2)
    }
    assert len(list(tmp_path.rglob("*.kept-*"))) == 6


def test_a_copy_without_hidden_files_has_no_stale_finds(tmp_path):
    copy = copied_by_glob(run(tmp_path / "run"), tmp_path / "copy")
    assert resume(copy) == ""
    assert differences(copy, run(tmp_path / "whole", 7)) == []


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
def test_a_folder_without_digests_keeps_its_edits_and_no_stale_finds(copied, stopped, tmp_path):
    folder = run(tmp_path / "run")
    without_digests(folder)
    if stopped:  # in an extension, so that the checkpoint is ahead of the finds
        for name in ("checkpoint.npz", "metrics.csv", "config.toml"):
            shutil.copy(run(tmp_path / name, 6) / name, folder)
        (folder / "summary.json").unlink()
    for name in ("finds/find-3.txt", "best.txt", "finds/notes.txt"):
        (folder / name).write_text("mine")
    folder = copied_by_glob(folder, tmp_path / "copy") if copied else folder
    assert str(folder / "earlier") in resume(folder)
    extra = differences(folder, run(tmp_path / "whole", 7))
    mine = ["earlier/best.txt", "earlier/finds/find-3.txt", "finds/notes.txt"]
    assert extra == sorted([*mine, "earlier/report.html"])
    assert {(folder / name).read_text() for name in mine} == {"mine"}


def test_a_stored_folder_of_the_first_release_is_extended_alike_when_copied(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.tar.xz", tmp_path, filter="data")
    edited = min(tmp_path.glob("mcc/mazes/*"))
    edited.write_text("mine")
    copy = copied_by_glob(tmp_path / "mcc", tmp_path / "copy")
    for folder in (tmp_path / "mcc", copy):
        done = mw.resume(folder, batches=60, progress=False)
        assert len(list(folder.glob("mazes/*"))) == done.result["mazes"]
    assert differences(copy, tmp_path / "mcc") == []
    assert (copy / "earlier/mazes" / edited.name).read_text() == "mine"


class Killed(BaseException):
    pass


def test_a_kill_between_any_two_file_operations_loses_and_adds_nothing(tmp_path, monkeypatch):
    start, whole = run(tmp_path / "start"), run(tmp_path / "whole", 8)
    (start / "finds/find-3.txt").write_text("mine")

    def mortal(operation, count, last):
        def call(*arguments, **options):
            if next(count) >= last:
                raise Killed
            return operation(*arguments, **options)

        return call

    for last in itertools.count():
        folder, count = shutil.copytree(start, tmp_path / str(last)), itertools.count()
        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("replace", "rename", "unlink"):
                patch.setattr(Path, name, mortal(getattr(Path, name), count, last))
            resume(folder, 7)
        resume(folder, 8)
        assert differences(folder, whole) == ["finds/find-3.txt.kept-1"]
        if next(count) <= last:
            break
    assert last > 20


@pytest.mark.parametrize("edited", [False, True])
def test_a_csv_that_a_spreadsheet_holds_open_ends_no_run(edited, tmp_path, monkeypatch):
    folder, whole = run(tmp_path / "run"), run(tmp_path / "whole", 7)
    held = folder / "metrics.csv"
    if edited:
        held.write_text("mine")
    before = held.read_text()

    def refusing(operation):
        def call(*paths, **options):
            if held in map(Path, paths):
                raise PermissionError(13, "The file is being used by another process")
            return operation(*paths, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, refusing(getattr(os, name)))
        assert resume(folder).count("metrics.new.csv") == 1
    assert held.read_text() == before
    assert (folder / "metrics.new.csv").read_text() == (whole / "metrics.csv").read_text()
    resume(folder)
    assert differences(folder, whole) == (["metrics.csv.kept-1"] if edited else [])


@pytest.mark.parametrize("edited", [False, True])
def test_a_run_that_failed_at_its_start_can_be_given_again(edited, tmp_path):
    folder = tmp_path / "run"
    with pytest.raises(ZeroDivisionError):
        run(folder, raise_on=0)
    if edited:
        (folder / "config.toml").write_text("# mine")
    run(folder)
    assert differences(folder, run(tmp_path / "whole")) == (
        ["config.toml.kept-1"] if edited else []
    )


def test_a_folder_with_only_the_users_config_is_not_taken(tmp_path):
    (tmp_path / "config.toml").write_text("# mine")
    with pytest.raises(mw.InputError, match="other data"):
        run(tmp_path)
    assert contents(tmp_path) == {"config.toml": b"# mine"}


def test_a_typo_in_restore_is_not_called_damage(tmp_path):
    class Typo(Finder):
        def restore(self, state):
            self.place = state["plcae"]

    run(tmp_path)
    with pytest.raises(KeyError, match="plcae"):
        mw.resume(tmp_path, experiment=Typo, progress=False)
    other = mw.run("maze-novelty", generations=1, out=tmp_path / "other", progress=False).folder
    shutil.copy(other / "checkpoint.npz", tmp_path)
    shutil.copytree(other / "history", tmp_path / "history", dirs_exist_ok=True)
    with pytest.raises(mw.InputError, match=r"checkpoint\.npz: it is of another kind of run"):
        resume(tmp_path)


def test_a_failed_write_of_the_report_is_not_called_damage(tmp_path):
    (run(tmp_path) / "report.html").unlink()
    (tmp_path / "report.html").mkdir()
    with pytest.raises(IsADirectoryError, match=r"report\.html"):
        mw.write_report(tmp_path, progress=False)


def test_a_function_as_progress_is_refused(tmp_path):
    with pytest.raises(mw.InputError, match=r"True or False.*on_step"):
        mw.run(Finder, out=tmp_path / "run", progress=print)
    assert not (tmp_path / "run").exists()
