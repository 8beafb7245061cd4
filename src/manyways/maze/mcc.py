"""Minimal criterion coevolution of mazes and agents, as an experiment."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from manyways.core.arrays import generator
from manyways.core.errors import InputError
from manyways.core.experiment import MAX_STEPS, Curves, Exhibit, Gallery, Outcome, Table
from manyways.core.settings import file_setting, setting
from manyways.core.state import State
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
from manyways.search.bootstrap import bootstrap
from manyways.search.coevolution import Coevolution
from manyways.search.criterion import Batched
from manyways.search.experiments import CoevolutionExperiment, CoevolutionSettings, Find, spread
from manyways.search.memo import Memo
from manyways.search.niches import Niches, Queue, ResourceLimit, Species
from manyways.search.population import MAX_CAPACITY, Population, QueueSettings

_SEED_MAZES, _SAMPLES = range(2)  # keys of random streams


class BootstrapSettings(MazeSearchSettings):
    agents: int = setting(20, "Seed agents, each from a search of its own.", 1, MAX_CAPACITY)
    mazes: int = setting(10, "Random seed mazes, if no files are given.", 1, MAX_CAPACITY)
    budget: int = setting(
        50_000, "Evaluations after which a search gives up on its maze.", 1, 10**10
    )


class AgentSettings(Mutation, QueueSettings):
    distance: Literal["weights", "compatibility"] = setting(
        "weights", "How species compare agents."
    )


class MazeSettings(MazeMutation, QueueSettings):
    capacity: int = QueueSettings.inherit("capacity", 50)
    batch: int = QueueSettings.inherit("batch", 10)


class MazeCoevolutionSettings(CoevolutionSettings):
    niches: Literal["species", "queue", "limit"] = setting(
        "species", "What keeps diversity: species, nothing (the control), or a resource limit."
    )
    uses: int = setting(5, "Under a limit, how many agents a maze may admit in its life.", 1, 10**9)
    side: int = setting(10, "The side of a seed maze, in cells.", 4, MAX_SIDE)
    seed_walls: int = setting(8, "Wall genes in a random seed maze.", 1, 10_000)
    measure_every: int = setting(
        100, "Batches between runs of every agent on every maze.", 1, MAX_STEPS
    )
    sample: int = setting(200, "Most solutions that diversity is measured on.", 2, 5_000)
    agents: AgentSettings = setting(AgentSettings(), "The agents' queue and mutation.")
    mazes: MazeSettings = setting(MazeSettings(), "The mazes' queue and mutation.")
    robot: Robot = setting(Robot(), "The robot.")
    bootstrap: BootstrapSettings = setting(
        BootstrapSettings(), "The novelty search that finds the seeds."
    )

    @property
    def maze_seeds(self) -> int:
        return self.bootstrap.mazes

    def check(self) -> None:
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
    steps: int = setting(600, "Steps in a trial.", 1, 1_000_000)
    seed_mazes: tuple[str, ...] = file_setting(
        (), "Maze files with genes, in place of random seed mazes."
    )

    @property
    def maze_seeds(self) -> int:
        return len(self.seed_mazes) or self.bootstrap.mazes


class Mcc(CoevolutionExperiment):
    settings_type: Any = MccSettings
    task_type: Any = DividedMaze
    live = ("walls_mean", "connections_mean", "diversity", "share_solved")
    maze_distance: Any = staticmethod(maze_distance)

    def setup(self) -> None:
        super().setup()
        self.showcase = Showcase(self.settings.robot, self.threads, self.label)
        self.pool: list[tuple[float, Find]] = []  # the solutions with the lowest random keys
        self.given = [self._seed_maze(path) for path in getattr(self.settings, "seed_mazes", ())]

    def _seed_maze(self, path: str) -> DividedMaze:
        maze = load(path, self.settings.steps, self.settings.robot)
        if not isinstance(maze, DividedMaze):
            raise InputError(f"{path}: a seed maze needs genes, as in the mazes/ of an mcc run")
        return maze

    def new_maze(self, rng: np.random.Generator) -> Any:
        return random_maze(rng, self.settings.seed_walls, self.settings.side, self.settings.steps)

    def seeds(self) -> tuple[Sequence[Network], Sequence[Any]]:
        settings, rng = self.settings, generator(self.settings.seed, _SEED_MAZES)
        mazes = self.given or [self.new_maze(rng) for _ in range(settings.bootstrap.mazes)]
        self.log(
            f"Evolving {settings.bootstrap.agents} seed agents for {len(mazes)} mazes by novelty search."
        )
        return bootstrap(
            mazes,
            partial(attempt, threads=self.threads, robot=settings.robot),
            partial(settings.bootstrap.search, len(INPUTS), len(OUTPUTS)),
            settings.bootstrap.agents,
            settings.bootstrap.budget,
            settings.seed,
            new_task=None if self.given else self.new_maze,
            names=settings.seed_mazes
            if self.given
            else [f"seed maze {n + 1}" for n in range(len(mazes))],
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
            Batched(Memo(partial(solve_pairs, threads=self.threads, robot=s.robot))),
            s.seed,
        )

    def step(self) -> dict[str, float]:
        row = {name.replace("tasks", "mazes"): value for name, value in super().step().items()}
        mazes = list(self.mcc.tasks)
        row |= self.complexity(mazes) | {"distinct_mazes": len({maze.key for maze in mazes})}
        if self._measures_now:
            measures, self.pool = self.measure()
            row |= measures
        return row

    @property
    def _measures_now(self) -> bool:
        return self.mcc.batches % self.settings.measure_every == 0

    def complexity(self, mazes: Sequence[Any]) -> dict[str, float]:
        return spread("walls", [len(maze.genes) for maze in mazes]) | {
            "full_mazes": sum(maze.full for maze in mazes)
        }

    def measure(self) -> tuple[dict[str, float], list[tuple[float, Find]]]:
        """Run every agent on every maze. Returns the measures, and the pool with these solutions."""
        agents, mazes, size = self.mcc.agents.members, self.mcc.tasks.members, self.settings.sample
        steps = solve_all(
            [a.genome for a in agents], [m.genome for m in mazes], self.threads, self.settings.robot
        )
        pairs = np.argwhere(steps)
        keys = generator(self.settings.seed, _SAMPLES, self.mcc.batches).random(len(pairs))
        lowest = keys.argsort()[:size]
        sample = [
            Find(mazes[m].id, mazes[m].genome, agents[a].id, agents[a].genome)
            for a, m in pairs[lowest].tolist()
        ]
        pool = sorted(
            [*self.pool, *zip(keys[lowest].tolist(), sample, strict=True)], key=lambda item: item[0]
        )
        return {
            "diversity": self._diversity(sample),
            "share_solved": len(pairs) / steps.size,
        }, pool[:size]

    def _diversity(self, finds: Sequence[Find]) -> float:
        return diversity([trial.path for trial in self.showcase.trials(finds)])

    def state(self) -> State:
        return super().state() | {"pool": [[key, self.stored(find)] for key, find in self.pool]}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.pool = [(key, self.revived(find)) for key, find in state["pool"]]

    def hand_out(self, folder: Path) -> Outcome:
        finds, mazes = self.finds(), list(self.mcc.tasks)
        self.showcase.save_agents(
            {agent.id: agent.genome for agent in self.mcc.agents.members}, folder
        )
        self.showcase.save(finds, folder)
        measures, pool = self.measure()
        pooled = [find for _, find in (self.pool if self._measures_now else pool)]
        result = {
            "agents": len(self.mcc.agents),
            "mazes": len(finds),
            "distinct_mazes": len({maze.key for maze in mazes}),
            **self.complexity(mazes),
            **measures,
            "run_diversity": self._diversity(pooled),
        }
        message = (
            f"Found {result['mazes']} solved mazes ({result['distinct_mazes']} distinct; {self.describe(result)}) and {result['agents']} agents. "
            f"Their trajectories differ by {result['diversity']:.1f} units on average, and an agent solves {result['share_solved']:.1%} of the mazes."
        )
        return Outcome(
            result,
            message,
            [*self.showcase.galleries(self.history()), *self.exhibits(mazes), *_CURVES],
        )

    def label(self, maze: Any) -> str:
        return f"{len(maze.genes)} walls"

    def describe(self, result: dict[str, Any]) -> str:
        return f"{result['walls_min']} to {result['walls_max']} walls, {result['full_mazes']} at maximum complexity"

    def exhibits(self, mazes: Sequence[Any]) -> list[Exhibit]:
        scenes = draw_construction(max(mazes, key=lambda maze: len(maze.genes)))
        return [
            Gallery(
                "A maze, gene by gene",
                {f"gene {n}": [scene] for n, scene in enumerate(scenes, 1)},
                "Each gene divides the next room with a wall that has one passage.",
            ),
            Curves("Walls in a maze", ["walls_max", "walls_mean", "walls_min"]),
        ]

    def roster(self, folder: Path, size: int) -> Table:
        return self.showcase.roster(
            [find for finds in self.history().values() for find in finds], folder, size
        )


_CURVES = (
    Curves("Trajectory diversity", ["diversity"]),
    Curves("Share of mazes that an agent solves", ["share_solved"]),
    Curves("Connections in an agent", ["connections_max", "connections_mean", "connections_min"]),
    Curves("Hidden neurons in an agent", ["hidden_max", "hidden_mean", "hidden_min"]),
    Curves("Share of children that are viable", ["viable_agents", "viable_mazes"]),
)
