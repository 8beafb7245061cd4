"""Tasks that stay in arrays for as long as they live, so that no batch lays them out again."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from manyways.base.arrays import objects, starts_of
from manyways.base.errors import InputError
from manyways.neat.ragged_arrays import join_parts, take_parts


class Resident(Sequence[Any]):
    """A sequence of tasks, with `columns` of what a compiled function needs to know of them.

    A column is given as an array with a row for each task, or as a list with an array for each.
    Those arrays then lie end to end, and the column is `(rows, starts)`: task i has the rows from
    `starts[i]` to `starts[i + 1]`. A column `keys` of int64 says which tasks are alike.
    """

    def __init__(self, tasks: Iterable[Any], **columns: Any) -> None:
        self._tasks, self.columns = objects(tasks), dict[str, Any]()
        for name, given in columns.items():
            if not isinstance(given, np.ndarray | list) or len(given) != len(self):
                raise InputError(
                    f"the column {name} must be an array or list, with an item for each of the"
                    f" {len(self)} tasks"
                )
            self.columns[name] = (
                (np.concatenate(given), starts_of(given)) if isinstance(given, list) else given
            )

    @classmethod
    def _of_sound(cls, tasks: np.ndarray, columns: dict[str, Any]) -> Self:
        made = cls.__new__(cls)
        made._tasks, made.columns = tasks, columns
        return made

    def __len__(self) -> int:
        return len(self._tasks)

    def __getitem__(self, index: Any) -> Any:
        return self._tasks[index].tolist() if isinstance(index, slice) else self._tasks[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._tasks.tolist())

    def take(self, indices: np.ndarray) -> Self:
        """Those at these indices. Nothing is laid out again."""
        indices = np.arange(len(self)).take(indices)
        return self._of_sound(
            self._tasks.take(indices),
            {
                name: take_parts(column, indices)
                if type(column) is tuple
                else column.take(indices, 0)
                for name, column in self.columns.items()
            },
        )

    def joined(self, others: Self) -> Self:
        """These tasks and then the others, which have the same columns."""
        columns = {}
        for name, column in self.columns.items():
            both = column, others.columns[name]
            columns[name] = join_parts(*both) if type(column) is tuple else np.concatenate(both)
        return self._of_sound(np.concatenate([self._tasks, others._tasks]), columns)
