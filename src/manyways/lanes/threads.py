"""Threads for kernels: how many a call may use, a pool of them, and how they share its work.

They run with no help from Python, whose lock would stall them. A kernel takes a `board` as its
last argument, and begins with

    thread = fork(board)
    if thread < 0:
        return

The calling thread then posts the call on the board. It and each helper that sees it there run the
kernel from the start, with the same arguments and a `thread` number of their own from 0. Helpers
may come late or never, so the threads draw their work with `next_part` or from a queue.
"""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

import loky
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from manyways.base.arrays import checked_int
from manyways.lanes.jit import Compiled, inlined, lean_kernel, shared

MAX_THREADS = 1024
_TAKEN, _SPAN, _ROWS = range(3)  # places in a queue
_MOST = ContextVar("threads", default=0)
# The places on a board. Those that helpers watch while idle have a cache line to themselves.
_SEATS, _ENTRY, _ARGUMENTS = range(8, 11)
_HELPERS, _TICKETS, _RETURNED, _FAILED, _PARTS, _TURN, _END, _SIZE = range(24, 32)
_PATIENCE = 10_000  # looks at the board before an idle helper sleeps: a few milliseconds
_WORD = ir.IntType(64)
_ENTRY_TYPE = ir.FunctionType(ir.IntType(32), [_WORD])
# Unlike a bare spin, this gives the core to any other thread that wants it.
_give_way = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


@cache
def all_cores() -> int:
    """Those that this process may use, within its affinity and a container's quota."""
    return loky.cpu_count()


def thread_count(threads: int | None = None) -> int:
    if threads is None:
        return _MOST.get() or all_cores()
    return min(checked_int(threads, "threads", 1, MAX_THREADS), _MOST.get() or MAX_THREADS)


def threads_for(shares: int, threads: int | None = None) -> int:
    """For work that is worth dividing into this many shares at most."""
    return max(min(thread_count(threads), shares), 1)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Within this block, calls use this many threads in place of all the cores, and never more."""
    token = _MOST.set(thread_count(threads))
    try:
        yield
    finally:
        _MOST.reset(token)


class _Pool:
    """Helper threads that stay awake between calls that come close together."""

    def __init__(self) -> None:
        self._board = np.zeros(_SIZE, np.int64)
        self._started = self._wanted = 0
        self._call = threading.Condition()

    def run(self, kernel: Compiled, arguments: Sequence[Any], helpers: int) -> None:
        with suppress(RuntimeError):  # the system allows no more threads, so fewer do the work
            while self._started < helpers:
                threading.Thread(None, self._help, "manyways", [self._started], daemon=True).start()
                self._started += 1
        board = self._board
        board[_HELPERS] = helpers
        try:
            if helpers:
                with self._call:
                    self._wanted = helpers
                    self._call.notify_all()
            kernel(*arguments, board)
        finally:
            self._wanted = 0
        if board[_FAILED]:  # nothing else can go wrong in a kernel
            raise MemoryError("a kernel found no memory, or went out of bounds")

    def _help(self, number: int) -> None:
        while True:
            with self._call:
                self._call.wait_for(lambda: self._wanted > number)
            _serve(self._board)


_IDLE: dict[int, list[_Pool]] = {}  # by process, because threads do not survive a fork


def together(kernel: Compiled, arguments: Sequence[Any], threads: int) -> None:
    """Call `kernel(*arguments, board)` on up to this many threads. Any thread may call this."""
    idle = _IDLE.setdefault(os.getpid(), [])
    try:
        pool = idle.pop()
    except IndexError:
        pool = _Pool()
    try:
        pool.run(kernel, arguments, threads - 1)
    finally:
        idle.append(pool)


@intrinsic
def fork(typing: Any, board: Any) -> Any:
    """This thread's number, or -1 once all have finished. Without a board there is only 0."""
    if board is types.none:
        return types.int64(board), lambda *_: _WORD(0)
    arrive = typing.resolve_value_type(_arrive)
    call = arrive.get_call_type(typing, (board, types.int64, types.int64), {})

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return context.get_function(arrive, call)(builder, [values[0], *_this_call(builder)])

    return types.int64(board), emit


