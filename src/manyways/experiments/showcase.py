"""What a domain's coevolution hands out: solved tasks, agents, a champion, pictures, a roster."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.files import write_csv
from manyways.drawing.scene import Scene
from manyways.experiments.coevolving import Coevolving
from manyways.experiments.domain import Find
from manyways.experiments.genomes import numbers_in, private, save_task, task_key
from manyways.experiments.protocol import Curves, Exhibit, Gallery, Outcome, Table, readable
from manyways.neat.network import Network
from manyways.search.variety import Distances, by_rows, evenly, most_different, weighted

# Bounds on the report's size: scenes on a page, and the numbers in them all.
_FINAL, _SNAPSHOT, _FILMS = (60, 150_000), (12, 30_000), 3
_CANDIDATES = 600  # that a roster is chosen from


class DomainCoevolution(Coevolving):
    live = ("tasks", "viable_agents", "viable_tasks", "share_solved")

    def hand_out(self, folder: Path) -> Outcome:
        word, verb, finds = self.task_name, self.shown.solved, self.finds()
        solved, metrics, pool = self.measurement()
        self._save(finds, folder)
        result: dict[str, Any] = {
            "agents": len(self.mcc.agents),
            word: len(finds),
            **self.census(True),
            **metrics,
            **self.diversity("run_diversity", self.recalled([(*ids, 0) for _, *ids in pool])),
            "seed_share_of_first": float(
                self.cross(self.mcc.agents.seeds, self.mcc.tasks.seeds).mean()
            ),
            **self._save_population(solved.mean(axis=1), folder),
        }
        if not self.run_history.notes["since"]:  # or else the count began midway
            result["evaluations"] = self.mcc.evaluations
        spans = [f"{result[f'distinct_{word}']} distinct"] + [
            f"{name} {readable(result[f'{name}_min'])} to {readable(result[f'{name}_max'])}"
            for name in self._telling_traits
        ]
        agent = self.shown.agent
        message = (
            f"Found {result['agents']} {agent}s and {len(finds)} {verb} {word}"
            f" ({'; '.join(spans)}). On average each {agent} has {verb}"
            f" {result[f'share_{verb}']:.1%} of them, and a seed {agent}"
            f" {result[f'seed_share_{verb}']:.1%}; controllers/champion.json has"
            f" {result['champion_share']:.1%}."
        )
        outcome = Outcome(result, message, self._exhibits(finds))
        return self.shown.conclude(self, folder, outcome) if self.shown.conclude else outcome

    def roster(self, folder: Path, size: int) -> Table:
        """From the whole run, the solved tasks that differ most."""
        rows = np.unique(np.concatenate(list(self.snapshots().values())), axis=0)[::-1]
        finds = _distinct(self.recalled(evenly(rows.tolist(), 2 * max(size, _CANDIDATES))))
        finds = evenly(finds, max(size, _CANDIDATES))
        differences = (self.shown.differences or self._differences)(finds)
        chosen = [finds[index] for index in most_different(differences, size)]
        self._save(chosen, folder)
        measures = self.shown.difficulty(chosen) if self.shown.difficulty else [{}] * len(chosen)
        ranked = sorted(zip(chosen, measures, strict=True), key=lambda pair: [*pair[1].values()])
        names = list(dict.fromkeys([*self._telling_traits, *measures[0]]))
        table = [
            [self._task_file(find.task_id), self._agent_file(find.solver_id)]
            + [{**self.traits(find.task), **measured}.get(name) for name in names]
            for find, measured in ranked
        ]
        header = [self.shown.task, f"{self.shown.solved} by", *names]
        return Table("The roster", header, table, "Easiest first." if measures[0] else "")

    def _differences(self, finds: Sequence[Find]) -> Distances:
        """By the tasks' numbers, times the behaviors of their solvers."""
        rows = [
            self.traits(f.task).values() if self.shown.traits else numbers_in(f.task) for f in finds
        ]
        columns = list(zip_longest(*rows, fillvalue=0)) or [tuple(range(len(finds)))]
        return weighted(by_rows(np.transpose(columns), scaled=True), self.between_behaviors(finds))

    def _save(self, finds: Sequence[Find], folder: Path) -> None:
        """Write each task, and the controller that it names."""
        for number, solver in {find.solver_id: find.solver for find in finds}.items():
            self._controller(number, solver).save(folder / self._agent_file(number))
        for find in finds:
            path, solver_file = (
                folder / self._task_file(find.task_id),
                self._agent_file(find.solver_id),
            )
            (self.shown.save or save_task)(find, path, solver_file)

    def _save_population(self, shares: np.ndarray, folder: Path) -> dict[str, float]:
        """Write the agents and the champion, which solves most tasks. Returns its figures."""
        members, tasks = self.mcc.agents.members, self.mcc.tasks.genomes
        for member in members:
            self._controller(member.id, member.genome).save(folder / self._agent_file(member.id))
        rows = [
            [self._agent_file(member.id), member.id, member.born, member.niche, share]
            for member, share in zip(members, shares.tolist(), strict=True)
        ]
        header = ["controller", "id", "born", "niche", f"share {self.shown.solved}"]
        write_csv(folder / "population.csv", header, rows)

        best = members[len(members) - 1 - int(shares[::-1].argmax())]  # among equals the youngest
        figures = {"champion_share": float(shares.max())}
        if not self.deterministic:
            seeds = range(1, 1 + getattr(self.settings, "held_out_episodes", 1))
            held_out = [self.cross([best.genome], tasks, seed) for seed in seeds]
            figures["held_out_share"] = float(np.mean(held_out))
        champion = self._controller(best.id, best.genome).described(**figures)
        champion.save(folder / "controllers/champion.json")
        return figures

    def _controller(self, number: int, agent: Network) -> Network:
        return self.described(agent, id=number, in_population=number in self.mcc.agents.ids)

    def _agent_file(self, number: int) -> str:
        return f"controllers/{self.shown.agent}-{number:06}.json"

    def _task_file(self, number: int) -> str:
        return f"{self.task_name}/{self.shown.task}-{number:06}.json"

    def _exhibits(self, finds: list[Find]) -> Iterator[Exhibit]:
        word, verb, ranked = self.task_name, self.shown.solved, self._ranked(finds)
        if self.domain.draw:
            films = [self._captioned(self._film(find), find) for find in evenly(ranked, _FILMS)]
            if any(film.frames for film in films):
                yield Gallery(f"Final {word}, {verb} by their {self.shown.agent}s", {"": films})
        if self.domain.draw or self.shown.picture:
            note = f"Distinct {word}, each with its solver. Click one to enlarge it."
            yield Gallery(f"The final {word}", {"": self._stills(ranked, *_FINAL)}, note)
            pages = {
                f"batch {batch:,}": self._stills(self._ranked(self.recalled(rows)), *_SNAPSHOT)
                for batch, rows in self.snapshots().items()
            }
            yield Gallery(f"The {word} over time", pages, f"A sample of the distinct {word}.")
        names = self._telling_traits
        if not (self.domain.draw or self.shown.picture):
            rows = [
                [self._task_file(find.task_id), *map(self.traits(find.task).get, names)]
                for find in evenly(ranked, _FINAL[0])
            ]
            yield Table(f"The final {word}", [self.shown.task, *names], rows)
        for name in names:
            title = f"{name.replace('_', ' ').capitalize()}, over the current {word}"
            yield Curves(title, [f"{name}_max", f"{name}_mean", f"{name}_min"])
        yield Curves("Diversity: the distance between two solutions", ["diversity"])
        shares = [f"share_{verb}", f"seed_share_{verb}"]
        yield Curves(f"Share of the current {word} {verb} by an agent, and by a seed agent", shares)
        yield from self.curves()

    @cached_property
    def _telling_traits(self) -> list[str]:
        """A domain's own, or of those guessed from the tasks, the ones that have varied."""
        rows = [self.traits(task) for task in (*self.mcc.tasks.genomes, *self.mcc.tasks.seeds)]
        varied = [name for name in rows[0] if len({row.get(name) for row in rows}) > 1]
        return list(rows[0]) if self.shown.traits else varied

    def _ranked(self, finds: Sequence[Find]) -> list[Find]:
        return sorted(
            _distinct(finds), key=lambda f: [-each for each in self.traits(f.task).values()]
        )

    def _film(self, find: Find) -> Scene:
        return self.drawn(find.solver, private(find.task), find.seed)

    def _stills(self, finds: list[Find], most: int, numbers: int) -> list[Scene]:
        """Fewer where the first, which is the largest, is large."""

        def still(find: Find) -> Scene:
            scene = self.shown.picture(find) if self.shown.picture else self._film(find).still()
            return self._captioned(scene, find)

        if not finds:
            return []
        first = still(finds[0])
        size = sum(np.size(shape.rows) + 10 for shape in first.shapes) or 1
        return [first, *map(still, evenly(finds, min(most, numbers // size))[1:])]

    def _captioned(self, scene: Scene, find: Find) -> Scene:
        values = self.traits(find.task)
        traits = [f"{name} {readable(values.get(name))}" for name in self._telling_traits]
        return replace(
            scene,
            caption=f"{self.shown.task} {find.task_id}: {', '.join(traits[:2])}".removesuffix(": "),
        )


def _distinct(finds: Sequence[Find]) -> list[Find]:
    return list({task_key(find.task): find for find in finds}.values())
