"""Finds every occurrence of every chunk in one pass over a text (Aho and Corasick's automaton).

The chunks that end at one position are suffixes of each other. So it is enough to note the longest,
and to know for each chunk the next shorter one.

The naive twin is in `test_the_matcher_finds_every_occurrence`, in
tests/chunking/compressive/test_kernels.py.
"""

import numpy as np

from hcm.chunking.lexicon import Lexicon
from hcm.chunking.trie import Trie
from hcm.core.index import ABSENT, find
from hcm.core.jit import inline_kernel, lean_kernel

MAX_TABLE = 1 << 24  # entries of the table of steps; a larger automaton follows its links instead
_LANES = 12  # stretches of text that are read side by side, so that their cache misses overlap


class Matcher:
    """END counts as one more chunk, with the number `len(lexicon)` and the length 1."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._trie, nodes = lexicon.trie, len(lexicon.trie.entry)
        self.lengths = np.ones(len(lexicon) + 1, dtype=np.int32)
        self.lengths[:-1] = lexicon.lengths
        self.shorter = np.full(len(lexicon) + 1, ABSENT, dtype=np.int32)
        self.fallback = np.zeros(nodes, dtype=np.int32)
        self._longest = np.full(nodes, len(lexicon), dtype=np.int32)
        columns = lexicon.atoms + 1  # the first is for END
        rows = nodes if nodes * columns <= MAX_TABLE else 0
        self._steps = np.zeros((rows, columns), dtype=np.uint16 if rows < 1 << 16 else np.uint32)
        self.depths = depths = np.zeros(nodes, dtype=np.int32)
        _measure(self._trie.parent, depths)
        order = np.argsort(depths, kind="stable")
        _link(self._trie, order, self.fallback, self._longest, self.shorter)
        _tabulate(self._trie, order, self.fallback, self._steps)
        self._reach = int(depths[order[-1]])

    def match(self, text: np.ndarray, out: np.ndarray) -> None:
        """Write the longest chunk that ends at each position of `text`."""
        self._walk(text, self._longest, out)

    def nodes(self, text: np.ndarray) -> np.ndarray:
        """What `step` gives at each position of `text`."""
        out = np.empty(len(text), dtype=np.int32)
        self._walk(text, np.arange(len(self.fallback), dtype=np.int32), out)
        return out

    def _walk(self, text: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
        if len(self._steps):
            _match_by_table(self._steps, labels, self._reach, text, out)
        else:
            _match_by_links(self._trie.edges, self.fallback, labels, text, out)


@lean_kernel
def _measure(parent: np.ndarray, depths: np.ndarray) -> None:
    """Write each node's distance from the root."""
    for node in range(1, len(parent)):
        depths[node] = depths[parent[node]] + 1


@inline_kernel
def step(edges: np.ndarray, fallback: np.ndarray, node: int, symbol: int) -> int:
    """The node of the longest suffix that begins a chunk, once `symbol` has come."""
    child = find(edges, node, symbol)
    while child == ABSENT and node:
        node = fallback[node]
        child = find(edges, node, symbol)
    return max(child, 0)


@lean_kernel
def _link(
    trie: Trie, order: np.ndarray, fallback: np.ndarray, longest: np.ndarray, shorter: np.ndarray
) -> None:
    """A node falls back to the longest proper suffix of its string that is a node."""
    for i in range(1, len(order)):
        node = order[i]
        parent, chunk = trie.parent[node], trie.entry[node]
        if parent:
            fallback[node] = step(trie.edges, fallback, fallback[parent], trie.symbol[node])
        longest[node] = longest[fallback[node]] if chunk == ABSENT else chunk
        if parent and chunk != ABSENT:
            shorter[chunk] = longest[fallback[node]]


@lean_kernel
def _tabulate(trie: Trie, order: np.ndarray, fallback: np.ndarray, steps: np.ndarray) -> None:
    """Write what `step` gives for every node and symbol. `order` has the nodes by depth."""
    if len(steps) == 0:
        return
    for node in range(1, len(steps)):
        steps[trie.parent[node], trie.symbol[node] + 1] = node
    for i in range(1, len(order)):
        own, inherited = steps[order[i]], steps[fallback[order[i]]]
        for column in range(len(own)):
            own[column] = own[column] if own[column] else inherited[column]


@lean_kernel
def _match_by_table(
    steps: np.ndarray, longest: np.ndarray, reach: int, text: np.ndarray, out: np.ndarray
) -> None:
    """Each lane first reads the `reach` symbols before it, which puts it in the right state."""
    width = len(text) // _LANES if len(text) > 4 * _LANES * reach else 0
    for lane in range(_LANES + 1):
        start, node = lane * width, np.uint32(0)
        stop = len(text) if lane == _LANES else start + (width > 0)
        for t in range(max(start - reach, 0), stop):
            node = np.uint32(steps[node, np.uint32(text[t] + 1)])
            if t >= start:
                out[t] = node
    for step in range(1, width):
        for lane in range(_LANES):
            at = np.uint64(lane * width + step)
            out[at] = steps[np.uint32(out[at - np.uint64(1)]), np.uint32(text[at] + 1)]
    for t in range(len(out)):
        out[t] = longest[np.uint32(out[t])]


@lean_kernel
def _match_by_links(
    edges: np.ndarray, fallback: np.ndarray, longest: np.ndarray, text: np.ndarray, out: np.ndarray
) -> None:
    """As `_match_by_table`, for an automaton that is too large for a table."""
    node = 0
    for t in range(len(text)):
        node = step(edges, fallback, node, text[t])
        out[t] = longest[node]
