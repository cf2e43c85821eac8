"""What has followed each context, in two hash tables: one of contexts, one of their followers.

A symbol has four tallies in a context, and the context knows their sums over all symbols:

SEEN    1 if it has followed.
AGAIN   How often it has followed since then.
NOVEL   How often it followed when no more specific expert had seen it. This is what matters on
        backing off, as Kneser and Ney saw.
RECENT  Its count among the context's last 16 followers, each worth `FADING` times the next.

The counts of the training data are pruned (see pruning.py). They have no RECENT, and a context has
a fifth sum, FORGOTTEN: how many symbols followed it once and were dropped.

Waiting for memory is most of the time, so entries are small, and a context stops counting at
`MOST`. The naive twin is `tallies_of` in tests/chunking/compressive/naive_predictor.py.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hcm.chunking.compressive.prediction.contexts import CHUNKS, Expert, mix
from hcm.core.jit import inline_kernel, lean_kernel, prefetch

SEEN, AGAIN, NOVEL, RECENT, FORGOTTEN, SUMS = range(6)
TALLIES = RECENT + 1
FADING = 0.85
MOST = 65_535
_WORTH = ((np.arange(256)[:, None] >> np.arange(8)) & 1) @ FADING ** np.arange(8)  # of each byte
_LOW_BYTE = np.uint64(255)


def _entry(*counters: str) -> np.dtype:
    return np.dtype([("key", "u8"), ("symbol", "i4"), *((name, "u2") for name in counters)])


# `kinds` different symbols have followed a context. While that is 1, it is `symbol`, which then
# needs no entry among the followers.
_CONTEXT = _entry("total", "novel", "kinds", "forgotten")
# `key` is the context's. Bit i of `history` says whether `symbol` was the follower i visits before
# the context's total reached `when`.
_FOLLOWER = _entry("count", "novel", "history", "when")


class Followers(NamedTuple):
    """Counts as a plain list: an item for each symbol in each context."""

    keys: np.ndarray
    symbols: np.ndarray
    counts: np.ndarray
    novel: np.ndarray
    forgotten: np.ndarray  # of the item's context

    def take(self, chosen: np.ndarray) -> "Followers":
        return Followers(*(array[chosen] for array in self))

    def levels(self) -> np.ndarray:
        """The expert that each item belongs to."""
        return (self.keys & _LOW_BYTE).astype(np.int64) - 1


class Counts(NamedTuple):
    """The tallies of several experts. A key of 0 marks a free entry."""

    levels: np.ndarray  # the experts' places in the order of backing off, from the most specific
    contexts: np.ndarray
    followers: np.ndarray
    filled: np.ndarray  # the entries in use, of `contexts` and of `followers`
    has_recent: bool

    @classmethod
    def of(cls, experts: Sequence[Expert], *, in_memory: bool) -> "Counts":
        """Empty counts, for the experts that count in the sequence or for the others."""
        levels = [i for i, e in enumerate(experts) if e != CHUNKS and e.in_memory == in_memory]
        entries = np.zeros(1, dtype=_CONTEXT), np.zeros(1, dtype=_FOLLOWER)
        return cls(np.array(levels[::-1], dtype=np.int64), *entries, np.zeros(2, np.int64), True)

    @classmethod
    def from_list(cls, experts: Sequence[Expert], listed: Followers) -> "Counts":
        """Counts of training data, from a list that is sorted by key."""
        is_further = listed.keys[1:] == listed.keys[:-1]
        shared = np.count_nonzero(np.append(is_further, False) | np.append(False, is_further))
        counts = cls.of(experts, in_memory=False)._replace(
            contexts=np.zeros(2 * (len(listed.keys) - is_further.sum()) + 1, dtype=_CONTEXT),
            followers=np.zeros(2 * shared + 1, dtype=_FOLLOWER),
            has_recent=False,
        )
        _enter(counts, listed)
        return counts

    def to_list(self) -> Followers:
        """The followers of the contexts that occurred more than once, sorted by key."""
        contexts, followers = self.contexts, self.followers[self.followers["key"] != 0]
        sole = contexts[(contexts["kinds"] == 1) & (contexts["total"] > 1)]
        fields = ("key", "key"), ("symbol", "symbol"), ("total", "count"), ("novel", "novel")
        keys, symbols, counts, novel = (np.append(sole[a], followers[b]) for a, b in fields)
        forgotten = np.zeros(len(keys), dtype=np.uint16)
        return Followers(keys, symbols, counts, novel, forgotten).take(np.argsort(keys))

    def with_room(self, symbols: int, growth: float) -> "Counts":
        """The same tallies, in tables that `has_room` until they hold `growth` times as many."""
        more = 2 * symbols * len(self.levels)
        contexts, followers = (
            entries
            if 2 * filled + more < len(entries)
            else np.zeros(int(2 * growth * filled) + 2 * more + 1, dtype=entries.dtype)
            for entries, filled in zip((self.contexts, self.followers), self.filled, strict=True)
        )
        larger = self._replace(contexts=contexts, followers=followers)
        _copy(self, larger)
        return larger


@lean_kernel
def _copy(old: Counts, new: Counts) -> None:
    """Move the entries of each table that has become larger."""
    if len(new.contexts) > len(old.contexts):
        for context in old.contexts:
            if context.key:
                new.contexts[_context_place(new.contexts, context.key)] = context
    if len(new.followers) > len(old.followers):
        for entry in old.followers:
            if entry.key:
                new.followers[_follower_place(new.followers, entry.key, entry.symbol)] = entry


@lean_kernel
def _enter(table: Counts, listed: Followers) -> None:
    """Count every item of the list."""
    for i, key in enumerate(listed.keys):
        context = table.contexts[_context_place(table.contexts, key)]
        _count(table, context, key, listed.symbols[i], listed.counts[i], listed.novel[i], 0)
        context.forgotten = listed.forgotten[i]


@inline_kernel
def has_room(table: Counts, symbols: int) -> bool:
    """Tables stay about half empty. A symbol adds at most two entries for each expert."""
    contexts, followers, more = table.filled[0], table.filled[1], 2 * symbols * len(table.levels)
    return 2 * contexts + more < len(table.contexts) and 2 * followers + more < len(table.followers)


@inline_kernel
def is_worth_emptying(table: Counts) -> bool:
    """Whether enough entries are in use to pay for a pass over all."""
    return 16 * table.filled[0] > len(table.contexts)


@lean_kernel
def empty(table: Counts) -> None:
    """Free every entry."""
    for context in table.contexts:
        context.key = context.total = context.novel = context.kinds = 0
    for follower in table.followers:
        follower.key = follower.count = follower.novel = follower.history = follower.when = 0
    table.filled[0], table.filled[1] = 0, 0


@inline_kernel
def key_of(context: np.uint64, salt: int, level: int) -> np.uint64:
    """An expert's key for the hash of a context. Its low byte names the expert, and is never 0."""
    return (mix(context, salt) & ~_LOW_BYTE) | np.uint64(level + 1)


