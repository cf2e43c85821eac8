"""Shuffles of sequences that keep their transitions, each as likely as any other.

A Markov chain gives the same probability to all sequences with the same counts of transitions.
So real data from any chain are one more such shuffle, and no chain needs to be estimated.

Let each symbol be an edge from the context before it to the context after it, and let END lead to
a root. The data are then a tour of all edges, and a shuffle is another tour. One is drawn uniformly
by choosing each context's last exit from a random tree towards the root, and ordering its other
exits at random (Kandel, Matias, Unger and Winkler, 1996; the tree is by Wilson's algorithm).
The kernels' naive twin, in tests/analysis/test_markov.py, lists every such shuffle.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from hcm.analysis.timeline import Timeline, numbered
from hcm.core.alphabet import END
from hcm.core.jit import Source, lean_kernel, source_of, uniform

LONG = 200  # symbols from which a sequence is always shuffled by itself
_ROOT = 0
_TRIALS = 20  # shuffles that show whether sequences share a chain


def pools_of(timeline: Timeline, rng: np.random.Generator) -> np.ndarray:
    """A number for each sequence. Those with the same number may be taken for one chain's.

    These are the short sequences of one subject, unless the data speak against it. If sequences
    have chains of their own, each repeats its own transitions more than it does in shuffles.
    """
    alone, short = (
        np.arange(len(timeline.firsts)),
        (timeline.lengths > 0) & (timeline.lengths < LONG),
    )
    pools = numbered(np.where(short, -1 - numbered(timeline.subjects), alone).tolist())
    shared = np.bincount(pools)[pools] > 1
    if not shared.any():
        return alone
    pooled, size = timeline.where(timeline.spread(shared)), len(timeline.alphabet) + 1
    by_chance = [_repeats(text, size) for text in islice(shuffles(pooled, 1, pools, rng), _TRIALS)]
    differ = _repeats(pooled.text, size) > np.mean(by_chance) + 2.5 * np.std(by_chance, ddof=1)
    return alone if differ else pools


def _repeats(text: np.ndarray, size: int) -> int:
    """Grows with the pairs of equal transitions within a sequence. Codes are below `size`."""
    sequence, symbol = np.cumsum(text == END), text.astype(np.int64) + 1
    keys = (sequence * size + symbol) * size + np.roll(symbol, -1)
    return int((np.unique(keys[text != END], return_counts=True)[1] ** 2).sum())


def _contexts(
    timeline: Timeline, order: int, pools: np.ndarray, states: np.ndarray | int
) -> np.ndarray:
    """The number of the context after each place. Edges are exchanged only within a context.

    The sequences of one pool share their contexts, but only at equal positions, which keeps their
    lengths. A sequence that is alone in its pool has the same contexts throughout.
    """
    text, position = timeline.text, timeline.positions()
    shared = timeline.spread(np.bincount(pools)[pools] > 1)
    context = (timeline.spread(pools) * LONG + position * shared) * (np.max(states) + 1) + states
    for back in range(order):
        symbol = np.where(position >= back, np.roll(text, back), END)
        pairs = context * (int(text.max()) + 2) + symbol + 1
        context = np.unique(pairs, return_inverse=True)[1]
    return np.unique(np.where(text == END, -1, context), return_inverse=True)[1].astype(np.int32)


def shuffles(
    timeline: Timeline,
    order: int,
    pools: np.ndarray,
    rng: np.random.Generator,
    states: np.ndarray | int = 0,
) -> Iterator[np.ndarray]:
    """Endless shuffles of `timeline.text`, which keep the count of each run of `order` + 1.

    Nothing moves between the `pools` of sequences. The sequences come out in a random order.
    `states` has a number for each place, which the chain remembers there besides its last symbols.
    """
    after = _contexts(timeline, order, pools, states)
    before = np.roll(after, 1)
    exits = np.column_stack([after, timeline.text])[np.argsort(before, kind="stable")]
    bounds = np.append(0, np.cumsum(np.bincount(before)))
    source = source_of(rng)
    while True:
        last, text = np.zeros(len(bounds) - 1, dtype=np.int64), np.empty(len(exits), np.int32)
        _last_exits(exits, bounds, source, np.zeros(len(last), dtype=bool), last)
        _tour(exits, bounds, source, last, bounds.copy(), text)
        yield text


@lean_kernel
def _last_exits(
    exits: np.ndarray, bounds: np.ndarray, source: Source, in_tree: np.ndarray, last: np.ndarray
) -> None:
    """Wilson's algorithm: walk at random until the tree is met, and join that path less loops."""
    in_tree[_ROOT] = True
    for start in range(len(last)):
        at = start
        while not in_tree[at]:
            last[at] = bounds[at] + np.int64(uniform(source) * (bounds[at + 1] - bounds[at]))
            at = exits[last[at], 0]
        at = start
        while not in_tree[at]:
            in_tree[at] = True
            at = exits[last[at], 0]


@lean_kernel
def _tour(
    exits: np.ndarray,
    bounds: np.ndarray,
    source: Source,
    last: np.ndarray,
    unused: np.ndarray,
    text: np.ndarray,
) -> None:
    """The rows of `exits` (next context, symbol) from `bounds[c]` on leave context c."""
    for at in range(len(last)):
        first, stop = bounds[at], bounds[at + 1]
        for i in range(stop - 1, first, -1):  # Fisher and Yates's shuffle, but for the last exit
            fixed = i == stop - 1 and at != _ROOT
            j = last[at] if fixed else first + np.int64(uniform(source) * (i + 1 - first))
            exits[i, 0], exits[j, 0] = exits[j, 0], exits[i, 0]
            exits[i, 1], exits[j, 1] = exits[j, 1], exits[i, 1]
    at = _ROOT
    for place in range(len(text)):
        taken = unused[at]
        unused[at] += 1
        at, text[place] = exits[taken, 0], exits[taken, 1]
