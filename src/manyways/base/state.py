"""Store nested arrays and JSON values in one .npz file, exactly and without pickle.

Arrays of one type lie end to end in one member, a pool, because thousands of small members would
be slow. The member `tree` holds the rest as JSON. Pools are streamed, never held whole.
"""

import hashlib
import io
import json
import math
import os
import sys
import tokenize
import traceback
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, check_version, replacing, to_json

State = dict[str, Any]
FORMAT = 3
UNRECORDED = -2  # in place of an id that an older format did not keep
_MOST_COMPRESSION = 50
_CHUNK, _MOST_COPIED = 2**20, 2**23  # bytes
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    OSError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    AttributeError,
    SyntaxError,
)
_READERS = {"manyways", "numpy", "numba", "pydantic", *sys.stdlib_module_names}


@dataclass
class _Pool:
    name: str
    dtype: np.dtype
    size: int = 0
    parts: list[Any] = field(default_factory=list)

    def chunks(self) -> Iterator[bytes]:
        step = _CHUNK // self.dtype.itemsize + 1
        for part in self.parts:
            if part.size <= step:
                yield part.tobytes()
            else:
                items = part.reshape(-1) if part.flags.c_contiguous else part.flat
                yield from (items[at : at + step].tobytes() for at in range(0, part.size, step))


def save_state(path: AnyPath, state: State) -> None:
    """Replace `path` atomically. Saving takes little memory beyond the state's own."""
    _write(path, _members(state))


def saving(path: AnyPath, state: State, before: Callable[[], None]) -> Callable[[], None]:
    """What is left to do of `before` and `save_state`. The state may change meanwhile.

    One that is too large to copy is saved at once.
    """
    members = _members(state)

    def finish() -> None:
        before()
        _write(path, members)

    if sum(pool.size * pool.dtype.itemsize for pool in members) > _MOST_COPIED:
        finish()
        return lambda: None
    for pool in members:
        pool.parts = [np.frombuffer(b"".join(pool.chunks()), np.uint8)]
    return finish


def _members(state: State) -> list[_Pool]:
    pools: dict[np.dtype, tuple[int, _Pool]] = {}

    def place(array: np.ndarray) -> list[Any]:
        if array.dtype not in pools:
            pools[array.dtype] = len(pools), _Pool(f"pool{len(pools)}", array.dtype)
        number, pool = pools[array.dtype]
        pool.parts.append(array)
        pool.size += array.size
        return [number, pool.size - array.size, array.shape]

    tree = np.frombuffer(to_json(_encoded(state, place)).encode(), np.uint8)
    return [*(pool for _, pool in pools.values()), _Pool("tree", tree.dtype, len(tree), [tree])]


def _write(path: AnyPath, members: list[_Pool]) -> None:
    digest = _digest((pool, pool.chunks()) for pool in members)
    with replacing(path, durable=True) as file, zipfile.ZipFile(file, "w") as archive:
        for name, value in (("format", FORMAT), ("digest", digest)):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, value)
        for pool in members:
            with archive.open(f"{pool.name}.npy", "w", force_zip64=True) as member:
                header = {"descr": npy.dtype_to_descr(pool.dtype), "shape": (pool.size,)}
                npy.write_array_header_1_0(member, header | {"fortran_order": False})
                member.writelines(pool.chunks())


def load_state(path: AnyPath) -> State:
    """The state as it was saved, or an InputError if the file is damaged or of another kind."""
    with expecting_state(path), zipfile.ZipFile(path) as archive, ExitStack() as members:
        unpacked = sum(member.file_size for member in archive.infolist())
        require(unpacked <= _MOST_COMPRESSION * os.path.getsize(path), "size")

        def opened(name: str) -> tuple[_Pool, IO[bytes]]:
            member = members.enter_context(archive.open(f"{name}.npy"))
            npy.read_magic(member)
            shape, _, dtype = npy.read_array_header_1_0(member)
            size = math.prod(shape)
            require(not dtype.hasobject and size * dtype.itemsize <= unpacked, "kind of array")
            return _Pool(name, dtype, size), member

        check_version(int(_take(*opened("format"), ())), FORMAT)
        names = {name.removesuffix(".npy") for name in archive.namelist()} - {"format", "digest"}
        found = _digest(
            (pool, iter(partial(member.read, _CHUNK), b"")) for pool, member in map(opened, names)
        )
        require(found == str(_take(*opened("digest"), ())), "digest")
        pools = {name: opened(name) for name in names}
        # The arrays come in the order in which they lie.
        return _decoded(
            pools["tree"][1].read(), lambda number, _, shape: _take(*pools[f"pool{number}"], shape)
        )


