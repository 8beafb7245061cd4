"""Who was born in a run, of whom, and when they left. It is appended to and never rewritten.

Each file is fixed records end to end, so its bytes do not depend on when it was flushed. A
checkpoint notes their lengths, and whatever lies beyond those is cut off by a resume.
"""

import os
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.base.state import State

KINDS = AGENT, TASK = "agent", "task"
# In the order of their ids. A genome is `size` bytes at `offset` in genomes.bin; 0 if not kept.
BIRTH = np.dtype(
    [
        *((name, "<i8") for name in ("id", "parent", "other_parent", "partner", "offset")),
        *((name, "<i4") for name in ("step", "niche", "size")),
        ("behavior", "<f4", 2),
        ("score", "<f8"),
    ]
)
DEPARTURE = np.dtype([("id", "<i8"), ("step", "<i4")])
_RECORDS = {
    "genomes.bin": np.dtype(np.uint8),
    **{f"{kind}s.bin": BIRTH for kind in KINDS},
    **{f"{kind}s-left.bin": DEPARTURE for kind in KINDS},
}
FILES = tuple(_RECORDS)
_BLANK = np.array([(0, -1, -1, -1, 0, 0, -1, 0, np.nan, np.nan)], BIRTH).tobytes()
_BUFFER, _STEPS_AT_ONCE = 2**20, 500


class Log:
    """One file of records. New ones stay in memory until `open`, or for good without a path."""

    def __init__(self, path: Path | None, record: np.dtype, size: int = 0, crc: int = 0) -> None:
        self.path, self.record, self.size, self.crc = path, record, size, crc
        self._pending, self._writing = bytearray(), False

    def append(self, data: bytes) -> None:
        self._pending += data
        self.size += len(data)

    def flush(self, above: int = 0) -> None:
        if self._writing and self.path and len(self._pending) > above:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with open(self.path, "ab") as file:
                file.write(self._pending)
            self.crc, self._pending = zlib.crc32(self._pending, self.crc), bytearray()

    def sync(self) -> None:
        """Wait until what has been flushed is on the disk. Another thread may do this."""
        if self.path and self.path.exists():
            with open(self.path, "ab") as file:
                os.fsync(file.fileno())

    def rows(self) -> np.ndarray:
        """All the records, mapped into memory, so that only those that are read cost any."""
        self.flush()
        if not self.path or self.size == len(self._pending):
            return np.frombuffer(bytes(self._pending), self.record)
        return np.asarray(
            np.memmap(self.path, self.record, "r", 0, self.size // self.record.itemsize)
        )

    def pieces(self, spans: Iterable[tuple[int, int]]) -> list[bytes]:
        """The bytes at each (offset, size). Mapping would bring in much around each one."""
        self.flush()
        on_disk = self.path if self.size > len(self._pending) else None
        with open(on_disk, "rb") if on_disk else BytesIO(self._pending) as file:
            found = []
            for offset, size in spans:
                file.seek(offset)
                found.append(file.read(size))
            return found

    def verify(self) -> None:
        left, crc = self.size, 0
        if left and self.path and self.path.is_file():
            with open(self.path, "rb") as file:
                while chunk := file.read(min(left, _BUFFER)):
                    left, crc = left - len(chunk), zlib.crc32(chunk, crc)
        if left or crc != self.crc:
            raise InputError(
                f"{self.path} is missing or damaged; it belongs with the checkpoint, so put it back"
            )

    def open(self) -> None:
        self._writing, stored = True, self.size - len(self._pending)
        if self.path and not stored:
            self.path.unlink(missing_ok=True)
        elif self.path and self.path.stat().st_size > stored:
            os.truncate(self.path, stored)


class History:
    """The logs in a folder as far as a checkpoint's `state` knows them. None keeps them in memory.

    `notes` say how to read it: `since`, the first step that it has whole; `generational`, if all
    leave after one step; and the networks' `metadata` and the `task_type`.
    """

    def __init__(self, folder: Path | None = None, state: State | None = None) -> None:
        known = state["logs"] if state else {}
        self.notes: dict[str, Any] = state["notes"] if state else {"since": 0}
        self._logs = {
            name: Log(folder and folder / name, record, *known.get(name, ()))
            for name, record in _RECORDS.items()
        }
        for log in self._logs.values():
            log.verify()

    def open(self) -> None:
        """Begin to write, where the checkpoint ends."""
        for log in self._logs.values():
            log.open()

    def spill(self) -> None:
        """Write out what has grown too large to keep in memory."""
        for log in self._logs.values():
            log.flush(_BUFFER)

    def state(self) -> State:
        """A checkpoint must `sync` before it stores this, or it may know more than the files."""
        for log in self._logs.values():
            log.flush()
        logs = {name: [log.size, log.crc] for name, log in self._logs.items()}
        return {"notes": self.notes, "logs": logs}

    def sync(self) -> None:
        for log in self._logs.values():
            log.sync()

    def record(self, kind: str, genomes: Sequence[bytes], **columns: Any) -> None:
        """Add births, with some of BIRTH's columns. An empty genome is one that is not kept."""
        rows, store = np.frombuffer(bytearray(_BLANK * len(genomes)), BIRTH), self._logs[FILES[0]]
        for name, values in columns.items():
            rows[name] = values
        rows["size"] = sizes = np.fromiter(map(len, genomes), np.int64, len(genomes))
        rows["offset"] = store.size + sizes.cumsum() - sizes
        store.append(b"".join(genomes))
        self._logs[f"{kind}s.bin"].append(rows.tobytes())

    def record_departures(self, kind: str, ids: Any, step: Any) -> None:
        rows = np.empty(len(ids), DEPARTURE)
        rows["id"], rows["step"] = ids, step
        self._logs[f"{kind}s-left.bin"].append(rows.tobytes())

    def births(self, kind: str) -> np.ndarray:
        return self._logs[f"{kind}s.bin"].rows()

    def departures(self, kind: str) -> np.ndarray:
        return self._logs[f"{kind}s-left.bin"].rows()

    def look_up(self, kind: str, ids: Iterable[int]) -> np.ndarray:
        """The births of those of these ids that are on record."""
        births = self.births(kind)
        known = births["id"]
        places = ((bisect_left(known, each), each) for each in ids)
        return births[[at for at, each in places if at < len(known) and known[at] == each]]

    def genomes(self, births: np.ndarray) -> list[bytes]:
        return self._logs[FILES[0]].pieces(births[["offset", "size"]].tolist())

    def populations(self, kind: str, steps: Iterable[int]) -> Iterator[np.ndarray]:
        """The births of those alive after each of some rising steps, read a stretch at a time."""
        alive, done = np.zeros(0, BIRTH), -1
        for step in steps:
            if self.notes.get("generational"):
                alive, done = alive[:0], step - 1
            while done < step:
                until = min(step, done + _STEPS_AT_ONCE)
                alive = np.concatenate([alive, _between(self.births(kind), done, until)])
                left = _between(self.departures(kind), done, until)
                alive, done = alive[~np.isin(alive["id"], left["id"])], until
            yield alive


def _between(rows: np.ndarray, after: int, until: int) -> np.ndarray:
    return rows[bisect_right(rows["step"], after) : bisect_right(rows["step"], until)]
