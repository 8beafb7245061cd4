"""Minimal criterion coevolution of mazes and agents, as an experiment."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from manyways.base.arrays import generator, limit_pairs
from manyways.base.errors import InputError
from manyways.base.settings import file_setting, setting
from manyways.base.state import State
from manyways.coevolution.algorithm import Coevolution
from manyways.coevolution.bootstrap import bootstrap
from manyways.coevolution.criterion import Batched
from manyways.coevolution.memo import Memo
from manyways.coevolution.niches import Niches, Queue, ResourceLimit, Species
from manyways.coevolution.population import MAX_CAPACITY, Population, QueueSettings
from manyways.experiments.bases import CoevolutionExperiment, CoevolutionSettings, Find, spread
from manyways.experiments.protocol import MAX_STEPS, Curves, Exhibit, Gallery, Outcome, Table
from manyways.maze.drawing import draw_construction
from manyways.maze.evolution import MazeMutation, maze_distance, random_maze
from manyways.maze.file import load
from manyways.maze.finds import Showcase
from manyways.maze.maze import MAX_SIDE, DividedMaze
from manyways.maze.measures import diversity
from manyways.maze.novelty import MazeSearchSettings, attempt
from manyways.maze.robot import INPUTS, OUTPUTS, Robot
from manyways.maze.trials import solve_all, solve_pairs
from manyways.neat.distance import compatibility_distance, weight_distance
from manyways.neat.mutation import Mutation
from manyways.neat.network import Network
from manyways.worlds.simulation import DeviceSettings

Pool = list[tuple[float, Any]]  # random keys, and stored finds
_SEED_MAZES, _SAMPLES = range(2)  # keys of random streams


class BootstrapSettings(MazeSearchSettings):
    # Seeds are born over the whole range of weights, which keeps their species apart.
    weight_start: float = 5.0
    weight_sigma: float = 0.7
    weight_share: float = 0.2
    weight_replace: float = 0.05
    agents: int = setting(20, "Seed agents, each from a search of its own.", 1, MAX_CAPACITY)
    mazes: int = setting(10, "Random seed mazes, if no files are given.", 1, MAX_CAPACITY)
    budget: int = setting(
        50_000, "Evaluations after which a search gives up on its maze.", 1, 10**10
    )


class AgentSettings(Mutation, QueueSettings):
    distance: Literal["weights", "compatibility"] = setting(
        "weights", "How species compare agents."
    )


class MazeQueue(QueueSettings):
    capacity: int = 50
    batch: int = 10


class MazeSettings(MazeMutation, MazeQueue):
    pass


class MazeCoevolutionSettings(DeviceSettings, CoevolutionSettings):
    niches: Literal["species", "queue", "limit"] = setting(
        "species", "What keeps diversity: species, nothing (the control), or a resource limit."
    )
    uses: int = setting(5, "Under a limit, how many agents a maze may admit in its life.", 1, 10**9)
    side: int = setting(10, "The side of a seed maze, in cells.", 4, MAX_SIDE)
    seed_walls: int = setting(8, "Wall genes in a random seed maze.", 1, 10_000)
    seed_mazes: tuple[str, ...] = file_setting(
        (), "Maze files with genes, in place of random seed mazes."
    )
    measure_every: int = setting(
        100, "Batches between runs of every agent on every maze.", 1, MAX_STEPS
    )
    sample: int = setting(200, "Most solutions that diversity is measured on.", 2, 5_000)
    agents: AgentSettings = setting(AgentSettings(), "The agents' queue and mutation.")
    mazes: MazeQueue = setting(MazeQueue(), "The mazes' queue and mutation.")
    robot: Robot = setting(Robot(), "The robot.")
    bootstrap: BootstrapSettings = setting(
        BootstrapSettings(), "The novelty search that finds the seeds."
    )

    @property
    def maze_seeds(self) -> int:
        return len(self.seed_mazes) or self.bootstrap.mazes

    def check(self) -> None:
        limit_pairs(self.agents.capacity, self.mazes.capacity)
        if self.bootstrap.agents < self.maze_seeds:
            raise InputError(
                f"bootstrap.agents must be at least the number of seed mazes, {self.maze_seeds}"
            )
        for name, queue, seeds in (
            ("agents", self.agents, self.bootstrap.agents),
            ("mazes", self.mazes, self.maze_seeds),
        ):
            if queue.capacity < seeds:
                raise InputError(
                    f"{name}.capacity must be at least the number of seed {name}, {seeds}"
                )


class MccSettings(MazeCoevolutionSettings):
    mazes: MazeSettings = MazeSettings()
    steps: int = setting(600, "Steps in a trial.", 1, 1_000_000)


class Mcc(CoevolutionExperiment):
    settings_type: ClassVar[Any] = MccSettings
    task_type: Any = DividedMaze
    task_name = "mazes"
    waves = 2
    live = ("walls_mean", "connections_mean", "diversity", "share_solved")
    maze_distance: Any = staticmethod(maze_distance)

    def setup(self) -> None:
        super().setup()
        self.showcase = Showcase(self.settings.robot, self.threads, self.label)
        self.pool: Pool = []  # the solutions with the lowest random keys
        self.given = [self._seed_maze(path) for path in self.settings.seed_mazes]

    def _seed_maze(self, path: str) -> Any:
        maze = load(path, getattr(self.settings, "steps", None), self.settings.robot)
        if not isinstance(maze, self.task_type):
            raise InputError(
                f"{path}: a seed maze needs genes, as in the mazes/ of a run of this preset"
            )
        return self.task_type.from_state(maze.state())  # as a resume would give it

    def new_maze(self, rng: np.random.Generator) -> Any:
        return random_maze(rng, self.settings.seed_walls, self.settings.side, self.settings.steps)

    def seeds(self) -> tuple[Sequence[Network], Sequence[Any]]:
        settings, rng = self.settings, generator(self.settings.seed, _SEED_MAZES)
        mazes = self.given or [self.new_maze(rng) for _ in range(settings.bootstrap.mazes)]
        self.log(
            f"Evolving {settings.bootstrap.agents} seed agents for {len(mazes)} mazes by novelty"
            " search."
        )
        return bootstrap(
            mazes,
            partial(attempt, threads=self.threads, robot=settings.robot, device=settings.device),
            partial(settings.bootstrap.search, len(INPUTS), len(OUTPUTS)),
            settings.bootstrap.agents,
            settings.bootstrap.budget,
            settings.seed,
            new_task=None if self.given else self.new_maze,
            names=(
                settings.seed_mazes
                if self.given
                else [f"seed maze {n + 1}" for n in range(len(mazes))]
            ),
            log=self.log,
        )

    def coevolution(self, agents: Sequence[Network], tasks: Sequence[Any]) -> Coevolution:
        s = self.settings
        agent_niches: Niches = Queue()
        maze_niches: Niches = ResourceLimit(s.uses) if s.niches == "limit" else Queue()
        if s.niches == "species":
            agent_niches = Species(
                weight_distance if s.agents.distance == "weights" else compatibility_distance
            )
            maze_niches = Species(self.maze_distance)
        return Coevolution(
            Population(agents, s.agents, s.agents.capacity, s.agents.batch, agent_niches),
            Population(tasks, s.mazes, s.mazes.capacity, s.mazes.batch, maze_niches),
            Batched(
                Memo(partial(solve_pairs, threads=self.threads, robot=s.robot, device=s.device)),
                self.waves,
            ),
            s.seed,
        )

    def step(self) -> dict[str, float]:
        row = super().step() | self._census(self._measures_now)
        if self._measures_now:
            measures, self.pool = self._measure()
            row |= measures
        return row

    def confirm(self, finds: Sequence[Find]) -> Sequence[bool]:
        return [trial.solved for trial in self.showcase.trials(finds)]

    def state(self) -> State:
        return super().state() | {"pool": self.pool}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.pool = state["pool"]

    def hand_out(self, folder: Path) -> Outcome:
        finds = self.confirmed(self.finds())
        self.showcase.save_agents(
            {agent.id: agent.genome for agent in self.mcc.agents.members}, folder
        )
        self.showcase.save(finds, folder)
        measures, pool = self._measure()
        pooled = [self.revived(find) for _, find in (self.pool if self._measures_now else pool)]
        result = {
            "agents": len(self.mcc.agents),
            "mazes": len(finds),
            **self._census(True),
            **measures,
        }
        result["run_diversity"] = self._diversity(pooled)
        message = (
            f"Found {result['agents']} agents and {len(finds)} solved mazes "
            f"({result['distinct_mazes']} distinct; {self.describe(result)}). "
            f"Two solutions lie {result['diversity']:.1f} units apart on average, "
            f"and an agent solves {result['share_solved']:.1%} of the mazes."
        )
        return Outcome(result, message, self._exhibits())

    def roster(self, folder: Path, size: int) -> Table:
        return self.showcase.roster(
            [find for finds in self.history().values() for find in finds], folder, size
        )

    # With `new_maze` and the class attributes, these four are all that another genome replaces.

    def complexity(self, mazes: Sequence[Any], thorough: bool) -> dict[str, float]:
        return spread("walls", [len(maze.genes) for maze in mazes]) | {
            "full_mazes": sum(maze.full for maze in mazes)
        }

    def label(self, maze: Any) -> str:
        return f"{len(maze.genes)} walls"

    def describe(self, result: dict[str, Any]) -> str:
        return (
            f"{result['walls_min']} to {result['walls_max']} walls, {result['full_mazes']} at"
            " maximum complexity"
        )

    def growth(self, mazes: Sequence[Any]) -> Iterator[Exhibit]:
        scenes = draw_construction(max(mazes, key=lambda maze: len(maze.genes)))
        pages = {f"gene {number}": [scene] for number, scene in enumerate(scenes, 1)}
        yield Gallery(
            "A maze, gene by gene",
            pages,
            "Each gene divides the next room with a wall that has one passage.",
        )
        yield Curves("Walls in a maze", ["walls_max", "walls_mean", "walls_min"])

    @property
    def _measures_now(self) -> bool:
        return self.mcc.batches % self.settings.measure_every == 0

    def _census(self, thorough: bool) -> dict[str, float]:
        mazes = list(self.mcc.tasks)
        return {
            "distinct_mazes": len({maze.key for maze in mazes}),
            **self.complexity(mazes, thorough),
        }

    def _measure(self) -> tuple[dict[str, float], Pool]:
        """Run every agent on every maze. Returns the measures, and the pool with the solutions."""
        agents, mazes, size = self.mcc.agents.members, self.mcc.tasks.members, self.settings.sample
        steps = solve_all(
            list(self.mcc.agents), list(self.mcc.tasks), self.threads, self.settings.robot
        )
        pairs = np.argwhere(steps)
        keys = generator(self.settings.seed, _SAMPLES, self.mcc.batches).random(len(pairs))
        lowest = keys.argsort()[:size]
        sample = [
            Find(mazes[m].id, mazes[m].genome, agents[a].id, agents[a].genome)
            for a, m in pairs[lowest].tolist()
        ]
        pool = [*self.pool, *zip(keys[lowest].tolist(), map(self.stored, sample), strict=True)]
        measures = {"diversity": self._diversity(sample), "share_solved": len(pairs) / steps.size}
        return measures, sorted(pool, key=lambda item: item[0])[:size]

    def _diversity(self, finds: Sequence[Find]) -> float:
        return diversity([trial.path for trial in self.showcase.trials(finds)])

    def _exhibits(self) -> Iterator[Exhibit]:
        yield from self.showcase.galleries(self.history())
        yield from self.growth(list(self.mcc.tasks))
        yield Curves("Trajectory diversity", ["diversity"])
        yield Curves("Share of mazes that an agent solves", ["share_solved"])
        yield from self.curves()
