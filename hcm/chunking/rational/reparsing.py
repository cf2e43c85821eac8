"""Keeping a greedy parse up to date, without reading the whole text after each join.

Every position knows the longest chunk that starts there, and the parse steps from one such chunk to
the next. A new chunk can only take over where it occurs, and the parse is soon back in step. Its
occurrences come from a suffix array that is sorted only as deep as the chunks reach.

The naive twin is `rational` in tests/naive.py, which parses the whole text again.
"""

from typing import NamedTuple

import numpy as np

from hcm.chunking.rational.pair_counts import (
    COLUMN,
    ROW,
    PairCounts,
    apply_notes,
    best_pair,
    home,
    is_full,
    is_plainly_dependent,
    note,
    pair_of,
)
from hcm.core.alphabet import END
from hcm.core.index import ABSENT, find_or_put
from hcm.core.jit import inline_kernel, lean_kernel, prefetch, record

INSIDE = -1
DONE, NO_PAIR, NO_ROOM_FOR_PAIRS, NO_ROOM_FOR_CHUNKS = range(4)  # why `join_pairs` stops
_AHEAD = 12  # how many occurrences ahead memory is asked for

# Per position: the longest chunk that starts there, or END. Where the parse cuts before it, `pair`
# is that of the chunks on both sides, and elsewhere INSIDE.
Place = record("chunk pair")
# Node a of the trie is the atom a. Its string occurs at `suffixes[low:high]`, which may be sorted
# by the symbol that comes next.
Node = record("low high sorted")
Entry = record("left right node")
# The newest chunk has yet to take over at `scratch[next:starts]`. The old parse is undone up to
# `old`, and the new one has come as far as `new`, after the chunk `before`. Between two stretches,
# `old` is ABSENT.
State = record("chunks nodes starts next old new before")


class Parse(NamedTuple):
    text: np.ndarray
    places: np.ndarray
    suffixes: np.ndarray
    scratch: np.ndarray  # twice as long as the text
    buckets: np.ndarray  # two rows for the alphabet and END; the first is zero between sorts
    edges: np.ndarray
    nodes: np.ndarray
    entries: np.ndarray  # per chunk
    lengths: np.ndarray
    state: np.ndarray


@lean_kernel
def count_atoms(p: Parse, t: PairCounts, first: int) -> int:
    """Parse the text into atoms, and group its positions by atom.

    Returns ABSENT, or where to go on once there is room for more pairs.
    """
    for position in range(first, len(p.text)):
        if is_full(t):
            return position
        place, symbol = p.places[position], p.text[position]
        place.chunk, place.pair = symbol, pair_of(t, p.text[position - 1], symbol)
        note(t, place.pair, 1)
        if symbol != END:
            p.suffixes[p.nodes[symbol].high] = position
            p.nodes[symbol].high += 1
    apply_notes(t)
    return ABSENT


@lean_kernel
def _sort_by_next(p: Parse, low: int, high: int, depth: int) -> None:
    """A stable counting sort of occurrences by the symbol after them."""
    bucket, present, kinds = p.buckets[0], p.buckets[1], 0
    for i in range(low, high):
        prefetch(p.text, p.suffixes[min(i + 4 * _AHEAD, high - 1)] + depth)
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
    for i in range(kinds):
        place, bucket[present[i]] = place + bucket[present[i]], place
    for i in range(size):
        p.scratch[bucket[p.scratch[i]]] = p.suffixes[low + i]
        bucket[p.scratch[i]] += 1
    for i in range(size):
        p.suffixes[low + i] = p.scratch[size + i]
    for i in range(kinds):
        bucket[present[i]] = 0


@lean_kernel
def _first_from(p: Parse, low: int, high: int, depth: int, symbol: int) -> int:
    """Among sorted occurrences, the first whose symbol at `depth` is at least `symbol`."""
    while low < high:
        middle = (low + high) // 2
        below = p.text[p.suffixes[middle] + depth] < symbol
        low, high = (middle + 1, high) if below else (low, middle)
    return low


@lean_kernel
def _add_chunk(p: Parse, left: int, right: int) -> None:
    """Put the join in the trie, and find its occurrences among the suffixes."""
    state, node, depth = p.state[0], np.int64(p.entries[left].node), np.int64(p.lengths[left])
    example = p.suffixes[p.nodes[p.entries[right].node].low]
    for i in range(p.lengths[right]):
        symbol, parent = p.text[example + i], p.nodes[node]
        node = find_or_put(p.edges, node, symbol, state.nodes)
        if node == state.nodes:
            state.nodes += 1
            if not parent.sorted:
                _sort_by_next(p, parent.low, parent.high, depth)
                parent.sorted = 1
            p.nodes[node].low = _first_from(p, parent.low, parent.high, depth, symbol)
            p.nodes[node].high = _first_from(p, parent.low, parent.high, depth, symbol + 1)
        depth += 1
    entry, p.lengths[state.chunks] = p.entries[state.chunks], depth
    entry.left, entry.right, entry.node = left, right, node
    state.chunks += 1


