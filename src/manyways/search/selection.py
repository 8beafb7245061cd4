"""The protocol of a selection: it sees each generation, and chooses the parents of the next."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

import numpy as np

from manyways.base.errors import InputError
from manyways.base.settings import Settings, setting
from manyways.base.state import State
from manyways.neat.breeding import CLONE
from manyways.neat.genes import Layout
from manyways.neat.networks import Networks


class SelectionSettings(Settings):
    novelty: float = setting(
        0.0, "Novelty's share of the blend: 0 is score alone, 1 novelty alone.", 0, 1
    )
    selection: Literal["blend", "random", "elites", "local", "es"] = setting(
        "blend",
        "Who breeds: by the blend, at random, by MAP-Elites or by local competition; or"
        "  es, an evolution strategy.",
    )
    recurrent: bool = setting(False, "Whether networks may have cycles, and so memory.")


class Generation(NamedTuple):
    """Networks and their results. Read only those of the `members`: the viable ones, by index."""

    networks: Networks
    members: np.ndarray
    scores: np.ndarray  # (networks,); minus infinity if none were told
    behaviors: np.ndarray | None  # (networks, size)
    number: int  # the generation's, from 0

    @property
    def ids(self) -> np.ndarray:
        """(networks,): their numbers in the whole search."""
        first = self.number * len(self.scores)
        return np.arange(first, first + len(self.scores))


class Parents(NamedTuple):
    """Networks, their ids, and `couples`, (children, 2): the indices of each child's parents.

    A child has its first parent's structure and weights from both, and then mutates. One index
    twice gives a mutated copy, and a second index of -1 an exact one.
    """

    networks: Networks
    ids: np.ndarray
    couples: np.ndarray


class Pedigree(NamedTuple):
    """Ids, and couples that index them. Few callers want them looked up in every generation."""

    ids: np.ndarray
    couples: np.ndarray

    @classmethod
    def of(cls, parents: np.ndarray) -> "Pedigree":
        return cls(parents.ravel(), np.arange(parents.size).reshape(-1, 2))

    @classmethod
    def of_none(cls, count: int) -> "Pedigree":
        return cls.of(np.full((count, 2), -1))

    def parents(self) -> np.ndarray:
        parents, (first, second) = self.ids[self.couples].astype(np.int64), self.couples.T
        parents[(second == CLONE) | (second == first), 1] = -1
        return parents


class Selection(ABC):
    """Decides who breeds. Draw all random numbers from `rng`, so that a search repeats."""

    needs_scores, needs_behaviors = True, False  # whether `tell` insists on them

    @abstractmethod
    def add(self, generation: Generation, rng: np.random.Generator) -> None:
        """Take in a generation. One with no viable network is left out."""

    @abstractmethod
    def choose(self, count: int, rng: np.random.Generator) -> Parents | None:
        """The parents of `count` children, or None for random new networks. It follows an `add`."""

    @abstractmethod
    def state(self) -> State:
        """All that `restore` needs, as a dict of arrays and JSON values."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Go on from what `state` gave."""


def checked_parents(parents: Any, count: int, layout: Layout) -> Parents:
    """What a user's selection chose, once it is safe for the kernels."""
    if not isinstance(parents, Parents):
        raise InputError(f"a selection's choose() must return Parents, not {parents!r:.60}")
    networks = Networks.of(parents.networks)
    ids, couples = np.array(parents.ids), np.array(parents.couples)
    if networks.layout != layout:
        raise InputError(f"the selection chose networks of {networks.layout}, not {layout}")
    for name, array, shape in (("ids", ids, (len(networks),)), ("couples", couples, (count, 2))):
        if array.shape != shape or array.dtype.kind not in "iu":
            raise InputError(
                f"the selection's {name} must be whole numbers of the shape {shape}, not"
                f" {array.dtype} of the shape {array.shape}"
            )
    if (outside := ((couples < (0, CLONE)) | (couples >= len(networks))).any(axis=1)).any():
        raise InputError(
            f"the selection's couples[{outside.argmax()}] is {couples[outside.argmax()].tolist()},"
            f" outside its {len(networks)} networks"
        )
    return Parents(networks, ids, np.ascontiguousarray(couples, np.int64))
