"""Byte-pair merging in time linear in the text, for both training and encoding.

The text is a linked list of tokens. Each pair lists the places where it arose, from left to right,
and a place is checked when its turn comes. Every pair that a merge makes holds the new token, so
only the pairs of atoms need a hash table.

The kernels' twin is `naive` in tests/baselines/test_bpe.py.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from hcm.core.alphabet import END
from hcm.core.index import ABSENT, find, find_or_put, new_index
from hcm.core.jit import inline_kernel, kernel, lean_kernel

_GONE = -2  # a token that its left neighbour took in
_TOKEN, _BEFORE, _AFTER, _PAIR = range(4)  # the columns of `cells`; the pair starts at the cell
_LEFT, _RIGHT, _COUNT, _FIRST, _LAST = range(5)  # the columns of `pairs`
_CELL, _NEXT = range(2)  # the columns of `places`
_PAIRS, _PLACES = range(2)  # the entries of `used`


class _State(NamedTuple):
    cells: np.ndarray
    pairs: np.ndarray  # row 0 stands for no pair
    places: np.ndarray  # row 0 ends a list
    beside: np.ndarray  # the latest pair with each token on the left (0) or right (1) of a new one
    lengths: np.ndarray
    used: np.ndarray


def learn(text: np.ndarray, atoms: int, most: int, max_length: int) -> np.ndarray:
    """Up to `most` rows of (left, right, times merged). Row i makes the token atoms + i.

    The most frequent pair goes first, and of equals the one of the oldest tokens. A pair must occur
    twice. Overlapping occurrences all count, and are merged from the left.
    """
    merges = np.zeros((min(most, len(text)), 3), dtype=np.int64)
    state = _start(text, atoms, len(merges))
    return merges[: _run(state, atoms, merges, new_index(0), True, max_length)]


def apply(text: np.ndarray, atoms: int, merges: np.ndarray) -> np.ndarray:
    """The tokens of `text` after each (left, right) of `merges` in turn. END stays END."""
    ranks, state = new_index(len(merges)), _start(text, atoms, len(merges))
    _rank(ranks, merges)
    _run(state, atoms, np.zeros((len(merges), 3), dtype=np.int64), ranks, False, 0)
    tokens = state.cells[1:-1, _TOKEN]
    return tokens[tokens != _GONE]


def _start(text: np.ndarray, atoms: int, merges: int) -> _State:
    cells = np.zeros((len(text) + 2, 4), dtype=np.int32)
    cells[1:-1, _TOKEN], cells[[0, -1], _TOKEN] = text, END
    cells[:, _BEFORE], cells[:, _AFTER] = np.arange(-1, len(text) + 1), np.arange(1, len(text) + 3)
    room, tokens = 3 * len(cells), atoms + merges  # a merge takes one cell and makes two pairs
    state = _State(
        cells,
        np.zeros((room, 5), dtype=np.int32),
        np.zeros((room, 2), dtype=np.int32),
        np.zeros((tokens, 2), dtype=np.int32),
        np.ones(tokens, dtype=np.int64),
        np.ones(2, dtype=np.int64),
    )
    _pair_atoms(state, new_index(min(len(text), atoms * atoms)))
    return state


@lean_kernel
def _rank(ranks: np.ndarray, merges: np.ndarray) -> None:
    """Enter each merge's pair in the index `ranks`, with its place in the order of merges."""
    for rank in range(len(merges)):
        find_or_put(ranks, merges[rank, 0], merges[rank, 1], rank)


@inline_kernel
def _note(s: _State, cell: int, pair: int) -> None:
    """Record that `pair`, which may be the next unused row, starts at `cell`."""
    place = s.used[_PLACES]
    if pair == s.used[_PAIRS]:
        s.pairs[pair, _LEFT] = s.cells[cell, _TOKEN]
        s.pairs[pair, _RIGHT] = s.cells[s.cells[cell, _AFTER], _TOKEN]
        s.pairs[pair, _FIRST] = place
        s.used[_PAIRS] += 1
    else:
        s.places[s.pairs[pair, _LAST], _NEXT] = place
    s.places[place, _CELL], s.pairs[pair, _LAST], s.cells[cell, _PAIR] = cell, place, pair
    s.pairs[pair, _COUNT] += 1
    s.used[_PLACES] += 1


@lean_kernel
def _pair_atoms(s: _State, index: np.ndarray) -> None:
    """Record every pair of neighbours in the text, before any merge."""
    for cell in range(len(s.cells) - 1):
        left, right = s.cells[cell, _TOKEN], s.cells[cell + 1, _TOKEN]
        if left != END and right != END:
            _note(s, cell, find_or_put(index, left, right, s.used[_PAIRS]))


@lean_kernel
def _merge(s: _State, pair: int, token: int) -> int:
    """Replace the pair with `token` everywhere. Returns how often."""
    cells, place, oldest, times = s.cells, s.pairs[pair, _FIRST], s.used[_PAIRS], 0
    s.lengths[token] = s.lengths[s.pairs[pair, _LEFT]] + s.lengths[s.pairs[pair, _RIGHT]]
    while place:
        cell, place = s.places[place, _CELL], s.places[place, _NEXT]
        if cells[cell, _PAIR] != pair:
            continue
        before, gone = cells[cell, _BEFORE], cells[cell, _AFTER]
        after = cells[gone, _AFTER]
        for changed in (before, cell, gone):
            s.pairs[cells[changed, _PAIR], _COUNT] -= 1
            cells[changed, _PAIR] = 0
        cells[cell, _TOKEN], cells[gone, _TOKEN] = token, _GONE
        cells[cell, _AFTER], cells[after, _BEFORE] = after, cell
        for side in range(2):
            neighbour = cells[after if side else before, _TOKEN]
            if neighbour != END:
                if s.beside[neighbour, side] < oldest:
                    s.beside[neighbour, side] = s.used[_PAIRS]
                _note(s, cell if side else before, s.beside[neighbour, side])
        times += 1
    return times


@kernel
def _run(
    s: _State, atoms: int, merges: np.ndarray, ranks: np.ndarray, learning: bool, max_length: int
) -> int:
    """Merge by frequency if `learning`, or else by `ranks`. Returns the number of merges made."""
    heap: list[tuple[Any, ...]] = [(0, 0, 0, 0) for _ in range(0)]  # empty, of a type numba knows
    queued, made = 1, 0
    while made < len(merges):
        for pair in range(queued, s.used[_PAIRS]):
            left, right = np.int64(s.pairs[pair, _LEFT]), np.int64(s.pairs[pair, _RIGHT])
            count = np.int64(s.pairs[pair, _COUNT])
            if not learning and find(ranks, left, right) != ABSENT:
                heapq.heappush(heap, (find(ranks, left, right), left, right, pair))
            elif count > 1 and s.lengths[left] + s.lengths[right] <= max_length:
                heapq.heappush(heap, (-count, left, right, pair))
        queued = s.used[_PAIRS]
        if not heap:
            break
        key, left, right, pair = heapq.heappop(heap)
        count = np.int64(s.pairs[pair, _COUNT])
        if learning and count != -key:  # counts only fall, so the pair can wait for its turn
            if count > 1:
                heapq.heappush(heap, (-count, left, right, pair))
            continue
        rank = made if learning else key
        merges[rank] = left, right, _merge(s, pair, atoms + rank)
        made += 1
    return made
