"""A user's world as compiled code: its trace, and the kernels that are made from that.

The cache knows a kernel by its trace, which has every constant that the functions read. So it
cannot be stale, wherever they were written.
"""

import random
from collections.abc import Sequence
from itertools import count
from operator import ne
from typing import Any, NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.lanes.jit import Compiled, lean_kernel
from manyways.lanes.operations import where
from manyways.lanes.rows import bitmask, load
from manyways.lanes.tracing.emit import compiled
from manyways.lanes.tracing.overflow import Site
from manyways.lanes.tracing.source_lines import first_line
from manyways.lanes.tracing.trace import FICKLE, Node, Place, Routine, Trace
from manyways.lanes.tracing.values import as_value, checking
from manyways.neat.phenotypes import node_slot
from manyways.worlds.driver import Batch, Simulator, driver
from manyways.worlds.traced.callbacks import Moment, Script
from manyways.worlds.traced.encoding import Form
from manyways.worlds.traced.state import leaves, lists_in, mapped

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
    sites: tuple[Site, ...]  # where a whole number could overflow


class Kernels(NamedTuple):
    simulator: Simulator
    advance: Compiled  # (tables, words): one step of one episode


_KERNELS: dict[str, Kernels] = {}  # by a program's digest
_TOSSES = 40
_OUTSIDE = (
    "the world's functions are called only to compile them, so what they change outside the state"
    " would freeze; keep it in the state, and draw numbers with lanes.random"
)


class _Recording(Moment):
    """An episode on lanes. It notes whether a call changed anything outside the state."""

    def __init__(self, script: Script, form: Form, earlier: Sequence[Node] | None) -> None:
        super().__init__(script, form, self._read)
        self.trace = Trace(earlier)

    def row(self, number: int, kind: type) -> Any:
        return self.trace.load((STATE, number), kind)

    def _read(self, at: Any) -> Any:
        with checking(None):
            return self.trace.add("word", int, [self.row(START, int) + at])

    def stored(self, number: Any) -> Any:
        self.trace.number(number)  # so that one which differs from the earlier has its line
        return as_value(number)

    def _call(self, role: str, *arguments: Any) -> tuple[Any, Any]:
        called = super()._call(role, *arguments)
        self.script.surroundings.look()
        return called


class _Pass(NamedTuple):
    program: Program
    nodes: list[Node]
    after: dict[str, Any]  # the fields after a step


def traced(script: Script, form: Form) -> Program:
    """A field that starts as 0 and later holds a float is a float, so this can take a few passes.

    Each has the fields as Python would after one more step.
    """
    streams, start = _global_streams(), first_line(script.functions["act"])
    for iterator in script.surroundings.iterators():
        raise InputError(f"{start}: it can reach {iterator!r:.60}, but {_OUTSIDE}")
    passes = [_trace(script, form, [])]
    while _widened(passes[-1]):
        passes.append(_trace(script, form, passes))
    first, program, changed = passes[0], passes[-1].program, script.surroundings.changed
    if changed:  # a cache may fill once
        script.survey()
    # A number from Python's `random` would become a constant. A coin takes many tosses to show.
    unknown = bool(changed) or program.digest not in _KERNELS
    for _ in range(_TOSSES if _global_streams() != streams else unknown):
        if changed and _trace(script, form, []) and script.surroundings.changed:
            line = script.surroundings.culprit(lambda: _trace(script, form, []))
            raise InputError(f"{line or start}: {_OUTSIDE}")
        if _trace(script, form, [], first.nodes).program != first.program:
            raise InputError(f"{start}: {FICKLE}")
    return program


def _global_streams() -> tuple[Any, ...]:
    _, words, *rest = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), rest


def kernels_of(program: Program) -> Kernels:
    return _KERNELS.get(program.digest) or _KERNELS.setdefault(program.digest, _kernels(program))


def _widened(last: _Pass) -> bool:
    """Whether its step made a wider kind of a number, or a Shared list of another."""
    sides = last.program.fields, _kinds(last.after)
    return sides[0] != sides[1] or ne(*(list(map(type, lists_in(each))) for each in sides))


def _kinds(fields: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    return tuple((name, mapped(lambda value: value.kind, each)) for name, each in fields.items())


def _trace(
    script: Script, form: Form, passes: list[_Pass], earlier: Sequence[Node] | None = None
) -> _Pass:
    moment = _Recording(script, form, earlier)
    trace, row = moment.trace, moment.row
    moment.reset()
    initial = [0, False, moment.broken, *leaves(tuple(moment.fields.values()))]
    past = [leaves([kinds for _, kinds in each.program.fields]) for each in passes]
    rows = count(FIELDS)

    def loaded(value: Any) -> Any:
        lane = row(number := next(rows), value.kind)
        lane.whole_for = sum(kinds[number - FIELDS] is not float for kinds in past)
        return lane

    like = passes[-1].after if passes else moment.fields
    fields = {name: mapped(loaded, field) for name, field in like.items()}
    steps, done, broken = row(STEPS, int), row(DONE, bool), row(BROKEN, int)
    old = [steps, done, broken, *leaves(tuple(fields.values()))]
    if len(old) != len(initial):
        raise InputError(f"{first_line(script.functions['reset'])}: {FICKLE}")

    def resumed() -> Moment:
        moment.fields, moment.steps, moment.done, moment.broken = fields, steps, done, broken
        return moment

    inputs = resumed().observe()
    observe = _rows(VALUES, 0, inputs.values()) | _rows(STATE, BROKEN, [moment.broken, moment.over])
    slots = [node_slot(len(inputs), output) for output in range(script.outputs)]
    resumed().act([trace.load((VALUES, slot), float) for slot in slots])
    after, counts = moment.fields, [moment.steps, moment.done, moment.broken, moment.over]
    act = _rows(STATE, STEPS, [*counts, *leaves(tuple(after.values()))])
    figures = resumed().finish()

    new = [where(steps == NEW, *pair) for pair in zip(initial, old, strict=True)]
    reset = _rows(STATE, STEPS, new[:3]) | _rows(STATE, FIELDS, new[3:])
    stores, end = [reset, observe, act, _rows(FIGURES, 0, figures.values())], next(rows)
    routines, kept = trace.routines(stores, (STATE, START), (STATE, end))
    digest = "".join(routine.digest() for routine in routines)
    names = _kinds(fields), tuple(inputs), tuple(figures), tuple(moment.sites)
    return _Pass(Program(routines, digest, end + kept, *names), trace.nodes, after)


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
