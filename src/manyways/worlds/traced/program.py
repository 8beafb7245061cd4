"""A user's world as compiled code: its trace, and the kernels that are made from that.

The cache knows a kernel by its trace, which has every constant that the functions read. So it
cannot be stale, wherever they were written.
"""

import random
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.lanes.jit import Compiled, lean_kernel
from manyways.lanes.rows import bitmask, load
from manyways.lanes.tracing.emit import compiled
from manyways.lanes.tracing.functions import where
from manyways.lanes.tracing.trace import Place, Routine, Trace
from manyways.lanes.tracing.values import converted, widest
from manyways.neat.phenotypes import node_slot
from manyways.worlds.driver import Batch, Simulator, driver
from manyways.worlds.traced.callbacks import Moment, Script, leaves, mapped
from manyways.worlds.traced.encoding import Form

# A routine's tables, and the first rows of the state. After the fields come rows that keep what
# follows from the task and the seed alone.
STATE, VALUES, FIGURES = range(3)
JOB, START, STEPS, DONE, BROKEN, OVER, FIELDS = range(7)
NEW = -1  # the steps of an episode that awaits its reset
Scratch = tuple[np.ndarray, np.ndarray]  # the state and the figures


class Problems(NamedTuple):
    words: np.ndarray
    starts: np.ndarray


class Results(NamedTuple):
    """A row a job."""

    steps: np.ndarray
    figures: np.ndarray


class Program(NamedTuple):
    routines: Sequence[Routine]  # reset, observe, act, finish
    digest: str
    rows: int
    fields: tuple[tuple[str, Any], ...]  # each name, with its kind or nested lists of kinds
    inputs: tuple[Any, ...]
    figures: tuple[tuple[str, Any], ...]


class Kernels(NamedTuple):
    simulator: Simulator
    advance: Compiled  # (tables, words): one step of one episode


_KERNELS: dict[str, Kernels] = {}  # by a program's digest
_TOSSES = 40
_FICKLE = (
    "the world's functions did something else when called again. They are called only to compile"
    " them, so draw numbers with lanes.random, and keep what changes in the state"
)


def traced(script: Script, form: Form) -> Program:
    """A field that starts as 0 and later holds a float is a float, so this can take a few tries."""
    before = _global_streams()
    program, wider, kinds = _trace(script, form, None)
    while wider != kinds:
        program, wider, kinds = _trace(script, form, wider)
    # A number from Python's `random` would become a constant. A coin takes many tosses to show.
    repeats = _TOSSES if _global_streams() != before else program.digest not in _KERNELS
    if any(_trace(script, form, kinds)[0] != program for _ in range(repeats)):
        raise InputError(_FICKLE)
    return program


def _global_streams() -> tuple[Any, ...]:
    _, words, *rest = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), rest


def kernels_of(program: Program) -> Kernels:
    return _KERNELS.get(program.digest) or _KERNELS.setdefault(program.digest, _kernels(program))


def _trace(
    script: Script, form: Form, known: list[type] | None
) -> tuple[Program, list[type], list[type]]:
    """With the fields of these kinds, if known. Also returns those needed, and those used."""
    trace = Trace()

    def row(number: int, kind: type) -> Any:
        return trace.load((STATE, number), kind)

    moment = Moment(script, form, lambda at: trace.add("word", int, [row(START, int) + at]))
    moment.reset()
    first, rows = moment.fields, count(FIELDS)
    initial = leaves(list(first.values()))
    kinds = [value.kind for value in initial] if known is None else known
    if len(kinds) != len(initial):
        raise InputError(_FICKLE)

    def loaded(_: Any) -> Any:
        number = next(rows)
        return row(number, kinds[number - FIELDS])

    fields = {name: mapped(loaded, field) for name, field in first.items()}
    steps, done, broken = row(STEPS, int), row(DONE, bool), row(BROKEN, bool)

    def resumed() -> Moment:
        moment.fields, moment.steps, moment.done, moment.broken = fields, steps, done, broken
        return moment

    inputs = resumed().observe()
    observe = _rows(VALUES, 0, inputs.values()) | {(STATE, BROKEN): moment.broken}
    observe[STATE, OVER] = moment.over
    slots = [node_slot(len(inputs), output) for output in range(script.outputs)]
    resumed().act([trace.load((VALUES, slot), float) for slot in slots])
    after = leaves([moment.fields[name] for name in fields])
    wider = [
        widest(kind, *(v.kind for v in pair))
        for kind, *pair in zip(kinds, initial, after, strict=True)
    ]
    act = _rows(STATE, FIELDS, map(converted, after, wider))
    act |= _rows(STATE, STEPS, [moment.steps, moment.done]) | {(STATE, OVER): moment.over}
    figures = resumed().finish()

    old = [steps, done, broken, *leaves(list(fields.values()))]
    new = [
        where(steps == NEW, *pair) for pair in zip([0, False, False, *initial], old, strict=True)
    ]
    reset = _rows(STATE, STEPS, new[:3]) | _rows(STATE, FIELDS, new[3:])
    stores, end = [reset, observe, act, _rows(FIGURES, 0, figures.values())], FIELDS + len(kinds)
    routines, kept = trace.routines(stores, (STATE, START), (STATE, end))
    layout = tuple((name, mapped(lambda lane: lane.kind, each)) for name, each in fields.items())
    digest = "".join(routine.digest() for routine in routines)
    program = Program(routines, digest, end + kept, layout, tuple(inputs), tuple(figures))
    return program, wider, kinds


def _rows(table: int, first: int, values: Any) -> dict[Place, Any]:
    return {(table, row): value for row, value in enumerate(values, first)}


def _begin(batch: Batch, scratch: Scratch, lane: int, job: int) -> None:
    state = scratch[0]
    state[JOB, lane], state[STEPS, lane] = job, NEW
    state[START, lane] = batch.problems.starts[batch.jobs[job, 1]]


def _finish(batch: Batch, scratch: Scratch, lane: int) -> None:
    state, figures = scratch
    job = state[JOB, lane]
    batch.results.steps[job] = state[STEPS, lane]
    for row in range(len(figures)):
        batch.results.figures[job, row] = figures[row, lane]


def _kernels(program: Program) -> Kernels:
    reset, observe, act, finish = map(compiled, program.routines)

    def ready(batch: Batch, scratch: Scratch) -> None:
        reset(scratch, batch.problems.words)

    def look(batch: Batch, scratch: Scratch, values: np.ndarray, busy: int) -> None:
        observe((scratch[0], values), batch.problems.words)

    def step(batch: Batch, scratch: Scratch, values: np.ndarray, busy: int) -> int:
        tables, words = (scratch[0], values, scratch[1]), batch.problems.words
        act(tables, words)
        ended = bitmask(load(scratch[0], OVER) != 0) & busy
        if ended:
            finish(tables, words)
        return ended

    def scratch(problems: Problems, constants: int, rows: Any) -> Sequence[Any]:
        return rows(program.rows, np.int32), rows(len(program.figures))

    @lean_kernel
    def advance(tables: tuple[np.ndarray, np.ndarray, np.ndarray], words: np.ndarray) -> None:
        if tables[0][STEPS] == NEW:
            reset(tables, words)
        else:
            act(tables, words)
        observe(tables, words)
        finish(tables, words)

    return Kernels(Simulator(driver(_begin, ready, look, step, _finish), scratch), advance)
