"""A folder that manyways owns: claimed when empty, locked while in use, and safe to kill in."""

import errno
import hashlib
import itertools
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, SoftFileLock, Timeout

from manyways.base.errors import InputError
from manyways.base.files import PARTIAL, replacing
from manyways.history.layout import (
    CONFIG,
    HISTORY,
    INPUTS,
    MANIFEST,
    OURS,
)
from manyways.history.logs import FILES

STAGE = f".stage{PARTIAL}"
RESERVED = OURS | {f"{HISTORY}/{name}" for name in FILES}
_LOCK, _MARKER = ".lock", ".in-use"
_CLAIMS = {_LOCK, _MARKER, MANIFEST}
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def is_vacant(folder: Path) -> bool:
    """Whether a folder is absent, empty, or holds only a start that came to no checkpoint."""
    if not folder.is_dir():
        return not folder.exists()
    names = {path.name for path in folder.iterdir()}
    others = {name for name in names - _CLAIMS if not name.endswith(PARTIAL)} - {INPUTS, HISTORY}
    return not names or (
        bool(names & _CLAIMS) and all(name.partition(".kept-")[0] == CONFIG for name in others)
    )


def vacant_folder(name: str) -> Path:
    candidates = (
        Path("runs", f"{name}-{number}" if number > 1 else name) for number in itertools.count(1)
    )
    return next(folder for folder in candidates if is_vacant(folder) and not any(folder.glob("*")))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Some network file systems have no locks. There a marker serves, which a kill can leave."""
    folder.mkdir(parents=True, exist_ok=True)
    refusal = f"{folder}: another manyways process is using this folder"
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(folder / _LOCK, blocking=False, fallback_to_soft=False))
        except Timeout:
            raise InputError(refusal) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            try:
                held.enter_context(SoftFileLock(folder / _MARKER, blocking=False))
            except Timeout:
                raise InputError(
                    f"{refusal}, or one was killed; if none is running, delete {folder / _MARKER}"
                ) from None
        yield


def gather_inputs(settings: Any) -> tuple[Any, dict[str, bytes]]:
    """The input files by names within a folder, and the settings that use those names."""
    files = {}

    def gather(source: str) -> str:
        content = Path(source).read_bytes()
        name = f"{INPUTS}/{hashlib.sha256(content).hexdigest()[:8]}/{Path(source).name}"
        files[name] = content
        return name

    return settings.with_files(gather), files


def files_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def write_files(files: Mapping[str, bytes], folder: Path, durable: bool = True) -> None:
    for name, content in files.items():
        with replacing(folder / name, durable) as file:
            file.write(content)
