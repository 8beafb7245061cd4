"""Record what plain Python does to lanes, as a list of operations that can be compiled."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from manyways.base.errors import InputError
from manyways.lanes.operations import Operation, kind_of
from manyways.lanes.tracing.values import Value, converted, rounded

MOST_NODES = 30_000  # beyond this, compiling takes minutes
FICKLE = (
    "the world did something else when called again. Its functions are called only to compile them,"
    " so draw numbers with lanes.random, and keep what changes in the state"
)
Place = tuple[int, int]  # a table of rows, and a row of it


class Node(NamedTuple):
    """An operation on earlier nodes. These four have a `detail`:

    constant: its bytes. row: the Place that it loads. word: None, to read the problems' words at
    its operand. entry: the bytes of the array that it reads there.
    """

    name: str
    kind: type
    operands: tuple[int, ...] = ()
    detail: Any = None


class Routine(NamedTuple):
    """Nodes in order, and then where some of them are stored."""

    nodes: tuple[Node, ...]
    stores: tuple[tuple[Place, int], ...]

    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.stores).encode())
        for name, kind, operands, detail in self.nodes:
            digest.update(f"{name}{kind.__name__}{operands}".encode())
            digest.update(detail if isinstance(detail, bytes) else repr(detail).encode())
        return digest.hexdigest()


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise InputError(f"a lane holds the values of many episodes, so {message}")

    return refuse


class Lane(Value):
    precedence = 2

    def __init__(self, trace: "Trace", number: int) -> None:
        self.trace, self.number, self.kind = trace, number, trace.nodes[number].kind

    def compute(self, row: Operation, kind: type, operands: Sequence[Any]) -> "Lane":
        return self.trace.add(row.name, kind, operands)

    def __repr__(self) -> str:
        return f"<lane of {self.kind.__name__}; start(debug=True) gives numbers>"

    def __format__(self, _: str) -> str:
        return repr(self)

    __bool__ = _refusal(
        "it is neither true nor false. For if, use lanes.where(condition, a, b); for and, or and"
        " not, use &, | and ~; for min and max, use lanes.minimum and lanes.maximum; compare lists"
        " item by item"
    )
    __float__ = __complex__ = _refusal(
        "math and float() cannot take it; use lanes.sin, lanes.sqrt, lanes.floor and so on"
    )
    __int__ = __trunc__ = __round__ = _refusal(
        "int() and round() cannot take it; use lanes.to_int(x), or lanes.floor(x + 0.5)"
    )
    __index__ = __hash__ = _refusal(
        "it cannot index a list or count a loop; use lanes.table(items)[index], or loop a fixed"
        " number of times"
    )
    __array__ = _refusal(
        "NumPy cannot take it; use lists, lanes.sin, lanes.where and so on, and"
        " lanes.table(array)[index]"
    )


class Trace:
    """Equal operations on equal operands are one node. It must repeat any `earlier` nodes."""

    def __init__(self, earlier: Sequence[Node] | None = None) -> None:
        self.nodes: list[Node] = []
        self._earlier = earlier
        self._numbers: dict[Node, int] = {}

    def add(self, name: str, kind: type, operands: Iterable[Any] = (), detail: Any = None) -> Lane:
        node = Node(name, kind, tuple(map(self.number, operands)), detail)
        if (number := self._numbers.setdefault(node, len(self.nodes))) == len(self.nodes):
            if number == MOST_NODES:
                raise InputError(
                    f"a world may have {MOST_NODES:,} operations, and each turn of a loop counts;"
                    " loop over fewer things, such as the nearest"
                )
            if self._earlier is not None and node not in self._earlier[number : number + 1]:
                raise InputError(FICKLE)
            self.nodes.append(node)
        return Lane(self, number)

    def load(self, place: Place, kind: type) -> Lane:
        """Tables hold truth values as whole numbers."""
        return converted(self.add("row", int if kind is bool else kind, detail=place), kind)

    def number(self, value: Any) -> int:
        if not isinstance(value, Lane):
            return self.add("constant", kind_of(value), detail=rounded(value).tobytes()).number
        if value.trace is not self:
            raise InputError(
                "a lane was kept from an earlier call; keep what must last in the state"
            )
        return value.number

    def routines(
        self, stores: Sequence[dict[Place, Any]], fixed: Place, spare: Place
    ) -> tuple[list[Routine], int]:
        """A routine for each set of stores, and how many rows from `spare` on they use.

        What follows from the row `fixed` alone is computed only in the first, and kept in those.
        """
        numbered = [
            {
                place: self.number(converted(value, int) if kind_of(value) is bool else value)
                for place, value in each.items()
            }
            for each in stores
        ]
        steady: set[int] = set()
        for number, node in enumerate(self.nodes):
            if node.detail == fixed if node.name == "row" else steady.issuperset(node.operands):
                steady.add(number)
        costly = {n for n in steady if self.nodes[n].operands and self.nodes[n].kind is not bool}
        kept = costly & set().union(*(self._needed(each, costly) for each in numbered[1:]))
        places = {number: (spare[0], spare[1] + at) for at, number in enumerate(sorted(kept))}
        first = numbered[0] | {place: number for number, place in places.items()}
        later = [self._routine(each, places) for each in numbered[1:]]
        return [self._routine(first, {}), *later], len(places)

    def _needed(self, stores: dict[Place, int], known: Any) -> set[int]:
        needed = set(stores.values())
        for number in reversed(range(len(self.nodes))):
            if number in needed and number not in known:
                needed.update(self.nodes[number].operands)
        return needed

    def _routine(self, stores: dict[Place, int], known: dict[int, Place]) -> Routine:
        order = {number: at for at, number in enumerate(sorted(self._needed(stores, known)))}

        def moved(number: int) -> Node:
            node = self.nodes[number]
            if number in known:
                return Node("row", node.kind, detail=known[number])
            return node._replace(operands=tuple(order[each] for each in node.operands))

        return Routine(
            tuple(map(moved, order)), tuple((place, order[n]) for place, n in stores.items())
        )
