"""A folder that manyways owns: claimed when empty, locked while in use, and safe to kill in."""

import hashlib
import itertools
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from manyways.base.errors import InputError, about
from manyways.base.files import PARTIAL, AnyPath, Record, checked, read_json, replacing, write_json
from manyways.experiments.protocol import RunSettings

CONFIG = "config.toml"
METRICS = "metrics.csv"
SUMMARY = "summary.json"
CHECKPOINT = "checkpoint.npz"
EXHIBITS, REPORT = "history/exhibits.json", "report.html"
STUDY = "study.json"
FORMAT = 1
_LOCK, _MANIFEST = ".lock", ".files.json"
RESERVED = {CONFIG, METRICS, SUMMARY, CHECKPOINT, EXHIBITS, REPORT, STUDY, "inputs", _MANIFEST}


def record_path(study: Path, condition: str, seed: int) -> Path:
    return study / "records" / condition / f"seed-{seed}.json"


def is_vacant(folder: Path) -> bool:
    """Whether a folder is absent, empty, or holds only what a start that was killed leaves."""
    if not folder.is_dir():
        return not folder.exists()
    names = {path.name for path in folder.iterdir()}
    return not names or (
        _LOCK in names and names <= {_LOCK, "inputs", CONFIG + PARTIAL, STUDY + PARTIAL}
    )


def vacant_folder(name: str) -> Path:
    candidates = (
        Path("runs", f"{name}-{number}" if number > 1 else name) for number in itertools.count(1)
    )
    return next(
        folder for folder in candidates if is_vacant(folder) and not (folder / _LOCK).exists()
    )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another manyways process is using this folder") from None
    try:
        yield
    finally:
        lock.release()


def gather_inputs(settings: RunSettings) -> tuple[RunSettings, dict[str, bytes]]:
    """The input files by names within a folder, and the settings that use those names."""
    files = {}

    def gather(source: str) -> str:
        content = Path(source).read_bytes()
        name = f"inputs/{hashlib.sha256(content).hexdigest()[:8]}/{Path(source).name}"
        files[name] = content
        return name

    return settings.with_files(gather), files


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        with replacing(folder / name, durable=True) as file:
            file.write(content)


@contextmanager
def publishing(folder: AnyPath) -> Iterator[Path]:
    """An empty folder, whose files then replace those published before. Other files are kept."""
    folder = Path(folder)
    stage, manifest = folder / f".stage{PARTIAL}", folder / _MANIFEST
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    try:
        yield stage
        # By name, controllers precede the mazes and levels that name them.
        new = sorted(
            path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file()
        )
        new.sort(key=lambda name: name == SUMMARY)  # last, since it says that the rest is there
        old = _published(manifest)
        for name in set(new) - set(old):
            _set_aside(folder / name, stage / name)
        write_json(manifest, {"files": sorted({*old, *new})})
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).replace(folder / name)
        for name in sorted(set(old) - set(new), reverse=True):
            if (folder / name).parent.resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        write_json(manifest, {"files": new})
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _set_aside(stranger: Path, ours: Path) -> None:
    """Keep, under another name, a file that we did not write and that stands in the way."""
    if stranger.is_file() and stranger.read_bytes() != ours.read_bytes():
        names = (
            stranger.with_name(f"{stranger.name}.kept-{number}") for number in itertools.count(1)
        )
        stranger.rename(next(name for name in names if not name.exists()))


def _published(manifest: Path) -> list[str]:
    content = read_json(manifest) if manifest.exists() else {"files": []}
    with about(manifest):
        return checked(_Manifest, content).files


class _Manifest(Record):
    files: list[str]
