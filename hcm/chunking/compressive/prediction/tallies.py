"""What has followed each context, in two hash tables: one of contexts, one of their followers.

A symbol has four tallies in a context, and the context knows their sums over all symbols:

SEEN    1 if it has followed.
AGAIN   How often it has followed since then.
NOVEL   How often it followed when no expert higher up the ladder had seen it. This is what matters
        on backing off, as Kneser and Ney saw.
RECENT  Its count among the context's last 16 followers, each worth `FADING` times the next.

Waiting for memory is most of the time, so an entry has 16 bytes, and a context stops counting at
`MOST`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hcm.chunking.compressive.prediction.contexts import CHUNKS, Expert, mix
from hcm.core.jit import inline_kernel, lean_kernel, prefetch

SEEN, AGAIN, NOVEL, RECENT, TALLIES = range(5)
FADING = 0.85
MOST = 65_535
_WORTH = ((np.arange(256)[:, None] >> np.arange(8)) & 1) @ FADING ** np.arange(8)  # of each byte

# While one symbol alone has followed a context, `who` is that symbol, and it needs no entry among
# the followers. After that, `who` is minus the number of different followers.
_CONTEXT = np.dtype([("key", "u8"), ("total", "u2"), ("novel", "u2"), ("who", "i4")])
# Bit i of `history` says whether it was the follower i visits before the total reached `when`.
_FOLLOWER = np.dtype([("key", "u8"), *((x, "u2") for x in ("count", "novel", "history", "when"))])


class Table(NamedTuple):
    """The tallies of several experts. A key of 0 marks a free entry."""

    rungs: np.ndarray  # the experts' places on the ladder, from the highest
    contexts: np.ndarray
    followers: np.ndarray
    filled: np.ndarray  # the entries in use, of `contexts` and of `followers`

    @classmethod
    def of(cls, ladder: Sequence[Expert], *, in_memory: bool) -> "Table":
        rungs = [i for i, e in enumerate(ladder) if e != CHUNKS and e.in_memory == in_memory]
        entries = np.zeros(1, dtype=_CONTEXT), np.zeros(1, dtype=_FOLLOWER)
        return cls(np.array(rungs[::-1], dtype=np.int64), *entries, np.zeros(2, dtype=np.int64))

    def with_room(self, symbols: int, growth: float) -> "Table":
        """The same tallies, in a table that `has_room` until it holds `growth` times as many."""
        contexts, followers = (
            _enlarged(entries, filled, 2 * symbols * len(self.rungs), growth)
            for entries, filled in zip((self.contexts, self.followers), self.filled, strict=True)
        )
        return self._replace(contexts=contexts, followers=followers)


def _enlarged(entries: np.ndarray, filled: int, more: int, growth: float) -> np.ndarray:
    if 2 * filled + more < len(entries):
        return entries
    larger = np.zeros(int(2 * growth * filled) + 2 * more + 1, dtype=entries.dtype)
    _copy(entries, larger)
    return larger


@lean_kernel
def _copy(old: np.ndarray, new: np.ndarray) -> None:
    for entry in old:
        if entry.key:
            new[_place(new, entry.key)] = entry


@inline_kernel
def has_room(table: Table, symbols: int) -> bool:
    """Tables stay about half empty. A symbol adds at most two entries for each expert."""
    contexts, followers, more = table.filled[0], table.filled[1], 2 * symbols * len(table.rungs)
    return 2 * contexts + more < len(table.contexts) and 2 * followers + more < len(table.followers)


@inline_kernel
def is_worth_emptying(table: Table) -> bool:
    return 16 * table.filled[0] > len(table.contexts)


@lean_kernel
def empty(table: Table) -> None:
    for context in table.contexts:
        context.key = context.total = context.novel = context.who = 0
    for follower in table.followers:
        follower.key = follower.count = follower.novel = follower.history = follower.when = 0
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
def key_of(key: np.uint64, value: int) -> np.uint64:
    return mix(key, value) | np.uint64(1)


@inline_kernel
def _later(history: int, visits: int) -> np.int64:
    """A history after more visits that other symbols followed."""
    return (np.int64(history) << min(visits, 16)) & 0xFFFF


@inline_kernel
def _unbroken(visits: int) -> int:
    """The history of a symbol that has followed every time."""
    return (1 << min(visits, 16)) - 1


class Block(NamedTuple):
    """Symbols, each in its contexts, and what the experts know of them. A column for each."""

    symbols: np.ndarray
    keys: np.ndarray  # [rung, column]
    places: np.ndarray  # of one expert's contexts in its table
    is_novel: np.ndarray  # whether no expert so far had seen the symbol
    tallies: np.ndarray  # [rung, tally, column]
    sums: np.ndarray  # of those, over all symbols


@lean_kernel
def visit(table: Table, block: Block, columns: int, look: bool, learn: bool) -> None:
    """For each column in turn: `look` up its tallies, and `learn` that its symbol has followed."""
    _, contexts, followers, _ = table
    symbols, places, is_novel = block.symbols, block.places, block.is_novel
    for i in range(columns):
        is_novel[i] = True
    for rung in table.rungs:
        keys, tallies, sums = block.keys[rung], block.tallies[rung], block.sums[rung]
        for i in range(columns):
            _load(contexts, keys[i])
        for i in range(columns):
            places[i] = _place(contexts, keys[i])
            key = key_of(keys[i], symbols[i]) if contexts[places[i]].who < 0 else np.uint64(0)
            _load(followers, key)
        for i in range(columns):
            context, symbol = contexts[places[i]], symbols[i]
            if learn and context.key != keys[i]:  # an earlier column may have taken the place
                context = contexts[_place(contexts, keys[i])]
            total = np.int64(context.total)
            if context.who < 0:
                follower = followers[_place(followers, key_of(keys[i], symbol))]
                kinds, count, novel = -context.who, np.int64(follower.count), follower.novel
                history = _later(follower.history, total - follower.when)
            else:
                kinds, count = min(total, 1), total if context.who == symbol else np.int64(0)
                novel, history = context.novel if count else 0, _unbroken(count)
            if look:
                _write(sums, i, kinds, total, context.novel, _unbroken(total))
                _write(tallies, i, min(count, 1), count, novel, history)
            if learn and total < MOST:
                _count(table, context, keys[i], symbol, is_novel[i], history)
            is_novel[i] &= count == 0


@inline_kernel
def _load(entries: np.ndarray, key: np.uint64) -> None:
    """Start to load the first places where `key` may be."""
    prefetch(entries, _home(entries, key))
    prefetch(entries, _home(entries, key) + np.uint64(2))


@inline_kernel
def _write(out: np.ndarray, column: int, seen: int, count: int, novel: int, history: int) -> None:
    out[SEEN, column], out[AGAIN, column], out[NOVEL, column] = seen, count - seen, novel
    out[RECENT, column] = _WORTH[history & 255] + FADING**8 * _WORTH[(history >> 8) & 255]


@inline_kernel
def _count(
    table: Table, context: np.record, key: np.uint64, symbol: int, is_novel: bool, history: int
) -> None:
    total = np.int64(context.total)
    if total == 0:
        context.key, context.who = key, symbol
        table.filled[0] += 1
    elif context.who != symbol:
        if context.who >= 0:
            _add(table, key_of(key, context.who), total, context.novel, _unbroken(total), total)
            context.who = -1
        is_new = _add(table, key_of(key, symbol), 1, is_novel, _later(history, 1) | 1, total + 1)
        context.who -= is_new
    context.total += 1
    context.novel += is_novel


@inline_kernel
def _add(table: Table, key: np.uint64, count: int, novel: int, history: int, when: int) -> bool:
    """Returns whether the follower is new."""
    follower = table.followers[_place(table.followers, key)]
    is_new = follower.count == 0
    follower.key, follower.history, follower.when = key, history, when
    follower.count += count
    follower.novel += novel
    table.filled[1] += is_new
    return is_new
