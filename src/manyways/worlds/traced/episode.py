"""One episode of a user's world, a step at a time: compiled, or in Python for a debugger."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.lanes.tracing.values import as_value
from manyways.neat.phenotypes import node_slot
from manyways.worlds.stepwise import Stepper, checked_action
from manyways.worlds.traced.callbacks import Moment, Script, broken_of, warn_of_overflow
from manyways.worlds.traced.encoding import Form
from manyways.worlds.traced.program import (
    BROKEN,
    DONE,
    FIELDS,
    NEW,
    OVER,
    STEPS,
    Program,
    kernels_of,
)
from manyways.worlds.traced.state import mapped

_LARGEST = float(np.finfo(np.float32).max)


class InKernel:
    def __init__(self, program: Program, outputs: int, words: np.ndarray) -> None:
        self._program, self._words, inputs = program, words, len(program.inputs)
        self._state = np.zeros(program.rows, np.int32)
        self._values = np.zeros(node_slot(inputs, outputs), np.float32)
        self._figures = np.zeros(len(program.figures), np.float32)
        self._state[STEPS] = NEW
        self.advance(np.zeros(outputs))

    def advance(self, outputs: np.ndarray) -> None:
        inputs = len(self._program.inputs)
        self._values[inputs::2] = outputs
        kernels_of(self._program).advance((self._state, self._values, self._figures), self._words)
        self.inputs = self._values[:inputs].copy()
        self.steps, self.done, self.over = map(self._state.item, (STEPS, DONE, OVER))
        if self.over:
            warn_of_overflow(self._program.sites, [self._state.item(BROKEN)])

    def fields(self) -> dict[str, Any]:
        rows = self._state[FIELDS:]
        pairs = zip(rows.tolist(), rows.view(np.float32).tolist(), strict=True)

        def read(kind: type) -> Any:
            return kind(next(pairs)[kind is float])

        return {name: mapped(read, kinds, None) for name, kinds in self._program.fields}

    def figures(self) -> tuple[Sequence[Any], np.ndarray]:
        warn_of_overflow(self._program.sites, broken_of(self._figures))
        return self._program.figures, self._figures


class InPython:
    def __init__(self, script: Script, form: Form, words: np.ndarray) -> None:
        self._moment = Moment(script, form, lambda at: as_value(words[int(at)]))
        self._moment.reset()
        self._observe()

    def advance(self, outputs: np.ndarray) -> None:
        self._moment.act(outputs.tolist())
        self._observe()

    def _observe(self) -> None:
        moment = self._moment
        self.inputs = np.array(list(map(float, moment.observe().values())), np.float32)
        self.steps, self.done, self.over = int(moment.steps), moment.done, moment.over
        warn_of_overflow(list(moment.sites), [int(moment.broken)])

    def fields(self) -> dict[str, Any]:
        fields = self._moment.fields.items()
        return {
            name: mapped(lambda value: value.kind(value), field, None) for name, field in fields
        }

    def figures(self) -> tuple[Sequence[Any], np.ndarray]:
        figures = self._moment.finish()
        numbers = np.array([value.number for value in figures.values()])
        warn_of_overflow(list(self._moment.sites), broken_of(numbers))
        return list(figures), numbers


class Episode(Stepper):
    """From `World.start`. Give a network its `inputs`, and `step` with that network's outputs."""

    _engine: InKernel | InPython
    _outputs: int
    _result: Any  # (names, figures, steps) to a Result

    def __init__(self, engine: InKernel | InPython, outputs: int, result: Any) -> None:
        self._fix(_engine=engine, _outputs=outputs, _result=result)

    def step(self, outputs: Sequence[float] | np.ndarray) -> None:
        """Act on (outputs,) finite numbers."""
        if self.over:
            raise InputError("the episode is over")
        action = checked_action(outputs, self._outputs)
        self._engine.advance(np.minimum(np.maximum(action, -_LARGEST), _LARGEST))

    @property
    def inputs(self) -> np.ndarray:
        """(inputs,): what `observe` gives now, with 0 for any that is not finite."""
        return self._engine.inputs.copy()

    @property
    def steps(self) -> int:
        """How many it has taken."""
        return self._engine.steps

    @property
    def over(self) -> bool:
        """Whether it has ended, by `act` or by the cap on steps."""
        return bool(self._engine.over)

    @property
    def done(self) -> bool:
        """Whether `act` ended it, and not the cap on steps."""
        return bool(self._engine.done)

    @property
    def state(self) -> SimpleNamespace:
        """A copy of the fields as ordinary numbers, with the `steps` and the `inputs`."""
        engine = self._engine
        return SimpleNamespace(**engine.fields(), steps=self.steps, inputs=engine.inputs.tolist())

    @property
    def result(self) -> Any:
        """The Result that `finish` gives now."""
        return self._result(*self._engine.figures(), self.steps)
