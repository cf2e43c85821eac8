"""PPM's counts: a trie of n-grams that grows by a few nodes a symbol, however high the order.

A node is an n-gram, and also the context of the n-grams below it. Level k predicts from k symbols.

The counts of the training data must not spell a passage that occurs once. So a symbol that has
followed a context once is hidden, unless at least `CROWD` have: these then do not say which belongs
to which passage. Nor does anything visible depend on which symbol came last. `visible` lists what
is left, and a fitted model keeps that alone.

The naive twin is `NaiveCounts` in tests/baselines/test_ppm.py.
"""

from typing import NamedTuple

import numpy as np

from hcm.core.alphabet import END, MAX_ALPHABET
from hcm.core.index import ABSENT, find, find_or_put, new_index
from hcm.core.jit import inline_kernel, kernel, lean_kernel, record

ROOM = 1 << 22  # nodes, which with their index take 290 MB
MOST_GROWTH, LEAST_GROWTH = 12, 2  # the new n-grams that a symbol may add, shortest first
CROWD = 2
ROOT, START = 0, 1  # the empty context, and the start of a sequence
NODES, DEPTH = range(2)  # the entries of `sizes`

# As an n-gram, a node has a `count`. Of those occurrences, `fresh` ones were not also counted in a
# longer n-gram that was already known (PPM's update exclusion, or Kneser-Ney's continuation count).
# As a context, it has their sums, and `kinds` children: `child`, then each one's `sibling`,
# until 0. `singles` of them have a count of 1. `favoured` is the symbol that last followed it, or
# in a private trie the commonest, and of those the lowest.
Node = record("symbol count fresh total total_fresh kinds singles favoured child sibling")


class Trie(NamedTuple):
    edges: np.ndarray  # (context, symbol) -> n-gram
    nodes: np.ndarray
    sizes: np.ndarray
    path: np.ndarray  # the nodes of the last 0, 1, ... symbols; DEPTH of them are in use
    growth: int
    crowd: int  # 0 unless it is private


