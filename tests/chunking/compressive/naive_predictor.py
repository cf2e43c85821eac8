"""The predictor as its docstrings define it, with tuples for contexts and lists of followers."""

from collections import Counter, defaultdict
from itertools import groupby
from math import isqrt

import numpy as np

from hcm.chunking.compressive.prediction import contexts as kind
from hcm.chunking.compressive.prediction.tallies import FADING
from hcm.core.alphabet import END


class Parse:
    """`forward[t]` sums over the parses of the first t symbols into whole chunks."""

    def __init__(self, chain):
        self.chances = dict(zip(chain.lexicon.strings, chain.probabilities, strict=True))
        self.seq, self.forward, self.paths = (), [1.0], [[]]

    def open_chunks(self, seq):
        """The weight of the chunk that is open after `seq`, by where it began."""
        return {
            start: self.forward[start] * sum(self.continuations(seq[start:]))
            for start in range(len(self.forward))
        }

    def continuations(self, begun):
        longer = (item for item in self.chances.items() if len(item[0]) > len(begun))
        return (chance for chunk, chance in longer if chunk[: len(begun)] == begun)

    def endings(self, seq):
        return [
            weight * self.chances.get(seq[start:], 0) for start, weight in enumerate(self.forward)
        ]

    def chance_of(self, symbol):
        longer = (*self.seq, symbol)
        after = sum(self.open_chunks(longer).values()) + sum(self.endings(longer))
        return after / sum(self.open_chunks(self.seq).values())

    def take(self, symbol):
        self.seq += (symbol,)
        endings = self.endings(self.seq)
        start = int(np.argmax(endings))
        self.forward.append(sum(endings))
        self.paths.append([*self.paths[start], self.seq[start:]])

    def describe(self):
        """The contexts, and three of the gate's features."""
        weights, seq = self.open_chunks(self.seq), self.seq
        start, total = max(weights, key=weights.get), sum(weights.values())
        begun, chunks, runs = seq[start:], self.paths[start], runs_of(seq)
        chunk_runs, padded = runs_of(chunks), (None,) * kind.LONGEST + seq
        last, before = [None, None, *chunks][:-3:-1]
        stage = isqrt(min(len(seq), 256))
        contexts = {n: padded[len(padded) - n :] for n in range(kind.LONGEST + 1)} | {
            kind.POSITION: len(seq),
            kind.POSITION_AND_SYMBOL: (len(seq), padded[-1]),
            kind.STAGE: stage,
            kind.STAGE_AND_TURN: (stage, len(seq) % 2),
            kind.STAGE_AND_SYMBOL: (stage, padded[-1]),
            kind.SKIP_ONE: padded[-2],
            kind.SKIP_ONE_TAKE_TWO: padded[-3:-1],
            kind.RUN: runs[-1],
            kind.TWO_RUNS: (runs[-2][0], runs[-1]),
            kind.TWO_RUN_LENGTHS: (runs[-2], runs[-1]),
            kind.THREE_RUNS: (runs[-3][0], runs[-2][0], runs[-1]),
            kind.OPEN_CHUNK: begun,
            kind.SKIP_CHUNK: (before, begun),
            kind.ONE_CHUNK: (last, begun),
            kind.CHUNK_RUN: (chunk_runs[-1], begun),
            kind.TWO_CHUNK_RUNS: (chunk_runs[-2][0], last, begun),
            kind.TWO_CHUNKS: (before, last, begun),
        }
        return contexts, [weights[len(seq)] / total, weights[start] / total, np.log1p(len(begun))]


def runs_of(items):
    return [(None, 0)] * 3 + [(item, len(list(run))) for item, run in groupby(items)]


def remember(followers, experts, contexts, symbol):
    is_novel = True
    for expert in reversed(experts):
        earlier = followers[expert, contexts[expert.context]]
        was_seen = any(follower == symbol for follower, _ in earlier)
        earlier.append((symbol, is_novel))
        is_novel = is_novel and not was_seen


def tallies_of(earlier, atoms):
    """[tally, symbol]"""
    count, novel, recent = np.zeros((3, atoms))
    for age, (symbol, is_novel) in enumerate(reversed(earlier)):
        count[symbol] += 1
        novel[symbol] += is_novel
        recent[symbol] += FADING**age if age < 16 else 0
    return np.array([count > 0, np.maximum(count - 1, 0), novel, recent])


def pruned(expert, earlier, atoms):
    """The tallies that are kept of the training data, and how many followers are forgotten."""
    counts = Counter(symbol for symbol, _ in earlier)
    singles = [symbol for symbol, count in counts.items() if count == 1]
    is_suffix = not (expert.lately or expert.context in kind.GAPPED)
    if is_suffix and len(earlier) > 1 and len(singles) >= (2 if expert.context else 1):
        singles = []
    kept = [item for item in earlier if item[0] not in singles]
    return tallies_of(kept, atoms) * [[1], [1], [1], [0]], len(singles) if kept else 0


def count(followers, experts, chain, text):
    parse = Parse(chain)
    for symbol in text:
        if symbol == END:
            parse = Parse(chain)
        else:
            remember(followers, experts, parse.describe()[0], symbol)
            parse.take(symbol)


def predict(experts, weights, chain, text, test):
    """The distribution at each position of `test`, after training on `text`."""
    atoms, followers, rows = chain.lexicon.atoms, defaultdict(list), []
    trained = [e for e in experts if e != kind.CHUNKS and not e.in_memory]
    count(followers, [e for e in trained if not e.lately], chain, text)
    count(followers, [e for e in trained if e.lately], chain, text[-len(text) // 4 :])
    parse, success = Parse(chain), np.zeros((len(experts), 2))
    for position, symbol in enumerate(test):
        contexts, features = parse.describe()
        features.append(np.log1p(position) / 3)
        found = []
        for expert, own in zip(experts, success, strict=True):
            earlier = followers[expert, contexts[expert.context]]
            tallies, forgotten = tallies_of(earlier, atoms), 0
            if expert in trained:
                tallies, forgotten = pruned(expert, earlier, atoms)
            if expert == kind.CHUNKS:
                tallies[1] = [parse.chance_of(each) for each in range(atoms)]
            kinds, total = tallies[0].sum() + forgotten, tallies[:2].sum() + forgotten
            features += [np.log1p(total) / 3, np.log1p(kinds) / 2, 2 * own[0], 4 * own[1]]
            own += np.array([0.5, 0.04]) * (tallies[:2, symbol].sum() / max(total, 1) - own)
            found.append((tallies, [*tallies[:2].sum(axis=1), forgotten]))
        gates = weights.outer @ np.maximum(weights.inner @ features + weights.bias, 0)
        row = np.full(atoms, 1 / atoms)
        for (tallies, sums), rates, gate in zip(found, weights.rates, gates, strict=True):
            escape = (1 + gate.clip(-10, 10) / 256) ** 256 * (1 + rates[4:] @ sums)
            row = rates[:4] @ tallies + escape * row
            row /= row.sum()
        rows.append(row)
        remember(followers, [e for e in experts if e.in_memory], contexts, symbol)
        parse.take(symbol)
    return np.array(rows)
