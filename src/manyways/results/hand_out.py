"""Write a domain's finds into a folder, and say what they are worth."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.errors import InputError
from manyways.base.wording import readable
from manyways.domain.bound import BoundDomain
from manyways.domain.presentation import Findings
from manyways.history.logs import TASK
from manyways.history.opened import OpenedRun
from manyways.results.about import about_coevolution, about_search
from manyways.results.champion import SearchRoster
from manyways.results.finds import CHAMPION, Finds
from manyways.results.measures import Census, diversity, map_figures
from manyways.results.outcome import Outcome, Table
from manyways.results.search_exhibits import SEARCH_CURVES, search_exhibits
from manyways.results.task_exhibits import TaskExhibits
from manyways.results.tests import Tests

_TOP_SCORERS = 10
_SHARES = "champion_share", "held_out_share"


def hand_out(domain: BoundDomain, run: OpenedRun, folder: Path) -> Outcome:
    return (_of_coevolution if domain.coevolves else _of_search)(domain, run, folder)


def save_roster(domain: BoundDomain, run: OpenedRun, folder: Path, size: int) -> Table:
    if domain.coevolves:
        return Finds(domain, run).save_roster(folder, size)
    files = [f"{domain.presentation.agent}-{number + 1}.json" for number in range(size)]
    if not (roster := SearchRoster(domain, run, files)).networks:
        raise InputError("no network of this run was viable, so it has no roster")
    roster.save(folder)
    return roster.table()


def _of_search(domain: BoundDomain, run: OpenedRun, folder: Path) -> Outcome:
    shown = domain.presentation
    names = [shown.champion, *(f"{shown.agent}-{at + 1}" for at in range(1, shown.handed_out))]
    roster = SearchRoster(domain, run, [f"controllers/{name}.json" for name in names])
    search, first = roster.search, roster.search.hall.baseline
    result: dict[str, Any] = {"evaluations": search.evaluations}
    if not roster.networks:
        message = "No network was viable, so there is no champion."
        return Outcome(result, message, SEARCH_CURVES, about_search(domain, result, None))
    roster.save(folder)
    file, champion = next(iter(roster.networks.items()))
    held_out = champion.metadata["held_out_score"]
    message = f"The champion is {file}, after {search.evaluations:,} evaluations."
    if first is not None:
        result = {"best_score": search.best_score, "held_out_score": held_out} | result
        against = " against networks of the first generation," if roster.opponents else ""
        message = (
            f"The champion, {file}, scores {readable(held_out)}{against} on"
            f" {domain.settings.held_out_episodes} {shown.episode}s that nothing was chosen on,"
            f" after {search.evaluations:,} evaluations."
        )
    for name in sorted(champion.metadata.keys() & {"held_out_viable", "held_out_solved"}):
        result[name] = champion.metadata[name]
    if domain.search.target is not None:
        result["solved"] = held_out >= domain.search.target
    seeds = range(domain.settings.held_out_episodes)
    tests = Tests(domain, champion, lambda: list(map(domain.episode, seeds)))
    if domain.tasks and "held_out_solved" in result:
        message += f" It has {shown.solved} {result['held_out_solved']:.1%} of them."
    top_scorers = [
        domain.described(each.network, generation=each.generation + 1, training_score=each.score)
        for each in search.hall.entries()[:_TOP_SCORERS]
    ]
    outcome = _concluded(
        domain,
        Findings(run, domain.settings, roster.networks, top_scorers=top_scorers),
        folder,
        tests,
        Outcome(result | map_figures(search), message, search_exhibits(domain, run, roster)),
    )
    return replace(
        outcome,
        about=outcome.about or about_search(domain, outcome.result, first),
        incomparable=search.map.incomparable if search.map else {},
    )


def _of_coevolution(domain: BoundDomain, run: OpenedRun, folder: Path) -> Outcome:
    finds, tasks = Finds(domain, run), f"{domain.presentation.task}s"
    final, champion, now = finds.final, finds.champion(), finds.populations
    finds.save(final, folder)
    finds.save_population(folder)
    champion.save(folder / CHAMPION)
    again = dict(zip((find.task_id for find in final), finds.solver_shares(final), strict=False))
    pool = finds.recalled([(*ids, 0) for _, *ids in finds.measurement.pool])
    at_first = domain.episodes.cross(now.seed_agents, finds.seeds(TASK), 0, "validation")
    result: dict[str, Any] = {
        "agents": len(now.agents),
        tasks: len(final),
        **Census(domain).of(now.tasks, thorough=True),
        **finds.measurement.metrics,
        **diversity(domain, "run_diversity", pool),
        "seed_share_of_first": float(at_first.mean()),
        **{name: each for name, each in champion.metadata.items() if name in _SHARES},
        **({"solver_share": float(np.mean([*again.values()]))} if again else {}),
    }
    if not finds.history.notes["since"]:  # or else the count began midway
        result["evaluations"] = int(run.metrics["evaluations"][-1])
    by_file = {finds.task_file(find.task_id): find for find in final}
    outcome = _concluded(
        domain,
        Findings(run, domain.settings, {CHAMPION: champion}, by_file),
        folder,
        Tests(
            domain,
            champion,
            lambda: [(task, seed) for task in now.tasks for seed in finds.held_out_seeds],
        ),
        Outcome(result, _message(finds, result), iter(TaskExhibits(finds, again))),
    )
    return replace(outcome, about=outcome.about or about_coevolution(domain, outcome.result))


def _message(finds: Finds, result: dict[str, Any]) -> str:
    shown = finds.domain.presentation
    agent, task, verb = shown.agent, shown.task, shown.solved
    spans = [f"{result[f'distinct_{task}s']} distinct"]
    for name in finds.telling_traits:
        ends = (readable(result[f"{name}_{end}"]) for end in ("min", "max"))
        spans.append(f"{name} {' to '.join(dict.fromkeys(ends))}")
    champion = f"{CHAMPION} has {verb} {result['champion_share']:.1%} of them"
    if "solver_share" in result:
        champion = (
            f"In {shown.episode}s that nothing was chosen on, {champion}, and a {task}'s own solver"
            f" has {verb} it {result['solver_share']:.1%} of the time"
        )
    else:
        champion = f"The champion was chosen on these: {champion}"
    return (
        f"Found {result['agents']} {agent}s and {result[f'{task}s']} {verb} {task}s"
        f" ({'; '.join(spans)}). On average each {agent} has {verb}"
        f" {result[f'share_{verb}']:.1%} of them, and a seed {agent}"
        f" {result[f'seed_share_{verb}']:.1%}. {champion}."
    )


def _concluded(
    domain: BoundDomain, found: Findings, folder: Path, tests: Tests, found_so_far: Outcome
) -> Outcome:
    tests.save(folder)
    result, message = found_so_far.result | tests.result, found_so_far.message + tests.message
    outcome = Outcome(result, message, chain(tests.exhibits(), found_so_far.exhibits))
    if conclude := domain.presentation.conclude:
        outcome = conclude(found, folder, outcome)
    if not isinstance(outcome, Outcome):
        raise InputError(f"conclude must return an Outcome, not {outcome!r:.60}")
    return outcome
