"""Keeping a greedy parse up to date, without reading the whole text after each join.

A new chunk can only take over where it occurs, and the parse is soon back in step. Its occurrences
come from a suffix array that is sorted only as deep as the trie reaches.

The naive twin is `rational` in tests/naive.py, which parses the whole text again.
"""

from typing import NamedTuple

import numpy as np

from hcm.chunking.rational.pair_counts import COLUMN, ROW, PairCounts, apply_notes, note, pair_of
from hcm.core.alphabet import END
from hcm.core.index import ABSENT, find, find_or_put
from hcm.core.jit import inline_kernel, lean_kernel, prefetch, record

INSIDE = -2
_AHEAD = 12  # how many occurrences ahead memory is asked for

# Per position: the chunk that starts there (or INSIDE, or END), and the pair that this chunk ends.
Place = record("chunk pair")
# Node a of the trie is the atom a. Its string occurs at `suffixes[low:high]`, which may be sorted
# by the symbol that comes next.
Node = record("chunk low high sorted")
Sizes = record("chunks nodes")


class Parse(NamedTuple):
    text: np.ndarray
    places: np.ndarray
    suffixes: np.ndarray
    scratch: np.ndarray  # twice as long as the text
    buckets: np.ndarray  # two rows for the alphabet and END; the first is zero between sorts
    edges: np.ndarray
    nodes: np.ndarray
    node_of: np.ndarray  # per chunk
    lengths: np.ndarray
    sizes: np.ndarray


@lean_kernel
def start(p: Parse, atoms: int) -> None:
    """Parse the text into atoms, and group its positions by atom."""
    for position, symbol in enumerate(p.text):
        p.places[position].chunk, p.places[position].pair = symbol, ABSENT
        if symbol != END:
            p.nodes[symbol].high += 1
    low = 0
    for atom in range(atoms):
        node, p.lengths[atom], p.node_of[atom] = p.nodes[atom], 1, atom
        node.chunk, node.low, node.high, low = atom, low, low, low + node.high
    for position, symbol in enumerate(p.text):
        if symbol != END:
            p.suffixes[p.nodes[symbol].high] = position
            p.nodes[symbol].high += 1
    p.sizes[0].chunks = p.sizes[0].nodes = atoms


@lean_kernel
def count_atoms(p: Parse, t: PairCounts, first: int) -> int:
    """Count the pairs of atoms. Returns where to go on once there is room, or ABSENT."""
    for position in range(first, len(p.text)):
        if t.tally[0].pairs == len(t.pairs):
            return position
        p.places[position].pair = pair = pair_of(t, p.text[position - 1], p.text[position])
        note(t, pair, 1)
    apply_notes(t)
    return ABSENT


@lean_kernel
def _sort_by_next(p: Parse, low: int, high: int, depth: int) -> None:
    """A stable counting sort of occurrences by the symbol after them."""
    bucket, present, kinds = p.buckets[0], p.buckets[1], 0
    for i in range(low, high):
        prefetch(p.text, p.suffixes[min(i + 2 * _AHEAD, high - 1)] + depth)
        p.scratch[i - low] = key = p.text[p.suffixes[i] + depth] + 1
        present[kinds] = key
        kinds += bucket[key] == 0
        bucket[key] += 1
    gap = kinds // 2
    while gap:  # Shell's sort, as the library's allocates
        for i in range(gap, kinds):
            key, j = present[i], i
            while j >= gap and present[j - gap] > key:
                present[j], j = present[j - gap], j - gap
            present[j] = key
        gap = 1 if gap == 2 else gap * 5 // 11
    place = size = high - low
    for key in present[:kinds]:
        place, bucket[key] = place + bucket[key], place
    for i in range(size):
        p.scratch[bucket[p.scratch[i]]] = p.suffixes[low + i]
        bucket[p.scratch[i]] += 1
    for i in range(size):
        p.suffixes[low + i] = p.scratch[size + i]
    for key in present[:kinds]:
        bucket[key] = 0


