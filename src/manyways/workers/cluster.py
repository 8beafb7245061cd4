"""A Dask cluster as an executor. The only module that imports Dask."""

import logging
import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import cache
from typing import Any

from manyways.base.errors import InputError, extra
from manyways.workers.processes import Processes

_CONNECT_SECONDS = 10


class SchedulerLost(Exception):
    """The connection broke, and every job under way is gone."""


class Cluster(Executor):
    def __init__(self, address: str) -> None:
        with extra("dask", "distributed"):
            from distributed import Client
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        self._require_scheduler()
        return self._executor.submit(_apart, function, *args, **kwargs)

    def slots(self) -> int:
        """How many jobs its workers can do at once, just now."""
        self._require_scheduler()
        try:
            return sum(self._client.nthreads().values())
        except OSError:
            raise SchedulerLost from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        # A client that is closed while it tries to reconnect logs a traceback.
        logger = logging.getLogger("distributed.client")
        usual, logger.disabled = logger.disabled, True
        try:
            self._client.close()
        finally:
            logger.disabled = usual

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise SchedulerLost


def _apart(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call in a child process. Dask would give a job that kills its worker to three more."""
    return _child(threading.get_ident()).submit(function, *args, **kwargs).result()


@cache
def _child(thread: int) -> Processes:
    # Workers are daemons, which may have no children lest they be orphaned. Ours end with them.
    multiprocessing.current_process().daemon = False
    return Processes(1)
