"""The device is an argument, like the number of threads, and no file records it."""

import shutil
from pathlib import Path

import pytest
from conftest import SMALL, contents, differences

import manyways as mw

TINY = {"generations": 2, "population": 10}
SEEN = []


class Torchlike(mw.Settings):
    device: str = mw.setting("cpu", "Where another library computes.")


def score(network, seed):
    return float(network([1.0])[0])


def score_on(network, seed, settings):
    SEEN.append(settings.device)
    return score(network, seed)


def test_no_file_of_a_run_names_the_device(small_run):
    stored = contents(small_run("asteroids"))
    assert not [name for name in stored if b"device" in stored[name] and name != "report.html"]


def test_folders_and_files_of_0_1_0_that_name_a_gpu_go_on_without_one(tmp_path):
    shutil.unpack_archive(
        Path(__file__).parent / "fixtures/format-1.tar.xz", tmp_path, filter="data"
    )
    edited = shutil.copytree(tmp_path / "maze-novelty", tmp_path / "edited")
    for path in (edited / "config.toml", *tmp_path.glob("study/*.toml")):
        assert 'device = "cpu"' in path.read_text()
        path.write_text(path.read_text().replace('device = "cpu"', 'device = "cuda"'))
    mw.resume(tmp_path / "maze-novelty", generations=8, progress=False)
    mw.resume(edited, generations=8, progress=False)
    assert set(differences(edited, tmp_path / "maze-novelty")) <= {
        "config.toml",
        "files.sha256",
        "report.html",
    }
    mw.run(edited / "config.toml", out=tmp_path / "again", progress=False)
    (stored,) = tmp_path.glob("study/*.toml")
    done = mw.study(stored, runs=2, out=tmp_path / "study", progress=False)
    assert len(done.result["runs"]) == 2
    assert "device" not in (tmp_path / "again/config.toml").read_text()


def test_a_file_cannot_choose_the_device(tmp_path):
    (tmp_path / "mine.toml").write_text('preset = "mcc"\ndevice = "cuda"')
    with pytest.raises(mw.InputError, match="unknown setting 'device'"):
        mw.run(tmp_path / "mine.toml", out=tmp_path / "out")


def test_a_setting_named_device_stays_a_setting(tmp_path):
    domain = mw.Domain(score_on, 1, 1, settings=Torchlike)
    mw.run(domain, TINY | {"device": "cuda"}, out=tmp_path, threads=1, progress=False)
    mw.resume(tmp_path, generations=3, experiment=domain, threads=1, progress=False)
    assert set(SEEN) == {"cuda"}
    assert 'device = "cuda"' in (tmp_path / "config.toml").read_text()


@pytest.mark.parametrize("command", [mw.run, mw.study])
def test_a_domain_that_cannot_use_a_gpu_says_so(command, tmp_path):
    for domain in (mw.Domain(score, 1, 1), "gym", mw.preset("asteroids").changed(function=score)):
        with pytest.raises(mw.InputError, match="cannot use a GPU"):
            command(domain, TINY, device="cuda", out=tmp_path / "out", progress=False)
    with pytest.raises(mw.InputError, match="device must be 'cpu' or 'cuda', not 'gpu'"):
        command("mcc", SMALL["mcc"], device="gpu", out=tmp_path / "out", progress=False)
    assert not (tmp_path / "out").exists()
