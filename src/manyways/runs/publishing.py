"""Put our files into a folder that the user also works in, without losing what they wrote.

A manifest holds the digest of each file that we wrote. Only a file that still has its digest is
replaced or deleted. Any other that is in the way gets a new name.
"""

import hashlib
import itertools
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from manyways.base.errors import about
from manyways.base.files import Record, checked, read_json, write_text
from manyways.history.layout import CONFIG, EXHIBITS, INPUTS, MANIFEST, REPORT, SUMMARY
from manyways.runs.folder import STAGE, files_in

Log = Callable[[str], None]
Entries = set[tuple[str, str]]  # names and digests; in the middle of a change, a name has two

_EARLIER = "earlier"
_NAMES_ONLY = ".files.json"  # the manifest of 0.1.0
_ALWAYS_WRITTEN = ("roster.csv", "runs.csv")  # by a roster and a study, as EXHIBITS is by a run


@contextmanager
def publishing(folder: Path, log: Log, drop: Collection[str] | None = None) -> Iterator[Path]:
    """An empty folder, whose files then move into `folder`. A kill at any point loses nothing.

    All else that was published there is removed, or only the names in `drop`, if it is given.
    """
    stage = folder / STAGE
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    try:
        yield stage
        _Change(folder, log).make(stage, drop)
    except OSError as error:
        if error.filename:
            error.filename = str(error.filename).replace(str(stage), str(folder))
        raise
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def published(folder: Path) -> set[str]:
    return {name for name, _ in _read(folder)}


def current(folder: Path, name: str) -> Path:
    """Where our latest version of a file is."""
    return folder / (_stand_in(name) if _stand_in(name) in published(folder) else name)


def kept_name(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.kept-{number}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


class _Change:
    def __init__(self, folder: Path, log: Log) -> None:
        self.folder, self.log, self.entries = folder, log, _read(folder)
        self.known = {name for name, _ in self.entries}

    def make(self, stage: Path, drop: Collection[str] | None) -> None:
        # By name, controllers precede the mazes and levels that name them. A summary or a config
        # comes last, since it says that the rest is there.
        names = sorted(files_in(stage), key=lambda name: (name in (SUMMARY, CONFIG), name))
        new = {name: _digest(stage / name) for name in names}
        stale = {*(self.known if drop is None else drop), *self.known & {*map(_stand_in, new)}}
        marks = [EXHIBITS, *new.keys() & _ALWAYS_WRITTEN]
        if undigested := any(self.is_unknown(name) for name in marks):
            stale |= self.guess_ours(new) if drop is None else set()
        stale = set(filter(self.may_remove, stale - new.keys()))
        if undigested:
            self.move_to_earlier(sorted({*new, *stale}, key=marks.count), new)

        self.record(self.entries | {*new.items()})
        done = {(self.place(stage / name, name, new[name]), new[name]) for name in new}
        placed = {name for name, _ in done}
        held = {name for name in sorted(stale - placed, reverse=True) if not self.remove(name)}
        held |= new.keys() - placed
        untouched = set() if drop is None else self.known - stale - placed
        self.record(done | {entry for entry in self.entries if entry[0] in held | untouched})
        if drop is None:
            (self.folder / _NAMES_ONLY).unlink(missing_ok=True)

    def place(self, source: Path, name: str, digest: str) -> str:
        """Returns the name that the file got."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.keep_edit(name)
            source.replace(path)
            return name
        except PermissionError:  # as Windows does for a file that is open in a spreadsheet
            if not path.is_file():
                raise
        other = _stand_in(name)
        if other not in self.known:
            self.log(f"{path} is open in another program, so its new content is in {other}.")
        self.record(self.entries | {(other, digest)})
        return self.place(source, other, digest)

    def remove(self, name: str) -> bool:
        with suppress(PermissionError):  # it stays in the manifest, for the next time
            self.keep_edit(name)
            (self.folder / name).unlink(missing_ok=True)
            return True
        return False

    def keep_edit(self, name: str) -> None:
        path = self.folder / name
        if path.is_file() and (name, _digest(path)) not in self.entries:
            self.log(f"Your version of {path} is kept as {path.rename(kept_name(path)).name}.")

    def may_remove(self, name: str) -> bool:
        inside = (self.folder / name).parent.resolve().is_relative_to(self.folder.resolve())
        return inside and name.partition("/")[0] not in (CONFIG, INPUTS)

    def record(self, entries: Entries) -> None:
        lines = (f"{digest}  {name}\n" for name, digest in sorted(entries))
        write_text(self.folder / MANIFEST, "".join(lines))
        self.entries = entries

    # The rest is for a folder without digests: one of 0.1.0, or one that lost its manifest.

    def is_unknown(self, name: str) -> bool:
        return name not in self.known and (self.folder / name).is_file()

    def guess_ours(self, new: Iterable[str]) -> set[str]:
        """The files that an old manifest lists, or else those named like new ones."""
        if (manifest := self.folder / _NAMES_ONLY).exists():
            content = read_json(manifest)
            with about(manifest):
                return {REPORT, *checked(_Names, content).files}
        shapes = set(map(_shape, new))
        return {REPORT, *(name for name in files_in(self.folder) if _shape(name) in shapes)}

    def move_to_earlier(self, names: Iterable[str], new: dict[str, str]) -> None:
        """Nothing tells which of these files were edited, so all that would change are kept."""
        moved = 0
        for name in filter(self.is_unknown, names):
            with suppress(PermissionError):  # `place` deals with a file that is open
                if _digest(self.folder / name) != new.get(name):
                    target = self.folder / _EARLIER / name
                    target.parent.mkdir(parents=True, exist_ok=True)
                    if target.exists():
                        target.rename(kept_name(target))
                    (self.folder / name).rename(target)
                    moved += 1
        if moved:
            self.log(
                f"Files that may hold edits of yours are kept in {self.folder / _EARLIER}"
                f" ({moved:,} of them)."
            )


class _Names(Record):
    files: list[str]


def _read(folder: Path) -> Entries:
    """A line that is damaged vouches for nothing, which can only make us keep more."""
    path = folder / MANIFEST
    text = path.read_text("utf-8-sig", "replace") if path.exists() else ""
    return {(name, digest) for digest, name in re.findall(r"^(\w{64})  ([^\0\n]+)$", text, re.M)}


def _digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stand_in(name: str) -> str:
    return re.sub(r"(\.\w+)?$", r".new\g<0>", name, count=1)


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)