@lean_kernel
def _lengthen(p: Parse) -> None:
    """Make the newest chunk the longest where its left part was, and list the cuts among those.

    No chunk between the two in length can start there, or the parse would never have had the pair.
    """
    state = p.state[0]
    newest, starts = state.chunks - 1, 0
    left, node = p.entries[newest].left, p.nodes[p.entries[newest].node]
    for i in range(node.low, node.high):
        prefetch(p.places, p.suffixes[np.uint32(min(i + 2 * _AHEAD, node.high - 1))])
        position = p.suffixes[np.uint32(i)]
        place = p.places[np.uint32(position)]
        is_longer, p.scratch[np.uint32(starts)] = place.chunk == left, position
        place.chunk += is_longer * (newest - left)
        starts += is_longer & (place.pair != INSIDE)
    state.starts, state.next, state.old = starts, 0, ABSENT


@inline_kernel
def _load_ahead(p: Parse, t: PairCounts, i: int) -> None:
    """Waiting for memory is most of the time. Ask for what later cuts need, in three stages."""
    newest, last = p.state[0].chunks - 1, p.state[0].starts - 1
    length, position = p.lengths[np.uint32(newest)], p.scratch[np.uint32(min(i + _AHEAD, last))]
    prefetch(p.places, position)
    prefetch(p.places, position + length)
    position = p.scratch[np.uint32(min(i + _AHEAD // 2, last))]
    after = p.places[np.uint32(position + length)]
    prefetch(t.pairs, p.places[np.uint32(position)].pair)
    prefetch(t.pairs, after.pair)
    prefetch(t.numbers, home(t, newest, after.chunk))
    position = p.scratch[np.uint32(min(i + _AHEAD // 4, last))]
    prefetch(t.numbers, home(t, t.pairs[p.places[np.uint32(position)].pair].left, newest))


@lean_kernel
def _take_over(p: Parse, t: PairCounts) -> bool:
    """Parse again from each listed cut until the old parse is met. False if it runs out of room."""
    state, places, pairs, lengths = p.state[0], p.places, t.pairs, p.lengths
    old, new, before = state.old, state.new, state.before
    for i in range(state.next, state.starts):
        _load_ahead(p, t, i)
        if old == ABSENT:
            new = p.scratch[np.uint32(i)]
            number = places[np.uint32(new)].pair
            if number != INSIDE:  # as an earlier stretch may have made it
                old, before = new, pairs[np.uint32(number)].left
        while old != ABSENT:
            if is_full(t):
                state.next, state.old, state.new, state.before = i, old, new, before
                return False
            place, was = places[np.uint32(new)], END
            while old <= new:
                undone = places[np.uint32(old)]
                was = pairs[np.uint32(undone.pair)].right
                note(t, undone.pair, -1)
                undone.pair, old = INSIDE, old + lengths[np.uint32(max(was, 0))]
            place.pair = pair_of(t, before, place.chunk)
            note(t, place.pair, 1)
            before, new = place.chunk, new + lengths[np.uint32(max(place.chunk, 0))]
            if old == new and was == before:  # back in step
                old = ABSENT
    state.starts = 0
    apply_notes(t)
    return True


@lean_kernel
def join_pairs(
    p: Parse,
    t: PairCounts,
    most: int,
    surprise: float,
    critical: float,
    empty: int,
    max_length: int,
) -> int:
    """Join the best pair, and go on while the table is plainly dependent, up to `most` chunks.

    If it stops for lack of room, the next call goes on from there.
    """
    state = p.state[0]
    while True:
        if not state.starts:
            if state.nodes + max_length > len(p.nodes):
                return NO_ROOM_FOR_CHUNKS
            number = best_pair(t, p.lengths, critical, empty, max_length)
            if number == ABSENT:
                return NO_PAIR
            pair = t.pairs[number]
            row, column = t.margins[2 * state.chunks + ROW], t.margins[2 * state.chunks + COLUMN]
            row.inverse = column.inverse = 1 / pair.count  # the chunk will be about as frequent
            _add_chunk(p, pair.left, pair.right)
            _lengthen(p)
        if not _take_over(p, t):
            return NO_ROOM_FOR_PAIRS
        if state.chunks == most or not is_plainly_dependent(t, surprise):
            return DONE
