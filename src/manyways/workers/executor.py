"""What does jobs for this process: a run's episodes, or a study's runs."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Call = Callable[..., Any]


class Unsent(BaseException):
    """A worker lacks what a job needs. It is no Exception, lest the job's own code catch it."""


class SchedulerLost(Exception):
    """The connection broke, and every job under way is gone."""


@dataclass
class Failure:
    """In place of a job's result. It is text, since a user's own error may not unpickle."""

    cause: str
    blame: Literal["job", "sending", "device", "memory", "death"]


class Executor(ABC):
    """It has no thread here, which would wait for Python's lock while this process works."""

    @abstractmethod
    def slots(self) -> int:
        """How many jobs it can do at once, just now."""

    @abstractmethod
    def submit(self, key: Any, call: Call, *common: bytes) -> None:
        """Start `call(*common)`. What is common to many jobs travels once to each worker."""

    @abstractmethod
    def finished(self, timeout: float) -> list[tuple[Any, Any]]:
        """The key, and the result or Failure, of each job that has ended or ends in time."""

    def close(self) -> None:  # noqa: B027
        """End the jobs under way."""


class Here(Executor):
    """This process itself, one job at a time."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Any, Call, tuple[bytes, ...]]] = deque()

    def slots(self) -> int:
        return 1

    def submit(self, key: Any, call: Call, *common: bytes) -> None:
        self._waiting.append((key, call, common))

    def finished(self, timeout: float) -> list[tuple[Any, Any]]:
        key, call, common = self._waiting.popleft()
        return [(key, attempt(call, *common))]


def attempt(call: Call, *arguments: Any) -> Any:
    """The result, or a Failure."""
    try:
        return call(*arguments)
    except Unsent as error:
        return Failure(str(error), "sending")
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        if isinstance(error, OSError):
            return Failure(cause, "device")
        return Failure(cause, "memory" if isinstance(error, MemoryError) else "job")
