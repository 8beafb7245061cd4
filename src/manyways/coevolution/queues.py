"""What a batch does to a population's table of members and to its queue of their indices."""

import numpy as np

from manyways.lanes.jit import kernel
from manyways.lanes.sorting import stable_order

NOBODY = -1  # in place of an id or index
ID, BORN, NICHE, USED, PARENT, PARTNER, PARTNER_NICHE, COLUMNS = range(8)  # of a table


@kernel
def turned(
    queues: np.ndarray, queue: np.ndarray, niches: int, batch: int, number: int
) -> tuple[np.ndarray, np.ndarray]:
    """The parents of a batch, from the front of each niche, and the queue with them at its end.

    `queues` has each member's niche, numbered from 0.
    """
    parents, new = np.empty_like(queue), np.empty_like(queue)
    share, spare, count, first = batch // niches, batch % niches, 0, 0
    for end in range(1, len(queue) + 1):
        niche = queues[queue[first]]
        if end == len(queue) or queues[queue[end]] != niche:
            has_spare = (niche - number * spare) % niches < spare  # they go round
            due = min(share + has_spare, end - first)
            for turn in range(due):
                parents[count + turn] = queue[first + turn]
            for turn in range(end - first):
                new[first + turn] = queue[first + (turn + due) % (end - first)]
            count, first = count + due, end
    return parents[:count], new


@kernel
def admitted(
    table: np.ndarray,
    queue: np.ndarray,
    parents: np.ndarray,
    partners: np.ndarray,
    judges: np.ndarray,
    niches: np.ndarray,
    queues: np.ndarray,
    first_id: int,
    born: int,
    room: int,
    lowest: int,
) -> tuple[np.ndarray, ...]:
    """Add a row for each child with a partner; `niches` has theirs, and `queues` numbers those of
    all rows from 0. The youngest of each stay, from the `lowest` up.

    Returns the rows of all, those that stay, their indices among the members and then all the
    children, their queue, and the ids of those that leave.
    """
    rows = np.empty((len(table) + len(niches), COLUMNS), np.int64)
    sources, member = np.empty(len(rows), np.int64), 0
    for source in range(len(table) + len(parents)):
        if source < len(table):
            for column in range(COLUMNS):
                rows[member, column] = table[source, column]
        elif partners[source - len(table)] == NOBODY:
            continue
        else:
            row, child, new = rows[member], source - len(table), member - len(table)
            row[ID], row[BORN], row[NICHE], row[USED] = first_id + new, born, niches[new], 0
            row[PARENT], judge = table[parents[child], ID], judges[partners[child]]
            row[PARTNER], row[PARTNER_NICHE] = judge[ID], judge[NICHE]
        sources[member], member = source, member + 1

    by_niche, places = stable_order(queues), np.zeros(len(rows), np.int64)
    for at in range(len(rows) - room):
        if queues[by_niche[at]] == queues[by_niche[at + room]]:
            places[by_niche[at]] = NOBODY

    staying, left, count = np.empty_like(rows), np.empty(len(rows), np.int64), 0
    for member in range(len(rows)):
        if places[member] == NOBODY or queues[member] < lowest:
            places[member] = NOBODY
            left[member - count] = rows[member, ID]
        else:
            for column in range(COLUMNS):
                staying[count, column] = rows[member, column]
            places[member], sources[count], count = count, sources[member], count + 1

    waiting, waits_in, turn = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for at in range(len(rows)):
        member = queue[at] if at < len(queue) else at
        if places[member] != NOBODY:
            waiting[turn], waits_in[turn], turn = places[member], queues[member], turn + 1
    new_queue = stable_order(waits_in)
    for turn in range(count):
        new_queue[turn] = waiting[new_queue[turn]]
    return rows, staying[:count], sources[:count], new_queue, left[: len(rows) - count]
