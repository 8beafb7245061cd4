"""What a domain's report opens with: the task, the rule, how it went, and what the words mean."""

import inspect
from collections.abc import Mapping
from typing import Any

from manyways.base.wording import counted, readable
from manyways.coevolution.niches import Families, Ladder, Queue, ResourceLimit, Species
from manyways.domain.bound import BoundDomain
from manyways.results.outcome import About

_SHARED = {
    "test score": "The champion's mean score on the tests, which nothing was trained or chosen on.",
    "test share": "The share of the tests' episodes that the champion solved.",
    "connections": "The links of a network, each with a weight.",
    "hidden": "The neurons of a network that are neither inputs nor outputs.",
}
_SELECTIONS = {
    "random": ("random search", "Parents are chosen at random, whatever their scores."),
    "elites": (
        "MAP-Elites",
        "A map of behaviors keeps the top scorer of each cell, and those are the parents.",
    ),
    "es": (
        "an evolution strategy",
        "They are samples around one network, which moves towards those that scored higher.",
    ),
    "local": (
        "local competition",
        "Parents are those with novel behavior, and those that outscore networks that act alike.",
    ),
}
_CURRICULA = {
    "random": " Each generation meets other {task}s, drawn at random.",
    "frontier": " A {task} stays in training while some of them solve it, but not nearly all.",
    "own": " A curriculum of the domain's own chooses the {task}s.",
}


def about_search(domain: BoundDomain, result: Mapping[str, Any], first: float | None) -> About:
    """`first` is the first generation's median score, if it can be compared with the result."""
    s, shown, target = domain.settings, domain.presentation, domain.search.target
    agent, episode = shown.agent, shown.episode
    method, choice = _selection(domain)
    rule = (
        f"Each {agent} is a neural network. In a generation, {s.population:,} of them are scored on"
        f" {counted(s.episodes, episode)} each, and the next generation is bred from them. {choice}"
    )
    rule += _CURRICULA[s.curriculum].format(task=shown.task) if domain.tasks else ""
    goal = ""
    if target is not None and "held_out_score" in result:
        goal = f"The target is a score of {readable(target)}."
    elif domain.tasks and "held_out_solved" in result:
        share = f"{result['held_out_solved']:.1%}"
        goal = f"The champion has {shown.solved} {share} of its held-out {episode}s."
    elif domain.tasks and "held_out_score" in result:
        goal = f"The champion's held-out score is {readable(result['held_out_score'])}."
    elif first is not None and "solved" not in result and "held_out_score" in result:
        did = "beats" if result["held_out_score"] > first else "does no better than"
        goal = f"The champion {did} the first generation's median in training, {readable(first)}."
    terms = _SHARED | {
        "generation": f"One round of scoring every {agent} and breeding the next ones.",
        "score": f"How well one {agent} did; higher is better.",
        "best score": "The highest score so far, in training.",
        "max score": "The highest score of that generation.",
        "mean score": "The mean score of that generation.",
        "held out score": f"The mean score on {episode}s that nothing was chosen on.",
        "held out viable": "The share of held-out episodes in which the champion was viable.",
        "held out solved": "The share of held-out episodes that the champion solved.",
        "solved": "Whether the run reached its target.",
        "champion": f"The {agent} that did best on further {episode}s after the run.",
        "roster": f"The champion, and the good {agent}s that differ most from it and each other.",
        "behavior": f"A few numbers that say what the {agent} did, rather than how well.",
        "novelty": "How far a behavior lies from the nearest ones met so far.",
        "viable": "Allowed to breed.",
        "species": "Groups of similar networks. Each breeds apart, which protects new designs.",
        "evaluations": "How many networks were scored.",
        "coverage": "The share of the cells in the map of behaviors that some network reached.",
        "qd score": "Quality and diversity in one: the sum of the best score in each cell.",
    }
    title = f"{_title(domain, f'{agent}s')}, evolved by {method}"
    return About(title, _task(domain), rule, goal, terms | dict(shown.terms))


def _selection(domain: BoundDomain) -> tuple[str, str]:
    share = domain.settings.novelty
    if domain.search.selection is not None:
        return "a selection of the domain's own", "That selection chooses the parents."
    if domain.settings.selection in _SELECTIONS:
        return _SELECTIONS[domain.settings.selection]
    if share == 0:
        return "score", "Parents are the highest scorers."
    if share == 1:
        return (
            "novelty search",
            "Parents are those whose behavior is most novel, whatever they score.",
        )
    return (
        "novelty and score",
        f"Parents are chosen {share:.0%} for the novelty of their behavior, and {1 - share:.0%} for"
        " their score.",
    )


