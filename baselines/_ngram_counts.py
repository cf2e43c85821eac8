"""The n-grams of a stream in one trie, with the counts that Kneser-Ney needs at every order.

A node is an n-gram, and also the context of the n-grams below it. Level k predicts from k symbols.
A sequence begins with the context END. A node's numbers decay when it is next touched.
"""

from typing import Any, NamedTuple

import numpy as np

from hcm.core.alphabet import END
from hcm.core.errors import InputError
from hcm.core.index import find_or_put, new_index
from hcm.core.jit import inline_kernel, lean_kernel
from hcm.core.storage import pack_array, unpack_array

MAX_NODES = 1 << 25  # 3 GB
ROOT, START = 0, 1  # the empty context, and the start of a sequence
PARENT, SYMBOL, LENGTH = range(3)  # the columns of `links`
# The columns of `values`. SEEN is 1 for an n-gram that has just occurred, and decays like a count.
# CONTINUED sums SEEN over the n-grams that are one symbol longer on the left. Column SUM + i sums
# column i over a node's children.
COUNT, CONTINUED, SEEN, SUM, TIME = 0, 1, 2, 3, 6
NODES, DEPTH, NOW = range(3)  # the entries of `tally`


class Table(NamedTuple):
    edges: np.ndarray
    links: np.ndarray
    values: np.ndarray
    path: np.ndarray  # the nodes of the stream's last 0, 1, ... symbols; DEPTH of them are in use
    losses: np.ndarray  # how badly each order has predicted the stream
    tally: np.ndarray
    decay: float


class Counts:
    """Owns a `Table`, and enlarges it when it is full."""

    def __init__(self, order: int, decay: float) -> None:
        links = np.array([[END, END, 0], [ROOT, END, 1]], dtype=np.int32)
        path = np.array([ROOT] + [START] * order)
        tally = np.array([2, min(order, 2), 0])
        self.table = Table(
            new_index(0), links, np.zeros((2, 7)), path, np.zeros(order), tally, decay
        )

    def __len__(self) -> int:
        return int(self.table.tally[NODES])

    def add(self, text: np.ndarray, before: np.ndarray | None = None) -> None:
        """Count `text`. `before[t, level]` gets the values that would have predicted `text[t]`."""
        before = np.empty((0, 0, TIME)) if before is None else before
        done = 0
        while (done := done + _count(self.table, text[done:], before[done:])) < len(text):
            if len(self.table.links) == MAX_NODES:
                raise InputError(
                    f"the data hold more than {MAX_NODES:,} different n-grams: lower order"
                )
            self._resize(min(max(2 * len(self.table.links), 1024), MAX_NODES))

    def now(self) -> tuple[np.ndarray, np.ndarray]:
        """The links of the nodes in use, and their values as they have decayed by now."""
        table, values = self.table, self.table.values[: len(self)]
        if table.decay < 1:
            values = values * table.decay ** (table.tally[NOW] - values[:, TIME:])
        return table.links[: len(self)], values

    def _resize(self, room: int) -> None:
        links, values = np.zeros((room, 3), dtype=np.int32), np.zeros((room, 7))
        links[: len(self)] = self.table.links[: len(self)]
        values[: len(self)] = self.table.values[: len(self)]
        self.table = self.table._replace(edges=new_index(room), links=links, values=values)
        _link(self.table)

    def state(self) -> dict[str, Any]:
        table = self.table
        columns = [*table.links[: len(self)].T, *table.values[: len(self)].T]
        return {
            "columns": [pack_array(_narrowed(column)) for column in columns],
            "path": table.path[: table.tally[DEPTH]],
            "losses": table.losses,
            "now": table.tally[NOW],
        }

    @classmethod
    def restored(cls, state: dict[str, Any], decay: float, symbols: int) -> "Counts":
        counts = cls(len(state["losses"]), decay)
        table, path = counts.table, np.array(state["path"], dtype=np.int64)
        columns = np.column_stack([unpack_array(column) for column in state["columns"]])
        links, values = columns[:, :3].astype(np.int32), columns[:, 3:].astype(float, order="C")
        parent, symbol, length = links[2:].T
        if not (
            np.array_equal(links[:2], table.links)
            and values.shape[1] == 7
            and np.all(np.isfinite(values) & (values >= 0))
            and np.all((parent >= 0) & (symbol >= 0) & (symbol < symbols))
            and np.all((length == links[parent, LENGTH] + 1) & (length <= len(table.losses)))
            and 0 < len(path) <= len(table.losses)
            and path.min() >= 0
            and np.array_equal(links[path, LENGTH], np.arange(len(path)))
        ):
            raise ValueError("the n-grams do not form a trie")
        table.path[: len(path)], table.losses[:] = path, state["losses"]
        table.tally[:] = len(links), len(path), state["now"]
        counts.table = table._replace(links=links, values=values)
        counts._resize(len(links))
        return counts


def _narrowed(column: np.ndarray) -> np.ndarray:
    """The same numbers in the smallest type that holds them."""
    if np.any(column != np.round(column)):
        return column
    return column.astype(np.min_scalar_type(-int(np.abs(column).max()) - 1))


@lean_kernel
def _link(table: Table) -> None:
    for node in range(START + 1, table.tally[NODES]):
        find_or_put(table.edges, table.links[node, PARENT], table.links[node, SYMBOL], node)


@inline_kernel
def _age(table: Table, node: int) -> None:
    if table.decay < 1:
        factor = table.decay ** (table.tally[NOW] - table.values[node, TIME])
        for column in range(TIME):
            table.values[node, column] *= factor
        table.values[node, TIME] = table.tally[NOW]


@lean_kernel
def _count(table: Table, text: np.ndarray, before: np.ndarray) -> int:
    """Returns how much of `text` there was room for."""
    values, path, tally, order = table.values, table.path, table.tally, len(table.losses)
    for t, symbol in enumerate(text):
        if symbol == END:
            path[1], tally[DEPTH] = START, min(order, 2)
            continue
        if tally[NODES] + order > len(values):
            return t
        novelty = 1.0  # of the n-gram that is one symbol longer
        for level in range(tally[DEPTH] - 1, -1, -1):
            context = path[level]
            node = path[level + 1] = find_or_put(table.edges, context, symbol, tally[NODES])
            if node == tally[NODES]:
                table.links[node, PARENT], table.links[node, SYMBOL] = context, symbol
                table.links[node, LENGTH] = level + 1
                tally[NODES] += 1
            _age(table, context)
            _age(table, node)
            gains = (1.0, novelty, 1 - values[node, SEEN])
            for column in range(SUM):
                if len(before):
                    before[t, level, column] = values[node, column]
                    before[t, level, SUM + column] = values[context, SUM + column]
                values[node, column] += gains[column]
                values[context, SUM + column] += gains[column]
            novelty = gains[SEEN]
        tally[DEPTH], tally[NOW] = min(tally[DEPTH] + 1, order), tally[NOW] + 1
    return len(text)
