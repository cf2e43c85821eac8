"""The n-grams of a stream in one trie, with the counts that Kneser-Ney needs at every order.

A node is an n-gram, and also the context of the n-grams below it. Level k predicts from k symbols.
A sequence begins with the context END. A node's numbers decay when it is next touched.

At high orders most n-grams occur once. If the whole text is known and nothing decays, they are left
folded: the shortest of them points into the text, which spells out the longer ones. They become
nodes, one at a time, only when their context comes again.

The twin of the kernels here and in `predictor` is `naive` in tests/baselines/test_ngram.py.
"""

from typing import Any, NamedTuple

import numpy as np

from hcm.core.alphabet import END
from hcm.core.errors import InputError
from hcm.core.index import find_or_put, grown, new_index
from hcm.core.jit import inline_kernel, lean_kernel
from hcm.core.storage import pack_array, unpack_array

MAX_NODES = 1 << 25  # 3 GB
ROOT, START = 0, 1  # the empty context, and the start of a sequence
PARENT, SYMBOL, LENGTH = range(3)  # the columns of `links`
# The columns of `values`. SEEN is 1 for an n-gram that has just occurred, and decays like a count.
# CONTINUED sums SEEN over the n-grams that are one symbol longer on the left. Column SUM + i sums
# column i over a node's children.
COUNT, CONTINUED, SEEN, SUM, TIME = 0, 1, 2, 3, 6
NODES, DEPTH, NOW, AT = range(4)  # the entries of `tally`; AT is the position in `text`
_EXACT = 1 << 24  # float32 holds the whole numbers up to this


class NGrams(NamedTuple):
    edges: np.ndarray
    links: np.ndarray
    values: np.ndarray
    path: np.ndarray  # the nodes of the stream's last 0, 1, ... symbols; DEPTH of them are in use
    losses: np.ndarray  # how badly each order has predicted the stream
    tally: np.ndarray
    decay: float
    text: np.ndarray  # empty unless n-grams are folded
    rest: np.ndarray  # where in `text` a node's folded n-grams go on, or 0


