"""From PPM's tallies to probabilities, and the learning of how to weigh them.

Level by level, from the empty context up, with P' from the level below (uniform at the bottom):

    P(x) = (Σ w · tally(x) + escape · P'(x)) / (Σ w · Σ tally + escape),

where escape = 1 + 0.75 · (the kinds of symbol in the context), as in Kneser-Ney. The weight w of
each tally is its usual value times exp(coefficients · features + the level's offset).

Write `share` for w over the denominator. Then dP/d(log w) = share · (tally(x) − P(x) · Σ tally),
and a level's P reaches the top multiplied by the escape's share at every level above it.

The naive twin is `naive_rows` in tests/baselines/test_ppm.py, where `learn` is also compared with
finite differences.
"""

from typing import NamedTuple

import numpy as np

from baselines.ppm.counts import known_depth
from baselines.ppm.reader import (
    FEATURES,
    KINDS,
    PER_SOURCE,
    TALLIES,
    Reader,
    describe,
    read,
    tallies_of,
)
from hcm.chunking.chain import NOISE
from hcm.core.jit import kernel, lean_kernel, vector_kernel

ESCAPE = TALLIES  # the last column of `shares`
USUAL = (0.1, 0.8, 0.25, 0.05, 0.2, 0.8, 0.25, 0.1)  # about Kneser-Ney with a discount of 0.75
_LARGEST_LOG = 20.0
_RATE, _OFFSET_RATE = 0.012, 0.1  # an offset is taught by one level, and a coefficient by all
_NEGLIGIBLE = 1e-4  # lower levels are not taught once they give less of the probability than this


class Weights(NamedTuple):
    coefficients: np.ndarray  # [tally, feature]
    offsets: np.ndarray  # [level, tally]

    @classmethod
    def usual(cls, order: int) -> "Weights":
        return cls(
            np.zeros((TALLIES, FEATURES), np.float32), np.zeros((order, TALLIES), np.float32)
        )


class Rows(NamedTuple):
    """A row for each level of each symbol."""

    features: np.ndarray
    totals: np.ndarray
    tallies: np.ndarray  # of the symbol that came

    @classmethod
    def empty(cls, size: int) -> "Rows":
        return cls(
            *(np.empty((size, width), np.float32) for width in (FEATURES, KINDS + 1, TALLIES))
        )


@vector_kernel
def _weigh(weights: Weights, features: np.ndarray, totals: np.ndarray, shares: np.ndarray) -> None:
    """Write each tally's share at each level, and the escape's."""
    for level in range(len(features)):
        escape = 1 + 0.75 * totals[level, KINDS]
        shares[level, :], shares[level, ESCAPE], denominator = 0, escape, escape
        for tally in range(TALLIES):
            if totals[level, tally] > 0:
                log = weights.offsets[level, tally]
                for feature in range(FEATURES):
                    log += weights.coefficients[tally, feature] * features[level, feature]
                weight = USUAL[tally] * np.exp(min(max(log, -_LARGEST_LOG), _LARGEST_LOG))
                shares[level, tally] = weight
                denominator += weight * totals[level, tally]
        for column in range(ESCAPE + 1):
            shares[level, column] /= denominator


@vector_kernel
def _blend(shares: np.ndarray, tallies: np.ndarray, size: int, p: np.ndarray) -> float:
    """The symbol's probability. `p[k]` gets what it is below level k."""
    p[0] = 1 / size
    for level in range(len(tallies)):
        p[level + 1] = shares[level, ESCAPE] * p[level]
        for tally in range(TALLIES):
            p[level + 1] += shares[level, tally] * tallies[level, tally]
    return min(p[len(tallies)] * (1 - NOISE) + NOISE / size, 1.0)


@lean_kernel
def collect(reader: Reader, codes: np.ndarray, rows: Rows, ends: np.ndarray) -> None:
    """Write down the rows of symbol t from `ends[t]` to `ends[t + 1]`. `ends[0]` is given."""
    for t, code in enumerate(codes):
        ends[t + 1] = ends[t] + describe(reader, rows.features[ends[t] :], rows.totals[ends[t] :])
        read(reader, code, rows.tallies[ends[t] : ends[t + 1]])


