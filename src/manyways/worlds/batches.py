"""Many episodes of a user's world in one call."""

from collections.abc import Sequence

import numpy as np

from manyways.base.arrays import starts_of
from manyways.base.errors import InputError
from manyways.neat.network import Network
from manyways.neat.networks import pack_all
from manyways.worlds.groups import run_in_groups
from manyways.worlds.jobs import Jobs
from manyways.worlds.simulation import Batch, simulate
from manyways.worlds.traced import Problems, Program, Results, kernels_of

_MOST_WORDS = 2**28
Problem = tuple[Program, np.ndarray]  # the words of a task and a seed, and the code for their form


def run_episodes(
    networks: Sequence[Network],
    problems: Sequence[Problem],
    jobs: Jobs,
    outputs: int,
    threads: int | None,
    device: str,
) -> Results:
    """Play checked (network, problem) jobs. Problems whose programs differ run in turn."""
    programs = {program.digest: program for program, _ in problems}
    if len({(program.inputs, program.figures) for program in programs.values()}) > 1:
        raise InputError("observe and finish must each give as many numbers for every task")
    if sum(len(words) for _, words in problems) > _MOST_WORDS:
        raise InputError(f"the tasks of one call may have {_MOST_WORDS:,} numbers in all")
    figures = len(problems[0][0].figures)
    results = Results(np.zeros(jobs.total, np.int32), np.zeros((jobs.total, figures), np.float32))

    def run(
        networks: Sequence[Network],
        problems: Sequence[Problem],
        jobs: Jobs,
        results: Results,
        group: int,
    ) -> None:
        program, words = problems[0][0], [words for _, words in problems]
        packed = pack_all(networks, len(program.inputs), outputs)
        if jobs.total:
            batch = Batch(
                packed, Problems(np.concatenate(words), starts_of(words)), 0, jobs, results
            )
            simulate(kernels_of(program).simulator, batch, threads, device)

    if len(programs) == 1:
        run(networks, problems, jobs, results, 0)
    else:
        groups = np.array([list(programs).index(program.digest) for program, _ in problems])
        pairs = jobs.pairs()
        run_in_groups(run, networks, problems, pairs, results, groups[pairs[:, 1]])
    return results