class Counts:
    """Owns a `NGrams`, and enlarges it when it is full.

    If `text` is given, with END after each sequence, then `add` must get its pieces in order.
    """

    def __init__(self, order: int, decay: float, text: np.ndarray | None = None) -> None:
        if text is None or decay < 1 or len(text) > _EXACT:
            text = np.empty(0, dtype=np.int32)
        self.trie = NGrams(
            edges=new_index(0),
            links=np.array([[END, END, 0], [ROOT, END, 1]], dtype=np.int32),
            values=np.zeros((2, 7), dtype=np.float32 if len(text) else float),
            path=np.array([ROOT] + [START] * order),
            losses=np.zeros(order),
            tally=np.array([2, min(order, 2), 0, 0]),
            decay=decay,
            text=text,
            rest=np.zeros(2, dtype=np.int32),
        )

    def __len__(self) -> int:
        return int(self.trie.tally[NODES])

    def ngrams(self, order: int) -> int:
        """How many different n-grams have at most `order` symbols, folded ones included."""
        length, rest = self.trie.links[START + 1 : len(self), LENGTH], self.trie.rest[START + 1 :]
        folded, ends = np.flatnonzero(rest), np.flatnonzero(self.trie.text == END)
        onward = ends[np.searchsorted(ends, rest[folded])] - rest[folded]
        longer = np.clip(order - length[folded], 0, onward)
        return int(np.count_nonzero(length <= order) + longer.sum())

    def unfolded(self) -> "Counts":
        """The same counts with a node for every n-gram, as a stream and a file need them."""
        if not len(self.trie.text):
            return self
        counts = Counts(len(self.trie.losses), self.trie.decay)
        counts.add(self.trie.text[: self.trie.tally[AT]])
        return counts

    def add(self, text: np.ndarray, before: np.ndarray | None = None) -> None:
        """Count `text`. `before[t, level]` gets the values that would have predicted `text[t]`."""
        before = np.empty((0, 0, TIME)) if before is None else before
        done = 0
        while (done := done + _count(self.trie, text[done:], before[done:])) < len(text):
            if len(self.trie.values) == MAX_NODES:
                raise _too_many()
            self._resize(min(max(2 * len(self.trie.values), 1024), MAX_NODES))

    def check_room(self) -> None:
        """Refuse counts that could not be unfolded, and so neither saved nor continued."""
        order = len(self.trie.losses)
        if START + 1 + self.ngrams(order) + 2 * order > MAX_NODES:
            raise _too_many()

    def now(self) -> tuple[np.ndarray, np.ndarray]:
        """The links of the nodes in use, and their values as they have decayed by now."""
        trie, values = self.trie, self.trie.values[: len(self)]
        if trie.decay < 1:
            values = values * trie.decay ** (trie.tally[NOW] - values[:, TIME:])
        return trie.links[: len(self)], values

    def _resize(self, room: int) -> None:
        """In steps, to hold few copies at once. `values` is last, as kernels go by its length."""
        self.trie = self.trie._replace(links=grown(self.trie.links, room))
        self.trie = self.trie._replace(rest=grown(self.trie.rest, room))
        self.trie = _indexed(self.trie._replace(edges=new_index(room)))
        self.trie = self.trie._replace(values=grown(self.trie.values, room))

    def state(self) -> dict[str, Any]:
        """Nodes are made in the order of the text, which they would spell, so they are sorted."""
        trie = self.unfolded().trie
        order = _by_length(trie.links[: trie.tally[NODES]])
        links, renumbered = trie.links[order], np.argsort(order)
        links[START:, PARENT] = renumbered[links[START:, PARENT]]
        columns = [*links.T, *trie.values[order].T]
        return {
            "columns": [pack_array(_narrowed(column)) for column in columns],
            "path": renumbered[trie.path[: trie.tally[DEPTH]]],
            "losses": trie.losses,
            "now": trie.tally[NOW],
        }

    @classmethod
    def restored(cls, state: dict[str, Any], decay: float, symbols: int) -> "Counts":
        counts = cls(len(state["losses"]), decay)
        trie, path = counts.trie, np.array(state["path"], dtype=np.int64)
        columns = np.column_stack([unpack_array(column) for column in state["columns"]])
        links, values = columns[:, :3].astype(np.int32), columns[:, 3:].astype(float, order="C")
        parent, symbol, length = links[2:].T
        if not (
            np.array_equal(links[:2], trie.links)
            and values.shape[1] == 7
            and np.all(np.isfinite(values) & (values >= 0))
            and np.all((parent >= 0) & (symbol >= 0) & (symbol < symbols))
            and np.all((length == links[parent, LENGTH] + 1) & (length <= len(trie.losses)))
            and 0 < len(path) <= len(trie.losses)
            and path.min() >= 0
            and np.array_equal(links[path, LENGTH], np.arange(len(path)))
        ):
            raise ValueError("the n-grams do not form a trie")
        if not _add_up(links, values, decay, state["now"], np.array(state["losses"], dtype=float)):
            raise ValueError("the counts of the n-grams are impossible")
        trie.path[: len(path)], trie.losses[:] = path, state["losses"]
        trie.tally[:] = len(links), len(path), state["now"], 0
        counts.trie = trie._replace(links=links, values=values)
        counts._resize(len(links))
        return counts


def _indexed(trie: NGrams) -> NGrams:
    _link(trie)
    return trie


def _by_length(links: np.ndarray) -> np.ndarray:
    """The nodes by their length, and then by their parents' places. Siblings keep their order."""
    order, place = np.argsort(links[:, LENGTH], kind="stable"), np.zeros(len(links), np.int64)
    for nodes in np.split(order, np.flatnonzero(np.diff(links[order, LENGTH])) + 1):
        nodes[:] = nodes[np.argsort(place[links[nodes, PARENT]], kind="stable")]
        place[nodes] = np.arange(len(nodes))
    return order


