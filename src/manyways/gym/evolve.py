"""Evolve controllers for any Gymnasium environment with discrete or box actions."""

import math
import pickle
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np

from manyways.base.arrays import generator
from manyways.base.errors import InputError, about
from manyways.base.processes import Processes, portable
from manyways.base.settings import setting
from manyways.base.state import State
from manyways.experiments.bases import SearchExperiment, SearchRunSettings
from manyways.experiments.protocol import Gallery, Outcome, Table
from manyways.gym.policy import Policy, shape_of
from manyways.neat.network import Network
from manyways.neat.networks import Networks
from manyways.search.search import Search

# Held-out episodes have the seeds from 0, in every run; the others start here.
_VALIDATION_SEEDS, _TRAINING_SEEDS = 2**20, 2**21
_FINALISTS = 5
_SHARE = 25  # episodes on one environment; fixed, since its state may outlast a reset


def play_episodes(
    make_env: Callable[[], gymnasium.Env] | bytes,
    jobs: Sequence[tuple[Network, int]],
    max_steps: int,
) -> list[tuple[float, np.ndarray, np.ndarray]]:
    """For each (network, seed): the return, the last inputs and the mean inputs."""
    results = []
    with (pickle.loads(make_env) if isinstance(make_env, bytes) else make_env)() as env:
        for network, seed in jobs:
            policy, (observation, _) = Policy(network.described(), env), env.reset(seed=seed)
            total, seen = 0.0, np.zeros(network.inputs)
            for steps in range(1, max_steps + 1):  # noqa: B007
                observation, reward, terminated, truncated, _ = env.step(policy(observation))
                total += float(reward)
                seen += policy.inputs(observation)
                if terminated or truncated:
                    break
            results.append((total, np.array(policy.inputs(observation), float), seen / steps))
    return results


class GymSettings(SearchRunSettings):
    env: str = setting("CartPole-v1", "The id of a registered environment.")
    options: dict[str, Any] = setting({}, "Keywords for gymnasium.make, as a table.")
    behavior: Literal["final", "mean"] = setting(
        "final", "What novelty is measured on: an episode's last or mean observation."
    )
    episodes: int = setting(
        3, "Episodes that a score is the mean of; new ones each generation.", 1, 10_000
    )
    max_steps: int = setting(10_000, "Ends an episode that the environment does not.", 1, 10**9)
    validation_episodes: int = setting(50, "Episodes that choose the champion.", 2, 100_000)
    held_out_episodes: int = setting(100, "Episodes that nothing is chosen on.", 1, 100_000)
    stop_when_solved: bool = setting(
        True, "Whether to end once a network is clearly over the environment's reward threshold."
    )

    def check(self) -> None:
        if ":" in self.env:
            raise InputError(
                f"env {self.env!r} would import a module, which a setting may not; subclass"
                " GymSearch in a module that imports it"
            )


