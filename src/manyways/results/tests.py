"""The champion beside a domain's baselines, on its tests and in its held-out episodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from manyways.base.arrays import finite_array
from manyways.base.errors import InputError, about
from manyways.base.files import write_csv
from manyways.base.wording import counted, readable
from manyways.domain.bound import BoundDomain
from manyways.domain.episodes import Results
from manyways.domain.tasks import private
from manyways.drawing.sizes import ROOM, shortened
from manyways.neat.network import Network
from manyways.results.champion import held_out_means
from manyways.results.outcome import Exhibit, Gallery, Table

TESTS = "tests.csv"
_MOST_FILMS = 24
Figures = dict[str, float]  # "score" and "share", where the domain gives them


class Script:
    """A baseline, in place of a network."""

    def __init__(self, name: str, function: Callable[..., Any], outputs: int) -> None:
        self._name, self._function, self._outputs = name, function, outputs

    def __call__(self, inputs: Any) -> np.ndarray:
        given = self._function(np.array(inputs, np.float32).tolist())
        with about(f"the baseline {self._name!r}"):
            if (
                outputs := finite_array(given, "outputs", np.float32).ravel()
            ).size != self._outputs:
                raise InputError(
                    f"it must return {counted(self._outputs, 'output')}, not {given!r:.60}"
                )
        return outputs

    def reset(self) -> None:
        if hasattr(self._function, "reset"):
            self._function.reset()


class Tests:
    """`held_out` has the episodes, as arguments, that the champion's own held-out figure is of."""

    def __init__(
        self, domain: BoundDomain, champion: Network, held_out: Callable[[], Sequence[Any]]
    ) -> None:
        self._domain, self._champion = domain, champion
        scripts = {
            name: Script(name, each, domain.shape[1]) for name, each in domain.baselines.items()
        }
        episodes = held_out() if scripts else ()
        self.baselines = {
            name: _figures(domain.episodes.scripted(script, episodes, "held_out"))
            for name, script in scripts.items()
        }
        self._rows = {name: self._row(test, scripts) for name, test in domain.tests.items()}

    @property
    def result(self) -> dict[str, float]:
        """Means over the tests, and each baseline's figures."""
        result: dict[str, float] = {}
        for name, figures in self.baselines.items():
            result |= {f"{name}_held_out_{kind}": value for kind, value in figures.items()}
        for column in next(iter(self._rows.values()), ()):
            name = "test_" + column if " " not in column else "_test_".join(column.rsplit(" ", 1))
            result[name] = float(np.mean([row[column] for row in self._rows.values()]))
        return result

    @property
    def message(self) -> str:
        result, verb, sentences = self.result, self._domain.presentation.solved, []

        def said(prefix: str) -> str:
            score, share = result.get(f"{prefix}score"), result.get(f"{prefix}share")
            parts = [f"scores {readable(score)}"] * (score is not None)
            return " and ".join(parts + ([] if share is None else [f"has {verb} {share:.1%}"]))

        sentences += [
            f"On the same, {name!r} {said(f'{name}_held_out_')}." for name in self.baselines
        ]
        if self._rows:
            others = "".join(f"; {name!r} {said(f'{name}_test_')}" for name in self.baselines)
            tests = counted(len(self._rows), "test")
            sentences.append(f"On {tests} the champion {said('test_')}{others}.")
        return "".join(f" {each}" for each in sentences)

    def save(self, folder: Path) -> None:
        if self._rows:
            write_csv(folder / TESTS, (table := self._table()).header, table.rows)

    def exhibits(self) -> Iterator[Exhibit]:
        domain, scenes = self._domain, []
        names = list(self._rows)[: _MOST_FILMS if domain.draw else 0]
        for name in names:
            test = domain.tests[name]
            if domain.tasks:
                scene = domain.drawn(self._champion, private(test), 0)
            else:
                with closing(domain.under(test)) as changed:
                    scene = changed.drawn(self._champion, 0)
            caption = ": ".join(filter(None, [name, scene.caption]))
            scenes.append(replace(shortened(scene, ROOM // len(names)), caption=caption))
        if scenes:
            note = f"The first {domain.presentation.episode} of each."
            yield Gallery("The champion on the tests", {"": scenes}, note)
        if self._rows:
            yield self._table()

    def _table(self) -> Table:
        episodes = counted(self._domain.settings.test_episodes, self._domain.presentation.episode)
        rows = [[name, *row.values()] for name, row in self._rows.items()]
        note = f"Means over {episodes} each. Nothing was trained or chosen on a test."
        return Table("The tests", ["test", *next(iter(self._rows.values()))], rows, note)

    def _row(self, test: Any, scripts: dict[str, Script]) -> Figures:
        domain, seeds = self._domain, range(self._domain.settings.test_episodes)
        if domain.tasks:
            own = domain.episodes.on_tasks([self._champion], [test] * len(seeds), seeds, "held_out")
            return _beside(own, domain, scripts, [(test, seed) for seed in seeds])
        with closing(domain.under(test)) as changed:
            own = changed.play([self._champion], seeds, "held_out")
            return _beside(own, changed, scripts, [(seed,) for seed in seeds])


def _beside(
    own: Results, domain: BoundDomain, scripts: dict[str, Script], episodes: Any
) -> Figures:
    row = _figures(own)
    for name, script in scripts.items():
        figures = _figures(domain.episodes.scripted(script, episodes, "held_out"))
        row |= {f"{name} {kind}": value for kind, value in figures.items()}
    return row


def _figures(results: Results) -> Figures:
    score = {} if results.scores is None else {"score": held_out_means(results).item()}
    return score | ({} if results.solved is None else {"share": float(results.solved.mean())})
