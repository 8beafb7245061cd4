"""Many episodes of a user's world in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manyways.base.arrays import objects
from manyways.base.errors import InputError
from manyways.neat.network import Network
from manyways.neat.networks import pack_all
from manyways.worlds.driver import Batch
from manyways.worlds.grouping import run_in_groups
from manyways.worlds.jobs import Jobs
from manyways.worlds.resident import Resident
from manyways.worlds.simulation import simulate
from manyways.worlds.traced.callbacks import broken_of, warn_of_overflow
from manyways.worlds.traced.encoding import reseeded
from manyways.worlds.traced.program import Problems, Program, Results, kernels_of

_MOST_WORDS = 2**28


def episodes_of(tasks: Sequence[Any], problems: Sequence[tuple[Program, np.ndarray]]) -> Resident:
    """Each task with the code for its form, and the words that say it and a seed."""
    _limit(sum(len(words) for _, words in problems))
    programs, words = zip(*problems, strict=True)
    return Resident(tasks, programs=objects(programs), words=list(words))


def _limit(words: int) -> None:
    if words > _MOST_WORDS:
        raise InputError(f"the tasks of one call may have {_MOST_WORDS:,} numbers in all")


def run_episodes(
    networks: Sequence[Network],
    problems: Resident,
    jobs: Jobs,
    outputs: int,
    threads: int | None,
    device: str,
    seed: int | None = None,
) -> tuple[Sequence[Any], Results]:
    """Play checked (network, problem) jobs, all with this `seed` if one is given.

    Returns the names of the figures too. Problems whose programs differ run in turn.
    """
    _limit(len(problems.columns["words"][0]))
    of_each = problems.columns["programs"].tolist()
    programs = {program.digest: program for program in of_each}
    if len({(program.inputs, program.figures) for program in programs.values()}) > 1:
        raise InputError("observe and finish must each give as many numbers for every task")
    names = of_each[0].figures
    results = Results(
        np.zeros(jobs.total, np.int32), np.zeros((jobs.total, len(names)), np.float32)
    )

    def run(
        networks: Sequence[Network], used: Any, jobs: Jobs, results: Results, group: int
    ) -> None:
        own = problems if used is problems else problems.take(np.array(used))
        program, (words, starts) = own.columns["programs"][0], own.columns["words"]
        packed = pack_all(networks, len(program.inputs), outputs)
        if jobs.total:
            words = words if seed is None else reseeded(words, starts, seed)
            batch = Batch(packed, Problems(words, starts), 0, jobs, results)
            simulate(kernels_of(program).simulator, batch, threads, device)
            if program.sites:
                warn_of_overflow(program.sites, broken_of(results.figures))

    if len(programs) == 1:
        run(networks, problems, jobs, results, 0)
    else:
        groups = np.array([list(programs).index(program.digest) for program in of_each])
        pairs = jobs.pairs()
        run_in_groups(run, networks, range(len(problems)), pairs, results, groups[pairs[:, 1]])
    return names, results
