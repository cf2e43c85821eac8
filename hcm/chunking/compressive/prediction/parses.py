"""The parses of a sequence that is still being read, under a model of independent chunks.

This is the forward algorithm, one symbol at a time. The chunks that may be open are the suffixes of
the sequence that begin a chunk, and Aho and Corasick's links lead from each to the next shorter.
The naive twin is `Parse` in tests/chunking/compressive/naive_predictor.py.
"""

from typing import NamedTuple

import numpy as np

from hcm.chunking.chain import NOISE, Chain
from hcm.chunking.matcher import Matcher, step
from hcm.core.index import ABSENT
from hcm.core.jit import inline_kernel, lean_kernel, prefetch, record

# A node of the trie: the probability of the chunk that ends there, and of all that go on.
NODE = record("length shorter", "ending onward")
# A place where a chunk may have ended. In the likeliest parse up to it, that chunk is `last`,
# `repeats` times in a row; `before` came before `last`, and `other` before its repeats.
CUT = record("last repeats before other", "weight")
# `longest` and `likeliest` are nodes of open chunks. `scale` has yet to be applied to the weights.
NOW = record("time longest likeliest", "certainty scale")


class Parses(NamedTuple):
    """An open chunk's probability is its node's `onward` × the weight of the cut where it began."""

    edges: np.ndarray
    fallback: np.ndarray
    nodes: np.ndarray
    cuts: np.ndarray  # a ring
    now: np.ndarray  # one NOW


class Parser:
    """What all passes with the same chunks share."""

    def __init__(self, chunks: Chain) -> None:
        self.lexicon, self.matcher = chunks.lexicon, Matcher(chunks.lexicon)
        self._nodes = np.zeros(len(self.matcher.fallback), dtype=NODE)
        self._nodes["length"], self._nodes["shorter"] = self.matcher.depths, self.matcher.fallback
        self._nodes["ending"] = np.append(chunks.probabilities, 0)[self.lexicon.trie.entry]
        _sum_onward(self._nodes, self.lexicon.trie.parent)
        self._ring = 2 << int(self.lexicon.lengths.max()).bit_length()

    def begin(self) -> Parses:
        cuts, now = np.zeros(self._ring, dtype=CUT), np.zeros(1, dtype=NOW)
        return Parses(self.lexicon.trie.edges, self.matcher.fallback, self._nodes, cuts, now)


@lean_kernel
def _sum_onward(nodes: np.ndarray, parent: np.ndarray) -> None:
    """Give each node the probability of the chunks that end below it."""
    for node in range(len(nodes) - 1, 0, -1):
        nodes[parent[node]].onward += nodes[node].ending + nodes[node].onward


@inline_kernel
def load(parses: Parses, longest: np.ndarray) -> None:
    """Start to load these nodes, and the two that follow each. Fewer waits then remain."""
    nodes = parses.nodes
    for node in longest:
        prefetch(nodes, node)
    for node in longest:
        prefetch(nodes, nodes[node].shorter)
    for node in longest:
        prefetch(nodes, nodes[nodes[node].shorter].shorter)


@inline_kernel
def cut_before(parses: Parses, symbols: int) -> np.record:
    """The cut that many symbols ago."""
    return parses.cuts[np.uint32((parses.now[0].time - symbols) & (len(parses.cuts) - 1))]


@inline_kernel
def restart(parses: Parses) -> None:
    """Stand at the start of a sequence, where a chunk begins for certain."""
    now = parses.now[0]
    now.time, now.longest, now.likeliest, now.certainty, now.scale = 0, 0, 0, 1.0, 1.0
    cut = cut_before(parses, 0)
    cut.weight, cut.repeats, cut.last, cut.before, cut.other = 1.0, 0, ABSENT, ABSENT, ABSENT


@inline_kernel
def node_after(parses: Parses, symbol: int) -> int:
    """The node of the longest open chunk, if `symbol` comes next."""
    return step(parses.edges, parses.fallback, parses.now[0].longest, symbol)


@inline_kernel
def chance_of(parses: Parses, symbol: int) -> float:
    """The probability that `symbol` comes next."""
    chance, at = 0.0, node_after(parses, symbol)
    while at:
        node = parses.nodes[np.uint32(at)]
        weight = cut_before(parses, node.length - 1).weight * parses.now[0].scale
        chance, at = chance + weight * (node.ending + node.onward), node.shorter
    return chance


@inline_kernel
def extend(parses: Parses, longest: int) -> float:
    """Take the symbol whose `node_after` is `longest`, and return its probability.

    Each open chunk that can take it then ends or goes on.
    """
    now = parses.now[0]
    now.longest = at = longest
    now.time += 1
    chance = ended = most_ending = most_onward = 0.0
    last = likeliest = at
    while at:
        node = parses.nodes[np.uint32(at)]
        cut = cut_before(parses, node.length)
        cut.weight *= now.scale
        chance += cut.weight * (node.ending + node.onward)
        ending, onward = cut.weight * node.ending, cut.weight * node.onward
        last = at if ending > most_ending else last
        likeliest = at if onward > most_onward else likeliest
        most_ending, most_onward = max(most_ending, ending), max(most_onward, onward)
        ended, at = ended + ending, node.shorter

    cut, begun = cut_before(parses, 0), cut_before(parses, parses.nodes[np.uint32(last)].length)
    is_repeat = last == begun.last
    cut.last, cut.before = last, begun.last
    cut.repeats, cut.other = (begun.repeats + 1, begun.other) if is_repeat else (1, begun.last)
    cut.weight = ended + NOISE * (chance - ended)  # so that some parse can take any symbol
    now.likeliest = likeliest if most_onward > ended else 0
    now.scale = 1 / chance
    now.certainty = max(most_onward, ended) * now.scale
    return chance