@inline_kernel
def _home(entries: np.ndarray, key: np.uint64) -> np.uint64:
    """The first place to look for a hash."""
    return ((key >> np.uint64(32)) * np.uint64(len(entries))) >> np.uint64(32)


@inline_kernel
def _next(entries: np.ndarray, place: np.uint64) -> np.uint64:
    """The place to look after `place`."""
    return place + np.uint64(1) if place < np.uint64(len(entries) - 1) else np.uint64(0)


@inline_kernel
def _context_place(contexts: np.ndarray, key: np.uint64) -> np.uint64:
    """Where a context is, or the free entry where it would go."""
    place = _home(contexts, key)
    while contexts[place].key != key and contexts[place].key:
        place = _next(contexts, place)
    return place


@inline_kernel
def _follower_place(followers: np.ndarray, key: np.uint64, symbol: int) -> np.uint64:
    """Where a context's follower is, or the free entry where it would go."""
    at = _home(followers, mix(key, symbol))
    while (followers[at].key != key or followers[at].symbol != symbol) and followers[at].key:
        at = _next(followers, at)
    return at


@inline_kernel
def _later(history: int, visits: int) -> np.int64:
    """A history after more visits that other symbols followed."""
    return (np.int64(history) << min(visits, 16)) & 0xFFFF


@inline_kernel
def _unbroken(visits: int) -> int:
    """The history of a symbol that has followed every time."""
    return (1 << min(visits, 16)) - 1


