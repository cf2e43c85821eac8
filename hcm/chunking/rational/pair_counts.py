"""Counts of neighbouring chunks, with both of the rational learner's tests kept up to date.

Joins are as many as the text is long, so neither test may read the whole table each time.

The whole table: χ² is total × (S - 1), where S sums count² / (row × column). That is convex in the
row and the column, so its tangent plane at their reference values is a lower bound. The bound is
updated with each count, and S is summed anew only when the bound does not settle the test.

The best pair: a heap orders pairs by count. One that fails its test goes to sleep, until its count
rises or its row or column falls below a floor, for nothing else can make it pass.

The naive twin is `rational` in tests/naive.py.
"""

import math
from typing import NamedTuple

import numpy as np

from hcm.chunking.independence import attraction
from hcm.core.alphabet import END
from hcm.core.index import ABSENT
from hcm.core.jit import inline_kernel, lean_kernel, record

ROW, COLUMN = 0, 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

# A chunk's row or column. `inverse` is 1 / its reference value, and `terms` its part of S there.
# Below `floor` one of its pairs wakes; `sleepers` is the first pair that ever slept in it.
Margin = record("count floor sleepers", "inverse terms")
# `change` // 2 has yet to be applied to `count`. Its last bit is set once it is listed for that.
Pair = record("left right count change")
# Per pair, but touched less often. `place` is its place in the heap plus 1, and `key` its count
# when it was put there. The floors are 0 unless it sleeps.
Watch = record("place key row_floor column_floor next_in_row next_in_column linked risen")
# Sleepers fail for any total up to `most_total` and any critical value from `least_critical`.
Tally = record(
    "pairs total rows columns queued noted risen fallen min_count most_total",
    "bound least_critical",
)


class PairCounts(NamedTuple):
    numbers: np.ndarray  # a hash table of pairs' numbers plus 1. It holds no keys, to stay small
    pairs: np.ndarray
    watch: np.ndarray
    heap: np.ndarray
    noted: np.ndarray  # pairs whose count is about to change
    risen: np.ndarray  # pairs whose count has risen since the last search
    margins: np.ndarray  # 2 × chunk + ROW or COLUMN
    fallen: np.ndarray  # margins that have fallen below their floor since then
    tally: np.ndarray


@inline_kernel
def is_full(t: PairCounts) -> bool:
    """One entry is spare, as `note` writes past the end of its list."""
    return t.tally[0].pairs + 1 == len(t.pairs)


@inline_kernel
def home(t: PairCounts, left: int, right: int) -> np.uint64:
    """The first slot of `numbers` at which the pair may be."""
    scrambled = np.uint64((left << 32) + right) * _GOLDEN
    return (scrambled >> np.uint64(32)) & np.uint64(len(t.numbers) - 1)


@inline_kernel
def _slot(t: PairCounts, left: int, right: int) -> np.uint64:
    """Where the pair's number is, or the free slot where it would go (linear probing)."""
    slot, mask = home(t, left, right), np.uint64(len(t.numbers) - 1)
    while t.numbers[slot]:
        pair = t.pairs[np.uint32(t.numbers[slot] - 1)]
        if (pair.left == left) & (pair.right == right):
            break
        slot = (slot + np.uint64(1)) & mask
    return slot


@inline_kernel
def pair_of(t: PairCounts, left: int, right: int) -> int:
    """The pair's number, given now if need be. A pair with END is in no row or column."""
    slot, tally = _slot(t, left, right), t.tally[0]
    if not t.numbers[slot]:
        t.pairs[tally.pairs].left, t.pairs[tally.pairs].right = left, right
        tally.pairs += 1
        t.numbers[slot] = tally.pairs
    return t.numbers[slot] - 1


@lean_kernel
def reindex(t: PairCounts) -> None:
    """Fill an empty table of `numbers`."""
    for number in range(t.tally[0].pairs):
        t.numbers[_slot(t, t.pairs[number].left, t.pairs[number].right)] = number + 1


