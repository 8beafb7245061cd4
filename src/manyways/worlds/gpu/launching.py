"""A batch on a GPU: small ones share a launch, and a large one takes several."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from manyways.lanes.gpu.arguments import FIXED_ROWS, Rows
from manyways.lanes.gpu.driver import find_gpu, launch
from manyways.lanes.threads import job_queue
from manyways.neat.gpu_phenotypes import widened
from manyways.worlds.driver import Batch, Simulator
from manyways.worlds.gpu.merging import Merging
from manyways.worlds.jobs import Jobs
from manyways.worlds.network_union import NetworkUnion

MOST_BYTES = 2**28  # of networks, jobs and results in one launch


def on_gpu(simulator: Simulator, batch: Batch) -> None:
    if batch.jobs.total >= find_gpu().threads:
        _launch_in_parts(simulator, batch)
    elif batch.jobs.total:
        _merging.submit(simulator, batch)


def _launch_in_parts(simulator: Simulator, batch: Batch) -> None:
    values = Rows(max(batch.packed.slots, FIXED_ROWS))  # one size for most networks
    union = NetworkUnion.alone(values, Rows)
    scratch = simulator.scratch(batch.problems, batch.constants, Rows)
    parts = _parts(batch)
    for part in chain.from_iterable(map(_waves, parts)) if find_gpu().watchdog else parts:
        networks, numbers = np.unique(part.jobs.firsts[:, 0], return_inverse=True)
        jobs = Jobs(np.column_stack([numbers, part.jobs.firsts[:, 1]]), part.jobs.span)
        sent = part._replace(packed=widened(part.packed, networks), jobs=jobs)
        queue = job_queue(part.packed.order(part.jobs.firsts), jobs.span)
        launch(simulator.kernel, (*sent, (union, scratch), queue, None), part.results, jobs.total)


def _parts(batch: Batch) -> Iterator[Batch]:
    """Of about MOST_BYTES each. Their results are views of the batch's."""
    (firsts, span), results = batch.jobs, batch.results
    a_row = span * sum(array[:1].nbytes for array in results) + 4 * firsts.itemsize
    networks = firsts[:, 0]
    programs = np.diff(batch.packed.starts)[networks] * batch.packed.programs.itemsize
    programs[1:] *= networks[1:] != networks[:-1]
    part = (programs + a_row).cumsum() // MOST_BYTES
    for first, end in pairwise([0, *np.flatnonzero(np.diff(part)) + 1, len(firsts)]):
        rows = results._make(array[first * span : end * span] for array in results)
        yield batch._replace(jobs=Jobs(firsts[first:end], span), results=rows)


def _waves(batch: Batch) -> Iterator[Batch]:
    """Of one job a thread, so that a launch lasts no longer than its longest episode."""
    pairs, results, size = batch.jobs.pairs(), batch.results, find_gpu().threads
    for first in range(0, len(pairs), size):
        rows = results._make(array[first : first + size] for array in results)
        yield batch._replace(jobs=Jobs(pairs[first : first + size]), results=rows)


_merging = Merging(_launch_in_parts)
