"""A Dask cluster as an executor. The only module that imports Dask."""

import logging
import threading
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from manyways.base.errors import InputError, extra
from manyways.workers.executor import Call, Executor, Failure, SchedulerLost
from manyways.workers.processes import Processes

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.5
_CHILDREN: dict[int, tuple[str, Processes]] = {}  # in a Dask worker: each thread's, and its client


class Cluster(Executor):
    """Dask gives the jobs of a worker that is lost to another."""

    def __init__(self, address: str) -> None:
        with extra("dask", "distributed"):
            from distributed import Client
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._ended: SimpleQueue[Any] = SimpleQueue()
        self._keys: dict[Any, Any] = {}  # of each future
        self._held: dict[tuple[bytes, ...], list[Any]] = {}  # what is common, as futures

    def slots(self) -> int:
        self._require_scheduler()
        try:
            return sum(self._client.nthreads().values())
        except OSError:
            raise SchedulerLost from None

    def submit(self, key: Any, call: Call, *common: bytes) -> None:
        self._require_scheduler()
        submit = partial(self._client.submit, pure=False)
        if common not in self._held:  # as tasks, since scattered data would be lost with a worker
            self._held = self._held if self._keys else {}
            self._held[common] = [submit(bytes, each) for each in common]
        future = submit(_apart, self._client.id, call, *self._held[common])
        self._keys[future] = key
        future.add_done_callback(self._ended.put)

    def finished(self, timeout: float) -> list[tuple[Any, Any]]:
        self._require_scheduler()
        with suppress(Empty):
            future = self._ended.get(timeout=timeout)
            try:
                # One that was lost with its worker is pending again.
                outcome = future.result(_WATCH_SECONDS if future.done() else 0)
            except TimeoutError:
                future.add_done_callback(self._ended.put)
                return []
            except Exception as error:
                if future.cancelled() or self._client.status != "running":
                    raise SchedulerLost from None
                outcome = Failure(f"{type(error).__name__}: {error}".splitlines()[0], "death")
            return [(self._keys.pop(future), outcome)]
        return []

    def close(self) -> None:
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


def _apart(client: str, call: Call, *common: bytes) -> Any:
    """Call in a child process, which a job may crash, and which ends if nobody wants the job."""
    from distributed import get_worker

    worker, thread = get_worker(), threading.get_ident()
    task = worker.state.tasks[worker.get_current_task()]
    served, child = _CHILDREN.setdefault(thread, (client, Processes(1)))
    if served != client:
        child.close()
        _CHILDREN[thread] = client, child
    child.submit(None, call, *common)
    while task.state != "cancelled":
        for _, outcome in child.finished(_WATCH_SECONDS):
            return outcome
    child.close()
    return None