@inline_kernel
def _shift(t: PairCounts, which: int, change: int, term: float) -> int:
    """Update a margin. Returns the change in how many margins are in use."""
    margin, tally = t.margins[which], t.tally[0]
    before, margin.count = margin.count, margin.count + change
    tally.bound -= margin.inverse * (margin.terms * change + term * margin.count)
    margin.terms += term
    if margin.count < margin.floor:
        margin.floor, t.fallen[tally.fallen] = 0, which
        tally.fallen += 1
    return (margin.count > 0) - (before > 0)


@inline_kernel
def note(t: PairCounts, number: int, change: int) -> None:
    """Note a change to a pair's count. A join changes few pairs, but each of them many times."""
    pair, tally = t.pairs[np.uint32(number)], t.tally[0]
    t.noted[np.uint32(tally.noted)] = number
    tally.noted += ~pair.change & 1
    pair.change = (pair.change + 2 * change) | 1


@lean_kernel
def apply_notes(t: PairCounts) -> None:
    """Make the changes that were noted."""
    for i in range(t.tally[0].noted):
        pair = t.pairs[t.noted[i]]
        if pair.left != END and pair.right != END:
            _count(t, t.noted[i], pair.change >> 1)
        else:
            pair.count += pair.change >> 1
        pair.change = 0
    t.tally[0].noted = 0


@inline_kernel
def _count(t: PairCounts, number: int, change: int) -> None:
    """Change a pair's count, and with it its row, its column and the bound on S."""
    pair, tally = t.pairs[number], t.tally[0]
    row, column = 2 * pair.left + ROW, 2 * pair.right + COLUMN
    term = (2.0 * pair.count + change) * change * t.margins[row].inverse * t.margins[column].inverse
    pair.count += change
    tally.total += change
    tally.bound += 3 * term
    tally.rows += _shift(t, row, change, term)
    tally.columns += _shift(t, column, change, term)
    if change > 0 and pair.count > tally.min_count and not t.watch[number].risen:
        t.watch[number].risen, t.risen[tally.risen] = 1, number
        tally.risen += 1


@lean_kernel
def tighten_bound(t: PairCounts) -> None:
    """Make the present margins the reference, so that the bound is S itself."""
    for margin in t.margins:
        margin.inverse, margin.terms = 1 / max(margin.count, 1), 0.0
    total = 0.0
    for number in range(t.tally[0].pairs):
        pair = t.pairs[number]
        if pair.left == END or pair.right == END:
            continue
        row, column = t.margins[2 * pair.left + ROW], t.margins[2 * pair.right + COLUMN]
        term = float(pair.count) * pair.count * row.inverse * column.inverse
        row.terms, column.terms, total = row.terms + term, column.terms + term, total + term
    t.tally[0].bound = total


@inline_kernel
def is_plainly_dependent(t: PairCounts, surprise: float) -> bool:
    """Whether χ² is surely beyond the level exp(-`surprise`), by Laurent and Massart's bound."""
    tally = t.tally[0]
    freedom = (tally.rows - 1.0) * (tally.columns - 1.0)
    enough = freedom + 2 * math.sqrt(freedom * surprise) + 2 * surprise
    return min(tally.rows, tally.columns) > 1 and tally.total * (tally.bound - 1) > enough


@inline_kernel
def _precedes(t: PairCounts, a: int, b: int) -> bool:
    """The heap's order: the commoner pair first, and of equals that of the older chunks."""
    if t.watch[a].key != t.watch[b].key:
        return t.watch[a].key > t.watch[b].key
    return (t.pairs[a].left, t.pairs[a].right) < (t.pairs[b].left, t.pairs[b].right)


