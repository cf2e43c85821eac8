"""PPM's counts: a trie of n-grams that grows by a few nodes a symbol, however high the order.

A node is an n-gram, and also the context of the n-grams below it. Level k predicts from k symbols.
"""

from typing import NamedTuple

import numpy as np

from hcm.core.alphabet import END
from hcm.core.index import ABSENT, find, find_or_put, new_index
from hcm.core.jit import inline_kernel, lean_kernel, record

ROOM = 1 << 22  # nodes, which with their index take 290 MB
MOST_GROWTH, LEAST_GROWTH = 12, 2  # the new n-grams that a symbol may add, shortest first
ROOT, START = 0, 1  # the empty context, and the start of a sequence
NODES, DEPTH = range(2)  # the entries of `tally`

# As an n-gram, a node has a `count`. Of those occurrences, `fresh` ones were not also counted in a
# longer n-gram that was already known (PPM's update exclusion, or Kneser-Ney's continuation count).
# As a context, it has their sums, and `kinds` children: `child`, then each one's `sibling`,
# until 0. `latest` is the symbol that last followed it.
Node = record("symbol count fresh total total_fresh kinds latest child sibling")


class Trie(NamedTuple):
    edges: np.ndarray  # (context, symbol) -> n-gram
    nodes: np.ndarray
    tally: np.ndarray
    path: np.ndarray  # the nodes of the last 0, 1, ... symbols; DEPTH of them are in use
    growth: int


def training_trie(order: int, symbols: int) -> Trie:
    """An empty trie that holds this many symbols. The more they are, the less each may add."""
    growth = min(max(ROOM // symbols, LEAST_GROWTH), MOST_GROWTH)
    return _empty(order, growth, growth * symbols)


def sequence_trie(order: int, symbols: int) -> Trie:
    """An empty trie for a sequence that is being read. Its counts must not depend on `symbols`."""
    return _empty(order, MOST_GROWTH, min(MOST_GROWTH * symbols, ROOM))


def _empty(order: int, growth: int, room: int) -> Trie:
    nodes, path = np.zeros(START + 1 + room, dtype=Node), np.zeros(order + 1, dtype=np.int64)
    return at_start(Trie(new_index(room), nodes, np.array([START + 1, 0]), path, growth))


def at_start(trie: Trie) -> Trie:
    """The same counts, with a path of their own that stands at the start of a sequence."""
    copy = trie._replace(tally=trie.tally.copy(), path=trie.path.copy())
    begin(copy)
    return copy


@inline_kernel
def begin(trie: Trie) -> None:
    trie.path[0], trie.path[1], trie.tally[DEPTH] = ROOT, START, min(len(trie.path) - 1, 2)


@lean_kernel
def clear(trie: Trie) -> None:
    for slot in range(len(trie.edges)):
        trie.edges[slot] = ABSENT
    for node in trie.nodes[: trie.tally[NODES]]:
        node.count = node.fresh = node.total = node.total_fresh = node.kinds = node.child = 0
    trie.tally[NODES], trie.tally[DEPTH] = START + 1, 1


@inline_kernel
def known_depth(trie: Trie) -> int:
    """How many contexts of the path have been followed by something."""
    depth = trie.tally[DEPTH]
    while depth and not trie.nodes[trie.path[depth - 1]].total:
        depth -= 1
    return depth


@lean_kernel
def follow(trie: Trie, symbol: int) -> None:
    """Move the path on by one symbol, and count nothing."""
    context, depth = ROOT, 1
    while depth <= trie.tally[DEPTH]:
        node = find(trie.edges, context, symbol)
        if node == ABSENT:
            break
        context, trie.path[depth] = trie.path[depth], node
        depth += 1
    trie.tally[DEPTH] = min(depth, len(trie.path) - 1)


@lean_kernel
def count(trie: Trie, symbol: int) -> None:
    """Count one symbol in each context of the path, and move the path on."""
    context, depth, full = ROOT, 1, trie.tally[NODES] + trie.growth
    longest_known = ABSENT
    while depth <= trie.tally[DEPTH] and trie.tally[NODES] < full:
        number = find_or_put(trie.edges, context, symbol, trie.tally[NODES])
        above, node = trie.nodes[context], trie.nodes[number]
        if number == trie.tally[NODES]:
            trie.tally[NODES] += 1
            node.symbol, node.sibling, above.child = symbol, above.child, number
            node.fresh, above.total_fresh, above.kinds = 1, above.total_fresh + 1, above.kinds + 1
        else:
            longest_known, its_context = number, context
        node.count, above.total, above.latest = node.count + 1, above.total + 1, symbol
        context, trie.path[depth] = trie.path[depth], number
        depth += 1
    if longest_known != ABSENT:
        trie.nodes[longest_known].fresh += 1
        trie.nodes[its_context].total_fresh += 1
    trie.tally[DEPTH] = min(depth, len(trie.path) - 1)


@lean_kernel
def count_all(trie: Trie, text: np.ndarray) -> None:
    """Count sequences, each followed by END."""
    for symbol in text:
        if symbol == END:
            begin(trie)
        else:
            count(trie, symbol)
