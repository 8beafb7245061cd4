"""The names of the files in a run's or a study's folder."""

import glob
from pathlib import Path

from manyways.base.errors import InputError
from manyways.base.files import AnyPath

CONFIG = "config.toml"
METRICS = "metrics.csv"
SUMMARY = "summary.json"
CHECKPOINT = "checkpoint.npz"
HISTORY = "history"
EXHIBITS, REPORT = f"{HISTORY}/exhibits.json", "report.html"
STUDY = "study.json"
INPUTS, FINDS, UNFINISHED = "inputs", "finds", "unfinished"
MANIFEST = "files.sha256"  # not a hidden name, which `cp -r run/* copy/` would leave behind
OURS = {CONFIG, METRICS, SUMMARY, CHECKPOINT, EXHIBITS, REPORT, STUDY, INPUTS, MANIFEST}


def run_folder(folder: AnyPath) -> Path:
    if Path(folder, STUDY).exists():
        raise InputError(f"{folder} holds a study, not a run; `manyways study` goes on with it")
    if not Path(folder, CONFIG).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {CONFIG}")
    return Path(folder)


def record_path(study: Path, condition: str, seed: int) -> Path:
    return study / "records" / condition / f"seed-{seed}.json"


def fingerprint_path(study: Path, condition: str) -> Path:
    return study / "records" / condition / "fingerprint.npz"


def input_files(name: str, folder: Path) -> list[str]:
    """The files that a setting names: one, those that fit a pattern, or a folder's JSON files."""
    path = folder.absolute() / Path(name).expanduser()
    if path.is_dir():
        found = [each for each in path.rglob("*.json") if not _is_ours(each.relative_to(path))]
    else:
        found = [] if path.exists() else list(map(Path, glob.glob(str(path), recursive=True)))
    return sorted(map(str, found or [path]))


def _is_ours(name: Path) -> bool:
    """Of a run's files, only the finds of its last step count as its content."""
    return name.parts[0] in {*OURS, HISTORY, "roster", "earlier"} or name.parts[0][0] == "."