class GymSearch(SearchExperiment):
    """Subclass it, with `env_maker`, for an environment that is not registered by Gymnasium."""

    settings_type = GymSettings
    settings: GymSettings

    def env_maker(self) -> Callable[[], gymnasium.Env]:
        """A function that makes the environment. It is sent to the worker processes."""
        return partial(gymnasium.make, gymnasium.spec(self.settings.env), **self.settings.options)

    def new_search(self) -> Search:
        with about(f"env {self.settings.env!r}"):
            try:
                self._make_env = self.env_maker()
                env = self._make_env()
            except (
                gymnasium.error.Error,
                TypeError,
                ValueError,
                LookupError,
                AssertionError,
            ) as error:
                raise InputError(f"{type(error).__name__}: {error}".splitlines()[0][:300]) from None
            with closing(env):
                self._threshold = env.spec and env.spec.reward_threshold
                self.solver: Network | None = None
                return self.settings.search(*shape_of(env), self.settings.seed)

    def evaluate(self, networks: Networks) -> tuple[Any, Any]:
        s = self.settings
        seeds = generator(s.seed, 0, self.search.generation).integers(
            _TRAINING_SEEDS, 2**31, s.episodes
        )
        returns, finals, means = self._play(networks, seeds.tolist())
        scores, best = returns.mean(axis=1), int(returns.mean(axis=1).argmax())
        if s.stop_when_solved and self._threshold is not None and scores[best] >= self._threshold:
            checks = self._validate([networks[best]])[0]
            if checks.mean() - 3 * checks.std() / math.sqrt(len(checks)) >= self._threshold:
                self.solver, self.finished = networks[best], True
        return scores, (finals if s.behavior == "final" else means).mean(axis=1)

    def state(self) -> State:
        return super().state() | {"solver": self.solver and self.solver.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.solver = state["solver"] and Network.from_state(state["solver"])

    def hand_out(self, folder: Path) -> Outcome:
        finalists = [entry.network for entry in self.search.hall.entries()[:_FINALISTS]]
        (champion,) = self._tested(
            [self.solver or finalists[self._validate(finalists).mean(axis=1).argmax()]]
        )
        champion.save(folder / "controllers/champion.json")
        held_out = champion.metadata["held_out_score"]
        result = {
            "best_score": self.search.best_score,
            "held_out_score": held_out,
            "evaluations": self.search.evaluations,
        }
        if self._threshold is not None:
            result["solved"] = held_out >= self._threshold
        message = (
            f"The champion, controllers/champion.json, scores {held_out:,.1f} on"
            f" {self.settings.held_out_episodes} episodes that nothing was chosen on, after"
            f" {self.search.evaluations:,} evaluations."
        )
        return Outcome(
            result,
            message,
            [*self.curves, Gallery("The champion's network", {"": [champion.draw()]})],
        )

    def roster(self, folder: Path, size: int) -> Table:
        rows = []
        for number, network in enumerate(self._tested(self.search.roster(size)), 1):
            network.save(folder / f"controller-{number}.json")
            rows.append(
                [
                    f"controller-{number}.json",
                    network.metadata["held_out_score"],
                    network.connections,
                ]
            )
        return Table("Roster", ["controller", "held-out score", "connections"], rows)

    def _tested(self, networks: Sequence[Network]) -> list[Network]:
        scores = (
            self._play(networks, range(self.settings.held_out_episodes))[0].mean(axis=1).tolist()
        )
        env = {"env": self.settings.env, "options": self.settings.options}
        return [
            network.described(domain="gym", settings=env, held_out_score=score)
            for network, score in zip(networks, scores, strict=True)
        ]

    def _validate(self, networks: Sequence[Network]) -> np.ndarray:
        return self._play(
            networks,
            range(_VALIDATION_SEEDS, _VALIDATION_SEEDS + self.settings.validation_episodes),
        )[0]

    def _play(self, networks: Sequence[Network], seeds: Sequence[int]) -> list[np.ndarray]:
        """Returns, last inputs and mean inputs, each by network and seed."""
        jobs = [(network, seed) for network in networks for seed in seeds]
        limit = self.settings.max_steps
        shares = [jobs[first : first + _SHARE] for first in range(0, len(jobs), _SHARE)]
        if self.threads == 1:
            played: Any = map(partial(play_episodes, self._make_env, max_steps=limit), shares)
        else:  # environments are Python, so cores need processes
            maker = portable(self._make_env, type(self).__module__)
            played = self._workers.map(partial(play_episodes, maker, max_steps=limit), shares)
        results = [result for share in played for result in share]
        return [
            np.reshape(column, (len(networks), len(seeds), *np.shape(column[0])))
            for column in zip(*results, strict=True)
        ]

    @cached_property
    def _workers(self) -> Processes:
        return Processes(self.threads)

    def close(self) -> None:
        if "_workers" in vars(self):
            self._workers.shutdown()
