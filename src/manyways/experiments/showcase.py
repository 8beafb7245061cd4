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
from manyways.drawing.sizes import ROOM, shortened, size_of
from manyways.experiments.coevolving import Coevolving
from manyways.experiments.domain import Find
from manyways.experiments.family import family_tree
from manyways.experiments.genomes import numbers_in, private, save_task, task_key
from manyways.experiments.history import TASK
from manyways.experiments.protocol import Curves, Exhibit, Gallery, Outcome, Table, readable
from manyways.experiments.telling import about_coevolution, told
from manyways.neat.network import Network
from manyways.search.diversity import Distances, by_rows, evenly, most_different, weighted

# Bounds on the report's size: scenes on a page, and about how many bytes they may take.
_FINAL, _SNAPSHOT = (60, ROOM), (8, 50_000)
_FILMS, _SPREAD, _MOST_ROWS = 3, 12, 1000
_FASTER = "Long films are shown faster."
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
        spans = [f"{result[f'distinct_{word}']} distinct"]
        for name in self._telling_traits:
            ends = (readable(result[f"{name}_{end}"]) for end in ("min", "max"))
            spans.append(f"{name} {' to '.join(dict.fromkeys(ends))}")
        agent = self.shown.agent
        message = (
            f"Found {result['agents']} {agent}s and {len(finds)} {verb} {word}"
            f" ({'; '.join(spans)}). On average each {agent} has {verb}"
            f" {result[f'share_{verb}']:.1%} of them, and a seed {agent}"
            f" {result[f'seed_share_{verb}']:.1%}; controllers/champion.json has"
            f" {result['champion_share']:.1%}."
        )
        outcome = Outcome(result, message, self._exhibits(finds, solved.mean(axis=0)))
        outcome = self.shown.conclude(self, folder, outcome) if self.shown.conclude else outcome
        return told(outcome, about_coevolution, self)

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
            [self.task_file(find.task_id), self._agent_file(find.solver_id)]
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
                folder / self.task_file(find.task_id),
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

    def task_file(self, number: int) -> str:
        return f"{self.task_name}/{self.shown.task}-{number:06}.json"

    def _exhibits(self, finds: list[Find], shares: np.ndarray) -> Iterator[Exhibit]:
        """`shares` has, for each task in the population, the share of agents that solve it."""
        word, verb = self.task_name, self.shown.solved
        if finds:
            share = dict(zip(self.mcc.tasks.ids.tolist(), shares.tolist(), strict=True))
            ranked = self._ranked(finds)
            hardest = min(ranked, key=lambda find: share[find.task_id])
            # The first few, which the page shows at once, span the whole range.
            finds = _once([hardest, *evenly(ranked, _SPREAD), *ranked, *finds])
            if self.domain.draw or self.shown.picture:
                yield from self._finals(finds, ranked[0])
            yield self._table(_once([hardest, *ranked, *finds]), share)
            yield self._tree(finds[: _FINAL[0]])
        if self.domain.draw or self.shown.picture:
            pages = {f"batch {at:,}": self._stills(rows) for at, rows in self.snapshots().items()}
            note = f"A sample of the distinct {word} at each stage of the run."
            yield Gallery(f"The {word} over time", pages, note)
        for name in self._telling_traits:
            title = f"{name.replace('_', ' ').capitalize()}, over the current {word}"
            yield Curves(title, [f"{name}_max", f"{name}_mean", f"{name}_min"])
        yield Curves("Diversity: the distance between two solutions", ["diversity"])
        columns = [f"share_{verb}", f"seed_share_{verb}"]
        yield Curves(
            f"Share of the current {word} {verb} by an agent, and by a seed agent", columns
        )
        yield from self.curves()

    def _finals(self, finds: list[Find], largest: Find) -> Iterator[Gallery]:
        """The hardest is the first."""
        word, (most, room), hardest = self.task_name, _FINAL, finds[0]
        full: Any = self._film if self.domain.draw else self.shown.picture
        quick = self.shown.preview or full

        def shown(draw: Any, find: Find) -> Scene:
            files = self.task_file(find.task_id), self._agent_file(find.solver_id)
            mark = "hardest" if find is hardest else ""
            return replace(draw(find), caption=self._caption(find), files=files, mark=mark)

        scenes = {largest.task_id: (sample := shown(quick, largest))}
        films = [shown(full, hardest)] if self.shown.preview else []
        if sample.frames and not films:
            few = [hardest, *evenly(finds[1:_SPREAD], _FILMS - 1)]
            scenes |= {find.task_id: shown(full, find) for find in few if find is not largest}
            films = [scenes[find.task_id] for find in few]
        if films := [shortened(film, room // 8) for film in films]:
            room -= sum(map(size_of, films))
            title = f"Final {word}, {self.shown.solved} by their {self.shown.agent}s"
            note = f"The hardest{', and others' if films[1:] else ''}. {_FASTER}"
            yield Gallery(title, {"": films}, note)
        count = min(len(finds), most, max(room // size_of(shortened(sample, 0)), 1))
        page = [
            shortened(scenes.get(find.task_id) or shown(quick, find), room // count)
            for find in finds[:count]
        ]
        note = "Each with its solver." if count == len(finds) else f"{count} of {len(finds):,}."
        note += f" {_FASTER}" if sample.frames else ""
        note += " These are previews; manyways replay films any." if self.shown.preview else ""
        yield Gallery(f"The final {word}", {"": page}, note)

    def _table(self, finds: list[Find], share: dict[int, float]) -> Table:
        """The hardest is the first."""
        names, born = self._telling_traits, {each.id: each.born for each in self.mcc.tasks.members}
        agents, verb = f"{self.shown.agent}s", self.shown.solved
        rows = [
            [
                self.task_file(find.task_id),
                *map(self.traits(find.task).get, names),
                share[find.task_id],
                born[find.task_id],
                self._agent_file(find.solver_id),
            ]
            for find in sorted(finds, key=lambda find: share[find.task_id])[:_MOST_ROWS]
        ]
        header = [self.shown.task, *names, f"share of {agents}", "born in batch", "solver"]
        count = (
            f"All {len(rows):,}" if len(rows) == len(finds) else f"{len(rows):,} of {len(finds):,}"
        )
        note = (
            f"{count}, hardest first, by the share of the final {agents} that have {verb} it. That"
            " can be 0, as a solver may have left the population."
        )
        marks = {self.task_file(finds[0].task_id): "hardest"}
        return Table(f"The {self.task_name} and their solvers", header, rows, note, marks)

    def _tree(self, finds: list[Find]) -> Gallery:
        labels = {find.task_id: self._caption(find, 1) for find in finds}
        labels[finds[0].task_id] += " (hardest)"
        scene = family_tree(self.run_history.births(TASK), labels, self.mcc.batches)
        note = (
            f"A line is the ancestry of one final {self.shown.task}. Two lines part at the birth of"
            " their last common ancestor. Time starts just before the first such parting, and a dot"
            " is an ancestor with no parent on record."
        )
        return Gallery(f"The family tree of the {self.task_name}", {"": [scene]}, note)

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

    def _stills(self, rows: np.ndarray) -> list[Scene]:
        """Of some of a snapshot's rows; fewer where the first, which is the largest, is large."""

        def still(find: Find) -> Scene:
            film = self.shown.preview or self._film
            scene = self.shown.picture(find) if self.shown.picture else film(find).still()
            return replace(scene, caption=self._caption(find))

        most, room = _SNAPSHOT
        if not (finds := self._ranked(self.recalled(evenly(rows.tolist(), 2 * most)))):
            return []
        first = still(finds[0])
        return [first, *map(still, evenly(finds, min(most, room // size_of(first)))[1:])]

    def _caption(self, find: Find, most: int = 2) -> str:
        values = self.traits(find.task)
        traits = [f"{name} {readable(values.get(name))}" for name in self._telling_traits[:most]]
        return f"{self.shown.task} {find.task_id}: {', '.join(traits)}".removesuffix(": ")


def _once(finds: Sequence[Find]) -> list[Find]:
    return list({find.task_id: find for find in finds}.values())


def _distinct(finds: Sequence[Find]) -> list[Find]:
    return list({task_key(find.task): find for find in finds}.values())