@lean_kernel
def _enqueue(t: PairCounts, pair: int) -> None:
    """Wake the pair and put it in the heap, or move it up. Its key may exceed its count."""
    watch, tally = t.watch[pair], t.tally[0]
    watch.row_floor = watch.column_floor = 0
    if not watch.place:
        tally.queued += 1
        watch.place, watch.key = tally.queued, 0
    watch.key, place = max(watch.key, t.pairs[pair].count), watch.place - 1
    while place and _precedes(t, pair, t.heap[(place - 1) // 2]):
        t.heap[place] = t.heap[(place - 1) // 2]
        t.watch[t.heap[place]].place, place = place + 1, (place - 1) // 2
    t.heap[place], watch.place = pair, place + 1


@lean_kernel
def _dequeue(t: PairCounts) -> int:
    """Take the first pair off the heap."""
    tally = t.tally[0]
    tally.queued -= 1
    top, last, place = t.heap[0], t.heap[tally.queued], 0
    while 2 * place + 1 < tally.queued:
        first, second = 2 * place + 1, min(2 * place + 2, tally.queued - 1)
        child = second if _precedes(t, t.heap[second], t.heap[first]) else first
        if not _precedes(t, t.heap[child], last):
            break
        t.heap[place] = t.heap[child]
        t.watch[t.heap[place]].place, place = place + 1, child
    t.heap[place], t.watch[last].place = last, place + 1
    t.watch[top].place = 0
    return top


@lean_kernel
def _sleep(t: PairCounts, number: int) -> bool:
    """Give a failing pair the lowest floors that keep it failing. False if it is too close."""
    pair, watch, tally = t.pairs[number], t.watch[number], t.tally[0]
    row, column = t.margins[2 * pair.left + ROW], t.margins[2 * pair.right + COLUMN]
    for halvings in range(1, 32):
        watch.row_floor = max(row.count - (row.count >> halvings), pair.count)
        watch.column_floor = max(column.count - (column.count >> halvings), pair.count)
        worst = attraction(pair.count, watch.row_floor, watch.column_floor, tally.most_total)
        if worst <= tally.least_critical:
            row.floor = max(row.floor, watch.row_floor)
            column.floor = max(column.floor, watch.column_floor)
            if not watch.linked:  # the links are pairs' numbers plus 1
                watch.next_in_row, watch.next_in_column = row.sleepers, column.sleepers
                watch.linked, row.sleepers, column.sleepers = 1, number + 1, number + 1
            return True
    return False


@lean_kernel
def _wake(t: PairCounts, critical: float) -> None:
    """Queue each pair that may pass now: its count rose, a margin fell, or the test got easier."""
    tally = t.tally[0]
    for i in range(tally.risen):
        t.watch[t.risen[i]].risen = 0
        _enqueue(t, t.risen[i])
    for i in range(tally.fallen):
        margin, is_row = t.margins[t.fallen[i]], t.fallen[i] % 2 == ROW
        link = margin.sleepers
        while link:
            watch = t.watch[link - 1]
            floor = watch.row_floor if is_row else watch.column_floor
            if margin.count < floor:
                _enqueue(t, link - 1)
            else:
                margin.floor = max(margin.floor, floor)
            link = watch.next_in_row if is_row else watch.next_in_column
    tally.risen = tally.fallen = 0
    most_total, least_critical = tally.total + (tally.total >> 12), 0.999 * critical
    if tally.total > tally.most_total or critical < tally.least_critical:
        for pair in range(tally.pairs):
            if t.watch[pair].row_floor:
                _enqueue(t, pair)
        tally.most_total, tally.least_critical = most_total, least_critical
    tally.most_total = min(tally.most_total, most_total)
    tally.least_critical = max(tally.least_critical, least_critical)


@lean_kernel
def best_pair(
    t: PairCounts, lengths: np.ndarray, critical: float, empty: int, max_length: int
) -> int:
    """The most frequent pair that may be joined and passes the test, or ABSENT."""
    tally = t.tally[0]
    _wake(t, critical)
    while tally.queued:
        number = _dequeue(t)
        pair = t.pairs[number]
        too_long = lengths[pair.left] + lengths[pair.right] > max_length
        if pair.count <= tally.min_count or too_long or empty in (pair.left, pair.right):
            continue
        row, column = t.margins[2 * pair.left + ROW], t.margins[2 * pair.right + COLUMN]
        if pair.count < t.watch[number].key:
            _enqueue(t, number)
        elif attraction(pair.count, row.count, column.count, tally.total) > critical:
            return number
        elif not _sleep(t, number):
            t.watch[number].risen, t.risen[tally.risen] = 1, number  # to be tested again next time
            tally.risen += 1
    return ABSENT
