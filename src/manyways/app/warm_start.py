"""A warm start from networks and tasks in memory. A run keeps its inputs as files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from manyways.base.errors import InputError
from manyways.base.files import write_json
from manyways.coevolution.genomes import stored
from manyways.neat.network import Network
from manyways.worlds.problem import Problem


@contextmanager
def start_as_files(values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    start = values.get("start")
    items = [start] if isinstance(start, Network) else start
    kinds = Network | Problem | dict
    if not isinstance(items, Sequence) or not any(isinstance(each, kinds) for each in items):
        yield values
    else:
        with TemporaryDirectory() as folder:
            files = [_saved(each, Path(folder, f"start-{n}.json")) for n, each in enumerate(items)]
            try:
                yield values | {"start": files}
            except InputError as error:
                error.args = (
                    re.sub(re.escape(folder) + r".start-(\d+)\.json", r"start[\1]", str(error)),
                )
                raise


def _saved(item: Any, path: Path) -> Any:
    if isinstance(item, str | PathLike):
        return item
    if isinstance(item, Network):
        item.save(path)
    else:
        write_json(path, item.as_json() if isinstance(item, Problem) else {"task": stored(item)})
    return path
