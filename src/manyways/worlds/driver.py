"""The one loop under every world: episodes run side by side, and a lane refills as its own ends.

A world is five plain functions, which are compiled into the loop. Each takes the `Batch` and the
thread's scratch rows first. They allocate nothing, call no math library, and work at any width.

    begin(batch, scratch, lane, job)     clear one lane, and put the job's problem in it
    ready(batch, scratch)                after some lanes have begun, and before the next step
    observe(batch, scratch, values, busy)    write the networks' inputs to the first rows
    act(batch, scratch, values, busy)    one step on their outputs; returns the lanes that ended
    finish(batch, scratch, lane)         write one ended lane's results

`busy` has a bit for each lane that holds a job. The others still compute, on what was left in them.
It is the door for rare events: `bitmask(condition) & busy` gives the lanes to handle one by one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manyways.lanes.jit import Compiled, lean_kernel, spliced
from manyways.lanes.rows import lowest_lane, of_thread, width
from manyways.lanes.threads import fork, take
from manyways.neat.phenotypes import Packed
from manyways.worlds.jobs import Jobs
from manyways.worlds.network_union import NetworkUnion, activate_union, put_in_lane, regroup


class Simulator(NamedTuple):
    kernel: Compiled  # (*batch, (union, scratch), queue, board)
    scratch: Callable[..., Any]  # (problems, constants, rows)


class Batch(NamedTuple):
    """`problems` and `results` are named tuples of arrays, with a row a problem and a row a job.

    In `problems` a field named `starts` holds offsets into the other fields' rows, and a plain
    number is a bound for all of them. An array of `results` has no rows if it is not wanted.
    """

    packed: Packed
    problems: Any
    constants: Any  # hashable
    jobs: Any  # Jobs, which a kernel indexes like a table
    results: Any


def driver(*parts: Callable[..., Any]) -> Compiled:
    """The kernel of a `Simulator`, from a world's five functions in the order above."""
    begin, ready, observe, act, finish = map(spliced, parts)

    @lean_kernel
    def run_jobs(
        packed: Packed,
        problems: Any,
        constants: Any,
        jobs: Jobs,
        results: Any,
        tables: tuple[NetworkUnion, Any],
        queue: np.ndarray,
        board: np.ndarray | None,
    ) -> None:
        thread = fork(board)
        if thread < 0:
            return
        union, scratch = of_thread(tables, thread)
        batch = Batch(packed, problems, constants, jobs, results)
        busy, free = 0, (1 << width(union.values)) - 1
        while True:
            changed = False
            while free:
                job = take(queue)
                if job < 0:
                    break
                lane = lowest_lane(free)
                busy, free = busy | free & -free, free & free - 1
                begin(batch, scratch, lane, job)
                changed |= put_in_lane(union, packed, lane, batch.jobs[job, 0])
            if not busy:
                return
            if changed:
                regroup(union, packed)
            ready(batch, scratch)

            free = 0
            while not free:
                observe(batch, scratch, union.values, busy)
                activate_union(union, packed)
                free = act(batch, scratch, union.values, busy) & busy

            busy, ended = busy & ~free, free
            while ended:
                finish(batch, scratch, lowest_lane(ended))
                ended &= ended - 1

    return run_jobs