def state_bytes(state: Any) -> bytes:
    """A small state as a line of JSON, followed by its arrays."""
    parts = []

    def place(array: np.ndarray) -> list[Any]:
        parts.append(array.tobytes())
        return [npy.dtype_to_descr(array.dtype), array.shape]

    return b"".join([to_json(_encoded(state, place)).encode(), b"\n", *parts])


def state_from(data: bytes) -> Any:
    source = io.BytesIO(data)

    def read(descr: Any, shape: list[int]) -> np.ndarray:
        dtype = npy.descr_to_dtype(descr)
        content = source.read(math.prod(shape) * dtype.itemsize)
        return np.frombuffer(content, dtype).reshape(shape).copy()

    return _decoded(source.readline(), read)


def _encoded(value: Any, place: Callable[[np.ndarray], list[Any]]) -> Any:
    """Plain JSON values, with what `place` says of each array in its stead."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return {"$array": place(np.asarray(value))}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encoded(item, place) for key, item in value.items()}
        return {"$pairs": _encoded(list(value.items()), place)}
    if isinstance(value, list | tuple):
        items = [_encoded(item, place) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    return value


def _decoded(text: bytes, fetch: Callable[..., np.ndarray]) -> Any:
    def decode(item: dict[str, Any]) -> Any:
        if "$array" in item:
            array = fetch(*item["$array"])
            return array if array.shape else array[()]
        if "$pairs" in item:
            return dict(item["$pairs"])
        return tuple(item["$tuple"]) if "$tuple" in item else item

    return json.loads(text, object_hook=decode)


def _take(pool: _Pool, member: IO[bytes], shape: Any) -> np.ndarray:
    """Read a pool's next array."""
    require(math.prod(shape) <= pool.size, "size")
    array = np.empty(shape, pool.dtype)
    memory = array.reshape(-1).view(np.uint8).data
    for at in range(0, len(memory), _CHUNK):
        memory[at : at + _CHUNK] = member.read(min(_CHUNK, len(memory) - at))
    return array


def _digest(pools: Iterable[tuple[_Pool, Iterator[bytes]]]) -> str:
    digest = hashlib.sha256()
    for pool, chunks in sorted(pools, key=lambda pair: pair[0].name):
        digest.update(f"{pool.name}{pool.dtype.str}{(pool.size,)}".encode())
        for chunk in chunks:
            digest.update(chunk)
    return digest.hexdigest()


def upgraded_parts(state: Any, keys: set[str], upgrade: Callable[[State], State]) -> Any:
    """With each dict that has these keys upgraded, wherever in the state a user has put it."""
    if type(state) in (list, tuple):
        return type(state)(upgraded_parts(part, keys, upgrade) for part in state)
    if not isinstance(state, dict):
        return state
    if keys <= state.keys():
        return upgrade(state)
    return {name: upgraded_parts(part, keys, upgrade) for name, part in state.items()}


def require(holds: Any, what: str) -> None:
    """For restoring: a kernel must never index by what a file only claims."""
    if not holds:
        raise InputError(f"the stored state is damaged: its {what} is wrong")


@contextmanager
def expecting_state(path: AnyPath) -> Iterator[None]:
    """Turn whatever a damaged or foreign file causes into an error that names it.

    An error that passed through a user's code, such as their `restore`, is left as it is.
    """
    with about(path):
        try:
            yield
        except InputError:
            raise
        except _DAMAGE as error:
            frames = traceback.walk_tb(error.__traceback__)
            if {f.f_globals.get("__name__", "").partition(".")[0] for f, _ in frames} - _READERS:
                raise
            if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
                raise InputError(error.strerror) from None
            raise InputError(
                f"the file is damaged or of another kind ({type(error).__name__}: {error})"
            ) from error