def about_coevolution(domain: BoundDomain, result: Mapping[str, Any]) -> About:
    s, shown = domain.settings, domain.presentation
    agent, task, verb = shown.agent, shown.task, shown.solved
    rule = (
        f"This is minimal criterion coevolution, in which nothing is scored. Each {agent} is a"
        " neural network. A batch breeds"
        f" {counted(s.agents.batch, agent)} and {counted(s.tasks.batch, task)}. A new {agent} is"
        f" viable, and stays, if it has {verb} one of the {task}s; a new {task}, if one of the"
        f" {agent}s has {verb} it. The oldest leave to make room. {_variety(domain)}"
    )
    held_out = "" if domain.episodes.deterministic else f", in held-out {shown.episode}s"
    now, first = result.get(f"share_{verb}", 0), result.get(f"seed_share_{verb}", 0)
    verdict = (
        f"The {agent}s improved: they have {verb} more final {task}s than the first {agent}s have."
        if now > first
        else f"The {agent}s do no better on the final {task}s than the first {agent}s."
    )
    terms = _SHARED | {
        "batch": f"One round of breeding and testing a few {agent}s and {task}s.",
        "seed": f"The number that fixes a run. Seed {agent}s and {task}s are the first ones.",
        "viable": f"Meeting the minimal criterion: to have {verb}, or to be {verb}, once.",
        "viable agents": f"The share of a batch's new {agent}s that met the criterion.",
        f"viable {task}s": f"The share of a batch's new {task}s that met the criterion.",
        f"distinct {task}s": f"How many of the {task}s differ; the others are copies.",
        "solver": f"The {agent} that {verb} a new {task}, and so let it stay.",
        "hardest": f"The {task} {verb} by the fewest final {agent}s; of several, the largest.",
        "diversity": "The mean distance between the behaviors of two solutions.",
        "run diversity": "Diversity, on a sample of the solutions of the whole run.",
        f"share {verb}": f"The share of the {task}s that the average {agent} has {verb}.",
        f"seed share {verb}": f"The share that the average seed {agent} has {verb}.",
        "seed share of first": f"The share of the seed {task}s that a seed {agent} has {verb}.",
        "champion": f"The final {agent} that has {verb} the most {task}s.",
        "champion share": f"The share of the final {task}s that the champion has {verb}{held_out}.",
        "held out share": "The champion share again, where it is held out.",
        "solver share": f"How often a final {task}'s own solver has {verb} it{held_out}.",
        "evaluations": f"The count of trials, each of one {agent} on one {task}.",
    }
    title = _title(domain, f"{task}s and {agent}s")
    return About(f"{title}, coevolved", _task(domain), rule, verdict, terms | dict(shown.terms))


def _title(domain: BoundDomain, what: str) -> str:
    """The domain's own, or else after its name."""
    return domain.presentation.title or f"{domain.name.rpartition(':')[2]}: {what}"


def _variety(domain: BoundDomain) -> str:
    """What keeps a coevolution's populations varied."""
    agent, task = domain.presentation.agent, domain.presentation.task
    sides = dict(zip((agent, task), domain.niches(), strict=True))
    niches = sides[task]
    sentences = []
    if divided := [name for name, own in sides.items() if type(own) is Species]:
        who = "Each population is" if len(divided) == 2 else f"The {divided[0]}s are"
        sentences.append(f"{who} divided into species of similar members, with equal room.")
    if type(niches) is Ladder:
        sentences.append(f"Only {task}s of the {niches.rungs:,} highest ranks so far are kept.")
    elif type(niches) is Families:
        sentences.append(f"Each family of {task}s has equal room, so that none takes over.")
    elif type(niches) not in (Queue, ResourceLimit, Species):
        sentences.append("The domain has its own niches.")
    if niches.uses:
        admitted = counted(niches.uses, agent)
        sentences.append(f"One {task} admits at most {admitted}, which pushes them to try others.")
    return " ".join(sentences) or "There are no species: nothing protects variety."


def _task(domain: BoundDomain) -> str:
    """The domain's own words or its function's docstring, and what its networks read and give."""
    function = domain.declared.function
    docstring = inspect.isfunction(function) and inspect.getdoc(function)
    words = domain.presentation.about or (docstring or "").partition("\n\n")[0]
    inputs, outputs = (
        f"{counted(len(names), word)} ({', '.join(map(str, names))})"
        if isinstance(names, list | tuple) and len(names) <= 8
        else counted(count, word)
        for names, count, word in zip(
            (domain.inputs, domain.outputs),
            domain.shape,
            ("input", "output"),
            strict=True,
        )
    )
    return f"{words} A network reads {inputs} and gives {outputs}.".strip()
