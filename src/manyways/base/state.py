"""Store nested arrays and JSON values in one .npz file, exactly and without pickle."""

import hashlib
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from manyways.base.errors import InputError, about
from manyways.base.files import AnyPath, check_version, replacing, to_json

State = dict[str, Any]
FORMAT = 1
_MOST_COMPRESSION = 50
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
    MemoryError,
)


def save_state(path: AnyPath, state: State) -> None:
    # Arrays of one type share one member, because thousands of small ones would be slow.
    pools: dict[np.dtype, tuple[int, bytearray]] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            number, pool = pools.setdefault(value.dtype, (len(pools), bytearray()))
            start = len(pool) // value.itemsize
            pool += value.tobytes()
            return {"$array": [number, start, value.shape]}
        if isinstance(value, dict):
            if all(isinstance(key, str) and not key.startswith("$") for key in value):
                return {key: encode(item) for key, item in value.items()}
            return {"$pairs": encode(list(value.items()))}
        if isinstance(value, list | tuple):
            items = [encode(item) for item in value]
            return items if isinstance(value, list) else {"$tuple": items}
        return value

    tree = to_json(encode(state)).encode()
    arrays: dict[str, Any] = {
        f"pool{n}": np.frombuffer(pool, dtype) for dtype, (n, pool) in pools.items()
    }
    arrays["tree"] = np.frombuffer(tree, np.uint8)
    with replacing(path, durable=True) as file:
        np.savez(file, format=FORMAT, digest=_digest(arrays), **arrays)


def load_state(path: AnyPath) -> State:
    with expecting_state(path), open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        require(unpacked <= _MOST_COMPRESSION * os.path.getsize(path), "size")
        check_version(int(archive["format"]), FORMAT)
        pools = {name: archive[name] for name in archive if name not in ("format", "digest")}
        require(_digest(pools) == str(archive["digest"]), "digest")

        def decode(item: dict[str, Any]) -> Any:
            if "$array" in item:
                number, start, shape = item["$array"]
                array = pools[f"pool{number}"][start : start + math.prod(shape)].reshape(shape)
                return array.copy() if shape else array[()]
            if "$pairs" in item:
                return dict(item["$pairs"])
            return tuple(item["$tuple"]) if "$tuple" in item else item

        return json.loads(pools["tree"].tobytes(), object_hook=decode)


def require(holds: Any, what: str) -> None:
    """For restoring: a kernel must never index by what a file only claims."""
    if not holds:
        raise InputError(f"the stored state is damaged: its {what} is wrong")


def _digest(arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


@contextmanager
def expecting_state(path: AnyPath) -> Iterator[None]:
    """Turn whatever a damaged or foreign file causes into an error that names it."""
    with about(path):
        try:
            yield
        except InputError:
            raise
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise InputError(error.strerror) from None
        except _DAMAGE as error:
            raise InputError(
                f"the file is damaged or of another kind ({type(error).__name__}: {error})"
            ) from error