@lean_kernel
def _first_from(p: Parse, low: int, high: int, depth: int, symbol: int) -> int:
    """Among sorted occurrences, the first whose symbol at `depth` is at least `symbol`."""
    while low < high:
        middle = (low + high) // 2
        below = p.text[p.suffixes[middle] + depth] < symbol
        low, high = (middle + 1, high) if below else (low, middle)
    return low


@lean_kernel
def _add_chunk(p: Parse, left: int, right: int) -> int:
    """Put the join in the trie, and return its node."""
    sizes, node, depth = p.sizes[0], np.int64(p.node_of[left]), np.int64(p.lengths[left])
    example = p.suffixes[p.nodes[p.node_of[right]].low]
    for symbol in p.text[example : example + p.lengths[right]]:
        child = find_or_put(p.edges, node, symbol, sizes.nodes)
        if child == sizes.nodes:
            sizes.nodes += 1
            low, high = np.int64(p.nodes[node].low), np.int64(p.nodes[node].high)
            if not p.nodes[node].sorted:
                _sort_by_next(p, low, high, depth)
            p.nodes[node].sorted, p.nodes[child].chunk = 1, ABSENT
            p.nodes[child].low = _first_from(p, low, high, depth, np.int64(symbol))
            p.nodes[child].high = _first_from(p, low, high, depth, symbol + 1)
        node, depth = child, depth + 1
    p.nodes[node].chunk, p.node_of[sizes.chunks], p.lengths[sizes.chunks] = (
        sizes.chunks,
        node,
        depth,
    )
    sizes.chunks += 1
    return node  # type: ignore[return-value]


@inline_kernel
def _longest(p: Parse, position: int) -> int:
    """The longest chunk that starts at `position`."""
    chunk = node = np.int64(p.text[position])
    while True:
        position += 1
        node = find(p.edges, node, p.text[position])
        if node == ABSENT:
            return chunk  # type: ignore[return-value]
        if p.nodes[node].chunk != ABSENT:
            chunk = p.nodes[node].chunk


@inline_kernel
def _take_over(p: Parse, t: PairCounts, first: int, newest: int) -> bool:
    """Parse again from `first`. False, with nothing changed, if there is no room for the pairs."""
    p.scratch[0], size, stop = newest, 1, first + p.lengths[newest]
    while p.places[stop].chunk == INSIDE:
        p.scratch[size] = _longest(p, stop)
        size, stop = size + 1, stop + p.lengths[p.scratch[size]]
    if t.tally[0].pairs + size + 1 > len(t.pairs):
        return False
    p.scratch[size], pair = p.places[stop].chunk, p.places[first].pair
    position, before = first, END if pair == ABSENT else t.pairs[pair].left
    while position < stop:
        place = p.places[position]
        note(t, place.pair, -1)
        position, place.chunk = position + p.lengths[place.chunk], INSIDE
    note(t, p.places[stop].pair, -1)
    position = first
    for chunk in p.scratch[: size + 1]:
        p.places[position].chunk = chunk
        p.places[position].pair = pair = pair_of(t, before, chunk)
        note(t, pair, 1)
        position, before = position + p.lengths[chunk], chunk
    return True


@lean_kernel
def join(p: Parse, t: PairCounts, pair: int, cursor: int) -> int:
    """Join a pair. Returns ABSENT when done, or else the cursor to go on from, given more room."""
    left = t.pairs[pair].left
    if cursor == ABSENT:
        cursor = p.nodes[_add_chunk(p, left, t.pairs[pair].right)].low
        for side in (ROW, COLUMN):  # the new chunk will be about as frequent as the pair is now
            t.margins[2 * (p.sizes[0].chunks - 1) + side].inverse = 1 / t.pairs[pair].count
    newest = p.sizes[0].chunks - 1
    last = p.nodes[p.node_of[newest]].high - 1
    for i in range(cursor, last + 1):
        prefetch(p.places, p.suffixes[min(i + _AHEAD, last)])
        prefetch(p.places, p.suffixes[min(i + _AHEAD, last)] + p.lengths[newest])
        first = np.int64(p.suffixes[i])
        if p.places[first].chunk == left and not _take_over(p, t, first, newest):
            return i
    apply_notes(t)
    return ABSENT
