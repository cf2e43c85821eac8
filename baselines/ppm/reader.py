"""What PPM knows as it reads: the counts in each context, and features to how far to trust them.

There are two sources of counts: training, and the sequence so far. Each gives four tallies of a
symbol in a context: its repeats (count − 1), its fresh repeats, whether it occurred at all, and
whether it is the favoured one (the commonest in training, the latest in the sequence). Any discount
of Kneser-Ney's kind is a weighted sum of the first three.

The naive twin is `naive_rows` in tests/baselines/test_ppm.py.
"""

from typing import NamedTuple

import numpy as np

from baselines.ppm import counts
from baselines.ppm.counts import NODES, Trie, hidden, is_visible, known_depth
from hcm.core.alphabet import END
from hcm.core.index import ABSENT, find
from hcm.core.jit import inline_kernel, lean_kernel

TRAINING, SEQUENCE = range(2)  # the sources
REPEATS, FRESH_REPEATS, OCCURRED, FAVOURED = range(4)
PER_SOURCE, TALLIES = 4, 8
KINDS = TALLIES  # the last of the totals: both sources' different followers, hidden or not
_SHARED_FEATURES, _SOURCE_FEATURES, FEATURES = 4, 14, 32
_QUICK, _SLOW = 0.15, 0.03  # the rates of the running means


class Reader(NamedTuple):
    tries: tuple[Trie, Trie]
    remembers: bool  # whether the sequence is counted
    fit: np.ndarray  # [source, level]: the running mean of the share of the symbol that came, − 1/2
    streak: (
        np.ndarray
    )  # [source]: for how long the deepest context's favoured symbol has come again
    hits: np.ndarray  # [source]: the running mean of that
    last: np.ndarray  # how many symbols were read, and the last of them


def new_reader(trained: Trie, symbols: int, remembers: bool) -> Reader:
    """A reader at the start of a sequence of at most this many symbols."""
    order = len(trained.path) - 1
    tries = counts.at_start(trained), counts.sequence_trie(order, symbols if remembers else 0)
    zeros = np.zeros((2, order)), np.zeros(2), np.zeros(2)
    return Reader(tries, remembers, *zeros, np.array([0, END]))


@lean_kernel
def describe(reader: Reader, features: np.ndarray, totals: np.ndarray) -> int:
    """Fill a row of features, and one of each tally's sum, for each level. Returns how many."""
    levels = max(known_depth(reader.tries[TRAINING]), known_depth(reader.tries[SEQUENCE]))
    for level in range(levels):
        features[level, :], totals[level, :] = 0, 0
        features[level, 0], features[level, 1] = 1, np.log1p(level) - 1
        features[level, 2] = np.log1p(reader.last[0]) / 3 - 1.5
        features[level, 3] = _agree(reader, level)
    for source in range(2):
        for level in range(known_depth(reader.tries[source])):
            totals[level, KINDS] += (
                reader.tries[source].nodes[reader.tries[source].path[level]].kinds
            )
        start = _SHARED_FEATURES + source * _SOURCE_FEATURES
        _describe_source(
            reader, source, features[:levels, start:], totals[:levels, source * PER_SOURCE :]
        )
    return levels


@inline_kernel
def _agree(reader: Reader, level: int) -> bool:
    """Whether both sources favour the same symbol in this level's context."""
    first, second = reader.tries
    if level >= min(known_depth(first), known_depth(second)):
        return False
    return first.nodes[first.path[level]].favoured == second.nodes[second.path[level]].favoured


@lean_kernel
def _describe_source(reader: Reader, source: int, features: np.ndarray, totals: np.ndarray) -> None:
    """One source's part of `describe`. Features are scaled to be of about unit size."""
    trie = reader.tries[source]
    depth = known_depth(trie)
    overall = np.log1p(reader.streak[source]), 4 * reader.hits[source] - 1, np.log1p(depth) - 1.5
    for level, feature in enumerate(features):
        feature[0], feature[1], feature[2] = overall
        if level >= depth:
            feature[3] = 1
            continue
        context = trie.nodes[trie.path[level]]
        favoured = trie.nodes[find(trie.edges, trie.path[level], context.favoured)]
        feature[4], feature[5] = np.log(context.total) / 2, np.log(context.total_fresh) / 2
        feature[6], feature[7] = np.log(context.kinds), context.kinds == 1
        feature[8], feature[9] = np.log(depth - level), level == depth - 1
        feature[10], feature[11] = 4 * reader.fit[source, level], favoured.count / context.total
        feature[12] = context.favoured == trie.nodes[trie.path[depth - 1]].favoured
        feature[13] = context.favoured == reader.last[1]
        totals[level, REPEATS] = context.total - context.kinds
        totals[level, FRESH_REPEATS] = context.total_fresh - context.kinds
        totals[level, OCCURRED] = context.kinds - hidden(trie, trie.path[level])
        totals[level, FAVOURED] = 1


@inline_kernel
def tallies_of(trie: Trie, context: int, ngram: int) -> tuple[float, float, float, float]:
    """The four tallies of a context's follower."""
    node = trie.nodes[ngram]
    return (
        node.count - 1.0,
        node.fresh - 1.0,
        1.0,
        1.0 * (node.symbol == trie.nodes[context].favoured),
    )


@lean_kernel
def read(reader: Reader, symbol: int, tallies: np.ndarray) -> None:
    """Fill in the tallies of the symbol that came, a row for each level, and move past it."""
    tallies[:] = 0
    for source in range(2):
        trie = reader.tries[source]
        depth = known_depth(trie)
        for level in range(depth):
            context, share = trie.path[level], 0.0
            ngram = find(trie.edges, context, symbol)
            if ngram != ABSENT and is_visible(trie, context, ngram):
                share = trie.nodes[ngram].count / trie.nodes[context].total
                for kind, tally in enumerate(tallies_of(trie, context, ngram)):
                    tallies[level, source * PER_SOURCE + kind] = tally
            reader.fit[source, level] += _QUICK * (share - 0.5 - reader.fit[source, level])
        hit = depth > 0 and trie.nodes[trie.path[depth - 1]].favoured == symbol
        reader.streak[source] = reader.streak[source] + 1 if hit else 0
        reader.hits[source] += _SLOW * (hit - reader.hits[source])
    reader.last[0], reader.last[1] = reader.last[0] + 1, symbol
    counts.follow(reader.tries[TRAINING], symbol)
    if reader.remembers:
        own = reader.tries[SEQUENCE]
        if own.sizes[NODES] + own.growth > len(own.nodes):
            counts.clear(own)
        counts.count(own, symbol)
