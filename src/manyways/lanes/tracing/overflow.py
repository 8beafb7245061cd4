"""Notice where 32 bits would give another whole number than Python's, and say on which line."""

import copy
import sys
import traceback
from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any

from manyways.lanes.operations import Operation, kind_of, where
from manyways.lanes.tracing.source_lines import Line, users_line
from manyways.lanes.tracing.trace import Lane
from manyways.lanes.tracing.values import as_value, converted

Site = tuple[Line, str]  # with what went wrong there

_EXACT = 2.0**24  # a float32 holds every whole number up to this
_WRAPPED = "a whole number outgrew 32 bits; compute it as a float"
_ROUNDED = (
    "a field that starts whole and becomes a float is too large here, or divided by 0, to be both;"
    " start it as a float"
)


class Overflows:
    """A check for one call of a world's function. `found` has the condition for each site."""

    def __init__(self, steps: Any, start: Line) -> None:
        self.found: dict[Site, Any] = {}
        self._steps, self._start = steps, start

    def __call__(self, row: Operation, operands: Sequence[Any], result: Any) -> Any:
        floats = [each for each in operands if kind_of(each) is float]
        if not floats:
            if row.overflows:
                self._note(row.overflows(*operands, result), _WRAPPED)
            return result
        whole_for = min(getattr(each, "whole_for", 0) for each in floats)
        return self._as_if_whole(row, operands, result, whole_for) if whole_for else result

    def _as_if_whole(self, row: Operation, operands: Sequence[Any], result: Any, steps: int) -> Any:
        """A compiled field has one kind, so in these first steps a float plays a whole number."""
        if int not in row.takes:
            return result
        early = self._steps < steps
        small = [abs(converted(each, float)) < _EXACT for each in operands]
        if row.gives is bool:
            self._note(early & (operands[0] == operands[1]) & ~as_value(small[0]), _ROUNDED)
        elif row.gives is int or (row.overflows and len(operands) > 1):
            exact = reduce(and_, small, abs(converted(result, float)) < _EXACT)
            self._note(early & ~exact, _ROUNDED)
        if result.kind is not float:
            return result
        if row.overflows:  # a whole number has no negative zero
            result = result + where(early, 0.0, -0.0)
        result = copy.copy(result)
        result.whole_for = steps
        return result

    def _note(self, condition: Any, what: str) -> None:
        if not isinstance(condition, Lane) and not condition:
            return
        site = users_line(traceback.walk_stack(sys._getframe())) or self._start, what
        self.found[site] = self.found[site] | condition if site in self.found else condition