def training_trie(order: int, symbols: int, *, private: bool = True) -> Trie:
    """An empty trie that holds this many symbols. The more they are, the less each may add."""
    growth = min(max(ROOM // symbols, LEAST_GROWTH), MOST_GROWTH)
    return _empty(order, growth, growth * symbols, CROWD if private else 0)


def sequence_trie(order: int, symbols: int) -> Trie:
    """An empty trie for a sequence that is being read. Its counts must not depend on `symbols`."""
    return _empty(order, MOST_GROWTH, min(MOST_GROWTH * symbols, ROOM), 0)


def _empty(order: int, growth: int, room: int, crowd: int) -> Trie:
    nodes, path = np.zeros(START + 1 + room, dtype=Node), np.zeros(order + 1, dtype=np.int64)
    return at_start(Trie(new_index(room), nodes, np.array([START + 1, 0]), path, growth, crowd))


def at_start(trie: Trie) -> Trie:
    """The same counts, with a path of their own that stands at the start of a sequence."""
    copy = trie._replace(sizes=trie.sizes.copy(), path=trie.path.copy())
    begin(copy)
    return copy


@inline_kernel
def begin(trie: Trie) -> None:
    """Put the path at the start of a sequence."""
    trie.path[0], trie.path[1], trie.sizes[DEPTH] = ROOT, START, min(len(trie.path) - 1, 2)


@lean_kernel
def clear(trie: Trie) -> None:
    """Forget every count."""
    for slot in range(len(trie.edges)):
        trie.edges[slot] = ABSENT
    for node in trie.nodes[: trie.sizes[NODES]]:
        node.count = node.fresh = node.total = node.total_fresh = 0
        node.kinds = node.singles = node.child = 0
    trie.sizes[NODES], trie.sizes[DEPTH] = START + 1, 1


@inline_kernel
def hidden(trie: Trie, context: int) -> int:
    """How many of a context's followers are hidden. The empty context hides none."""
    singles = trie.nodes[context].singles
    return singles if singles < trie.crowd and context != ROOT else 0


@inline_kernel
def is_visible(trie: Trie, context: int, ngram: int) -> bool:
    """Whether `ngram`, a follower of `context`, may be used."""
    return trie.nodes[ngram].count > 1 or hidden(trie, context) == 0


@inline_kernel
def known_depth(trie: Trie) -> int:
    """How many contexts of the path have a visible follower."""
    depth = trie.sizes[DEPTH]
    while depth and trie.nodes[trie.path[depth - 1]].kinds == hidden(trie, trie.path[depth - 1]):
        depth -= 1
    return depth


@lean_kernel
def follow(trie: Trie, symbol: int) -> None:
    """Move the path on by one symbol, and count nothing."""
    context, depth = ROOT, 1
    while depth <= trie.sizes[DEPTH]:
        node = find(trie.edges, context, symbol)
        if node == ABSENT:
            break
        context, trie.path[depth] = trie.path[depth], node
        depth += 1
    trie.sizes[DEPTH] = min(depth, len(trie.path) - 1)


@inline_kernel
def _favour(trie: Trie, context: int, node: np.record) -> None:
    """Update a context's favoured symbol, now that its follower `node` has been counted."""
    above = trie.nodes[context]
    if trie.crowd and above.kinds > 1 and above.favoured != node.symbol:
        rival = trie.nodes[find(trie.edges, context, above.favoured)]
        if node.count < rival.count + (node.symbol > rival.symbol):
            return
    above.favoured = node.symbol


@lean_kernel
def count(trie: Trie, symbol: int) -> None:
    """Count one symbol in each context of the path, and move the path on."""
    context, depth, full = ROOT, 1, trie.sizes[NODES] + trie.growth
    longest_known = ABSENT
    while depth <= trie.sizes[DEPTH] and trie.sizes[NODES] < full:
        number = find_or_put(trie.edges, context, symbol, trie.sizes[NODES])
        above, node = trie.nodes[context], trie.nodes[number]
        if number == trie.sizes[NODES]:
            trie.sizes[NODES] += 1
            node.symbol, node.sibling, above.child = symbol, above.child, number
            node.fresh, above.total_fresh, above.kinds = 1, above.total_fresh + 1, above.kinds + 1
        else:
            longest_known, its_context = number, context
        node.count, above.total = node.count + 1, above.total + 1
        above.singles += (node.count == 1) - (node.count == 2)
        _favour(trie, context, node)
        context, trie.path[depth] = trie.path[depth], number
        depth += 1
    if longest_known != ABSENT:
        trie.nodes[longest_known].fresh += 1
        trie.nodes[its_context].total_fresh += 1
    trie.sizes[DEPTH] = min(depth, len(trie.path) - 1)


@lean_kernel
def count_all(trie: Trie, text: np.ndarray) -> None:
    """Count sequences, each followed by END."""
    for symbol in text:
        if symbol == END:
            begin(trie)
        else:
            count(trie, symbol)


class Ngrams(NamedTuple):
    """What is visible of a trie. Item i is node i + 2, and the items are sorted by their parents.

    So the order tells nothing about the order of the data.
    """

    parents: np.ndarray
    symbols: np.ndarray
    counts: np.ndarray
    fresh: np.ndarray
    hidden: np.ndarray  # followers of each node, from ROOT on

    def check(self, atoms: int) -> None:
        """Refuse a list that no trie gives. Kernels check no bounds."""
        parents, symbols, counts, fresh, hides = self
        if not len(parents) == len(symbols) == len(counts) == len(fresh) == len(hides) - START - 1:
            raise ValueError("the n-grams do not match their counts")
        if symbols.max() >= atoms:
            raise ValueError("an n-gram holds a code outside the alphabet")
        if not (
            np.all(parents <= START + np.arange(len(parents)))
            and np.all(np.diff(parents.astype(np.int64) * atoms + symbols) > 0)
            and np.all((fresh > 0) & (fresh <= counts) & ((counts > 1) | (hides[parents] == 0)))
            and hides[ROOT] == 0
            and hides.max() <= atoms
        ):
            raise ValueError("the n-grams' counts are impossible")


def visible(trie: Trie) -> Ngrams:
    """The n-grams that prediction can use."""
    found, parents, hides = np.zeros((3, trie.sizes[NODES]), dtype=np.int32)
    size = _list_visible(trie, found, parents, hides)
    nodes = trie.nodes[found[START + 1 : size]]
    symbol, count, fresh = (nodes[name].copy() for name in ("symbol", "count", "fresh"))
    return Ngrams(parents[START + 1 : size].copy(), symbol, count, fresh, hides[:size].copy())


@kernel
def _list_visible(trie: Trie, found: np.ndarray, parents: np.ndarray, hides: np.ndarray) -> int:
    """List the nodes breadth first, each one's followers by their symbols. Returns how many."""
    found[START], size, at = START, START + 1, 0
    while at < size:
        context, first = found[at], size
        ngram = trie.nodes[context].child
        while ngram:
            if is_visible(trie, context, ngram):
                found[size], parents[size] = trie.nodes[ngram].symbol, at
                size += 1
            ngram = trie.nodes[ngram].sibling
        if size > first:
            hides[at] = hidden(trie, context)
            found[first:size].sort()
        for i in range(first, size):
            found[i] = find(trie.edges, context, found[i])
        at += 1
    return size


def trie_of(order: int, ngrams: Ngrams) -> Trie:
    """A trie that predicts as the one that `ngrams` came from. It cannot count further."""
    trie = _empty(order, 0, len(ngrams.symbols), MAX_ALPHABET + 1)  # `singles` are just the hidden
    contexts = trie.nodes[: len(ngrams.hidden)]
    for name in ("total", "total_fresh", "kinds", "singles"):
        contexts[name] = ngrams.hidden
    _enter(trie, ngrams)
    return trie


@lean_kernel
def _enter(trie: Trie, ngrams: Ngrams) -> None:
    """Add the n-grams to a trie whose contexts hold just their hidden followers."""
    for i, context in enumerate(ngrams.parents):
        number = find_or_put(trie.edges, context, ngrams.symbols[i], trie.sizes[NODES])
        above, node = trie.nodes[context], trie.nodes[number]
        node.symbol, node.count, node.fresh = ngrams.symbols[i], ngrams.counts[i], ngrams.fresh[i]
        above.total, above.total_fresh = above.total + node.count, above.total_fresh + node.fresh
        above.kinds += 1
        if above.child:
            _favour(trie, context, node)
        else:
            above.favoured = node.symbol
        node.sibling, above.child = above.child, number
        trie.sizes[NODES] += 1
