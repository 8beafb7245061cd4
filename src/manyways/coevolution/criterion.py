"""The minimal criterion: find for each child a member of the other population that admits it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from manyways.base.arrays import checked_int, truth_values
from manyways.coevolution.genomes import Collect
from manyways.coevolution.queues import ID, NICHE, NOBODY, PARTNER, PARTNER_NICHE, USED
from manyways.lanes.jit import lean_kernel

_LIKELY = 8  # how many of its niche stand in for a partner that has left
_WAVE_SHARE = 0.35  # each wave reaches this share as far as the next
_UNTRIED, _FAILED, _SOLVED = range(3)
_UNLIMITED = 2**62


@dataclass(frozen=True)
class Batched:
    """Marks a function that judges many at once, with NumPy, JAX or a compiled simulator.

    In a `Domain` without tasks, `function(networks, seeds)` returns scores, (networks,) or
    (networks, seeds), or a `Result`.

    As a criterion, `function(agents, tasks, pairs)` gets two sequences and an (n, 2) array of
    indices into them, and returns n truth values; a `Domain`'s also gets the `seed`. It may be
    asked about more pairs than turn out to be needed. A batch makes about `waves` calls; more waves
    waste fewer pairs, which pays where pairs are costly. A `Domain` never asks a `deterministic`
    function the same twice, as its result depends on no seed.

    `collect(tasks)` lays a `Domain`'s new tasks out as a `Resident`, which the function then gets.
    It marks a compiled function: one that edits no argument, and that threads may share.

    `single` plays one episode, as a plain function would, with any script in place of the network.
    With it a `Domain` can have `baselines`, and have its inputs measured.
    """

    function: Callable[..., Any]
    waves: int = 2
    deterministic: bool = False
    collect: Collect | None = None
    single: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        checked_int(self.waves, "waves", 1, 100)


class Verdicts(NamedTuple):
    """What a run's criterion returns, so that the steps of the needed pairs can be counted."""

    solved: np.ndarray
    steps: np.ndarray


Solves = Callable[[Any, Any], bool] | Batched


class Brood:
    """The children of one side, and the members of the other that may admit them: the judges.

    Each child goes to the first judge that it succeeds with and that has uses left, in an order
    fixed beforehand. Under a resource limit the order is random. Without one it only saves work,
    so it starts with the likeliest. Verdicts may arrive in any order and change nothing.
    """

    def __init__(
        self,
        first: int,
        parents: np.ndarray,
        judges: np.ndarray,
        limit: int | None,
        rng: np.random.Generator,
    ) -> None:
        """`first` is the first child's index on its side. `parents` and `judges` are tables."""
        self._first, self._limit, self._used = first, limit or _UNLIMITED, judges[:, USED]
        self._likely = np.zeros(len(parents), np.int64)
        if limit is None:
            self._order = np.empty((len(parents), len(judges)), np.int64)
            _likeliest_first(parents, judges, self._order, self._likely)
        else:
            able = np.flatnonzero(self._used < limit)
            self._order = able[rng.random((len(parents), len(able))).argsort(axis=1)]
        self._verdicts = np.zeros(self._order.shape, np.int8)
        self._steps = np.zeros(self._order.shape, np.int64)
        self._asked = np.empty(self._order.size, np.int64)
        self._pairs = np.empty((self._order.size, 2), np.int64)
        self.partners = np.empty(len(parents), np.int64)

    def questions(self, share: float, column: int = 0) -> np.ndarray:
        """The pairs still open, of the likely judges or a share of them all.

        The child is in `column`. Once the brood is `settled`, `partners`, `used`, `evaluations`
        and `steps` are final.
        """
        self.used, reach = self._used.copy(), math.ceil(share * self._order.shape[1])
        count, self.settled, self.evaluations, self.steps = _allot(
            self._order,
            self._verdicts,
            self._steps,
            self._likely,
            reach,
            self._limit,
            self.used,
            self.partners,
            self._asked,
        )
        self._open, pairs = self._asked[:count], self._pairs[:count]
        _name_pairs(self._order, self._open, self._first, column, pairs)
        return pairs

    def record(self, solved: np.ndarray, steps: Any, among: Any = slice(None)) -> None:
        """The verdicts on the last questions, or on some of them."""
        self._verdicts.ravel()[self._open[among]] = solved.view(np.int8) + _FAILED
        self._steps.ravel()[self._open[among]] = steps


