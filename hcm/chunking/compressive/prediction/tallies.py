"""What has followed each context, in two hash tables: one of contexts, one of their followers.

A symbol has four tallies in a context, and the context knows their sums over all symbols:

SEEN    1 if it has followed.
AGAIN   How often it has followed since then.
NOVEL   How often it followed when no expert higher up the ladder had seen it. This is what matters
        on backing off, as Kneser and Ney saw.
RECENT  Its count, if all counts fade by `FADING` whenever the context is met.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hcm.chunking.compressive.prediction.contexts import Expert, mix
from hcm.core.jit import inline_kernel, lean_kernel, prefetch

SEEN, AGAIN, NOVEL, RECENT, TALLIES = range(5)
FADING = 0.85
_FADED = np.append(FADING ** np.arange(255), 0.0)

# While a context has had `only` one symbol after it, that needs no entry among the followers.
_CONTEXT = np.dtype(
    [("key", "u8"), *((name, "i4") for name in ("total", "novel", "kinds", "only"))]
)
# `recent` is as it was when the context's total was `when`.
_FOLLOWER = np.dtype(
    [("key", "u8"), ("recent", "f8"), ("count", "i4"), ("novel", "i4"), ("when", "i4")], align=True
)
_FIRST_SIZE = 1024


class Table(NamedTuple):
    """The tallies of several experts. A key of 0 marks a free entry."""

    rungs: np.ndarray  # the experts' places on the ladder, from the lowest
    watched: np.ndarray  # the kind of context of each
    contexts: np.ndarray
    followers: np.ndarray
    filled: np.ndarray  # the entries in use, of `contexts` and of `followers`

    @classmethod
    def of(cls, ladder: Sequence[Expert], *, in_memory: bool) -> "Table":
        rungs = [i for i, e in enumerate(ladder) if e.context >= 0 and e.in_memory == in_memory]
        return cls(
            np.array(rungs, dtype=np.uint32),
            np.array([ladder[rung].context for rung in rungs], dtype=np.uint32),
            np.zeros(_FIRST_SIZE, dtype=_CONTEXT),
            np.zeros(_FIRST_SIZE, dtype=_FOLLOWER),
            np.zeros(2, dtype=np.int64),
        )

    def with_room(self) -> "Table":
        """For when it `is_full`: the same tallies, in tables that are at most a third full."""
        contexts, followers = map(_enlarged, (self.contexts, self.followers), self.filled)
        return self._replace(contexts=contexts, followers=followers)


def _enlarged(entries: np.ndarray, filled: int) -> np.ndarray:
    if 3 * filled <= len(entries):
        return entries
    larger = np.zeros(4 * filled, dtype=entries.dtype)
    _copy(entries, larger)
    return larger


@lean_kernel
def _copy(old: np.ndarray, new: np.ndarray) -> None:
    for entry in old:
        if entry.key:
            new[_place(new, entry.key)] = entry


@inline_kernel
def is_full(table: Table) -> bool:
    contexts, followers = table.filled[0], table.filled[1]
    return 2 * contexts > len(table.contexts) or 2 * followers > len(table.followers)


@inline_kernel
def tidy(table: Table) -> None:
    """Drop tallies that will not be asked for again, once they are many enough to pay for it."""
    if 8 * table.filled[0] > len(table.contexts):
        for context in table.contexts:
            context.key, context.total, context.novel, context.kinds = 0, 0, 0, 0
        for follower in table.followers:
            follower.key, follower.count, follower.novel, follower.recent = 0, 0, 0, 0.0
            follower.when = 0
        table.filled[0], table.filled[1] = 0, 0


@inline_kernel
def _home(entries: np.ndarray, key: np.uint64) -> np.uint64:
    return ((key >> np.uint64(32)) * np.uint64(len(entries))) >> np.uint64(32)


@inline_kernel
def _place(entries: np.ndarray, key: np.uint64) -> np.uint64:
    """Where `key` is, or the free entry where it would go."""
    place = _home(entries, key)
    while entries[place].key != key and entries[place].key:
        place += np.uint64(1)
        if place == np.uint64(len(entries)):
            place = np.uint64(0)
    return place


@inline_kernel
def _key(key: np.uint64, value: int) -> np.uint64:
    return mix(key, value) | np.uint64(1)


@inline_kernel
def aim(table: Table, contexts: np.ndarray, salt: int, symbol: int, keys: np.ndarray) -> None:
    """Write each expert's key, and start to load what `symbol` needs. A new `salt` forgets all."""
    for i, rung in enumerate(table.rungs):
        keys[rung] = _key(contexts[table.watched[i]], salt * len(keys) + rung)
        prefetch(table.contexts, _home(table.contexts, keys[rung]))
        prefetch(table.followers, _home(table.followers, _key(keys[rung], symbol)))


@inline_kernel
def _faded(steps: int) -> float:
    return _FADED[np.uint32(min(steps, len(_FADED) - 1))]


@inline_kernel
def _recent_of_all(total: int) -> float:
    return (1 - _faded(total)) * (1 / (1 - FADING))


@inline_kernel
def look_up(
    table: Table, keys: np.ndarray, symbol: int, sums: np.ndarray, tallies: np.ndarray
) -> None:
    """Write each expert's tallies of `symbol`, and their sums over all symbols."""
    for rung in table.rungs:
        context = table.contexts[_place(table.contexts, keys[rung])]
        sums[SEEN, rung], sums[AGAIN, rung] = context.kinds, context.total - context.kinds
        sums[NOVEL, rung], sums[RECENT, rung] = context.novel, _recent_of_all(context.total)
        if context.kinds > 1:
            follower = table.followers[_place(table.followers, _key(keys[rung], symbol))]
            seen = min(follower.count, 1)
            tallies[SEEN, rung], tallies[AGAIN, rung] = seen, follower.count - seen
            tallies[NOVEL, rung] = follower.novel
            tallies[RECENT, rung] = follower.recent * _faded(context.total - follower.when)
        else:
            for tally in range(TALLIES):
                tallies[tally, rung] = sums[tally, rung] * (context.only == symbol)


@inline_kernel
def count(table: Table, keys: np.ndarray, symbol: int) -> None:
    """Note that `symbol` has followed each expert's context."""
    novel = True
    for i in range(len(table.rungs) - 1, -1, -1):
        key = keys[table.rungs[i]]
        context = table.contexts[_place(table.contexts, key)]
        is_new = context.total == 0
        if is_new:
            context.key, context.only = key, symbol
            table.filled[0] += 1
        elif context.kinds > 1 or context.only != symbol:
            is_new = _count_follower(table, context, symbol, novel)
        context.total += 1
        context.novel += novel
        context.kinds += is_new
        novel &= is_new


@inline_kernel
def _count_follower(table: Table, context: np.record, symbol: int, novel: bool) -> bool:
    """Returns whether `symbol` is new in this context."""
    if context.kinds == 1:
        key = _key(context.key, context.only)
        first = table.followers[_place(table.followers, key)]
        first.key, first.count, first.novel = key, context.total, context.novel
        first.recent, first.when = _recent_of_all(context.total), context.total
        table.filled[1] += 1
    key = _key(context.key, symbol)
    follower = table.followers[_place(table.followers, key)]
    follower.recent = follower.recent * _faded(context.total + 1 - follower.when) + 1
    follower.key, follower.when = key, context.total + 1
    follower.count += 1
    follower.novel += novel
    table.filled[1] += follower.count == 1
    return follower.count == 1
