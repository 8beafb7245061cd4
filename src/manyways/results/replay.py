"""One episode of a saved controller, as a scene whose caption says how it went."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from manyways.base.arrays import checked_int
from manyways.base.errors import InputError, about
from manyways.base.files import read_json
from manyways.base.wording import readable
from manyways.domain.bound import BoundDomain
from manyways.domain.domain import given, parameters_of
from manyways.domain.presentation import Find
from manyways.domain.tasks import private
from manyways.drawing.scene import Scene
from manyways.history.layout import CONFIG
from manyways.neat.network import Network


def replayed(
    domain: BoundDomain,
    network: Network,
    file: Path,
    task_files: Sequence[Path],
    seed: int | None,
    options: Mapping[str, Any],
) -> Scene:
    """On the first of the tasks that it solves, or else on the first."""
    shown, episodes = domain.presentation, domain.episodes
    seed = None if seed is None else checked_int(seed, "seed", 0, 2**63 - 1)
    if not (shown.replay or domain.draw or (domain.tasks and shown.picture)):
        raise InputError(f"{domain.name} has no way to draw; give its Domain draw=")
    if "senses" in options and "senses" not in parameters_of(shown.replay):
        raise InputError(f"{file} is of {domain.name}, which does not draw senses")
    if network.layout[:2] != domain.shape:
        raise InputError(
            f"{file} has {network.inputs} inputs and {network.outputs} outputs, and"
            f" {domain.name} needs {domain.shape[0]} and {domain.shape[1]}"
        )
    own = shown.replay and given(shown.replay, **options)

    if not domain.tasks or not (task_files or domain.coevolves):
        if task_files:
            raise InputError(f"{domain.name} has no tasks, so it takes no {task_files[0]}")
        name, seed = f"{shown.episode} {seed or 0}", seed or 0
        if own:
            return _named(name, own(network, *domain.episode(seed)))
        scores = domain.play([network], [seed], "held_out").scores
        verdict = "" if scores is None else f"score {readable(scores.item())}"
        return _named(name, replace(domain.drawn(network, *domain.episode(seed)), caption=verdict))

    if not task_files:
        raise InputError(
            f"{file} has no run's {shown.task}s/ beside it; name a {shown.task} file after it"
        )
    if seed is not None and episodes.deterministic:
        raise InputError(f"a {shown.task} goes the same way every time, so give no seed with it")
    tried = []
    for path in task_files:
        task, episode = domain.tasks.load(str(path)), _seed(domain, path) if seed is None else seed
        results = episodes.on_tasks([network], [task], [episode], "held_out")
        solved = results.solved is not None and results.solved.item()
        tried.append((path, task, episode, results))
        if solved:
            break
    path, task, episode, results = tried[-1 if solved else 0]
    if own:
        return _named(path.name, own(network, private(task), episode))
    if domain.draw or not shown.picture:
        scene = domain.drawn(network, private(task), episode)
    else:
        scene = shown.picture(Find(0, task, 0, network, episode))
    verdict = f"{'' if solved else 'not '}{shown.solved}"
    if results.solved is None:
        verdict = f"score {readable(results.scores.item())}"  # type: ignore[union-attr]
    return _named(path.name, replace(scene, caption=verdict))


def tasks_beside(domain: BoundDomain, controller: Path) -> list[Path]:
    """The tasks of its run: those that name it as their solver, and then the youngest first."""
    folder, word = controller.absolute().parent.parent, domain.presentation.task
    paths = [*folder.glob(f"{word}.json"), *sorted(folder.glob(f"{word}s/*.json"))][::-1]
    return sorted(
        paths if domain.tasks else [], key=lambda p: solver_of(p) != controller.absolute()
    )


def solver_of(task: Path) -> Path | None:
    name = _notes(task).get("solved_by")
    return task.absolute().parent.parent / name if isinstance(name, str) else None


def run_of(controller: Path) -> Path | None:
    """A run's controllers lie in controllers/, roster/ or roster/controllers/."""
    path = controller.absolute()
    for folder in path.parents[1:3]:
        is_ours = {*path.parent.relative_to(folder).parts} <= {"controllers", "roster"}
        if is_ours and (folder / CONFIG).is_file():
            return folder
    return None


def _named(name: str, scene: Scene) -> Scene:
    return replace(scene, caption=f"{name}: {scene.caption}".removesuffix(": "))


def _seed(domain: BoundDomain, task: Path) -> int:
    """That of the episode in which the task was solved."""
    if domain.episodes.deterministic or task.suffix.lower() != ".json":
        return 0
    seed = _notes(task).get("seed", 0)
    with about(task):
        return checked_int(seed, "seed", 0, 2**63 - 1)


def _notes(file: Path) -> dict[str, Any]:
    return content if isinstance(content := read_json(file), dict) else {}