class Window(NamedTuple):
    """Consecutive symbols, each in its contexts, and what the experts know. A column for each."""

    symbols: np.ndarray
    keys: np.ndarray  # [level, column]
    places: np.ndarray  # of one expert's contexts in its table
    is_novel: np.ndarray  # whether no expert so far had seen the symbol
    tallies: np.ndarray  # [level, tally, column]
    sums: np.ndarray  # of those, over all symbols


@lean_kernel
def visit(table: Counts, window: Window, columns: int, look: bool, learn: bool) -> None:
    """For each column in turn: `look` up its tallies, and `learn` that its symbol has followed."""
    contexts, followers, recent = table.contexts, table.followers, 0xFFFF * table.has_recent
    symbols, places, is_novel = window.symbols, window.places, window.is_novel
    for i in range(columns):
        is_novel[i] = True
    for level in table.levels:
        keys, tallies, sums = window.keys[level], window.tallies[level], window.sums[level]
        for i in range(columns):
            _load(contexts, keys[i])
        for i in range(columns):
            places[i] = _context_place(contexts, keys[i])
            is_listed = contexts[places[i]].kinds > 1
            _load(followers, mix(keys[i], symbols[i]) if is_listed else np.uint64(0))
        for i in range(columns):
            context, symbol = contexts[places[i]], symbols[i]
            if learn and context.key != keys[i]:  # an earlier column may have taken the place
                context = contexts[_context_place(contexts, keys[i])]
            total = np.int64(context.total)
            if context.kinds > 1:
                follower = followers[_follower_place(followers, keys[i], symbol)]
                count, novel = np.int64(follower.count), np.int64(follower.novel)
                history = _later(follower.history, total - follower.when)
            else:
                count = total if context.symbol == symbol else np.int64(0)
                novel, history = np.int64(context.novel if count else 0), _unbroken(count)
            if look:
                kinds, novel_sum = np.int64(context.kinds), np.int64(context.novel)
                _write(sums, i, kinds, total, novel_sum, _unbroken(total) & recent)
                _write(tallies, i, min(count, 1), count, novel, history & recent)
                sums[FORGOTTEN, i] = context.forgotten
            if learn and total < MOST:
                _count(table, context, keys[i], symbol, 1, is_novel[i], history)
            is_novel[i] &= count == 0


@inline_kernel
def _load(entries: np.ndarray, key: np.uint64) -> None:
    """Start to load the first places where a hash may be."""
    prefetch(entries, _home(entries, key))
    prefetch(entries, _home(entries, key) + np.uint64(2))


@inline_kernel
def _write(out: np.ndarray, column: int, seen: int, count: int, novel: int, history: int) -> None:
    """Write the four tallies of one symbol, or their sums."""
    out[SEEN, column], out[AGAIN, column], out[NOVEL, column] = seen, count - seen, novel
    out[RECENT, column] = _WORTH[history & 255] + FADING**8 * _WORTH[(history >> 8) & 255]


@inline_kernel
def _count(
    table: Counts,
    context: np.record,
    key: np.uint64,
    symbol: int,
    times: int,
    novel: int,
    history: int,
) -> None:
    """Count `symbol` in a context, which gets entries among the followers at its second symbol."""
    total = np.int64(context.total)
    if total == 0:
        context.key, context.symbol, context.kinds = key, symbol, 1
        table.filled[0] += 1
    elif context.kinds > 1 or context.symbol != symbol:
        if context.kinds == 1:
            first = _follower(table, key, context.symbol)
            first.count, first.novel = total, context.novel
            first.history, first.when = _unbroken(total), total
        follower = _follower(table, key, symbol)
        context.kinds += follower.count == 0
        follower.count, follower.novel = follower.count + times, follower.novel + novel
        follower.history, follower.when = _later(history, 1) | 1, total + times
    context.total += times
    context.novel += novel


@inline_kernel
def _follower(table: Counts, key: np.uint64, symbol: int) -> np.record:
    """The entry of a context's follower, which is made if there is none."""
    follower = table.followers[_follower_place(table.followers, key, symbol)]
    table.filled[1] += follower.key == 0
    follower.key, follower.symbol = key, symbol
    return follower
