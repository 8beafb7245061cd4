"""What the page of a coevolution shows: its tasks, their family tree, and curves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from manyways.base.wording import readable
from manyways.domain.presentation import Find
from manyways.domain.tasks import private
from manyways.drawing.scene import Scene
from manyways.drawing.sizes import ROOM, shortened, size_of
from manyways.history.logs import TASK
from manyways.results.family_tree import family_tree
from manyways.results.finds import Finds, distinct
from manyways.results.outcome import Curves, Exhibit, Gallery, Table
from manyways.results.search_exhibits import SIZE_CURVES
from manyways.search.diversity import evenly

# Bounds on the report's size: scenes on a page, and about how many bytes they may take.
_FINAL, _SNAPSHOT = (60, ROOM), (8, 50_000)
_FILMS, _SPREAD, _MOST_ROWS = 3, 12, 1000
_FASTER = "Long films are shown faster."


def batch_curves(tasks: str) -> list[Curves]:
    viable = Curves("Share of children that are viable", ["viable_agents", f"viable_{tasks}"])
    return [*SIZE_CURVES, viable]


class TaskExhibits:
    """`again` has, by a task's id, how often its solver solves it in held-out episodes."""

    def __init__(self, finds: Finds, again: Mapping[int, float]) -> None:
        self._finds, self._again, self.domain = finds, again, finds.domain
        self.shown, self.task_name = finds.domain.presentation, f"{finds.domain.presentation.task}s"

    def __iter__(self) -> Iterator[Exhibit]:
        word, verb, finds = self.task_name, self.shown.solved, self._finds.final
        if finds:
            ids, shares = self._finds.tasks["id"], self._finds.measurement.by_task
            share = dict(zip(ids.tolist(), shares.tolist(), strict=True))
            ranked = self._ranked(finds)
            hardest = min(ranked, key=lambda find: share[find.task_id])
            # The first few, which the page shows at once, span the whole range.
            finds = _once([hardest, *evenly(ranked, _SPREAD), *ranked, *finds])
            if self.domain.draw or self.shown.picture:
                yield from self._finals(finds, ranked[0])
            yield self._table(_once([hardest, *ranked, *finds]), share)
            yield self._tree(finds[: _FINAL[0]])
        if self.domain.draw or self.shown.picture:
            pages = {
                f"batch {at:,}": self._stills(rows) for at, rows in self._finds.snapshots().items()
            }
            note = f"A sample of the distinct {word} at each stage of the run."
            yield Gallery(f"The {word} over time", pages, note)
        for name in self._finds.telling_traits:
            title = f"{name.replace('_', ' ').capitalize()}, over the current {word}"
            yield Curves(title, [f"{name}_max", f"{name}_mean", f"{name}_min"])
        yield Curves("Diversity: the distance between two solutions", ["diversity"])
        columns = [f"share_{verb}", f"seed_share_{verb}"]
        yield Curves(
            f"Share of the current {word} {verb} by an agent, and by a seed agent", columns
        )
        yield from batch_curves(word)

    def _finals(self, finds: list[Find], largest: Find) -> Iterator[Gallery]:
        """The hardest is the first."""
        word, (most, room), hardest = self.task_name, _FINAL, finds[0]
        full: Any = self._film if self.domain.draw else self.shown.picture
        quick = self.shown.preview or full

        def shown(draw: Any, find: Find) -> Scene:
            files = self._finds.task_file(find.task_id), self._finds.agent_file(find.solver_id)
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
        names, born = self._finds.telling_traits, dict(self._finds.tasks[["id", "step"]].tolist())
        agents, verb = f"{self.shown.agent}s", self.shown.solved
        rows = [
            [
                self._finds.task_file(find.task_id),
                *map(self.domain.tasks.traits(find.task).get, names),
                share[find.task_id],
                born[find.task_id],
                self._finds.agent_file(find.solver_id),
                *([self._again[find.task_id]] if self._again else []),
            ]
            for find in sorted(finds, key=lambda find: share[find.task_id])[:_MOST_ROWS]
        ]
        header = [self.shown.task, *names, f"share of {agents}", "born in batch", "solver"]
        header += ["solver share"] if self._again else []
        count = (
            f"All {len(rows):,}" if len(rows) == len(finds) else f"{len(rows):,} of {len(finds):,}"
        )
        note = f"{count}, hardest first, by the share of the final {agents} that have {verb} it."
        if self._again:
            note += (
                f" That is in one new {self.shown.episode}, so it can be 0. The solver share is how"
                f" often its own solver has {verb} it in held-out {self.shown.episode}s."
            )
        else:
            note += " That can be 0, as a solver may have left the population."
        marks = {self._finds.task_file(finds[0].task_id): "hardest"}
        return Table(f"The {self.task_name} and their solvers", header, rows, note, marks)

    def _tree(self, finds: list[Find]) -> Gallery:
        labels = {find.task_id: self._caption(find, 1) for find in finds}
        labels[finds[0].task_id] += " (hardest)"
        scene = family_tree(self._finds.history.births(TASK), labels, self._finds.batches)
        note = (
            f"A line is the ancestry of one final {self.shown.task}. Two lines part at the birth of"
            " their last common ancestor. Time starts just before the first such parting, and a dot"
            " is an ancestor with no parent on record."
        )
        return Gallery(f"The family tree of the {self.task_name}", {"": [scene]}, note)

    def _ranked(self, finds: Sequence[Find]) -> list[Find]:
        return sorted(
            distinct(finds),
            key=lambda f: [-each for each in self.domain.tasks.traits(f.task).values()],
        )

    def _film(self, find: Find) -> Scene:
        return self.domain.drawn(find.solver, private(find.task), find.seed)

    def _stills(self, rows: np.ndarray) -> list[Scene]:
        """Of some of a snapshot's rows; fewer where the first, which is the largest, is large."""

        def still(find: Find) -> Scene:
            film = self.shown.preview or self._film
            scene = self.shown.picture(find) if self.shown.picture else film(find).still()
            return replace(scene, caption=self._caption(find))

        most, room = _SNAPSHOT
        if not (finds := self._ranked(self._finds.recalled(evenly(rows.tolist(), 2 * most)))):
            return []
        first = still(finds[0])
        return [first, *map(still, evenly(finds, min(most, room // size_of(first)))[1:])]

    def _caption(self, find: Find, most: int = 2) -> str:
        values = self.domain.tasks.traits(find.task)
        traits = [
            f"{name} {readable(values.get(name))}" for name in self._finds.telling_traits[:most]
        ]
        return f"{self.shown.task} {find.task_id}: {', '.join(traits)}".removesuffix(": ")


def _once(finds: Sequence[Find]) -> list[Find]:
    return list({find.task_id: find for find in finds}.values())