@kernel
def learn(weights: Weights, rows: Rows, ends: np.ndarray, turns: np.ndarray, size: int) -> None:
    """Stochastic gradient ascent on the log probability of the symbols in `turns`."""
    shares, p = np.empty((len(weights.offsets), ESCAPE + 1)), np.empty(len(weights.offsets) + 1)
    for step, t in enumerate(turns):
        own = slice(ends[t], ends[t + 1])
        features, totals, tallies = rows.features[own], rows.totals[own], rows.tallies[own]
        _weigh(weights, features, totals, shares)
        reach, pace = 1 / _blend(shares, tallies, size, p), 1 - step / len(turns)
        for level in range(len(features) - 1, -1, -1):
            for tally in range(TALLIES):
                if totals[level, tally] > 0:
                    surplus = tallies[level, tally] - p[level + 1] * totals[level, tally]
                    slope = pace * reach * shares[level, tally] * surplus
                    weights.offsets[level, tally] += _OFFSET_RATE * slope
                    _add(weights.coefficients[tally], np.float32(_RATE * slope), features[level])
            reach *= shares[level, ESCAPE]
            if reach * p[level] < _NEGLIGIBLE:
                break


@vector_kernel
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    """Add `factor` times the features in `source` to `target`."""
    for i in range(FEATURES):
        target[i] += factor * source[i]


@lean_kernel
def _spread(reader: Reader, shares: np.ndarray, row: np.ndarray) -> None:
    """Write the whole distribution into `row`. The tries must hold no hidden n-gram."""
    row[:], reach = 0, 1 - NOISE
    for level in range(len(shares) - 1, -1, -1):
        for source in range(2):
            trie = reader.tries[source]
            ngram = trie.nodes[trie.path[level]].child if level < known_depth(trie) else 0
            while ngram:
                for kind, tally in enumerate(tallies_of(trie, trie.path[level], ngram)):
                    share = shares[level, source * PER_SOURCE + kind]
                    row[trie.nodes[ngram].symbol] += reach * share * tally
                ngram = trie.nodes[ngram].sibling
        reach *= shares[level, ESCAPE]
    for symbol in range(len(row)):
        row[symbol] = min(row[symbol] + (reach + NOISE) / len(row), 1.0)


@kernel
def predict(
    reader: Reader, weights: Weights, now: Rows, codes: np.ndarray, size: int, matrix: np.ndarray
) -> np.ndarray:
    """The probability of each code. If `matrix` has rows, they get the whole distributions."""
    shares, p = np.empty((len(now.features), ESCAPE + 1)), np.empty(len(now.features) + 1)
    out = np.empty(len(codes))
    for t, code in enumerate(codes):
        levels = describe(reader, now.features, now.totals)
        _weigh(weights, now.features[:levels], now.totals, shares)
        if len(matrix):
            _spread(reader, shares[:levels], matrix[t])
        read(reader, code, now.tallies[:levels])
        out[t] = _blend(shares, now.tallies[:levels], size, p)
    return out


@kernel
def draw(reader: Reader, weights: Weights, now: Rows, uniform: np.ndarray, size: int) -> np.ndarray:
    """A symbol for each uniform number."""
    shares, row = np.empty((len(now.features), ESCAPE + 1)), np.empty(size)
    out = np.empty(len(uniform), np.int32)
    for t, left in enumerate(uniform):
        levels = describe(reader, now.features, now.totals)
        _weigh(weights, now.features[:levels], now.totals, shares)
        _spread(reader, shares[:levels], row)
        symbol = 0
        while symbol < size - 1 and left >= row[symbol]:
            left, symbol = left - row[symbol], symbol + 1
        out[t] = symbol
        read(reader, out[t], now.tallies[:levels])
    return out
