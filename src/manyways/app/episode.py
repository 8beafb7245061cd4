"""Draw one episode of a domain that has `draw`, by a controller and a task from their files."""

from contextlib import closing
from pathlib import Path

from manyways.base.arrays import checked_int
from manyways.base.errors import InputError, about
from manyways.base.files import read_json
from manyways.drawing.scene import Scene
from manyways.experiments.coevolving import Coevolving
from manyways.experiments.hosting import Host
from manyways.experiments.protocol import readable
from manyways.neat.network import Network
from manyways.runs.loop import Plan, Watcher


def draw_episode(
    plan: Plan, network: Network, file: Path, problem: Path | None, seed: int | None
) -> Scene:
    """With the domain's settings that the controller's file names."""
    seed = None if seed is None else checked_int(seed, "seed", 0, 2**63 - 1)
    with about(file):
        if not isinstance(saved := network.metadata.get("settings", {}), dict):
            raise InputError(f"its settings must be an object, not {saved!r:.60}")
        settings = plan.settings.changed(saved)
    with closing(plan.experiment(settings, 1, Watcher().log)) as run:
        if not isinstance(run, Host) or not run.domain.draw:
            raise InputError(f"{plan.preset} has no way to draw; give its Domain draw=")
        if network.layout[:2] != run.domain.shape:
            raise InputError(f"{file} does not have the inputs and outputs of {plan.preset}")
        if isinstance(run, Coevolving):
            return _task(run, network, problem or _beside(run, network, file), seed)
        if problem:
            raise InputError(f"{plan.preset} has no tasks, so it takes no {problem}")
        scores = run.episodes.play([network], [seed or 0]).scores
        scene = run.drawn(network, seed or 0)
    score = "" if scores is None else f": score {readable(scores.item())}"
    scene.caption = f"episode {seed or 0}{score}"
    return scene


def _task(run: Coevolving, network: Network, problem: Path, seed: int | None) -> Scene:
    scene = run.drawn(network, run.load_task(str(problem)), _seed(problem, seed))
    solved = _solves(run, network, problem, seed)
    scene.caption = f"{problem.name}: {'' if solved else 'not '}{run.shown.solved}"
    return scene


def _beside(run: Coevolving, network: Network, file: Path) -> Path:
    """A task of the controller's run: one that it solves, or else the youngest."""
    paths = sorted((file.absolute().parent.parent / run.task_name).glob("*.json"), reverse=True)
    if not paths:
        raise InputError(f"{file} has no run's {run.task_name}/ beside it; name a task after it")
    return next((path for path in paths if _solves(run, network, path, None)), paths[0])


def _solves(run: Coevolving, network: Network, problem: Path, seed: int | None) -> bool:
    return run.cross([network], [run.load_task(str(problem))], _seed(problem, seed)).item()


def _seed(problem: Path, seed: int | None) -> int:
    """By default, that of the episode in which the task was solved."""
    with about(problem):
        seed = read_json(problem).get("seed", 0) if seed is None else seed
        return checked_int(seed, "seed", 0, 2**63 - 1)