def _too_many() -> InputError:
    return InputError(f"the data hold more than {MAX_NODES:,} different n-grams: lower order")


def _add_up(
    links: np.ndarray, values: np.ndarray, decay: float, now: int, losses: np.ndarray
) -> bool:
    """Whether each context holds the sums over its children, so that probabilities sum to 1."""
    if not (np.all(losses >= 0) and values[:, TIME].max() <= now):
        return False
    values = values * decay ** (now - values[:, TIME:])
    parent, own = links[START + 1 :, PARENT], values[START + 1 :]
    sums = [np.bincount(parent, own[:, column], len(links)) for column in range(SUM)]
    enough = np.all(own[:, SEEN] <= own[:, :SEEN].min(axis=1, initial=np.inf) + 1e-6)
    return bool(enough and np.allclose(np.transpose(sums), values[:, SUM:TIME], atol=1e-6))


def _narrowed(column: np.ndarray) -> np.ndarray:
    """The same numbers in the smallest type that holds them."""
    if np.any(column != np.round(column)):
        return column
    return column.astype(np.min_scalar_type(-int(np.abs(column).max()) - 1))


@lean_kernel
def _link(trie: NGrams) -> None:
    """Enter every node in `edges`, under its parent and its last symbol."""
    for node in range(START + 1, trie.tally[NODES]):
        find_or_put(trie.edges, trie.links[node, PARENT], trie.links[node, SYMBOL], node)


@inline_kernel
def _age(trie: NGrams, node: int) -> None:
    """Apply the decay that a node's numbers have missed since they were last touched."""
    if trie.decay < 1:
        factor = trie.decay ** (trie.tally[NOW] - trie.values[node, TIME])
        for column in range(TIME):
            trie.values[node, column] *= factor
        trie.values[node, TIME] = trie.tally[NOW]


@inline_kernel
def _child(trie: NGrams, context: int, symbol: int, rest: int) -> int:
    """The node of this n-gram. If it is new, its folded n-grams go on at `rest`."""
    node = find_or_put(trie.edges, context, symbol, trie.tally[NODES])
    if node == trie.tally[NODES]:
        trie.links[node, PARENT], trie.links[node, SYMBOL] = context, symbol
        trie.links[node, LENGTH], trie.rest[node] = trie.links[context, LENGTH] + 1, rest
        trie.tally[NODES] += 1
    return node


@inline_kernel
def _unfold(trie: NGrams) -> None:
    """Give each context of the path the child that followed it before. Drop those that are new."""
    for level in range(trie.tally[DEPTH]):
        context = trie.path[level]
        rest = trie.rest[context]
        if rest and rest == trie.tally[AT]:
            trie.tally[DEPTH] = level
            return
        trie.rest[context] = 0
        if rest and trie.text[rest] != END:
            node = _child(trie, context, trie.text[rest], rest + 1)
            for column in range(SUM):
                trie.values[node, column] = trie.values[context, SUM + column] = 1


@lean_kernel
def _count(trie: NGrams, text: np.ndarray, before: np.ndarray) -> int:
    """Count each n-gram that ends in `text`. Returns how much of `text` there was room for."""
    values, path, tally, order = trie.values, trie.path, trie.tally, len(trie.losses)
    for t, symbol in enumerate(text):
        if symbol == END:
            path[1], tally[DEPTH] = START, min(order, 2)
            tally[AT] += 1
            continue
        if tally[NODES] + 2 * order > len(values):
            return t
        if len(trie.text):
            _unfold(trie)
        tally[AT] += 1
        rest = tally[AT] if len(trie.text) else 0
        novelty = 1.0  # of the n-gram that is one symbol longer
        for level in range(tally[DEPTH] - 1, -1, -1):
            context = path[level]
            node = path[level + 1] = _child(trie, context, symbol, rest)
            _age(trie, context)
            _age(trie, node)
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
