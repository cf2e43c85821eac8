"""The parses of a sequence that is still being read, under a model of independent chunks.

This is the forward algorithm of `Chain`, one symbol at a time. Parses whose open chunks began at
the same place are merged into one, which remembers the earlier chunks of the likeliest of them.
"""

from typing import NamedTuple

import numpy as np

from hcm.chunking.chain import NOISE, Chain
from hcm.core.index import ABSENT, find
from hcm.core.jit import inline_kernel, record

# `node` and `length` are those of the open chunk so far. `last` is the chunk that ended before it,
# `repeats` times in a row; `before` came before `last`, and `other` before its repeats.
PARSE = record("node length last repeats before other", "weight")


class Parses(NamedTuple):
    """Weight × `onward[node]` is a parse's probability. In the last one, a chunk has just ended."""

    edges: np.ndarray  # these three as in `Chain.forest`
    ending: np.ndarray
    onward: np.ndarray
    open: np.ndarray
    size: np.ndarray  # one number: how many of `open` are in use

    @classmethod
    def of(cls, chain: Chain) -> "Parses":
        forest, room = chain.forest, np.zeros(chain.lexicon.lengths.max(), dtype=PARSE)
        return cls(forest.trie.edges, forest.ending, forest.onward, room, np.ones(1, dtype=int))


@inline_kernel
def restart(parses: Parses) -> None:
    first, parses.size[0] = parses.open[0], 1
    first.weight, first.node, first.length, first.repeats = 1.0, 0, 0, 0
    first.last, first.before, first.other = ABSENT, ABSENT, ABSENT


@inline_kernel
def likeliest(parses: Parses) -> tuple[int, float]:
    """The index of the likeliest parse, and its probability."""
    best, most = 0, 0.0
    for i in range(parses.size[0]):
        chance = parses.open[i].weight * parses.onward[parses.open[i].node]
        if chance > most:
            best, most = i, chance
    return best, most


@inline_kernel
def chance_of(parses: Parses, symbol: int) -> float:
    """The probability that `symbol` comes next."""
    chance = 0.0
    for i in range(parses.size[0]):
        node = find(parses.edges, parses.open[i].node, symbol)
        if node != ABSENT:
            chance += parses.open[i].weight * (parses.ending[node] + parses.onward[node])
    return chance


@inline_kernel
def extend(parses: Parses, symbol: int) -> None:
    """Each open chunk takes `symbol` if it can, and then ends or goes on."""
    kept, going_on, ended, most = 0, 0.0, 0.0, -1.0
    last = repeats = before = other = ABSENT
    for i in range(parses.size[0]):
        parse = parses.open[i]
        node = find(parses.edges, parse.node, symbol)
        if node == ABSENT:
            continue
        ending = parse.weight * parses.ending[node]
        ended += ending
        if ending > most:
            most, last, before = ending, node, parse.last
            repeats, other = (parse.repeats + 1, parse.other) if last == before else (1, before)
        if parses.onward[node] > 0:
            going_on += parse.weight * parses.onward[node]
            parse.node, parse.length = node, parse.length + 1
            parses.open[kept] = parse
            kept += 1
    ended += NOISE * going_on  # so that some parse can take any symbol
    fresh, parses.size[0] = parses.open[kept], kept + 1
    fresh.weight, fresh.node, fresh.length = ended, 0, 0
    fresh.last, fresh.repeats, fresh.before, fresh.other = last, repeats, before, other
    for i in range(kept + 1):
        parses.open[i].weight /= ended + going_on