@shared
def _arrive(board: np.ndarray, entry: int, arguments: int) -> int:
    ticket = _add(board, _TICKETS, 1)
    if ticket > 0:
        return ticket - 1
    board[_ENTRY], board[_ARGUMENTS] = entry, arguments
    for place in range(_RETURNED, _SIZE):
        board[place] = 0
    _swap(board, _SEATS, board[_HELPERS])
    _work(board)
    came = 1 + board[_HELPERS] - max(_swap(board, _SEATS, 0), 0)
    while _read(board, _RETURNED) < came:
        _give_way()
    board[_TICKETS] = 0
    return -1


@lean_kernel
def _serve(board: np.ndarray) -> None:
    idle = 0
    while idle < _PATIENCE:
        if _read(board, _SEATS) > 0 and _add(board, _SEATS, -1) > 0:
            _work(board)
            idle = 0
        _give_way()
        idle += 1


@inlined
def _work(board: np.ndarray) -> None:
    if _enter(board[_ENTRY], board[_ARGUMENTS]):
        _add(board, _FAILED, 1)
    _add(board, _RETURNED, 1)


@inlined
def next_part(board: np.ndarray) -> int:
    """0, 1, 2 and so on, each to one thread."""
    return _add(board, _PARTS, 1)


@inlined
def place_for(board: np.ndarray, part: int, size: int) -> int:
    """The total size of the parts before this one. Every part must ask, or later ones wait."""
    while _read(board, _TURN) < part and not _read(board, _FAILED):
        _give_way()
    place = _add(board, _END, size)
    _add(board, _TURN, 1)
    return place


def job_queue(rows: np.ndarray, span: int) -> np.ndarray:
    """For each of these rows in turn, the `span` job numbers from `row * span`."""
    return np.concatenate([[0, span], rows])


@inlined
def take(queue: np.ndarray) -> int:
    """The next job number, which no other thread gets; -1 when none is left."""
    taken, span = _count_up(queue, _TAKEN, 1), queue[_SPAN]
    if taken >= (len(queue) - _ROWS) * span:
        return -1
    turn = np.int64(np.uint32(taken) // np.uint32(span))  # a GPU divides these much faster
    return taken + (queue[_ROWS + turn] - turn) * span


def _pointer(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


def _atomic(operation: str, ordering: str = "acq_rel") -> Any:
    """A function of (array, index, value) that returns the value before."""

    def emit(*call: Any) -> Any:
        return call[1].atomic_rmw(operation, _pointer(*call), call[3][2], ordering)

    return intrinsic(lambda _, array, at, value: (types.int64(array, *[types.int64] * 2), emit))


_add, _swap = _atomic("add"), _atomic("xchg")
_count_up = _atomic("add", "monotonic")  # orders no other memory, which is cheaper on a GPU


@intrinsic
def _read(_: Any, array: Any, at: Any) -> Any:
    def emit(*call: Any) -> Any:
        return call[1].load_atomic(_pointer(*call), "acquire", 8)

    return types.int64(array, types.int64), emit


def _this_call(builder: Any) -> list[Any]:
    """Two addresses: of a function that repeats the present call, and of what to give it."""
    kernel = builder.function
    # Numba's first two arguments say where a result and an error go.
    given = cgutils.make_anonymous_struct(builder, kernel.args[2:])
    stored = cgutils.alloca_once_value(builder, given)
    entry = ir.Function(builder.module, _ENTRY_TYPE, builder.module.get_unique_name("again"))
    entry.linkage = "internal"
    inner = ir.IRBuilder(entry.append_basic_block())
    arguments = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(entry.args[0], stored.type)))
    places = [inner.alloca(each.type.pointee) for each in kernel.args[:2]]
    status = inner.call(kernel, [*places, *arguments], attrs=["noinline"])
    inner.ret(inner.zext(inner.icmp_signed(">", status, status.type(0)), status.type))
    return [builder.ptrtoint(each, _WORD) for each in (entry, stored)]


@intrinsic
def _enter(_: Any, entry: Any, arguments: Any) -> Any:
    """Repeat a posted call. Returns whether it raised."""

    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.call(builder.inttoptr(values[0], _ENTRY_TYPE.as_pointer()), [values[1]])

    return types.int32(types.int64, types.int64), emit