def find_partners(
    solves: Solves, agents: Sequence[Any], tasks: Sequence[Any], broods: Sequence[Brood]
) -> None:
    """Settle the brood of the agents and that of the tasks."""
    waves_left = solves.waves - 1 if isinstance(solves, Batched) else 0
    share = 0.0 if waves_left else 1.0
    while True:
        by_agents, by_tasks = broods[0].questions(share), broods[1].questions(share, 1)
        if broods[0].settled and broods[1].settled:
            return
        waves_left -= 1
        share = _WAVE_SHARE ** max(waves_left, 0)
        if not isinstance(solves, Batched):
            _one_by_one(broods[0], by_agents, lambda a, t: solves(agents[a], tasks[t]))
            _one_by_one(broods[1], by_tasks[:, ::-1], lambda t, a: solves(agents[a], tasks[t]))
        elif len(pairs := np.concatenate([by_agents, by_tasks])):
            (solved, steps), split = judged(solves, agents, tasks, pairs), len(by_agents)
            broods[0].record(solved[:split], steps[:split])
            broods[1].record(solved[split:], steps[split:])


def judged(
    solves: Solves, agents: Sequence[Any], tasks: Sequence[Any], pairs: np.ndarray
) -> Verdicts:
    if isinstance(solves, Batched):
        given = solves.function(agents, tasks, pairs)
    else:
        given = [solves(agents[agent], tasks[task]) for agent, task in pairs.tolist()]
    if isinstance(given, Verdicts):
        return given
    return Verdicts(_verdicts(given, len(pairs)), np.zeros(len(pairs), np.int64))


def _one_by_one(brood: Brood, pairs: np.ndarray, succeeds: Callable[[int, int], Any]) -> None:
    """Ask about each child only until its first success."""
    asked, verdicts, admitted = [], [], NOBODY
    for index, (child, judge) in enumerate(pairs.tolist()):
        if child != admitted:
            asked.append(index)
            verdict = succeeds(child, judge)
            verdicts.append(verdict if type(verdict) is bool else _verdicts([verdict], 1)[0])
            admitted = child if verdicts[-1] else NOBODY
    brood.record(np.array(verdicts, bool), 0, asked)


def _verdicts(given: Any, count: int) -> np.ndarray:
    return truth_values(given, "the criterion's verdicts", count)


@lean_kernel
def _likeliest_first(
    parents: np.ndarray, judges: np.ndarray, order: np.ndarray, likely: np.ndarray
) -> None:
    """The parent's partner, or if it has left, the youngest of its niche; then the rest by age."""
    for child in range(len(parents)):
        row, count = order[child], 0
        for judge in range(len(judges)):
            if judges[judge, ID] == parents[child, PARTNER]:
                row[0], count = judge, 1
        for judge in range(-1 if count else len(judges) - 1, -1, -1):
            if count < _LIKELY and judges[judge, NICHE] == parents[child, PARTNER_NICHE]:
                row[count], count = judge, count + 1
        likely[child], passed = count, 0
        for judge in range(len(judges) - 1, -1, -1):
            if passed < likely[child] and row[passed] == judge:
                passed += 1
            else:
                row[count], count = judge, count + 1


@lean_kernel
def _allot(
    order: np.ndarray,
    verdicts: np.ndarray,
    steps: np.ndarray,
    likely: np.ndarray,
    reach: int,
    limit: int,
    used: np.ndarray,
    partners: np.ndarray,
    asked: np.ndarray,
) -> tuple[int, bool, int, int]:
    """Give each child in turn its partner, as far as the verdicts tell.

    `order` and `verdicts` have a row a child and a column a turn. A child that meets an untried
    judge before a success must wait, and its untried turns that are `likely` or within `reach` go
    into `asked`, as flat indices. Returns their count, whether no child waits, how many
    verdicts were needed, and their steps.
    """
    count, settled, needed, taken = 0, True, 0, 0
    for child in range(len(order)):
        partners[child], waiting = NOBODY, False
        for turn in range(order.shape[1]):
            judge, verdict = order[child, turn], verdicts[child, turn]
            if used[judge] >= limit:
                continue
            needed, taken = needed + 1, taken + steps[child, turn]
            if verdict == _UNTRIED:
                waiting, settled = True, False
                if turn >= max(likely[child], reach):
                    break
                asked[count], count = child * order.shape[1] + turn, count + 1
            elif verdict == _SOLVED:
                if not waiting:
                    partners[child] = judge
                    used[judge] += 1
                break
    return count, settled, needed, taken


@lean_kernel
def _name_pairs(
    order: np.ndarray, asked: np.ndarray, first: int, column: int, pairs: np.ndarray
) -> None:
    child, turns = 0, order.shape[1]
    for at in range(len(asked)):
        while asked[at] >= (child + 1) * turns:
            child += 1
        pairs[at, column], pairs[at, 1 - column] = (
            first + child,
            order[child, asked[at] - child * turns],
        )
